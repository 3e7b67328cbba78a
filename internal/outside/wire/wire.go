// Package wire holds the bodies of the HTTP API for agents that run elsewhere. docs/openapi.yaml describes its routes.
// The hook imports it before every call that an agent makes, so it depends on nothing.
package wire

import (
	"encoding/json"
	"time"
)

// Limits on a request. Past one the answer is 413.
const (
	MaxBody   = 1 << 20   // bytes
	MaxArgs   = 256 << 10 // bytes of one call's arguments
	MaxDepth  = 32        // of one call's arguments
	MaxName   = 200       // bytes of a tool's name, an id or a session
	MaxFolder = 4096      // bytes
	MaxOthers = 100       // calls that are raised beside an ask
)

// MaxText is how many characters of a result are kept. A caller need not send more.
const MaxText = 16_000

// Ask is the body of POST /v1/agents/AGENT/asks.
type Ask struct {
	Tool    string          `json:"tool"`
	Args    json.RawMessage `json:"args,omitempty"`
	ID      string          `json:"id,omitempty"`      // the caller's own; with Session it picks the same ask up again
	Session string          `json:"session,omitempty"` // without one, the ask is a run of its own
	Wait    string          `json:"wait,omitempty"`    // such as "30s"; without one, until there is a decision
	Folder  string          `json:"folder,omitempty"`  // where the call would run
	Client  string          `json:"client,omitempty"`  // for the card, such as "Claude Code"

	// NotesWithNo keeps owners' notes for a Deny, because the caller cannot pass them to its model with an Allow.
	NotesWithNo bool `json:"notes_with_no,omitempty"`

	// Others are the later calls of the same step. Their cards go out with this one's, and each is picked up by an ask with its id.
	Others []Other `json:"others,omitempty"`
}

// Other is a call that is raised ahead of its own ask, in the same session and folder.
type Other struct {
	ID   string          `json:"id"`
	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args,omitempty"`
}

// Wait is the body of POST /v1/agents/AGENT/calls/CALL/wait, which picks up a pending ask by its Answer.Call.
type Wait struct {
	Wait string `json:"wait,omitempty"`
}

// Decision is what became of an ask.
type Decision string

// The decisions. Only Allow lets the caller run the tool.
const (
	Allow   Decision = "allow"
	Deny    Decision = "deny"
	Pending Decision = "pending"
)

// Answer is the reply to an Ask, and to its withdrawal.
type Answer struct {
	Decision Decision        `json:"decision"`
	Call     string          `json:"call,omitempty"` // absent if the agent is paused or the run was stopped
	Run      string          `json:"run,omitempty"`
	Args     json.RawMessage `json:"args,omitempty"`   // with Allow: the arguments to run
	Edited   bool            `json:"edited,omitempty"` // an owner changed them
	Reason   string          `json:"reason,omitempty"` // with Deny: worded for the model
	Notes    []string        `json:"notes,omitempty"`  // owners' words for the model, each sent once in a session
}

// Result is the body of POST /v1/agents/AGENT/calls/CALL/result.
type Result struct {
	OK   *bool  `json:"ok"`
	Text string `json:"text,omitempty"`
}

// SessionResult is the body of POST /v1/agents/AGENT/sessions/SESSION/result, for a caller that has not kept Answer.Call.
// It names the call by the id of its ask, or else by its tool and the arguments that ran.
type SessionResult struct {
	Result
	ID   string          `json:"id,omitempty"`
	Tool string          `json:"tool,omitempty"`
	Args json.RawMessage `json:"args,omitempty"`
}

// Recorded is the reply to a result.
type Recorded struct {
	Call  string `json:"call"`
	State string `json:"state"`
}

// End is the body of POST /v1/agents/AGENT/sessions/SESSION/end.
type End struct {
	Report string `json:"report,omitempty"`
}

// Ended is the reply to an End.
type Ended struct {
	Run string `json:"run,omitempty"` // absent if the session had no live run
}

// Agent is the reply to GET /v1/agents/AGENT, with which a caller checks its connection.
type Agent struct {
	Name       string   `json:"name"`
	Outside    bool     `json:"outside"`
	Paused     bool     `json:"paused"`
	AskTimeout int      `json:"ask_timeout_seconds"`
	Servers    []string `json:"servers"` // offered through the MCP route
}

// Run is the reply to GET /v1/agents/AGENT/runs/RUN.
type Run struct {
	ID     string    `json:"id"`
	Agent  string    `json:"agent"`
	State  string    `json:"state"`
	Began  time.Time `json:"began"`
	Ended  time.Time `json:"ended,omitzero"`
	Calls  int       `json:"calls"`
	Answer string    `json:"answer,omitempty"` // only under share_answer, as is Why
	Why    string    `json:"why,omitempty"`
}

// Error is the body of every reply with a status of 400 or more.
type Error struct {
	Error string `json:"error"`
}
