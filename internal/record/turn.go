package record

import "encoding/json"

// Turn is one entry of a run's conversation: the model's own (Raw) or the host's (Results, then Text).
type Turn struct {
	Raw     json.RawMessage `json:"raw,omitempty"` // as the provider sent it, to be replayed unchanged
	Results []Result        `json:"results,omitempty"`
	Text    string          `json:"text,omitempty"`
}

// Result is what the model is told of one call.
type Result struct {
	WireID string `json:"wire_id"` // the provider's id for the call
	Text   string `json:"text"`
	Failed bool   `json:"failed,omitempty"`
}

// Usage counts a model's tokens.
type Usage struct {
	Input  int `json:"input"`
	Output int `json:"output"`
}

// Total is what counts against max_tokens.
func (u Usage) Total() int { return u.Input + u.Output }
