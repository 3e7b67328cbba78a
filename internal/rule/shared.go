package rule

import (
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

// sharedPrefix keeps the id of a rule in the settings apart from that of an equal rule in an agent's file,
// so that what was learned under the one never answers the other.
const sharedPrefix = "shared-"

var byStrictness = []config.Action{config.Allow, config.Notify, config.Ask, config.AlwaysAsk, config.Block}

func strictness(action config.Action) int { return slices.Index(byStrictness, action) }

// Under returns the policy bound by the settings' rules, which every agent shares and which can only guard.
func (p *Policy) Under(settings *config.Settings) *Policy {
	bound := *p
	bound.shared = make([]matcher, len(settings.Rules))
	for i := range settings.Rules {
		m := compileRule(&settings.Rules[i])
		m.id, m.position, m.file = sharedPrefix+ID(*m.rule), i, settings.RulesPath
		bound.shared[i] = m
	}
	return &bound
}

// Shared reports whether one of the settings' rules has this id.
func (p *Policy) Shared(ruleID string) bool {
	return slices.ContainsFunc(p.shared, func(m matcher) bool { return m.id == ruleID })
}

// bind holds the agent's own verdict to every shared rule that matches, whatever their order. The strictest action wins,
// and a shared rule wins a tie. The highest number of approvals wins by itself, and an agent cannot replace shared approvers.
func (p *Policy) bind(own Verdict, c *call) Verdict {
	verdict, named := own, 0 // the approvals of the shared rule whose approvers count
	approvals, approvers := own.Approvals, own.Approvers
	for i := range p.shared {
		m := &p.shared[i]
		if !m.matches(c) {
			continue
		}
		if lead := strictness(m.rule.Action) - strictness(verdict.Action); lead > 0 || lead == 0 && verdict.File == "" {
			verdict = p.verdictOf(m, c)
			verdict.Own = own.RuleID
		}
		if m.rule.Approvers != nil && m.rule.Approvals > named {
			approvers, named = m.rule.Approvers, m.rule.Approvals
		}
		approvals = max(approvals, m.rule.Approvals)
	}
	verdict.Approvals, verdict.Approvers = approvals, approvers
	if approvals > 1 && verdict.Action == config.Ask { // a grant or an accepted rule is one person's yes
		verdict.Action = config.AlwaysAsk
	}
	return verdict
}

// sharedFor lists the shared rules that name a tool.
func (p *Policy) sharedFor(tool record.Tool) []*matcher {
	var found []*matcher
	for i := range p.shared {
		if p.shared[i].tool.matches(toolName(tool.Name)) {
			found = append(found, &p.shared[i])
		}
	}
	return found
}

// floor returns the strictest shared rule that matches every call of a tool, or nil.
func (p *Policy) floor(tool record.Tool) *matcher {
	var floor *matcher
	for _, m := range p.sharedFor(tool) {
		if m.unconditional() && (floor == nil || strictness(m.rule.Action) > strictness(floor.rule.Action)) {
			floor = m
		}
	}
	return floor
}

// Place names a line of the agent's file, or of the settings if file is not empty.
func Place(file string, line int) string {
	place := "line " + strconv.Itoa(line)
	if file != "" {
		place += " of " + filepath.Base(file)
	}
	return place
}

// SharedWarnings inspects the settings' rules, without the servers of any agent.
func SharedWarnings(settings *config.Settings) []Warning {
	in := &inspection{}
	var naming []*matcher // approvers
	for i := range settings.Rules {
		m := compileRule(&settings.Rules[i])
		for j := range m.conditions {
			in.contradiction(m.rule.Line, &m.conditions[j])
		}
		if m.rule.Approvers == nil {
			continue
		}
		for _, earlier := range naming {
			in.rivalApprovers(earlier, &m)
		}
		naming = append(naming, &m)
	}
	return in.warnings
}

// rivalApprovers warns where a call may match two rules and so need the approvers of only one.
// It passes over a winner that is an exception to the other, such as one for larger amounts.
func (in *inspection) rivalApprovers(winner, loser *matcher) {
	if loser.rule.Approvals > winner.rule.Approvals {
		winner, loser = loser, winner
	}
	one, other := &winner.tool, &loser.tool
	sameTool := one.includesTools(other) || other.includesTools(one) ||
		!one.literal() && !other.literal() && (strings.HasPrefix(one.prefix, other.prefix) || strings.HasPrefix(other.prefix, one.prefix))
	apart := slices.ContainsFunc(winner.conditions, func(c condition) bool {
		theirs := loser.condition(c.name.Value())
		return theirs != nil && (c.excludes(theirs) || theirs.excludes(&c))
	})
	exception := loser.shadows(winner) && !winner.shadows(loser)
	if sameTool && !apart && !exception && !subset(winner.rule.Approvers, loser.rule.Approvers) {
		in.warn(loser.rule.Line, "a call that also matches line %d needs only the approvers named there, and none of these: "+
			"make the two rules' conditions exclude each other, or put the narrower rule first", winner.rule.Line)
	}
}
