// Package config reads Assent's settings and agent files, and adds rules to the latter.
package config

import (
	"encoding/json"
	"time"
)

// Agent mirrors one agent file, with defaults filled in and variables expanded.
// A loaded Agent is shared between goroutines and must not be changed.
type Agent struct {
	Name     string   `json:"name"`
	Model    string   `json:"model"`
	Prompt   string   `json:"prompt"`
	Schedule []string `json:"schedule"`
	Timezone string   `json:"timezone"`
	Owners   []string `json:"owners"`
	Channel  string   `json:"channel"`

	AskTimeout   time.Duration `json:"ask_timeout"`
	GrantTTL     time.Duration `json:"grant_ttl"`
	ProposeAfter int           `json:"propose_after"`
	Ceiling      int           `json:"ceiling"`
	Review       Review        `json:"review"`
	AskBudget    *int          `json:"ask_budget"`
	OwnerHours   string        `json:"owner_hours"`
	Report       Report        `json:"report"`
	CatchUp      time.Duration `json:"catch_up"`
	MaxSteps     int           `json:"max_steps"`
	MaxTokens    int           `json:"max_tokens"`
	MaxLiveRuns  int           `json:"max_live_runs"`
	Token        string        `json:"token"`

	Servers map[string]Server `json:"servers"`
	Tools   []ToolFacts       `json:"tools"` // in the file's order
	Rules   []Rule            `json:"rules"`

	Path     string         `json:"-"`
	Digest   string         `json:"-"` // of the file's bytes
	Location *time.Location `json:"-"`
	Secrets  []string       `json:"-"` // values that must never be shown
}

// Review says whether a model must account for its asks.
type Review string

// The values of the review key.
const (
	ReviewRequired Review = "required"
	ReviewOptional Review = "optional"
	ReviewOff      Review = "off"
)

// Report says when a run's closing message is sent.
type Report string

// The values of the report key.
const (
	ReportAlways   Report = "always"
	ReportProblems Report = "problems"
)

// Server is an MCP server, reached by Command over stdio or by URL over streamable HTTP.
type Server struct {
	Command          string            `json:"command"`
	Args             []string          `json:"args"`
	Env              map[string]string `json:"env"`
	URL              string            `json:"url"`
	Headers          map[string]string `json:"headers"`
	Only             []string          `json:"only"`
	Timeout          time.Duration     `json:"timeout"`
	Concurrency      int               `json:"concurrency"`
	TrustAnnotations bool              `json:"trust_annotations"`
}

// ToolFacts is one entry under tools: what the file declares about the tools that Tool names.
type ToolFacts struct {
	Tool          string        `json:"-"` // the entry's key: SERVER.TOOL or a glob
	Title         string        `json:"title"`
	Reversibility Reversibility `json:"reversibility"`
	Reach         Reach         `json:"reach"`
	MayVary       []string      `json:"may_vary"` // nil when the key is absent, which differs from an empty list
	Objects       string        `json:"objects"`
	Secret        []string      `json:"secret"`
	Preview       *CallTemplate `json:"preview"`
	Undo          *CallTemplate `json:"undo"`
	Line          int           `json:"-"`
}

// CallTemplate is a call whose arguments hold placeholders such as {args.path}.
type CallTemplate struct {
	Tool string          `json:"tool"`
	Args json.RawMessage `json:"args"`
}

// Reversibility is how hard a tool's effect is to undo. Empty means undeclared.
type Reversibility string

// The values of the reversibility key.
const (
	Read         Reversibility = "read"
	Free         Reversibility = "free"
	Costly       Reversibility = "costly"
	Irreversible Reversibility = "irreversible"
)

// Reach is who notices a tool's effect. Empty means undeclared.
type Reach string

// The values of the reach key.
const (
	Private  Reach = "private"
	Team     Reach = "team"
	External Reach = "external"
)
