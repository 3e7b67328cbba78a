package view

import (
	"fmt"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// Proposal is a rule on offer to the admins, or what became of it.
type Proposal struct {
	ID        string               `json:"id"` // with its version
	Agent     string               `json:"agent"`
	Tool      string               `json:"tool"`
	State     record.ProposalState `json:"state"`
	AboveLine int                  `json:"above_line,omitempty"` // where the rule would go; absent for the end
	Approvals []Approval           `json:"approvals"`
	Quick     int                  `json:"approvals_under_2s"`
	Asks      int                  `json:"asks_replayed"`
	Declines  int                  `json:"declines_checked"`
	Narrow    Option               `json:"narrow"` // with no lines if it is not offered
	Wider     *Option              `json:"wider,omitempty"`

	Irreversible bool `json:"irreversible,omitempty"`

	By      string  `json:"by,omitempty"`
	Taken   *Option `json:"taken,omitempty"`
	Written bool    `json:"written,omitempty"`
	Outcome string  `json:"outcome,omitempty"`

	AfterRevoke string `json:"after_revoke,omitempty"`
}

// Approval is one tap behind a proposal.
type Approval struct {
	By    string    `json:"by"`
	Name  string    `json:"name,omitempty"`
	At    time.Time `json:"at"`
	Title string    `json:"title"`
	Calls int       `json:"calls"`
}

// Option is one of the things that an admin may accept.
type Option struct {
	Words  []string `json:"words"`
	Lines  []string `json:"lines"`
	More   string   `json:"more,omitempty"`
	Spared int      `json:"spared"`
	Leak   string   `json:"warning,omitempty"`
}

// ProposalOf shows a proposal.
func ProposalOf(p *record.Proposal) Proposal {
	shown := Proposal{
		ID: p.Ref(), Agent: p.Agent, Tool: p.Tool, State: p.State, AboveLine: p.AskerLine, Asks: p.Asks, Declines: p.Declines,
		Narrow: optionOf(p.Narrow), Irreversible: p.Irreversible, By: p.By, Written: p.Written, Outcome: p.Outcome, AfterRevoke: p.AfterRevoke,
	}
	if p.Wider != nil {
		shown.Wider = new(optionOf(*p.Wider))
	}
	if p.State == record.Accepted || p.State == record.Revoked {
		shown.Taken = new(optionOf(p.Taken()))
	}
	for _, approval := range p.Approvals {
		shown.Approvals = append(shown.Approvals, Approval{By: approval.By, Name: approval.Name, At: approval.At, Title: approval.Title, Calls: len(approval.Calls)})
		if approval.Took < reflex {
			shown.Quick++
		}
	}
	return shown
}

func optionOf(option record.Option) Option {
	shown := Option{Words: []string{}, Lines: []string{}, More: option.More, Spared: option.Spared, Leak: option.Leak}
	for _, rule := range option.Rules {
		shown.Words, shown.Lines = append(shown.Words, rule.Words), append(shown.Lines, "- "+rule.YAML)
	}
	return shown
}

// Proposals returns up to limit open proposals, oldest first.
func Proposals(tx *store.Tx, limit int) []Proposal {
	proposals := []Proposal{}
	for _, proposal := range store.PeekAll(tx, store.Proposal, store.OpenProposals.All(tx, store.Span{Limit: limit})) {
		proposals = append(proposals, ProposalOf(proposal))
	}
	return proposals
}

// Replayed says what an option would have done in the last 30 days.
func (p Proposal) Replayed(option Option) string {
	declines := "No call of this tool was declined."
	if p.Declines > 0 {
		declines = "It covers no declined call (" + text.Number(p.Declines) + " checked)."
	}
	return fmt.Sprintf("Last 30 days: it would have spared %s of %s. %s", text.Number(option.Spared), text.Count(p.Asks, "ask"), declines)
}

// QuickApprovals says how many of the approvals were too quick to have been read.
func (p Proposal) QuickApprovals() string {
	return fmt.Sprintf("%d of %s took under 2 seconds.", p.Quick, text.Count(len(p.Approvals), "approval"))
}

// OnlyWider reports whether the wider rule is the only one on offer.
func (p Proposal) OnlyWider() bool { return len(p.Narrow.Lines) == 0 && p.Wider != nil }

// Caution says what an admin must know of the tool itself, or is empty.
func (p Proposal) Caution() string {
	switch {
	case p.OnlyWider():
		return "These calls cannot be undone. The narrowest rule could only repeat them, so it is not offered."
	case p.Irreversible:
		return "These calls cannot be undone."
	}
	return ""
}

// Silences says how far Dismiss reaches.
func (p Proposal) Silences() string {
	if p.AboveLine == 0 {
		return "all proposals for " + p.Tool + ", whatever the arguments, for 30 days"
	}
	return fmt.Sprintf("all proposals for %s under the rule at line %d, whatever the arguments, for 30 days", p.Tool, p.AboveLine)
}

// Place says where in the agent's file the lines go.
func (p Proposal) Place() string {
	if p.AboveLine == 0 {
		return "at the end of the rules"
	}
	return fmt.Sprintf("above the rule at line %d", p.AboveLine)
}

// Rule is an accepted proposal that still applies, or a revoked one that some file still has.
type Rule struct {
	ID        string    `json:"id"`
	Agent     string    `json:"agent"`
	Words     []string  `json:"words"`
	Lines     []string  `json:"lines"`
	By        string    `json:"by"`
	At        time.Time `json:"at"`
	Uses      int       `json:"uses"`
	FileLines []int     `json:"file_lines"`
	InRedis   bool      `json:"in_redis"`
	Problem   string    `json:"problem,omitempty"`

	// Revoked makes By and At those of the revoke.
	Revoked bool     `json:"revoked,omitempty"`
	Hosts   []string `json:"hosts,omitempty"` // of the other replicas whose files have the revoked rule
}

// RuleOf shows an accepted proposal, which the agent's file has at these lines.
func RuleOf(agent string, learned record.Learned, lines []int, uses int) Rule {
	option := optionOf(record.Option{Rules: learned.Rules})
	return Rule{
		ID: learned.ID, Agent: agent, Words: option.Words, Lines: option.Lines, By: learned.By, At: learned.At, Uses: uses,
		FileLines: append([]int{}, lines...), InRedis: !learned.InFile, Problem: learned.Problem,
	}
}

// RevokedRuleOf shows a revoked rule, which this process's file has at these lines, and other copies on these hosts.
func RevokedRuleOf(agent string, mark record.Revocation, lines []int, hosts []string) Rule {
	shown := Rule{ID: mark.ID, Agent: agent, By: mark.By, At: mark.At, FileLines: append([]int{}, lines...), Revoked: true, Hosts: hosts}
	for _, line := range mark.Lines {
		shown.Words, shown.Lines = append(shown.Words, "Revoked, and allows nothing: "+line), append(shown.Lines, "- "+line)
	}
	return shown
}

// Where says where the rule is kept.
func (r Rule) Where() string {
	switch {
	case len(r.Hosts) > 0 && len(r.FileLines) > 0:
		return fmt.Sprintf("at line %d, and in the file on %s", r.FileLines[0], text.List(r.Hosts))
	case len(r.Hosts) > 0:
		return "in the file on " + text.List(r.Hosts)
	case len(r.FileLines) == 0:
		return "in Redis only"
	case r.InRedis:
		return fmt.Sprintf("at line %d, and in Redis until every replica's file has it", r.FileLines[0])
	}
	return fmt.Sprintf("at line %d", r.FileLines[0])
}

// Explanation is what the rules do with one call.
type Explanation struct {
	Agent       string `json:"agent"`
	Tool        string `json:"tool"`
	File        string `json:"file"`
	Action      string `json:"action"`
	Line        int    `json:"line,omitempty"`
	Why         string `json:"why"`
	Misses      []Miss `json:"earlier_rules"`
	SchemaKnown bool   `json:"schema_known"`
	Invalid     string `json:"invalid,omitempty"`
	CoveredBy   string `json:"covered_by,omitempty"`

	CallerRuns bool     `json:"caller_runs,omitempty"` // an outside agent's own tool, which has no schema
	Approvals  int      `json:"approvals,omitempty"`
	Approvers  []string `json:"approvers,omitempty"`

	Limit         string `json:"limit,omitempty"`          // why a limit makes the call ask now
	LimitsUnknown bool   `json:"limits_unknown,omitempty"` // limits apply, and what is used of them could not be read
}

// HeldTo makes a call that would be let through ask, if there is a problem with one of its limits.
func (e *Explanation) HeldTo(problem string) {
	if problem == "" {
		return
	}
	if e.CoveredBy != "" {
		e.Why += ", and it is covered by " + e.CoveredBy
	}
	e.Action, e.Why, e.Limit, e.CoveredBy = string(config.Ask), e.Why+", but "+problem, problem, ""
}

// Miss is a rule that did not match, and why.
type Miss struct {
	Line int    `json:"line"`
	Rule string `json:"rule"`
	Why  string `json:"why"`
}

// Replay is how a file would judge past calls.
type Replay struct {
	Agent   string   `json:"agent"`
	Calls   int      `json:"calls"`
	Changes []Change `json:"changes"`
	Skipped int      `json:"skipped,omitempty"` // calls under a seen_in rule whose run's results are no longer kept
}

// Change is a past call that would be judged differently.
type Change struct {
	Call  string       `json:"call"`
	At    time.Time    `json:"at"`
	Tool  string       `json:"tool"`
	Title string       `json:"title"`
	State record.State `json:"state"`
	Was   string       `json:"was"`
	Now   string       `json:"now"`
	Line  int          `json:"line,omitempty"`
	File  string       `json:"file,omitempty"` // of the settings, if the line is theirs
}
