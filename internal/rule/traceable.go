package rule

import (
	"encoding/json"
	"slices"
	"strings"
	"unicode/utf8"

	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/trace"
)

const (
	longestTraced = 200
	mostTraced    = 200
	mostOfOne     = 50 // argument
)

// Traceable picks the values of a call that are worth tracing, from its masked arguments: the short strings and numbers
// that are pinned and that the schema did not offer. The call is about the first that its title names, or else the first.
func (p *Policy) Traceable(tool record.Tool, masked Args) trace.Ask {
	facts := p.Facts(tool)
	pinned, _ := split(facts, masked.object())
	var ask trace.Ask
	traced := map[*value]trace.Value{}
	for _, m := range pinned {
		room := mostOfOne
		walkShaped(m.name, m.value, schemaOf(tool).top.property(m.name), func(name string, v *value, s shape) {
			if room == 0 || len(ask.Values) == mostTraced || !worthTracing(v, s) {
				return
			}
			traced[v], room = tracedValue(name, v), room-1
			if !slices.ContainsFunc(ask.Values, func(known trace.Value) bool { return known.Text == traced[v].Text }) {
				ask.Values = append(ask.Values, traced[v])
			}
		})
	}
	for _, named := range titlePlaceholder.FindAllString(facts.Title, -1) {
		reference, inCents := splitFilter(named) // an amount names no object
		if v := (sources{"args": masked.object()}).find(reference); v != nil && !inCents {
			v.walk(func(part *value) {
				if ask.About.Text == "" {
					ask.About = traced[part]
				}
			})
		}
	}
	if ask.About.Text == "" && len(ask.Values) > 0 {
		ask.About = ask.Values[0]
	}
	return ask
}

// tracedValue has a number as the model wrote it, which is how a card shows it.
func tracedValue(name string, v *value) trace.Value {
	if v.kind == kindNumber {
		return trace.Value{Name: name, Text: v.raw, Number: true}
	}
	return trace.Value{Name: name, Text: v.text}
}

// walkShaped visits each scalar in v, with the name of the nearest field and its part of the schema.
func walkShaped(name string, v *value, s shape, visit func(string, *value, shape)) {
	if v.scalar() {
		visit(name, v, s)
	}
	if len(v.items) > 0 {
		items := s.items()
		for _, item := range v.items {
			walkShaped(name, item, items, visit)
		}
	}
	for _, m := range v.members {
		walkShaped(m.name, m.value, s.property(m.name), visit)
	}
}

func worthTracing(v *value, s shape) bool {
	if v.kind != kindString && v.kind != kindNumber || utf8.RuneCountInString(v.text) < 2 || text.Length(v.text) > longestTraced ||
		strings.Contains(v.text, "\n") || strings.Contains(v.text, mask.Mark) {
		return false
	}
	return !slices.ContainsFunc(s.defaults(), v.equal) && !s.offers(v)
}

// offers reports whether the schema lists a value, as a constant or in an enum.
func (s shape) offers(v *value) bool {
	return slices.ContainsFunc(s.nodes, func(n node) bool {
		return slices.ContainsFunc(slices.Concat(asList(n["enum"]), asList(n["const"])), func(option any) bool {
			return option == v.text || option == json.Number(v.text)
		})
	})
}
