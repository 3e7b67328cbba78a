package rule

import (
	"encoding/json"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/config"
)

var actionWords = map[config.Action]string{
	config.Allow:     "Allow",
	config.Notify:    "Notify of",
	config.Ask:       "Ask before",
	config.AlwaysAsk: "Always ask before",
	config.Block:     "Block",
}

// Describe puts a rule in plain words. It cuts no value, since people decide on what it says.
func Describe(r config.Rule) string {
	var with, without []string
	for _, name := range slices.Sorted(maps.Keys(r.When)) {
		if text := describeCondition(name, r.When[name]); text == "no "+strconv.Quote(name) {
			without = append(without, strconv.Quote(name))
		} else {
			with = append(with, text)
		}
	}
	if len(without) > 0 {
		with = append(with, "no "+allOf(without, "or"))
	}
	text := actionWords[r.Action] + " " + r.Tool
	if len(with) > 0 {
		text += " with " + strings.Join(with, "; ")
	}
	text += "."
	switch {
	case compileRule(&r).closed:
		text += " No other arguments, except those that may vary."
	case permits(r.Action) && len(r.When) > 0:
		text += " Other arguments may be anything."
	}
	if r.Hold > 0 {
		text += " Each call waits " + r.Hold.String() + " and can be cancelled."
	}
	if r.Ceiling > 0 {
		text += " Up to " + count(r.Ceiling, "object") + " per run."
	}
	if r.Reason != "" {
		text += " Reason: " + r.Reason
	}
	return text
}

// describeCondition completes "with …" or "it needs …".
func describeCondition(name string, c config.Condition) string {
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
		parts = append(parts, "set to "+allOf(values, "or"))
	}
	if len(c.Glob) > 0 {
		parts = append(parts, "like "+allOf(c.Glob, "or"))
	}
	if len(c.Domain) > 0 {
		parts = append(parts, "at "+allOf(c.Domain, "or"))
	}
	if c.Matches != "" {
		parts = append(parts, "matching "+c.Matches)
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

func spell(raw json.RawMessage) string {
	return string(respell(raw))
}
