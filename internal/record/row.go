package record

import "time"

// Row is what stats count of a run, of one of its asks, or of a step's calls of one tool that were spared an ask.
type Row struct {
	ID   string `json:"id"`             // of the run, the card or the step
	Tool string `json:"tool,omitempty"` // empty for a run

	Spared int           `json:"spared,omitempty"`
	State  State         `json:"state,omitempty"` // of an ask: Waiting, Ready for approved, Declined, Expired or Cancelled
	By     string        `json:"by,omitempty"`
	Took   time.Duration `json:"took,omitempty"`

	Usage Usage `json:"usage,omitzero"` // of a run, so far
	Cost  Money `json:"cost,omitempty"`
}
