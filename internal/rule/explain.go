package rule

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/record"
)

// Miss is a rule that was tried and did not match.
type Miss struct {
	Line int
	Rule string
	Why  string
}

// Explain says why each rule before the deciding one did not match. It quotes no value of the call.
func (p *Policy) Explain(tool record.Tool, args Args) []Miss {
	c := p.newCall(tool, args)
	var misses []Miss
	for i := range p.rules {
		m := &p.rules[i]
		if p.skipped[m.id] {
			misses = append(misses, Miss{Line: m.rule.Line, Rule: m.rule.String(), Why: "it was revoked"})
			continue
		}
		if m.matches(c) {
			break
		}
		misses = append(misses, Miss{Line: m.rule.Line, Rule: m.rule.String(), Why: m.whyNot(c)})
	}
	return misses
}

func (m *matcher) whyNot(c *call) string {
	if !m.tool.matches(c.name) {
		return "it is for " + m.rule.Tool
	}
	var reasons []string
	for i := range m.conditions {
		if cond := &m.conditions[i]; !cond.holds(c) {
			name := cond.name.Value()
			reasons = append(reasons, fmt.Sprintf("it needs %s%s", describeCondition(name, m.rule.When[name], cond.guards), cond.obstacle(c)))
		}
	}
	if strangers := m.strangers(c); len(strangers) > 0 {
		reasons = append(reasons, "it does not name "+someOf(cutAll(strangers), "and")+", and lacks other_args: allow")
	}
	return strings.Join(reasons, "; ")
}

// obstacle adds what is not plain from the condition that failed.
func (c *condition) obstacle(in *call) string {
	if why := c.runsObstacle(in); why != "" {
		return ", and the line " + why
	}
	if c.sources != nil && in.seen == nil && c.passes(in) {
		return ", and no run is known in which to look"
	}
	for _, l := range in.leaves(c.name) {
		switch {
		case !c.guards && c.admits(&l):
		case l.source == givenNull:
			return ", and the call gives null"
		case l.source == absent && l.value != nil:
			return ", and the call leaves it to the tool's default"
		case l.source == absent:
			return ", and the call leaves it out"
		case l.unsure:
			return ", and the call spells the name differently"
		case l.hollow:
			return ", and the list is empty"
		case l.source == unreadable, c.valued && c.test(&l) == doubt:
			return ", and the call's value cannot safely be read that way"
		}
	}
	return ""
}

// NearMiss names the permitting rule that came closest to a call, and none of the call's values.
// It is empty if no rule came close.
func (p *Policy) NearMiss(tool record.Tool, args Args) string {
	c := p.newCall(tool, args)
	if slices.ContainsFunc(p.sharedFor(tool), func(m *matcher) bool { return m.fits(c) }) { // no rule of the agent's could have allowed it
		return ""
	}
	best, bestDistance := "", 0
	for i := range p.rules {
		m := &p.rules[i]
		if p.skipped[m.id] {
			continue
		}
		if m.matches(c) {
			break
		}
		if !m.tool.matches(c.name) || !permits(p.action(m.rule, tool)) {
			continue
		}
		if text, distance := m.nearness(c); text != "" && (best == "" || distance < bestDistance) {
			best, bestDistance = text, distance
		}
	}
	return best
}

// nearness takes a rule for near if some of its values fit and at most one condition fails.
func (m *matcher) nearness(c *call) (text string, distance int) {
	var held, faults, hints []string
	var unseen string
	for i := range m.conditions {
		cond := &m.conditions[i]
		name := cond.name.Value()
		switch {
		case cond.holds(c):
			if cond.valued {
				held = append(held, name)
			}
		case cond.runsObstacle(c) != "" && cond.lineOf(c).Partly(cond.runs):
			held, faults = append(held, name+" in part"), append(faults, "in a line that "+cond.runsObstacle(c))
		case cond.sources != nil && cond.passes(c):
			unseen = name + " only if it was seen in " + describeSources(cond.sources)
			faults = append(faults, "with this "+name+", which was not seen in "+describeSources(cond.sources))
		case cond.present != nil && !*cond.present:
			faults = append(faults, "with "+name)
		case slices.ContainsFunc(c.leaves(cond.name), func(l leaf) bool { return l.source == given }):
			faults = append(faults, "with this "+name)
			if cond.regexp != nil {
				hints = append(hints, "the whole value must match")
			}
		default:
			faults = append(faults, "without "+name)
		}
	}
	if len(held) == 0 && len(faults) == 1 && unseen != "" {
		return m.place() + " allows this " + unseen, 1
	}
	if len(held) == 0 || len(faults) > 1 {
		return "", 0
	}
	distance = len(faults)
	if strangers := m.strangers(c); len(strangers) > 0 {
		faults = append(faults, "with "+someOf(cutAll(strangers), "or"))
		hints = append(hints, "other_args: allow accepts arguments that a rule does not name")
		distance += len(strangers)
	}
	text = fmt.Sprintf("%s allows this %s, but not %s", m.place(), someOf(held, "and"), strings.Join(faults, " or "))
	if len(hints) > 0 {
		text += " (" + strings.Join(hints, "; ") + ")"
	}
	return text, distance
}
