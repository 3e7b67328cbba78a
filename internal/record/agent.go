package record

import "time"

// Agent is what outlives an agent's runs.
type Agent struct {
	PausedBy string `json:"paused_by,omitempty"`
	Notes    []Note `json:"notes,omitempty"`
	News     []News `json:"news,omitempty"`
	// Failing counts scheduled runs that failed in a row, so that owners hear of it once a day.
	Failing int       `json:"failing,omitempty"`
	ToldAt  time.Time `json:"told_at,omitzero"`
}

// Note is an owner's words that every later run is told. About is the call that they declined, if any.
type Note struct {
	ID    string    `json:"id"`
	By    string    `json:"by"`
	At    time.Time `json:"at"`
	About string    `json:"about"`
	Text  string    `json:"text"`
}

// News is told to the model once: at Run's next step, or in the next run if Run has ended.
type News struct {
	ID   string `json:"id"`
	Run  string `json:"run"`
	Text string `json:"text"`

	Words string `json:"words,omitempty"` // the part of Text that an owner typed
	Reply bool   `json:"reply,omitempty"` // Run takes another step to hear it, rather than end
}

// Cursor says up to when an agent's slots have been dealt with.
type Cursor struct {
	Schedule string    `json:"schedule"` // a hash of the lines and the zone
	Through  time.Time `json:"through"`
}

// Skip records slots that began no run.
type Skip struct {
	Why   SkipReason `json:"why"`
	First time.Time  `json:"first"`
	Last  time.Time  `json:"last"`
	Count int        `json:"count"`
}

// SkipReason says why a slot began no run.
type SkipReason string

// The reasons.
const (
	Missed      SkipReason = "missed"
	Overlapped  SkipReason = "overlapped"
	Overloaded  SkipReason = "overloaded"
	Paused      SkipReason = "paused"
	PastMaxCost SkipReason = "past max_cost"
)
