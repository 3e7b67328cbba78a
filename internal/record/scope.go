package record

import "encoding/json"

// Scope is what a yes to one call may be stretched over, within one agent and tool.
type Scope struct {
	Pins []Pin    `json:"pins"`           // sorted by name
	Vary []string `json:"vary,omitempty"` // the call's arguments that may take any value, sorted
}

// Pin is one top-level argument held to its exact value.
type Pin struct {
	Name  string          `json:"name"`
	Value json.RawMessage `json:"value,omitempty"` // canonical JSON; absent for a secret
	Hash  string          `json:"hash,omitempty"`  // a keyed hash, in place of a value that holds a secret
}

// HasSecret reports whether any pin is held by its hash.
func (s Scope) HasSecret() bool {
	for _, pin := range s.Pins {
		if pin.Hash != "" {
			return true
		}
	}
	return false
}
