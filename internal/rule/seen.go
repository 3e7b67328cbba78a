package rule

import (
	"encoding/json"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/trace"
)

const inputSource = "input"

// Seen is what a run was given before a call, as far as seen_in counts it. Each part is read when it is first needed.
// It is not safe for concurrent use.
type Seen struct {
	Input   func() string
	Results func(wanted func(tool string) bool) []trace.Text

	texts  map[string][]trace.Text    // by the tool of a source
	fields map[string]map[string]bool // the values that a source with a path has
}

func (s *Seen) textsOf(tool string) []trace.Text {
	if texts, known := s.texts[tool]; known {
		return texts
	}
	if s.texts == nil {
		s.texts = map[string][]trace.Text{}
	}
	if pattern := toolPattern(tool); tool == inputSource {
		s.texts[tool] = []trace.Text{{Kind: record.InInput, Body: s.Input()}}
	} else {
		s.texts[tool] = s.Results(func(name string) bool { return pattern.matches(toolName(name)) })
	}
	return s.texts[tool]
}

// has reports whether a source holds a value. A number and the string of its digits are one value.
func (s *Seen) has(source string, v *value) bool {
	if s == nil || !sightable(v) {
		return false
	}
	tool, path, exact := strings.Cut(source, ":")
	if !exact {
		part := longestPlainPart(v.text) // looking for it is far quicker than reading a text word by word
		return slices.ContainsFunc(s.textsOf(tool), func(text trace.Text) bool {
			return strings.Contains(text.Body, part) && trace.Holds(text, tracedValue("", v))
		})
	}
	if s.fields[source] == nil {
		if s.fields == nil {
			s.fields = map[string]map[string]bool{}
		}
		s.fields[source] = fieldValues(s.textsOf(tool), path)
	}
	return s.fields[source][v.text]
}

var plainPart = regexp.MustCompile(`[a-zA-Z0-9]+`)

// longestPlainPart returns a piece of a text that JSON writes without escapes. It may be empty.
func longestPlainPart(text string) string {
	return slices.MaxFunc(append(plainPart.FindAllString(text, -1), ""), func(a, b string) int { return len(a) - len(b) })
}

func sightable(v *value) bool {
	return v.kind == kindNumber || v.kind == kindString && v.text != ""
}

func fieldValues(results []trace.Text, path string) map[string]bool {
	values := map[string]bool{}
	for _, result := range results {
		found := documents(result.Body)
		for name := range strings.SplitSeq(path, ".") {
			var inner []*value
			for _, object := range found {
				if field := object.get(name); field != nil {
					inner = append(inner, field.flatten()...)
				}
			}
			found = inner
		}
		for _, v := range found {
			values[v.text] = values[v.text] || sightable(v)
		}
	}
	return values
}

// documents reads the JSON values that a result starts with, since many servers send a list as one block for each item.
// JSON that follows prose is not read: whoever wrote the prose may have written it too.
func documents(result string) []*value {
	var found []*value
	for decoder := json.NewDecoder(strings.NewReader(result)); ; {
		var raw json.RawMessage
		if decoder.Decode(&raw) != nil {
			return found
		}
		v := parseLoose(raw)
		if v == nil || v.scalar() {
			return found
		}
		found = append(found, v.flatten()...)
	}
}

// sighted reports whether every value that the call gives for the condition stands in one of its sources.
func (c *condition) sighted(in *call) bool {
	return every(in.leaves(c.name), func(l leaf) bool {
		return l.source == given && every(l.items, func(it item) bool {
			return slices.ContainsFunc(c.sources, func(source string) bool { return in.seen.has(source, it.value) })
		})
	})
}

// UsesSeen reports whether some verdict on a tool's calls depends on what their run had seen.
func (p *Policy) UsesSeen(tool record.Tool) bool {
	some, _ := p.outcomes(tool)
	return slices.ContainsFunc(some, (*matcher).usesSeen)
}

func (m *matcher) usesSeen() bool {
	return slices.ContainsFunc(m.conditions, func(c condition) bool { return c.sources != nil })
}

// assumingSeen returns the rule as it is for a call whose values were all seen.
func assumingSeen(r config.Rule) config.Rule {
	r.When = maps.Clone(r.When)
	for name, c := range r.When {
		if c.SeenIn != nil {
			c.SeenIn, c.Present = nil, new(true)
			r.When[name] = c
		}
	}
	return r
}

var plainField = regexp.MustCompile(`^[\w-]+$`)

// fieldsHolding lists the sources with a path that hold a value, leaving out results of calls that were given it.
func (s *Seen) fieldsHolding(wanted *value) []string {
	if s == nil || !sightable(wanted) {
		return nil
	}
	var sources []string
	var search func(source, separator string, v *value)
	search = func(source, separator string, v *value) {
		for _, m := range v.members {
			if !plainField.MatchString(m.name) {
				continue
			}
			for _, inner := range m.value.flatten() {
				if sightable(inner) && inner.text == wanted.text {
					sources = append(sources, source+separator+m.name)
				}
				search(source+separator+m.name, ".", inner)
			}
		}
	}
	for _, result := range s.textsOf("*") {
		if strings.Contains(result.Tool, ":") || trace.Holds(trace.Text{Body: result.Args}, tracedValue("", wanted)) {
			continue
		}
		for _, document := range documents(result.Body) {
			search(escapeGlob(result.Tool), ":", document)
		}
	}
	slices.Sort(sources)
	return slices.Compact(sources)
}
