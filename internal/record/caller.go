package record

import (
	"strings"
	"time"
)

// Caller says where an outside agent's call came from. It is zero for the calls of Assent's own model loop.
// Folder, Client and Session are a stranger's text.
type Caller struct {
	Via     Via    `json:"via,omitempty"`
	Folder  string `json:"folder,omitempty"`  // where the call would run; equal calls have the same one
	Client  string `json:"client,omitempty"`  // such as "Claude Code"
	Session string `json:"session,omitempty"` // the start of the caller's name for it; empty if the call is a run of its own
	// Replica holds the only connection on which the caller can be answered. It is empty if the caller can ask again.
	Replica string `json:"replica,omitempty"`
	Waiter  string `json:"waiter,omitempty"` // the request that waits for it there, on the MCP route
}

// Via is the way by which an outside agent's call came in.
type Via string

// The ways in.
const (
	ViaAsk Via = "ask" // the caller runs the tool, and may report its result
	ViaMCP Via = "mcp" // Assent runs the tool while the caller waits
)

// Outside reports whether the call is an outside agent's. Such a call starts only for a caller that waits.
func (c Caller) Outside() bool { return c.Via != "" }

// CallerRuns reports whether the caller runs the tool, so that Assent knows only what it is told of the outcome.
func (c Caller) CallerRuns() bool { return c.Via == ViaAsk }

// DigestOf makes the folder part of the digest of a call's arguments.
func (c Caller) DigestOf(args string) string {
	if c.Folder == "" {
		return args
	}
	return Hash(args, c.Folder)
}

// CallersBrief is the id of the brief of every call whose caller runs the tool. That brief is not stored, and has any tool.
const CallersBrief = "caller"

// OutsideRun is what an outside agent's run keeps in place of Run.Steps, which would grow with every call.
type OutsideRun struct {
	Steps  int       `json:"steps,omitempty"`
	Calls  int       `json:"calls,omitempty"`
	Briefs []string  `json:"briefs,omitempty"` // those before Run.Brief, if its servers' tools have changed
	Active time.Time `json:"active,omitzero"`  // when it last made a call
	Heard  time.Time `json:"heard,omitzero"`   // when the latest note that it was told was written
	Alone  bool      `json:"alone,omitempty"`  // it has no session, and ends with its one call
	Ending bool      `json:"ending,omitempty"` // it takes no more calls, and ends once none is open
}

// Briefs lists every brief that a run has used.
func (r *Run) Briefs() []string {
	if r.Brief == "" {
		return nil
	}
	return append([]string{r.Brief}, r.Outside.Briefs...)
}

// SessionRef leads from a caller's name for a session to its latest run.
type SessionRef struct {
	Run string    `json:"run"`
	At  time.Time `json:"at"` // of its latest ask
}

// AskRef leads from a caller's id for an ask to its call.
type AskRef struct {
	Call  string `json:"call"`
	Of    string `json:"of"`              // a hash of the tool, the arguments and the folder
	Early bool   `json:"early,omitempty"` // it was raised beside another ask, and its own has not come yet
}

// IdleLimit is how long an outside run lasts without a call.
const IdleLimit = time.Hour

// IdleJob looks at whether an outside run has been idle for too long.
func IdleJob(run, agent string) Job { return Job{Kind: SessionJob, ID: run, Agent: agent, Arg: "idle"} }

// EndJob ends an outside run that is stopped or ending, or whose only call is over.
func EndJob(run, agent string) Job { return Job{Kind: SessionJob, ID: run, Agent: agent} }

// Unedited is the id that a call's caller knows it by: that of the call which an edit replaced.
func Unedited(call string) string {
	original, _, _ := strings.Cut(call, EditID(""))
	return original
}

// ReasonID names the News that keeps an owner's reason for declining a call until its caller has heard it.
func ReasonID(call string) string { return reasonMark + Unedited(call) }

const reasonMark = "reason "

// IsReason reports whether news is named by ReasonID.
func (n News) IsReason() bool { return strings.HasPrefix(n.ID, reasonMark) }
