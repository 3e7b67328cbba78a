package rule

import (
	"maps"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
)

// comparedRules is how many of a tool's first rules, and of its latest, a rule is compared with. It keeps the cost of
// a long file in step with its length.
const comparedRules = 50

// earlierRules holds the rules seen so far, by the literal start of their tool patterns.
type earlierRules map[string]*ruleGroup

type ruleGroup struct {
	all      []*matcher
	catchAll map[string]*matcher // the first without conditions, by tool pattern
	alike    map[string]*matcher // the first with each tool pattern and conditions
}

func (m *matcher) matchID() string {
	return ID(config.Rule{Tool: m.rule.Tool, When: m.rule.When, OtherArgs: m.rule.OtherArgs})
}

func (e earlierRules) add(m *matcher) {
	group := e[m.tool.prefix]
	if group == nil {
		group = &ruleGroup{catchAll: map[string]*matcher{}, alike: map[string]*matcher{}}
		e[m.tool.prefix] = group
	}
	group.all = append(group.all, m)
	if id := m.matchID(); group.alike[id] == nil {
		group.alike[id] = m
	}
	if m.unconditional() && group.catchAll[m.tool.text] == nil && len(group.catchAll) < comparedRules {
		group.catchAll[m.tool.text] = m
	}
}

// shadowing returns the first rule found that leaves m nothing to decide, or nil.
func (e earlierRules) shadowing(m *matcher) *matcher {
	var candidates []*matcher
	for end := range len(m.tool.prefix) + 1 {
		group := e[m.tool.prefix[:end]]
		if group == nil {
			continue
		}
		if len(group.all) <= 2*comparedRules {
			candidates = append(candidates, group.all...)
			continue
		}
		candidates = slices.Concat(candidates, group.all[:comparedRules], group.all[len(group.all)-comparedRules:])
		candidates = slices.AppendSeq(candidates, maps.Values(group.catchAll))
		if alike := group.alike[m.matchID()]; alike != nil {
			candidates = append(candidates, alike)
		}
	}
	candidates = slices.DeleteFunc(candidates, func(earlier *matcher) bool { return !earlier.shadows(m) })
	if len(candidates) == 0 {
		return nil
	}
	return slices.MinFunc(candidates, byPosition)
}

// shadows reports whether m surely matches every call that a later rule does. It errs toward no.
func (m *matcher) shadows(later *matcher) bool {
	if !m.tool.includesTools(&later.tool) {
		return false
	}
	if m.unconditional() {
		return true
	}
	// A guard holds in doubt, where no permitting rule does.
	if permits(m.rule.Action) && !permits(later.rule.Action) || m.closed && !m.namesAllOf(later) {
		return false
	}
	return every(m.conditions, func(c condition) bool {
		theirs := later.condition(c.name.Value())
		return c.always() || theirs != nil && theirs.implies(&c)
	})
}

func (p *pattern) includesTools(inner *pattern) bool {
	if inner.literal() {
		return p.matches(inner.text)
	}
	return p.text == inner.text || strings.TrimRight(p.text, "*") == p.prefix && !p.literal() && strings.HasPrefix(inner.prefix, p.prefix)
}

// namesAllOf reports whether m tolerates every argument that a later rule does.
func (m *matcher) namesAllOf(later *matcher) bool {
	if !later.closed || m.rule.OtherArgs == config.OtherArgsForbid && later.rule.OtherArgs != config.OtherArgsForbid {
		return false
	}
	return every(later.conditions, func(theirs condition) bool {
		ours := m.condition(theirs.name.Value())
		plain := theirs.eq != nil && theirs.eq.scalar()
		return ours != nil && (ours.whole() || !theirs.whole() || plain)
	})
}

// implies reports whether outer holds wherever c does. If outer permits, so does c.
func (c *condition) implies(outer *condition) bool {
	switch {
	case c.broken || outer.broken, outer.present != nil && (c.present == nil || *c.present != *outer.present):
		return false
	case !outer.valued:
		return true
	case outer.sources != nil && (c.sources == nil || !subset(c.sources, outer.sources)):
		return false
	case c.takesNull && !outer.takesNull, c.guards && c.bounded() && !outer.bounded():
		return false
	case !c.guards && c.eq != nil && c.eq.kind != kindNull:
		return outer.accepts(&c.eq.value)
	case outer.eq != nil && (c.eq == nil || !c.eq.equal(&outer.eq.value)):
		return false
	case outer.regexp != nil && (c.regexp == nil || c.regexp.String() != outer.regexp.String()):
		return false
	}
	return c.listedWithin(outer) && c.shapedWithin(outer)
}

// accepts reports whether the condition's tests pass for one value.
func (c *condition) accepts(v *value) bool {
	result := c.test(new(leaf{}.holding(v)))
	return result == yes || result == doubt && c.guards
}

func (c *condition) listedWithin(outer *condition) bool {
	if outer.in == nil {
		return true
	}
	// A guard also holds for a type that it does not list, so the outer one may list no further type.
	sameKinds := every(outer.in, func(theirs literal) bool {
		return slices.ContainsFunc(c.in, func(ours literal) bool { return ours.kind == theirs.kind })
	})
	return c.in != nil && (sameKinds || !c.guards) && every(c.in, func(ours literal) bool {
		return slices.ContainsFunc(outer.in, func(theirs literal) bool { return ours.equal(&theirs.value) })
	})
}

// shapedWithin reports whether c's globs, domains, commands and bounds are at least as tight as outer's.
func (c *condition) shapedWithin(outer *condition) bool {
	globs := outer.globs == nil || c.globs != nil && every(c.globs, func(ours pathGlob) bool {
		return slices.ContainsFunc(outer.globs, func(theirs pathGlob) bool { return theirs.includes(&ours) })
	})
	domains := outer.domains == nil || c.domains != nil && every(c.domains, func(ours string) bool {
		return slices.ContainsFunc(outer.domains, func(theirs string) bool { return inDomain(ours, theirs) })
	})
	return globs && domains && entriesWithin(c.runs, outer.runs) &&
		(outer.min == nil || c.min != nil && c.min.compare(*outer.min) >= 0) &&
		(outer.max == nil || c.max != nil && c.max.compare(*outer.max) <= 0)
}
