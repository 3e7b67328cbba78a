package record

import (
	"encoding/json"
	"strings"
)

// Turn is one entry of a run's conversation: the model's own (Raw) or the host's (Results, then Text, then Owners).
// A stored turn must always be sent the same way, because providers bind a model's thinking to all that came before it.
type Turn struct {
	Raw     json.RawMessage `json:"raw,omitempty"` // as the provider sent it, to be replayed unchanged
	Results []Result        `json:"results,omitempty"`
	Text    string          `json:"text,omitempty"`
	Owners  string          `json:"owners,omitempty"` // owners' words, where the API can carry them apart from ours

	// These repeat parts of the above by who wrote them, so that a value can be traced. They are not sent.
	Said []string `json:"said,omitempty"` // only what owners typed: notes, replies, reasons and edits
	Memo string   `json:"memo,omitempty"` // the agent's memo, in a run's opening
}

// Result is what the model is told of one call: Text, then the tool's output, then After.
type Result struct {
	WireID string `json:"wire_id"` // the provider's id for the call
	Text   string `json:"text"`
	Output string `json:"output,omitempty"` // the id of the call whose Output goes here
	After  string `json:"after,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	Digest string `json:"digest,omitempty"` // of a call that was sent and failed: equal for its repeats
}

// Parts splits a result into the host's words before the tool's output, and that output.
// Format 1 stored both in Text, which is surely all the tool's only if the call succeeded unedited.
func (r Result) Parts(outputs map[string]Output) (before string, output Output) {
	if r.Output == "" && !r.Failed && !strings.HasPrefix(r.Text, "An owner edited") {
		return "", Output{Text: r.Text}
	}
	return r.Text, outputs[r.Output]
}

// Omitted is what a run's requests leave out of its conversation, because the provider refused it whole.
type Omitted struct {
	Bytes    int  `json:"bytes,omitempty"`    // of the tools' outputs, oldest first
	Images   bool `json:"images,omitempty"`   // all of them
	Thinking int  `json:"thinking,omitempty"` // that of so many turns from the start
}

// Usage counts a model's tokens.
type Usage struct {
	Input  int `json:"input"`
	Cached int `json:"cached,omitempty"` // the part of Input that the provider read from its cache
	Output int `json:"output"`
}

// Total is every token that the model read or wrote.
func (u Usage) Total() int { return u.Input + u.Output }

// Counted is what counts against max_tokens. A cached token counts a tenth, which is about what it costs.
func (u Usage) Counted() int { return u.Total() - u.Cached + u.Cached/10 }

// Plus adds two counts.
func (u Usage) Plus(more Usage) Usage {
	return Usage{Input: u.Input + more.Input, Cached: u.Cached + more.Cached, Output: u.Output + more.Output}
}
