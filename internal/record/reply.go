package record

// Reply is an owner's words to a run.
type Reply struct {
	Run   string
	Actor Actor
	Text  string

	ToReport bool // it answers the report in the agent's report_channel, so its own answer goes there
	Shell    bool // it was typed at a shell, where a conversation that began on a terminal goes on
}

// UnreadReply is the Misstep of a model that wrote its report while an owner's reply was on its way.
const UnreadReply Misstep = "unread_reply"

// Reversal is an owner's request to undo a notice's calls.
type Reversal struct {
	// Notice is its id, or "ID#REVERTS#CALLS" with the numbers that the owner saw,
	// so that a tap neither repeats nor undoes more than it said.
	Notice string
	Actor  Actor
	Calls  []string // when not nil, only these
	Reason string
}
