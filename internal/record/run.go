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
	Answer  string   `json:"answer,omitempty"`
	Why     string   `json:"why,omitempty"` // it failed or was stopped

	Notice string   `json:"notice,omitempty"` // of a revert: the notice that was tapped
	Undoes []string `json:"undoes,omitempty"` // of a revert: the calls to undo, in order
}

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

// Memory is what the gate remembers of a run. Running calls only read it, so they never conflict.
type Memory struct {
	Agent   string `json:"agent"`
	Silent  bool   `json:"silent,omitempty"`  // asked on a terminal, so nothing goes to Slack
	Stopped string `json:"stopped,omitempty"` // by whom
	Sealed  bool   `json:"sealed,omitempty"`

	Step   int      `json:"step,omitempty"`
	Count  int      `json:"count,omitempty"` // of the step's calls
	Cards  []string `json:"cards,omitempty"` // of the step
	Raised int      `json:"raised,omitempty"`

	Secrets []string               `json:"secrets,omitempty"` // values of secret arguments, masked wherever else they turn up
	Tools   map[string]*ToolMemory `json:"tools,omitempty"`
}

// Tool returns what is remembered of a tool, which may be nothing yet.
func (m *Memory) Tool(name string) *ToolMemory {
	if m.Tools == nil {
		m.Tools = map[string]*ToolMemory{}
	}
	if m.Tools[name] == nil {
		m.Tools[name] = &ToolMemory{}
	}
	return m.Tools[name]
}

// ToolMemory is one tool's part of a Memory. Calls are known by their digests.
type ToolMemory struct {
	Calls   int            `json:"calls,omitempty"`
	Objects int            `json:"objects,omitempty"`
	Passed  map[string]int `json:"passed,omitempty"` // objects let through unasked, by the ceiling that counts them
	Stops   []Stop         `json:"stops,omitempty"`
	Tripped string         `json:"tripped,omitempty"`
	// OnErrors says that Tripped is about errors, the one condition that can also trip after a yes.
	OnErrors bool `json:"on_errors,omitempty"`

	Declined    map[string]Decision `json:"declined,omitempty"`
	LastDecline *Decision           `json:"last_decline,omitempty"`
	Unknown     []string            `json:"unknown,omitempty"`
	Done        []string            `json:"done,omitempty"` // kept for irreversible tools only
}
