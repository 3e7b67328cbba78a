package rule

import (
	"strings"
	"unique"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/shell"
)

const maxCachedFields = 32

// call is one call while it is judged. It keeps what one rule worked out for the rules after it.
type call struct {
	tool   record.Tool
	name   string // as tool patterns read it
	args   *value
	fields []field
	schema *schema
	varies func(member) bool
	policy *Policy
	seen   *Seen
}

// field is everything that one argument name or dotted path reaches in a call.
type field struct {
	name   unique.Handle[string]
	leaves []leaf
}

// source is where a leaf's value comes from.
type source uint8

const (
	given      source = iota
	givenNull         // the value, if any, is the schema's default
	absent            // likewise
	unreadable        // the path runs into something that is not an object
)

// leaf is one place that a path reaches.
type leaf struct {
	source   source
	unsure   bool // a server may or may not read the value from here
	declared bool // the schema has this argument; set only where the call gives no value
	ruledOut bool // the schema lists what there is, and this is not among it
	hollow   bool // the value is or holds an empty list
	value    *value
	items    []item
}

// item is one value that is not a list, with its readings as a path, an address and a shell line once they are needed.
type item struct {
	*value
	at   *location
	to   *destination
	line *shell.Line
}

func (it *item) location() *location {
	if it.at == nil {
		it.at = new(locationOf(it.text))
	}
	return it.at
}

func (it *item) destination() *destination {
	if it.to == nil {
		it.to = new(destinationOf(it.text))
	}
	return it.to
}

func (l leaf) holding(v *value) leaf {
	l.value = v
	l.collect(v)
	return l
}

func (l *leaf) collect(v *value) {
	if v.kind != kindList {
		l.items = append(l.items, item{value: v})
		return
	}
	l.hollow = l.hollow || len(v.items) == 0
	for _, each := range v.items {
		l.collect(each)
	}
}

func (p *Policy) newCall(tool record.Tool, args Args) *call {
	return &call{tool: tool, name: toolName(tool.Name), args: args.object(), policy: p, seen: args.known().Seen}
}

func (c *call) shape() shape {
	if c.schema == nil {
		c.schema = schemaOf(c.tool)
	}
	return c.schema.top
}

func (c *call) mayVary(m member) bool {
	if c.varies == nil {
		c.varies = varying(c.policy.Facts(c.tool), c.args)
	}
	return c.varies(m)
}

func (c *call) leaves(name unique.Handle[string]) []leaf {
	for i := range c.fields {
		if c.fields[i].name == name {
			return c.fields[i].leaves
		}
	}
	leaves := reach(c.args, c.shape(), name.Value(), leaf{})
	if len(c.fields) < maxCachedFields {
		c.fields = append(c.fields, field{name, leaves})
	}
	return leaves
}

// reach follows a dotted path from v, through every item of a list. It finds at least one leaf.
func reach(v *value, s shape, path string, from leaf) []leaf {
	switch v.kind {
	case kindObject:
		return reachMembers(v, s, path, from)
	case kindNull:
		from.unsure = true
		from.source = max(from.source, givenNull)
		return reachDefault(s, path, from)
	case kindList:
		if len(v.items) == 0 {
			return []leaf{{source: absent, ruledOut: from.ruledOut || s.declared()}}
		}
		var leaves []leaf
		items := s.items()
		for _, each := range v.items {
			leaves = append(leaves, reach(each, items, path, from)...)
		}
		return leaves
	default:
		return []leaf{{source: unreadable}}
	}
}

// reachMembers also follows keys that a server might take for the path: those in another letter
// case, and those with a dot in them that the schema does not declare. What they lead to is unsure.
func reachMembers(object *value, s shape, path string, from leaf) []leaf {
	key, _ := firstStep(s, path)
	var leaves []leaf
	found := false
	for _, m := range object.membersOn(path) {
		rest, ok := after(path, m)
		if !ok {
			continue
		}
		next := from
		next.unsure = from.unsure || m.name != key
		found = found || m.name == key
		leaves = append(leaves, arrive(m.value, s, m.name, rest, next)...)
	}
	if !found {
		from.source = max(from.source, absent)
		leaves = append(leaves, reachDefault(s, path, from)...)
	}
	return leaves
}

// arrive goes on from the value of one member of an object whose shape is parent.
func arrive(v *value, parent shape, name, rest string, from leaf) []leaf {
	switch {
	case rest != "":
		child := parent.property(name)
		from.ruledOut = from.ruledOut || !child.declared() && parent.listsAll()
		return reach(v, child, rest, from)
	case v.kind == kindNull:
		from.source = max(from.source, givenNull)
		return reachDefault(parent, name, from)
	default:
		return []leaf{from.holding(v)}
	}
}

// reachDefault follows a path through the schema alone, where the call gives nothing.
func reachDefault(s shape, path string, from leaf) []leaf {
	key, rest := firstStep(s, path)
	child := s.property(key)
	from.declared = child.declared()
	from.ruledOut = from.ruledOut || !from.declared && s.listsAll()
	var leaves []leaf
	for _, v := range child.defaults() {
		leaves = append(leaves, arrive(v, s, key, rest, from)...)
	}
	switch {
	case len(leaves) > 0:
		return leaves
	case rest == "":
		return []leaf{from}
	default:
		from.unsure = true // a default inside an object that is left out may never be applied
		return reachDefault(child.orItems(), rest, from)
	}
}

// firstStep splits a path at its first dot, unless the schema declares a property with that whole name.
func firstStep(s shape, path string) (key, rest string) {
	key, rest, dotted := strings.Cut(path, ".")
	if dotted && s.property(path).declared() {
		return path, ""
	}
	return key, rest
}

// after returns what is left of a path once a member's name, in any letter case, is taken from its start.
func after(path string, m member) (rest string, ok bool) {
	rest = path
	for step := range strings.SplitSeq(m.folded, ".") {
		var head string
		if ok && rest == "" {
			return "", false
		}
		if head, rest, _ = strings.Cut(rest, "."); fold(head) != step {
			return "", false
		}
		ok = true
	}
	return rest, ok
}
