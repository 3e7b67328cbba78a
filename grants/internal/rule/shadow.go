package rule

import (
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
)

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

func (m *matcher) condition(name string) *condition {
	for i := range m.conditions {
		if m.conditions[i].name.Value() == name {
			return &m.conditions[i]
		}
	}
	return nil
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

// shapedWithin reports whether c's globs, domains and bounds are at least as tight as outer's.
func (c *condition) shapedWithin(outer *condition) bool {
	globs := outer.globs == nil || c.globs != nil && every(c.globs, func(ours pathGlob) bool {
		return slices.ContainsFunc(outer.globs, func(theirs pathGlob) bool { return theirs.includes(&ours) })
	})
	domains := outer.domains == nil || c.domains != nil && every(c.domains, func(ours string) bool {
		return slices.ContainsFunc(outer.domains, func(theirs string) bool { return inDomain(ours, theirs) })
	})
	return globs && domains &&
		(outer.min == nil || c.min != nil && c.min.compare(*outer.min) >= 0) &&
		(outer.max == nil || c.max != nil && c.max.compare(*outer.max) <= 0)
}
