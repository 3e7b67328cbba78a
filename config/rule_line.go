package config

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/config/internal/strict"
	"github.com/assent-bot/assent/internal/calendar"
)

// String returns the rule as one line of YAML, without a list's dash, that loads as the same rule.
func (r Rule) String() string {
	var line, when flowMap
	for _, name := range slices.Sorted(maps.Keys(r.When)) {
		when.add(true, strict.Word(name), conditionLine(r.When[name]))
	}
	line.add(true, "tool", strict.Word(r.Tool))
	line.add(len(when) > 0, "when", when.String())
	line.add(r.OtherArgs != "", "other_args", strict.Word(string(r.OtherArgs)))
	line.add(true, "action", strict.Word(string(r.Action)))
	line.add(r.Reason != "", "reason", strict.Quote(r.Reason))
	line.add(r.Hold != 0, "hold", calendar.FormatDuration(r.Hold))
	line.add(r.Ceiling != 0, "ceiling", strconv.Itoa(r.Ceiling))
	line.add(r.Limits != nil, "limits", flowList(r.Limits, limitLine))
	line.add(r.Approvals != 0, "approvals", strconv.Itoa(r.Approvals))
	line.add(r.Approvers != nil, "approvers", flowList(r.Approvers, strict.Quote))
	line.add(r.TrustDestinations, "trust_destinations", "true")
	return line.String()
}

func limitLine(l Limit) string {
	var line flowMap
	line.add(l.Sum != "", "sum", strict.Word(l.Sum))
	line.add(true, "max", strict.Flow([]byte(l.Max)))
	line.add(l.By != "", "by", strict.Word(l.By))
	line.add(true, "per", calendar.FormatDuration(l.Per))
	return line.String()
}

func conditionLine(c Condition) string {
	var line flowMap
	line.add(c.Eq != nil, "eq", strict.Flow(c.Eq))
	line.add(c.In != nil, "in", flowList(c.In, strict.Flow))
	line.add(c.Glob != nil, "glob", oneOrList(c.Glob))
	line.add(c.Domain != nil, "domain", oneOrList(c.Domain))
	line.add(c.Matches != "", "matches", strict.Quote(c.Matches))
	line.add(c.Runs != nil, "runs", flowList(c.Runs, strict.Quote))
	line.add(c.SeenIn != nil, "seen_in", oneOrList(c.SeenIn))
	line.add(c.Min != "", "min", strict.Flow([]byte(c.Min)))
	line.add(c.Max != "", "max", strict.Flow([]byte(c.Max)))
	line.add(c.Present != nil, "present", strconv.FormatBool(c.Present != nil && *c.Present))
	line.add(c.Any, "any", "true")
	return line.String()
}

type flowMap []string

func (m *flowMap) add(isSet bool, key, value string) {
	if isSet {
		*m = append(*m, key+": "+value)
	}
}

func (m *flowMap) String() string { return "{" + strings.Join(*m, ", ") + "}" }

func flowList[T any](items []T, write func(T) string) string {
	written := make([]string, len(items))
	for i, item := range items {
		written[i] = write(item)
	}
	return "[" + strings.Join(written, ", ") + "]"
}

func oneOrList(texts []string) string {
	if len(texts) == 1 {
		return strict.Quote(texts[0])
	}
	return flowList(texts, strict.Quote)
}
