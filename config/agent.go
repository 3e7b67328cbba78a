// Package config reads Assent's settings and agent files, and adds rules to the latter.
package config

import (
	"encoding/json"
	"time"
)

// Agent mirrors one agent file, with defaults filled in and variables expanded.
// A loaded Agent is shared between goroutines and must not be changed.
type Agent struct {
	Name     string   `json:"name" jsonschema:"The agent's name; by default the file's."`
	Model    string   `json:"model" jsonschema:"PROVIDER/MODEL, such as anthropic/claude-sonnet-5-5."`
	Prompt   string   `json:"prompt" jsonschema:"What the agent is to do in each run."`
	Schedule []string `json:"schedule" jsonschema:"Cron lines: five fields, @daily or @every 2h. With none, it runs on demand."`
	Timezone string   `json:"timezone" jsonschema:"The IANA zone of schedule and owner_hours."`
	Owners   []string `json:"owners" jsonschema:"Who answers its asks: Slack member ids, emails or user groups."`
	Channel  string   `json:"channel" jsonschema:"Where cards go, as an id or #name; by default to each owner directly."`

	AskTimeout   time.Duration `json:"ask_timeout" jsonschema:"How long an ask waits before silence counts as no."`
	GrantTTL     time.Duration `json:"grant_ttl" jsonschema:"How long a grant lasts."`
	ProposeAfter int           `json:"propose_after" jsonschema:"Approvals in a row before a rule is proposed; 0 is never."`
	Ceiling      int           `json:"ceiling" jsonschema:"Objects per tool per run that a grant or a lane lets through."`
	Review       Review        `json:"review" jsonschema:"Whether the model must account for each ask."`
	AskBudget    *int          `json:"ask_budget" jsonschema:"Cards per run; by default no limit."`
	OwnerHours   string        `json:"owner_hours" jsonschema:"When the expiry timer runs, such as Mon-Fri 08:00-18:00; by default always."`
	Report       Report        `json:"report" jsonschema:"When a run's closing message is sent."`
	CatchUp      time.Duration `json:"catch_up" jsonschema:"The latest missed slot still runs if it is no older than this."`
	MaxSteps     int           `json:"max_steps" jsonschema:"Model steps per run."`
	MaxTokens    int           `json:"max_tokens" jsonschema:"Tokens per run."`
	MaxLiveRuns  int           `json:"max_live_runs" jsonschema:"Runs that may be unfinished at once."`
	Token        string        `json:"token" jsonschema:"The bearer token for its HTTP routes, usually a ${VARIABLE}."`

	Outside     bool     `json:"outside" jsonschema:"It runs elsewhere and only asks here, so it has no model, prompt or schedule."`
	ShareAnswer bool     `json:"share_answer" jsonschema:"Whether the token can read a run's answer over HTTP."`
	Evidence    Evidence `json:"evidence" jsonschema:"Where a card shows what the agent read; by default card in a direct message, and details in a channel."`
	Backup      *Backup  `json:"backup" jsonschema:"Who else gets the cards that have waited for a while."`
	WriteRules  *bool    `json:"write_rules" jsonschema:"Whether an accepted rule is written to this file; by default as in the settings."`

	Memory        bool    `json:"memory" jsonschema:"Whether the agent can keep a memo from one run to the next."`
	ReportChannel string  `json:"report_channel" jsonschema:"Where its answers go, as an id or #name. Cards and problems stay with the owners."`
	Price         *Price  `json:"price" jsonschema:"What its model costs, per million tokens."`
	MaxCost       MaxCost `json:"max_cost" jsonschema:"What it may spend on its model; needs price."`

	ModelOptions json.RawMessage `json:"model_options" jsonschema:"Fields that are merged into each request to the model."`

	Servers map[string]Server `json:"servers" jsonschema:"MCP servers by name. A ${VARIABLE} is read from the environment."`
	Tools   []ToolFacts       `json:"tools" jsonschema:"Facts about tools, by SERVER.TOOL or a glob."` // in the file's order
	Rules   []Rule            `json:"rules" jsonschema:"The first rule that matches a call decides it."`

	Path     string         `json:"-"`
	Digest   string         `json:"-"` // of the file's bytes
	Location *time.Location `json:"-"`
	Secrets  []string       `json:"-"` // values that must never be shown

	warnings    Faults
	serverLines map[string]int // of disabled servers too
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
	ReportNews     Report = "news"
)

// Evidence says where a card shows what the agent read. Empty leaves it to where the card is posted.
type Evidence string

// The values of the evidence key.
const (
	EvidenceCard    Evidence = "card"
	EvidenceDetails Evidence = "details"
	EvidenceOff     Evidence = "off"
)

// Backup names the people who stand in for owners who have not answered.
type Backup struct {
	After time.Duration `json:"after" jsonschema:"How long a card waits for the owners alone."`
	To    []string      `json:"to" jsonschema:"Slack member ids, emails or user groups."`
}

// Price is what a million tokens cost, in the user's own currency.
type Price struct {
	Input       json.Number `json:"input" jsonschema:"For tokens that the model reads."`
	CachedInput json.Number `json:"cached_input" jsonschema:"For those read from the provider's cache; by default as input."`
	Output      json.Number `json:"output" jsonschema:"For tokens that the model writes."`
}

// MaxCost bounds what an agent spends. An empty amount is no bound.
type MaxCost struct {
	Run json.Number `json:"run" jsonschema:"In one run."`
	Day json.Number `json:"day" jsonschema:"In one day of the agent's time zone."`
}

// ToolFacts is one entry under tools: what the file declares about the tools that Tool names.
type ToolFacts struct {
	Tool          string        `json:"-"` // the entry's key: SERVER.TOOL or a glob
	Title         string        `json:"title" jsonschema:"What a card says the call does, with {args.NAME} or {preview.NAME}."`
	Reversibility Reversibility `json:"reversibility" jsonschema:"How hard the effect is to undo."`
	Reach         Reach         `json:"reach" jsonschema:"Who notices the effect."`
	MayVary       []string      `json:"may_vary" jsonschema:"Arguments that a grant or a learned rule leaves free."` // nil when the key is absent, which differs from an empty list
	Objects       string        `json:"objects" jsonschema:"The list argument whose length is how many things a call touches."`
	Secret        []string      `json:"secret" jsonschema:"Arguments that are never shown."`
	Preview       *CallTemplate `json:"preview" jsonschema:"A harmless call whose result is shown on the card."`
	Undo          *CallTemplate `json:"undo" jsonschema:"The call that reverts this one; it can use {result.NAME}."`
	FailedIf      string        `json:"failed_if" jsonschema:"A regular expression. A result that matches it counts as a failure."`
	Line          int           `json:"-"`
}

// CallTemplate is a call whose arguments hold placeholders such as {args.path}.
type CallTemplate struct {
	Tool string          `json:"tool" jsonschema:"SERVER.TOOL."`
	Args json.RawMessage `json:"args" jsonschema:"The arguments, with placeholders such as {args.path}."`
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
