package strict

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Value is one place in a document, which may be absent. A reader that meets the wrong
// kind of value notes a problem and returns its fallback, so that reading goes on.
type Value struct {
	Key  string // the nearest key above it
	Line int

	doc  *Doc
	node *yaml.Node // aliases resolved; nil if absent
}

func (d *Doc) value(key string, n *yaml.Node) Value {
	return Value{Key: key, Line: n.Line, doc: d, node: resolve(n)}
}

func resolve(n *yaml.Node) *yaml.Node {
	if n.Kind == yaml.AliasNode {
		return n.Alias
	}
	return n
}

func isPlain(n *yaml.Node) bool { return n.Kind == yaml.ScalarNode && n.Style == 0 }
func isNull(n *yaml.Node) bool  { return isPlain(n) && n.Tag == "!!null" }
func isBlank(n *yaml.Node) bool { return isPlain(n) && n.Value == "" }

// Given reports whether the key is there, even with no value.
func (v Value) Given() bool { return v.node != nil }

// Null reports whether the value is absent, left blank or null.
func (v Value) Null() bool { return v.node == nil || isNull(v.node) }

// Empty reports whether the value is Null, or a mapping or sequence with nothing in it.
func (v Value) Empty() bool {
	return v.Null() || v.node.Kind != yaml.ScalarNode && len(v.node.Content) == 0
}

// IsMap reports whether the value is a mapping.
func (v Value) IsMap() bool { return v.node != nil && v.node.Kind == yaml.MappingNode }

// IsList reports whether the value is a sequence.
func (v Value) IsList() bool { return v.node != nil && v.node.Kind == yaml.SequenceNode }

// Fault notes a problem with the value. A scalar gets only its first, as the others follow from it.
func (v Value) Fault(format string, args ...any) {
	if v.node != nil && v.node.Kind == yaml.ScalarNode {
		if v.doc.blamed[v.node] {
			return
		}
		v.doc.blamed[v.node] = true
	}
	message := fmt.Sprintf(format, args...)
	if v.Key != "" {
		message = showKey(v.Key) + ": " + message
	}
	v.doc.add(v.Line, message)
}

// Excuse drops every later problem with a scalar, whose real value is not known here.
func (v Value) Excuse() { v.doc.blamed[v.node] = true }

// Warn notes that the value loads, but is probably not what was meant.
func (v Value) Warn(format string, args ...any) {
	v.doc.warnings = withProblem(v.doc.warnings, Problem{v.Line, showKey(v.Key) + ": " + fmt.Sprintf(format, args...)})
}

func showKey(key string) string {
	if quoted := fmt.Sprintf("%.80q", key); quoted != `"`+key+`"` {
		return quoted
	}
	return key
}

// Scalar returns the value as it was typed, and whether there is one.
func (v Value) Scalar() (string, bool) {
	switch {
	case v.node == nil:
	case isNull(v.node):
		v.Fault("no value; give one, in quotes if it starts with #, or remove the key")
	case v.node.Kind != yaml.ScalarNode:
		v.Fault("expected a single value; put quotes around text that starts with { or [, or holds \": \"")
	default:
		return v.node.Value, true
	}
	return "", false
}

// Text returns the value as it was typed, or fallback.
func (v Value) Text(fallback string) string {
	if text, ok := v.Scalar(); ok {
		return text
	}
	return fallback
}

// Int returns a whole number that is no less than least, or fallback.
func (v Value) Int(least, fallback int) int {
	text, ok := v.Scalar()
	if !ok {
		return fallback
	}
	n, err := strconv.Atoi(text)
	if err != nil || !isPlain(v.node) || strconv.Itoa(n) != text || n < least {
		v.Fault("cannot use %.80q; write a whole number, %d or more, in plain digits with no quotes", text, least)
		return fallback
	}
	return n
}

// Bool returns the value, or false if it is absent.
func (v Value) Bool() bool {
	text, ok := v.Scalar()
	if ok && v.node.Tag != "!!bool" {
		v.Fault("cannot use %.80q; write true or false, with no quotes", text)
	}
	return strings.EqualFold(text, "true")
}

// OneOf returns the value if it is among choices, and otherwise fallback.
func OneOf[T ~string](v Value, choices []T, fallback T) T {
	text, ok := v.Scalar()
	if !ok {
		return fallback
	}
	if !slices.Contains(choices, T(text)) {
		v.Fault("unknown value %.80q; %s", text, Suggest(text, choices))
		return fallback
	}
	return T(text)
}

// Items returns a sequence's items; none if the value is Null.
func (v Value) Items() []Value {
	if !v.IsList() {
		if !v.Null() {
			v.Fault(`expected a list; write [a, b], or start each item with "- "`)
		}
		return nil
	}
	items := make([]Value, len(v.node.Content))
	for i, n := range v.node.Content {
		items[i] = v.doc.value(v.Key, n)
	}
	return items
}

// OneOrMore is like Items, but takes a lone scalar as a list of one.
func (v Value) OneOrMore() []Value {
	if !v.Null() && v.node.Kind == yaml.ScalarNode {
		return []Value{v}
	}
	return v.Items()
}

// Faulted reports whether the value is a scalar with a problem already noted.
func (v Value) Faulted() bool { return v.doc.blamed[v.node] }
