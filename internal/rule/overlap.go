package rule

import (
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

// Overlaps returns a test of whether a permitting rule may match a call that one of these does. All are taken to be
// for one tool. It errs toward yes.
func Overlaps(rules []config.Rule) func(config.Rule) bool {
	overlaps := overlapping(rules)
	return func(r config.Rule) bool { return overlaps(new(compileRule(&r))) }
}

func overlapping(rules []config.Rule) func(*matcher) bool {
	compiled := make([]matcher, len(rules))
	for i := range rules {
		compiled[i] = compileRule(&rules[i])
	}
	return func(other *matcher) bool {
		return slices.ContainsFunc(compiled, func(m matcher) bool {
			return every(m.conditions, func(ours condition) bool {
				theirs := other.condition(ours.name.Value())
				return theirs == nil || !ours.excludes(theirs) && !theirs.excludes(&ours)
			})
		})
	}
}

// Permitting names the lines of the file, or the lane, that may let through a call which one of these rules matches.
func (p *Policy) Permitting(tool record.Tool, rules []config.Rule) []string {
	if p.floor(tool) != nil {
		return nil
	}
	overlaps := overlapping(rules)
	some, rest := p.outcomes(tool)
	if rest != nil {
		some = append(some, rest)
	}
	var places []string
	for _, m := range some {
		if permits(p.action(m.rule, tool)) && overlaps(m) {
			places = append(places, "the rule at "+m.place())
		}
	}
	if rest == nil && permits(lane(p.Facts(tool)).Action) {
		places = append(places, "the tool's lane")
	}
	return places
}

// excludes reports whether no value that meets the permitting condition c meets the other.
func (c *condition) excludes(other *condition) bool {
	refused := func(l literal) bool { return l.kind != kindNull && !other.accepts(&l.value) }
	switch {
	case c.present != nil && other.present != nil && *c.present != *other.present:
		return true
	case !other.valued:
		return false
	case c.eq != nil:
		return refused(*c.eq)
	case c.in != nil:
		return other.eq == nil && every(c.in, refused) // eq may be a list of these values, which the converse tests
	case c.min != nil && other.max != nil:
		return c.min.compare(*other.max) > 0
	case c.runs != nil && other.runs != nil:
		return entriesApart(c.runs, other.runs)
	case c.domains != nil && other.domains != nil:
		return every(c.domains, func(ours string) bool {
			return every(other.domains, func(theirs string) bool { return ours != theirs && !inDomain(ours, theirs) && !inDomain(theirs, ours) })
		})
	case c.globs != nil && other.globs != nil:
		return every(c.globs, func(ours pathGlob) bool {
			return every(other.globs, func(theirs pathGlob) bool {
				return !strings.HasPrefix(ours.exact.prefix, theirs.exact.prefix) && !strings.HasPrefix(theirs.exact.prefix, ours.exact.prefix)
			})
		})
	default:
		return false
	}
}
