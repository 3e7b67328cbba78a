package rule

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/calendar"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

// Describe puts each of a tool's proposed rules in plain words. It cuts no value, since people decide on what it says.
func (p *Policy) Describe(tool record.Tool, rules []config.Rule) []string {
	var texts []string
	var before string
	for _, r := range rules {
		text, terms := describeMatch(r), p.describeTerms(tool, r)
		if terms == before {
			texts = append(texts, text+" Otherwise the same.")
		} else {
			texts = append(texts, text+terms)
		}
		before = terms
	}
	return texts
}

func describeMatch(r config.Rule) string {
	var with, without []string
	for _, name := range slices.Sorted(maps.Keys(r.When)) {
		if s := describeCondition(name, r.When[name], false); s == "no "+strconv.Quote(name) {
			without = append(without, strconv.Quote(name))
		} else {
			with = append(with, s)
		}
	}
	if len(without) > 0 {
		with = append(with, "no "+text.Join(without, "or"))
	}
	s := "Allow " + r.Tool
	if len(with) > 0 {
		s += " with " + strings.Join(with, "; ")
	}
	return s + "."
}

// describeTerms says what a proposed rule leaves free, and where it stops.
func (p *Policy) describeTerms(tool record.Tool, r config.Rule) string {
	free, unlisted := p.Facts(tool).MayVary, false
	if top := schemaOf(tool).top; free == nil {
		free = slices.DeleteFunc(slices.Clone(top.names()), func(name string) bool { return !proseName(name) })
		unlisted = !top.listsAll()
	}
	var names []string
	for _, name := range slices.Sorted(slices.Values(free)) {
		if _, named := r.When[name]; !named {
			names = append(names, strconv.Quote(name))
		}
	}
	if unlisted {
		names = append(names, `text under a name such as "note"`)
	}
	s := " No other argument."
	if len(names) > 0 {
		s = " Any " + text.List(names) + ", and no other argument."
	}
	if r.Ceiling > 0 {
		s += " Up to " + text.Count(r.Ceiling, "object") + " per run."
	}
	for _, limit := range r.Limits {
		s += " " + describeLimit(limit)
	}
	if p.CallerRuns(tool.Name) {
		s += " In any working folder."
	}
	return s
}

func describeLimit(limit config.Limit) string {
	s := "Up to " + string(limit.Max) + " calls"
	switch {
	case limit.Sum != "":
		s = "Up to a total " + strconv.Quote(limit.Sum) + " of " + string(limit.Max)
	case limit.Max == "1":
		s = "Up to 1 call"
	}
	if limit.By != "" {
		s += " for each " + strconv.Quote(limit.By)
	}
	return s + " in any " + calendar.FormatDuration(limit.Per) + "."
}

// describeCondition completes "with …" or "it needs …".
func describeCondition(name string, c config.Condition, guards bool) string {
	asWhole, running := " as a whole", "running nothing but "+text.List(quoteAll(c.Runs))
	if guards {
		asWhole, running = "", "running "+text.Join(quoteAll(c.Runs), "or")
	}
	name = strconv.Quote(name) // many are ordinary words, such as "to"
	var parts []string
	if len(c.Eq) > 0 {
		parts = append(parts, "set to "+spell(c.Eq))
	}
	if len(c.In) > 0 {
		values := make([]string, len(c.In))
		for i, raw := range c.In {
			values[i] = spell(raw)
		}
		parts = append(parts, "set to "+text.Join(values, "or"))
	}
	if len(c.Glob) > 0 {
		parts = append(parts, "like "+text.Join(c.Glob, "or"))
	}
	if len(c.Domain) > 0 {
		parts = append(parts, "at "+text.Join(c.Domain, "or"))
	}
	if c.Matches != "" {
		parts = append(parts, "matching "+c.Matches+asWhole)
	}
	if c.Runs != nil {
		parts = append(parts, running)
	}
	if c.SeenIn != nil {
		parts = append(parts, "seen in "+describeSources(c.SeenIn))
	}
	switch {
	case c.Min != "" && c.Max != "":
		parts = append(parts, "from "+string(c.Min)+" to "+string(c.Max))
	case c.Min != "":
		parts = append(parts, "at least "+string(c.Min))
	case c.Max != "":
		parts = append(parts, "at most "+string(c.Max))
	}
	switch tests := strings.Join(parts, " and "); {
	case c.Present != nil && !*c.Present && tests != "":
		return "no " + name + ", its default " + tests
	case tests != "":
		return name + " " + tests
	case c.Present == nil:
		return "any " + name + " or none"
	case *c.Present:
		return "any " + name
	default:
		return "no " + name
	}
}

func describeSources(sources []string) string {
	words := make([]string, len(sources))
	for i, source := range sources {
		switch tool, path, _ := strings.Cut(source, ":"); {
		case source == inputSource:
			words[i] = "the run's input"
		case path == "":
			words[i] = "a result of " + tool
		default:
			words[i] = "the field " + path + " of a result of " + tool
		}
	}
	return text.Join(words, "or")
}

func quoteAll(texts []string) []string {
	quoted := make([]string, len(texts))
	for i, s := range texts {
		quoted[i] = strconv.Quote(s)
	}
	return quoted
}

func spell(raw json.RawMessage) string {
	return string(respell(raw))
}
