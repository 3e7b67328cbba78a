package record

import "time"

// RememberTool is Assent's own tool, with which an agent that has memory replaces its memo.
const RememberTool = "assent.remember"

// ByMemory is the permit of a call of RememberTool: the agent's memory key.
const ByMemory PermitKind = "memory"

// Memo is what an agent has written down for its later runs. Nobody has checked it.
type Memo struct {
	// Versions has more than one entry after runs that overlapped, until a run that has read them all writes another.
	Versions  []MemoVersion `json:"versions,omitempty"`
	ClearedAt time.Time     `json:"cleared_at,omitzero"` // a run that began earlier saves no memo
}

// MemoVersion is the memo as one run left it.
type MemoVersion struct {
	Run  string    `json:"run"`
	At   time.Time `json:"at"`
	Text string    `json:"text"`
}

// Handover is something that an ended run leaves for later ones to open with. It has a report, a failure or undone calls.
type Handover struct {
	Run     string    `json:"run"`
	Began   time.Time `json:"began"`
	Report  string    `json:"report,omitempty"`
	Failure string    `json:"failure,omitempty"`
	Undone  []Undone  `json:"undone,omitempty"`
}

// Undone is a call that the model wanted, that no owner refused, and that is not known to have happened.
type Undone struct {
	Tool   string `json:"tool"`
	Digest string `json:"digest,omitempty"`
	Text   string `json:"text"` // the call and what became of it, masked

	Unknown bool `json:"unknown,omitempty"` // it may have happened
}
