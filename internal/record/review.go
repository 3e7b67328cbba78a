package record

// ReviewArgument is the extra argument in which a model accounts for an ask. No tool ever receives it.
const ReviewArgument = "_review"

// Review is the model's own, unchecked account of a call.
type Review struct {
	Evidence        string   `json:"evidence,omitempty"`
	RejectedOptions []string `json:"rejected_options,omitempty"`
	MissingEvidence string   `json:"missing_evidence,omitempty"`
	StopConditions  []Stop   `json:"stop_conditions,omitempty"`
	Reversibility   string   `json:"reversibility,omitempty"`
}

// Stop is a condition, set by the model and enforced by the host, past which a tool's calls ask again.
type Stop struct {
	Signal Signal `json:"signal"`
	Over   int    `json:"over,omitempty"`
	Name   string `json:"name,omitempty"`
	Glob   string `json:"glob,omitempty"`
}

// Signal is what a Stop watches.
type Signal string

// The signals that the host can observe.
const (
	SignalCalls    Signal = "calls"
	SignalObjects  Signal = "objects"
	SignalErrors   Signal = "errors"
	SignalArgument Signal = "argument"
)
