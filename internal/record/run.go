package record

import "time"

// Run is one execution of an agent, or one revert. Its conversation is kept in a list beside it.
type Run struct {
	ID     string    `json:"id"`
	Agent  string    `json:"agent"`
	Origin Origin    `json:"origin"`
	By     string    `json:"by,omitempty"`
	Slot   time.Time `json:"slot,omitzero"`
	Input  string    `json:"input,omitempty"`
	Began  time.Time `json:"began"`
	Ended  time.Time `json:"ended,omitzero"`
	State  RunState  `json:"state"`

	Brief   string   `json:"brief,omitempty"`
	Steps   []int    `json:"steps,omitempty"`    // how many calls each step made
	WireIDs []string `json:"wire_ids,omitempty"` // the provider's ids for the last step's calls
	Usage   Usage    `json:"usage"`
	Cost    Money    `json:"cost,omitempty"`
	Answer  string   `json:"answer,omitempty"`
	Why     string   `json:"why,omitempty"`   // it failed or was stopped
	Rerun   string   `json:"rerun,omitempty"` // the run that Run again began in its place

	StepTokens int     `json:"step_tokens,omitempty"` // what the last step counted against max_tokens
	StepCost   Money   `json:"step_cost,omitempty"`
	Omitted    Omitted `json:"omitted,omitzero"`
	Misstep    Misstep `json:"misstep,omitempty"` // why the model is asked once more

	Outside  OutsideRun `json:"outside,omitzero"`
	Memos    []string   `json:"memos,omitempty"`     // the runs whose memos it opened with, which its own replaces
	Reminded []string   `json:"reminded,omitempty"`  // the handovers of undone work that it opened with
	ReportTo string     `json:"report_to,omitempty"` // the channel that gets its answer, apart from its owners

	Words       string `json:"words,omitempty"`        // the owner's reply, or their reason for a revert
	Continues   string `json:"continues,omitempty"`    // of a reply: the run that it goes on from
	ContinuedBy string `json:"continued_by,omitempty"` // the reply that went on from this run
	Inherited   int    `json:"inherited,omitempty"`    // of a reply: how many of its turns are copies of earlier runs'

	Notice string   `json:"notice,omitempty"` // of a revert: the notice that was tapped
	Undoes []string `json:"undoes,omitempty"` // of a revert: the calls to undo, in order
}

// Misstep is a reply that has neither a call nor an answer.
type Misstep string

// The missteps.
const (
	EmptyReply Misstep = "empty"
	CallAsText Misstep = "call_as_text"
)

// Origin is what began a run.
type Origin string

// The origins.
const (
	FromSchedule Origin = "schedule"
	FromCatchUp  Origin = "catch_up"
	FromTrigger  Origin = "trigger"
	FromWebhook  Origin = "webhook"
	FromTerminal Origin = "terminal"
	FromSlack    Origin = "slack"
	FromRevert   Origin = "revert"
	FromOutside  Origin = "outside" // a session of an agent that runs elsewhere
	FromReply    Origin = "reply"
)

// RunState is where a run stands.
type RunState string

// The states of a run.
const (
	RunLive    RunState = "live"
	RunDone    RunState = "done"
	RunFailed  RunState = "failed"
	RunStopped RunState = "stopped"
)
