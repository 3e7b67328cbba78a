package record

import (
	"encoding/json"
	"strconv"
	"strings"
	"time"
)

// Grant lets calls within a scope through until it ends.
type Grant struct {
	ID    string    `json:"id"`
	Agent string    `json:"agent"`
	Tool  string    `json:"tool"`
	Scope Scope     `json:"scope"`
	Call  string    `json:"call"` // the one that was approved
	By    string    `json:"by"`
	At    time.Time `json:"at"`
	Until time.Time `json:"until"`

	// What it was made under. Format 1 has none of these.
	Asker       string `json:"asker,omitempty"` // the id of the rule that asked; empty for a lane
	Fingerprint string `json:"fingerprint,omitempty"`
	Server      string `json:"server,omitempty"` // a hash of its command, args and url

	Ended string `json:"ended,omitempty"` // why it ended early; it stays listed until Until
}

// Topic is an agent, a tool and the rule that asks about it: what approvals are counted under.
type Topic struct {
	Agent       string    `json:"agent"`
	Tool        string    `json:"tool"`
	Asker       string    `json:"asker,omitempty"`
	Open        string    `json:"open,omitempty"` // its one open proposal
	SilentUntil time.Time `json:"silent_until,omitzero"`
	DeclinedAt  time.Time `json:"declined_at,omitzero"`
}

// ID names the topic.
func (t Topic) ID() string { return t.Agent + ":" + t.Asker + ":" + t.Tool }

// TopicOf is the inverse of Topic.ID.
func TopicOf(id string) Topic {
	agent, rest, _ := strings.Cut(id, ":")
	asker, tool, _ := strings.Cut(rest, ":")
	return Topic{Agent: agent, Tool: tool, Asker: asker}
}

// Approval is one tap that counts toward a proposal.
type Approval struct {
	By    string        `json:"by"`
	Name  string        `json:"name,omitempty"`
	At    time.Time     `json:"at"`
	Took  time.Duration `json:"took"`
	Title string        `json:"title"`
	Calls []string      `json:"calls"`
}

// Proposal offers the admins a rule in place of repeated approvals.
type Proposal struct {
	ID        string        `json:"id"`
	Version   int           `json:"version"` // goes up whenever the rules on offer change
	Agent     string        `json:"agent"`
	Tool      string        `json:"tool"`
	Asker     string        `json:"asker,omitempty"`
	AskerLine int           `json:"asker_line,omitempty"`
	At        time.Time     `json:"at"`
	State     ProposalState `json:"state"`

	Approvals []Approval `json:"approvals"`
	Narrow    Option     `json:"narrow"`
	Wider     *Option    `json:"wider,omitempty"`
	Asks      int        `json:"asks"`     // how many were replayed
	Declines  int        `json:"declines"` // how many declined calls were checked

	Irreversible bool `json:"irreversible,omitempty"` // the tool is; Narrow may then have no rules

	By        string    `json:"by,omitempty"`
	DecidedAt time.Time `json:"decided_at,omitzero"`
	TookWider bool      `json:"took_wider,omitempty"`
	Outcome   string    `json:"outcome,omitempty"` // why it closed, or why the file was not written
	Written   bool      `json:"written,omitempty"`

	AfterRevoke string `json:"after_revoke,omitempty"` // what still let its calls through then, in whole sentences
}

// Ref names the version that an admin is looking at.
func (p *Proposal) Ref() string { return p.ID + ".v" + strconv.Itoa(p.Version) }

// Taken is the option that was accepted.
func (p *Proposal) Taken() Option {
	if p.TookWider && p.Wider != nil {
		return *p.Wider
	}
	return p.Narrow
}

// Topic is what the proposal is about.
func (p *Proposal) Topic() Topic { return Topic{Agent: p.Agent, Tool: p.Tool, Asker: p.Asker} }

// ProposalState is where a proposal stands.
type ProposalState string

// The states of a proposal.
const (
	Open      ProposalState = "open"
	Accepted  ProposalState = "accepted"
	Dismissed ProposalState = "dismissed"
	Withdrawn ProposalState = "withdrawn"
	Revoked   ProposalState = "revoked"
)

// Option is one of the things that an admin may accept.
type Option struct {
	Rules  []Rule `json:"rules"`
	More   string `json:"more,omitempty"` // what it lets through beyond the approvals
	Spared int    `json:"spared"`
	Leak   string `json:"leak,omitempty"`
}

// Rule is a proposed rule in each form that is needed.
type Rule struct {
	ID      string          `json:"id"`
	Content json.RawMessage `json:"content"`
	YAML    string          `json:"yaml"`
	Words   string          `json:"words"`
}

// Learning holds an agent's accepted rules, and the marks of those that were revoked.
type Learning struct {
	Accepted []Learned    `json:"accepted"`
	Revoked  []Revocation `json:"revoked,omitempty"`
}

// Revocation marks an accepted proposal's rules as revoked, so that a file which still has them permits nothing by them.
// It is never deleted, because a replica that is down may come back with its own copy of the file at any time.
type Revocation struct {
	ID      string    `json:"id"` // the proposal's
	RuleIDs []string  `json:"rule_ids"`
	Lines   []string  `json:"lines"` // the rules as YAML, for listing
	By      string    `json:"by"`
	At      time.Time `json:"at"`

	Writing  bool              `json:"writing,omitempty"`   // accepting may still add the lines to a file
	HeldBy   []string          `json:"held_by,omitempty"`   // the live replicas whose files have a line
	LackedBy map[string]string `json:"lacked_by,omitempty"` // those whose files have none, each with the name of its copy
	// Cleared names the copies of the file that were seen while no live replica had a line.
	// A line that appears in one of these was put back afterwards, and counts.
	Cleared []string `json:"cleared,omitempty"`
}

// Learned is an accepted proposal. Once InFile, it is only a receipt and lets nothing through.
type Learned struct {
	ID      string    `json:"id"` // the proposal's
	Tool    string    `json:"tool"`
	Asker   string    `json:"asker,omitempty"`
	Rules   []Rule    `json:"rules"`
	By      string    `json:"by"`
	At      time.Time `json:"at"`
	Problem string    `json:"problem,omitempty"` // why the file could not be written
	HeldBy  []string  `json:"held_by,omitempty"` // the replicas whose files have it
	InFile  bool      `json:"in_file,omitempty"`
}

// Secret is the key of the hashes that stand for secrets in scopes.
type Secret struct {
	Key []byte `json:"key"`
}
