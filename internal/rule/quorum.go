package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

// Quorum is a rule that needs several approvals, with everyone who could give one.
type Quorum struct {
	File   string // of the settings, if the rule is theirs
	Line   int
	Needed int
	People []string // as the files list them, so an entry may be a user group
}

// Quorums lists them for the agent's own rules, and for those of the settings that name one of its tools.
// Without the servers' tools, that is judged by the names in its file.
func (p *Policy) Quorums(tools []record.Tool) []Quorum {
	answerers := p.agent.Owners
	if p.agent.Backup != nil {
		answerers = slices.Concat(answerers, p.agent.Backup.To)
	}
	rules := slices.Concat(p.rules, p.shared)
	var quorums []Quorum
	for _, m := range rules {
		if m.rule.Approvals < 2 || m.file != "" && !p.hasTool(m.tool, tools) {
			continue
		}
		people := slices.Clone(m.rule.Approvers)
		if people == nil { // another rule that matches the same call may name them
			people = slices.Clone(answerers)
			for _, other := range rules {
				if other.file != "" || m.file != "" {
					people = append(people, other.rule.Approvers...)
				}
			}
		}
		slices.Sort(people)
		quorums = append(quorums, Quorum{File: m.file, Line: m.rule.Line, Needed: m.rule.Approvals, People: slices.Compact(people)})
	}
	return quorums
}

func (p *Policy) hasTool(wanted pattern, tools []record.Tool) bool {
	server, _, _ := strings.Cut(wanted.text, ".")
	if _, has := p.agent.Servers[server]; has && tools == nil || wanted.text == "*" {
		return true
	}
	return slices.ContainsFunc(tools, func(tool record.Tool) bool { return wanted.matches(toolName(tool.Name)) }) ||
		slices.ContainsFunc(p.rules, func(m matcher) bool { return m.tool.literal() && wanted.matches(m.tool.text) })
}

// QuorumFaults finds the rules of the settings that too few of the agent's people could approve.
// The agent's own rules were checked as they loaded, and only Slack knows the size of a user group.
func (p *Policy) QuorumFaults(tools []record.Tool) []Warning {
	isGroup := func(who string) bool {
		return strings.HasPrefix(who, "@") || strings.HasPrefix(who, "S") && !strings.Contains(who, "@")
	}
	var faults []Warning
	for _, q := range p.Quorums(tools) {
		if q.File != "" && len(q.People) > 0 && len(q.People) < q.Needed && !slices.ContainsFunc(q.People, isGroup) {
			faults = append(faults, Warning{File: q.File, Line: q.Line, Message: fmt.Sprintf(
				"this needs %d different people, but for %s only %s could approve; add approvers here, or more owners there",
				q.Needed, p.agent.Name, text.List(q.People))})
		}
	}
	return faults
}
