package rule

import (
	"encoding/json"
	"path"
	"regexp"
	"slices"
	"strings"
	"unique"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/shell"
)

// answer is the outcome of one test, ordered so that "and" is min and "or" is max.
type answer uint8

const (
	no answer = iota
	doubt
	yes
)

// condition is a config.Condition compiled for one side: permitting or guarding.
type condition struct {
	name      unique.Handle[string]
	guards    bool
	valued    bool // it tests the value, not only its presence
	takesNull bool
	broken    bool // some part did not compile, so every value is in doubt
	assumed   bool // the rule names its tool, which is taken to have this argument unless its schema rules that out
	present   *bool
	eq        *literal
	in        []literal
	globs     []pathGlob
	domains   []string
	min, max  *number
	regexp    *regexp.Regexp
	needs     string // text that every match of regexp holds
	runs      []shell.Entry
	sources   []string // of seen_in
}

// literal is a value of eq or in, with the other spellings that a guard must not be passed by.
type literal struct {
	address string
	path    string
	folder  bool // the path was written with a final slash, so a guard covers what is under it
	value
}

func compileCondition(name string, c config.Condition, guards bool) condition {
	out := condition{name: unique.Make(name), guards: guards, present: c.Present, sources: c.SeenIn}
	if len(c.Eq) > 0 {
		out.eq = new(out.literal(c.Eq))
	}
	for _, raw := range c.In {
		out.in = append(out.in, out.literal(raw))
	}
	for _, glob := range c.Glob {
		out.globs = append(out.globs, newPathGlob(glob))
		if guards && namesFolder(glob) {
			out.globs = append(out.globs, newPathGlob(contentsOf(glob)))
		}
	}
	for _, domain := range c.Domain {
		out.domains = append(out.domains, normalHost(domain))
	}
	out.min, out.max = out.bound(c.Min), out.bound(c.Max)
	if c.Matches != "" {
		out.compileRegexp(c.Matches)
	}
	out.runs = shell.Entries(c.Runs...)
	listed := out.eq != nil || c.In != nil
	shaped := len(c.Glob) > 0 || len(c.Domain) > 0 || c.Matches != "" || c.Min != "" || c.Max != "" || c.Runs != nil || c.SeenIn != nil
	out.valued = listed || shaped
	out.broken = out.broken || c.In != nil && len(c.In) == 0 || c.Runs != nil && out.runs == nil || c.SeenIn != nil && guards
	out.takesNull = listed && !shaped && !out.broken && (out.eq == nil || out.eq.kind == kindNull) &&
		(out.in == nil || slices.ContainsFunc(out.in, func(l literal) bool { return l.kind == kindNull }))
	return out
}

func (c *condition) literal(raw json.RawMessage) literal {
	v := parseLoose(raw)
	if v == nil {
		c.broken = true
		return literal{}
	}
	l := literal{value: *v}
	if c.guards && v.kind == kindString {
		if to := destinationOf(v.text); len(to.addresses) == 1 {
			l.address = to.addresses[0]
		} else if strings.Contains(v.text, "/") {
			l.path, l.folder = fold(path.Clean(v.text)), strings.HasSuffix(v.text, "/")
		}
	}
	return l
}

func (c *condition) bound(text json.Number) *number {
	if text == "" {
		return nil
	}
	v := parseLoose([]byte(text))
	if v == nil || v.kind != kindNumber {
		c.broken = true
		return nil
	}
	return &v.number
}

func (c *condition) compileRegexp(text string) {
	re, err := regexp.Compile(text)
	if err == nil {
		c.needs, _ = re.LiteralPrefix()
		if !c.guards {
			re, err = regexp.Compile(`\A(?:` + text + `)\z`)
		}
	}
	c.regexp, c.broken = re, c.broken || err != nil
}

func (c *condition) bounded() bool {
	return c.min != nil || c.max != nil
}

// always reports whether the condition holds for any value or none.
func (c *condition) always() bool {
	return !c.valued && c.present == nil
}

// whole reports whether the condition accounts for everything inside its argument.
func (c *condition) whole() bool {
	return c.always() || c.eq != nil || c.in != nil
}

func (c *condition) holds(in *call) bool {
	return c.passes(in) && (c.sources == nil || c.guards || c.sighted(in))
}

// passes is holds without seen_in. It needs one leaf for a guard, and every leaf for a permit.
func (c *condition) passes(in *call) bool {
	if c.always() {
		return true
	}
	leaves := in.leaves(c.name)
	if l := &leaves[0]; len(leaves) == 1 && l.source == given && !l.unsure && c.present == nil { // the usual case
		result := c.test(l)
		return result == yes || result == doubt && c.guards
	}
	for i := range leaves {
		if c.guards && c.catches(&leaves[i]) {
			return true
		}
		if !c.guards && !c.admits(&leaves[i]) {
			return false
		}
	}
	return !c.guards
}

// admits is the permitting side. An explicit null is neither present nor absent, and does not
// stand for the default: many servers read it as "clear this" or as false.
func (c *condition) admits(l *leaf) bool {
	switch {
	case l.source == unreadable, l.unsure && l.source != absent:
		return false
	case c.present != nil && (l.source == givenNull || *c.present != (l.source == given)):
		return false
	case !c.valued:
		return true
	case l.source == givenNull:
		return c.takesNull
	default:
		return l.value != nil && !l.unsure && c.test(l) == yes
	}
}

// catches is the guarding side.
func (c *condition) catches(l *leaf) bool {
	switch {
	case l.source == unreadable:
		return true
	case c.present != nil && *c.present != (l.source == given):
		return false
	case !c.valued, l.source == givenNull && c.takesNull:
		return true
	case l.value == nil || l.source == givenNull || l.source == absent && l.unsure:
		if c.bounded() && (l.declared || c.assumed && !l.ruledOut) {
			return true // an amount left out often means all of it
		}
	}
	return l.value != nil && c.test(l) != no
}
