package record

// Memory is what the gate remembers of a run. Running calls only read it, so they never conflict.
type Memory struct {
	Agent   string `json:"agent"`
	Silent  bool   `json:"silent,omitempty"`  // asked on a terminal, so nothing goes to Slack
	Stopped string `json:"stopped,omitempty"` // by whom
	Sealed  bool   `json:"sealed,omitempty"`
	Outside bool   `json:"outside,omitempty"` // its agent runs elsewhere, so it takes no model steps

	StoppedName string `json:"stopped_name,omitempty"` // of whoever stopped it

	Step    int      `json:"step,omitempty"`
	Count   int      `json:"count,omitempty"`   // of the step's calls
	Earlier []string `json:"earlier,omitempty"` // calls of earlier steps that were still open when it was judged
	Cards   []string `json:"cards,omitempty"`   // of the step, and those that the earlier calls wait on
	Raised  int      `json:"raised,omitempty"`
	Memo    string   `json:"memo,omitempty"` // the call that holds the memo to be saved when the run ends

	Secrets  []string               `json:"secrets,omitempty"` // values of secret arguments, masked wherever else they turn up
	Tools    map[string]*ToolMemory `json:"tools,omitempty"`
	Sessions map[string]Session     `json:"sessions,omitempty"` // with stateful servers, by name
}

// Session is the process or MCP session that a run has to itself.
type Session struct {
	ID      string `json:"id"`
	Replica string `json:"replica"` // the one that has it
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
	Done        []string            `json:"done,omitempty"`      // kept for irreversible tools only
	Failed      map[string]string   `json:"failed,omitempty"`    // the id of the latest such call, while none has succeeded since
	Inherited   []string            `json:"inherited,omitempty"` // of a reply: sent by the runs before it or open in one, and not known to be harmless to repeat
}
