package record

import "time"

// Event is one line of a run's ledger. It holds no secret.
type Event struct {
	N      int        `json:"-"` // given by the commit that writes it
	At     time.Time  `json:"at"`
	Kind   EventKind  `json:"kind"`
	Run    string     `json:"run"`
	Call   string     `json:"call,omitempty"`
	Tool   string     `json:"tool,omitempty"`
	Role   CallKind   `json:"role,omitempty"`
	Args   string     `json:"args,omitempty"`  // a hash of the arguments as shown
	State  State      `json:"state,omitempty"` // the call's, after the event
	Permit PermitKind `json:"permit,omitempty"`
	Cause  Cause      `json:"cause,omitempty"`
	By     string     `json:"by,omitempty"`
	Detail string     `json:"detail,omitempty"`

	Approvals int `json:"approvals,omitempty"` // how many different people the call needs, if more than one
}

// EventKind is what an Event records.
type EventKind string

// The kinds of event.
const (
	EventBegan     EventKind = "began"
	EventRequested EventKind = "requested"
	EventJudged    EventKind = "judged"
	EventAsked     EventKind = "asked"
	EventAgreed    EventKind = "agreed" // one of the people that a call needs said yes
	EventDecided   EventKind = "decided"
	EventStarted   EventKind = "started"
	EventUnsent    EventKind = "unsent" // its sender knew that nothing went out, so it is ready again
	EventFinished  EventKind = "finished"
	EventReplied   EventKind = "replied" // an owner wrote to the run
	EventMemo      EventKind = "memo"    // what became of the run's memo
	EventStopped   EventKind = "stopped"
	EventSealed    EventKind = "sealed"
)
