package rule

import (
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

// Where the file does not say whether a tool reads, its name decides which part it plays in the warning.
var writingWords = strings.Fields(`add append archive cancel create delete edit forward insert invite label move pay post publish
	push put refund remove rename reply send set share update upload write`)

// Leak warns if, with the extra rules in force, the agent can both read and reach outside without
// asking. It works from the file alone, and is empty if there is no such path but through rules that trust their destinations.
func (p *Policy) Leak(extra ...config.Rule) string {
	return p.leak(extra, func(string) bool { return true })
}

// LeakAdded warns of a path that proposed rules for one tool would open or widen, beside the file's rules and the accepted ones.
func (p *Policy) LeakAdded(tool record.Tool, proposed, accepted []config.Rule) string {
	both := slices.Concat(proposed, accepted)
	if sending := p.leak(both, func(sender string) bool { return sender == escapeGlob(tool.Name) }); sending != "" {
		return sending
	}
	if reading := p.Leak(both...); reading != p.Leak(accepted...) {
		return reading
	}
	return ""
}

func (p *Policy) leak(extra []config.Rule, maySend func(tool string) bool) string {
	var readers, senders []config.ToolFacts
	seen := map[string]bool{}
	for _, name := range p.namedTools(extra) {
		if seen[name] {
			continue
		}
		seen[name] = true
		tool := record.Tool{Name: name}
		rules, byLane := p.unasked(tool, extra)
		if len(rules) == 0 && !byLane {
			continue
		}
		facts := p.Facts(tool)
		if facts.Reversibility == config.Read || facts.Reversibility == "" && !writes(name) {
			readers = append(readers, facts)
		}
		reachesOut := facts.Reach == config.External || facts.Reach == "" && facts.Reversibility != config.Read
		if reachesOut && maySend(name) && !every(rules, func(r *config.Rule) bool { return r.TrustDestinations }) {
			senders = append(senders, facts)
		}
	}
	// The surest pair makes the clearest warning.
	readers = putFirst(readers, func(f config.ToolFacts) bool { return f.Reversibility == config.Read && f.Reach != config.External })
	senders = putFirst(senders, func(f config.ToolFacts) bool { return f.Reach == config.External || writes(f.Tool) })
	for _, sender := range senders {
		for _, reader := range readers {
			if reader.Tool != sender.Tool || wholeServer(sender.Tool) && sender.Reversibility == "" {
				return p.leakWords(reader, sender)
			}
		}
	}
	return ""
}

func writes(tool string) bool {
	if _, name, dotted := strings.Cut(tool, "."); dotted {
		tool = name
	}
	words := wordsOf(tool)
	return len(words) > 0 && slices.Contains(writingWords, words[0])
}

func wholeServer(glob string) bool {
	return strings.Trim(glob, "*") == "" || strings.HasSuffix(glob, ".*")
}

func putFirst(all []config.ToolFacts, first func(config.ToolFacts) bool) []config.ToolFacts {
	var front, back []config.ToolFacts
	for _, facts := range all {
		if first(facts) {
			front = append(front, facts)
		} else {
			back = append(back, facts)
		}
	}
	return append(front, back...)
}

// namedTools lists the tools that the file mentions. A glob stands for the tools that it does not,
// unless their server lists them all under only.
func (p *Policy) namedTools(extra []config.Rule) []string {
	var names []string
	add := func(name string) {
		if len(p.server(name).Only) == 0 || newPattern(name).prefix == name {
			names = append(names, name)
		}
	}
	for _, r := range slices.Concat(extra, p.agent.Rules) {
		add(r.Tool)
	}
	for _, entry := range p.facts {
		add(entry.Tool)
	}
	for _, server := range slices.Sorted(maps.Keys(p.agent.Servers)) {
		for _, tool := range p.agent.Servers[server].Only {
			names = append(names, server+"."+tool)
		}
	}
	return names
}

// unasked lists the rules by which some call of a tool runs with nobody's yes, and says whether its lane lets one.
func (p *Policy) unasked(tool record.Tool, extra []config.Rule) (rules []*config.Rule, byLane bool) {
	if p.floor(tool) != nil {
		return nil, false
	}
	for i := range extra {
		if pattern := toolPattern(extra[i].Tool); pattern.matches(toolName(tool.Name)) {
			rules = append(rules, &extra[i])
		}
	}
	some, rest := p.outcomes(tool)
	for _, m := range append(some, rest) {
		if m != nil {
			rules = append(rules, m.rule)
		}
	}
	rules = slices.DeleteFunc(rules, func(r *config.Rule) bool { return !permits(p.action(r, tool)) })
	return rules, rest == nil && permits(lane(p.Facts(tool)).Action)
}

func (p *Policy) leakWords(reader, sender config.ToolFacts) string {
	can, fix := "can", "Make "+sender.Tool+" ask, or keep its rules to destinations that you trust and give them trust_destinations: true"
	if sender.Reach == "" {
		can, fix = "may", fix+"; if it reaches nobody outside, declare its reach under tools"
	}
	return fmt.Sprintf("%s can read with %s and %s reach outside with %s, both without asking, so text that it reads could steer it into sending data out. %s.",
		p.agent.Name, reader.Tool, can, sender.Tool, fix)
}
