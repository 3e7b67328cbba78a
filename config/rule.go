package config

import (
	"encoding/json"
	"time"
)

// Rule is one entry under rules. Its JSON form is its content, without its place in the file.
type Rule struct {
	Tool      string               `json:"tool" jsonschema:"SERVER.TOOL or a glob."`
	When      map[string]Condition `json:"when,omitempty" jsonschema:"Conditions by argument name or dotted path; all must hold."`
	OtherArgs OtherArgs            `json:"other_args,omitempty" jsonschema:"Whether arguments that when does not name are tolerated."`
	Action    Action               `json:"action" jsonschema:"What happens to a matching call."`
	Reason    string               `json:"reason,omitempty" jsonschema:"Why; the model is told when a call is blocked."`
	Hold      time.Duration        `json:"hold,omitempty" jsonschema:"With notify: wait this long, offering Cancel."`
	Ceiling   int                  `json:"ceiling,omitempty" jsonschema:"With allow or notify: objects per run before it asks."`
	Limits    []Limit              `json:"limits,omitempty" jsonschema:"Counts and sums over time. A call that would cross one asks."`
	Approvals int                  `json:"approvals,omitempty" jsonschema:"With ask or always_ask: how many different people must approve."`
	Approvers []string             `json:"approvers,omitempty" jsonschema:"Who can give those approvals; by default the owners and backups."`
	Line      int                  `json:"-"`

	TrustDestinations bool `json:"trust_destinations,omitempty" jsonschema:"With allow or notify: you have weighed where this rule lets data go, so validate does not warn of it."`
}

// Limit bounds a tool's calls, or the sum of one of their arguments, over a rolling window.
type Limit struct {
	Sum string        `json:"sum,omitempty" jsonschema:"The argument to add up; without it, calls are counted."`
	Max json.Number   `json:"max" jsonschema:"The most that the window may hold."`
	By  string        `json:"by,omitempty" jsonschema:"Count apart for each value of this argument."`
	Per time.Duration `json:"per" jsonschema:"The length of the window, such as 1d."`
}

// Condition is what a rule requires of one argument. Every part that is set must hold.
// Values are JSON, so that no number passes through a float.
type Condition struct {
	Eq      json.RawMessage   `json:"eq,omitempty" jsonschema:"Equals this value."`
	In      []json.RawMessage `json:"in,omitempty" jsonschema:"Equals one of these values."`
	Glob    []string          `json:"glob,omitempty" jsonschema:"A path that matches one of these globs."`
	Domain  []string          `json:"domain,omitempty" jsonschema:"An address or URL in one of these domains."`
	Matches string            `json:"matches,omitempty" jsonschema:"Matches this RE2 expression."`
	Runs    []string          `json:"runs,omitempty" jsonschema:"A shell line whose commands start with these words."`
	SeenIn  []string          `json:"seen_in,omitempty" jsonschema:"A value that this run saw in its input, or in a result: input, SERVER.TOOL or SERVER.TOOL:PATH."`
	Min     json.Number       `json:"min,omitempty" jsonschema:"A number no less than this."`
	Max     json.Number       `json:"max,omitempty" jsonschema:"A number no greater than this."`
	Present *bool             `json:"present,omitempty" jsonschema:"Whether the argument is there."`
	Any     bool              `json:"any,omitempty" jsonschema:"Any value."`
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
