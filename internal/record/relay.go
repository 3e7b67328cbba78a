package record

import (
	"encoding/json"
	"time"
)

// Relay joins a call's two replicas, where its caller waits on one and its stateful server runs on another.
type Relay struct {
	AwaitedUntil time.Time       `json:"awaited_until,omitzero"` // the caller's replica vouches that it is there
	Result       json.RawMessage `json:"result,omitempty"`       // as the server wrote it
}
