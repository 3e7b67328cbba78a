package store

// The times in Upkeep.
const (
	FilledIn           = "filled-in"           // the runs of format 1 were given their rows and brief users
	TranscriptsDropped = "transcripts-dropped" // runs that ended before this have no conversation
	LearningTrimmed    = "learning-trimmed"    // a replica last looked for proposals and topics to trim
)
