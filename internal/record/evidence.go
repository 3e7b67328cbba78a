package record

// Evidence is what the model had been given about a call when the call was judged. All of it is masked.
type Evidence struct {
	Sources []Source `json:"sources,omitempty"`
	Read    *Reading `json:"read,omitempty"`
}

// Source says where one of a call's values first appeared in its run.
type Source struct {
	Value string     `json:"value"`
	Kind  SourceKind `json:"kind"`
	Tool  string     `json:"tool,omitempty"` // of a result
	Step  int        `json:"step,omitempty"` // of a result; zero if an earlier run fetched it
}

// SourceKind is a kind of text that a model is given.
type SourceKind string

// The kinds of source.
const (
	NotSeen      SourceKind = "not_seen"
	InPrompt     SourceKind = "prompt"
	InInput      SourceKind = "input"
	InOwnerWords SourceKind = "owner"
	InMemo       SourceKind = "memo"
	InResult     SourceKind = "result"
)

// Reading is the part of a result in which the model last read the value that a call is about.
type Reading struct {
	About  string `json:"about"`
	Tool   string `json:"tool"`
	Step   int    `json:"step,omitempty"`
	Failed bool   `json:"failed,omitempty"` // the result was an error

	Fields  []ReadField `json:"fields,omitempty"`  // of a JSON object
	Omitted int         `json:"omitted,omitempty"` // fields that were not kept
	Text    string      `json:"text,omitempty"`    // the lines near the value, where it is in no object
}

// ReadField is one value of a JSON object, under its path.
type ReadField struct {
	Path  string `json:"path"`
	Value string `json:"value"`
}
