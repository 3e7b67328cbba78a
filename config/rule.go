package config

import (
	"encoding/json"
	"time"
)

// Rule is one entry under rules. Its JSON form is its content, without its place in the file.
type Rule struct {
	Tool      string               `json:"tool"`
	When      map[string]Condition `json:"when,omitempty"` // by argument name or dotted path
	OtherArgs OtherArgs            `json:"other_args,omitempty"`
	Action    Action               `json:"action"`
	Reason    string               `json:"reason,omitempty"`
	Hold      time.Duration        `json:"hold,omitempty"`
	Ceiling   int                  `json:"ceiling,omitempty"`
	Line      int                  `json:"-"`
}

// Condition is what a rule requires of one argument. Every part that is set must hold.
// Values are JSON, so that no number passes through a float.
type Condition struct {
	Eq      json.RawMessage   `json:"eq,omitempty"`
	In      []json.RawMessage `json:"in,omitempty"`
	Glob    []string          `json:"glob,omitempty"`   // any one of them
	Domain  []string          `json:"domain,omitempty"` // any one of them
	Matches string            `json:"matches,omitempty"`
	Min     json.Number       `json:"min,omitempty"`
	Max     json.Number       `json:"max,omitempty"`
	Present *bool             `json:"present,omitempty"`
	Any     bool              `json:"any,omitempty"`
}

// Action is what a rule does with the calls that it matches.
type Action string

// The values of the action key.
const (
	Allow     Action = "allow"
	Notify    Action = "notify"
	Ask       Action = "ask"
	AlwaysAsk Action = "always_ask"
	Block     Action = "block"
)

// OtherArgs says whether a permitting rule tolerates arguments that it does not name.
type OtherArgs string

// The values of the other_args key.
const (
	OtherArgsAllow  OtherArgs = "allow"
	OtherArgsForbid OtherArgs = "forbid"
)
