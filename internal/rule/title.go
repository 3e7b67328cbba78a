package rule

import (
	"regexp"
	"strings"
	"unicode/utf8"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/builtin"
	"github.com/assent-bot/assent/internal/text"
)

const maxTitle = 200

// titlePlaceholder is a placeholder that may end in a filter, as in {args.amount|cents}.
var titlePlaceholder = regexp.MustCompile(`\{(?:args|preview|result)(?:\.[^{}]+|\|cents)?\}`)

func title(facts config.ToolFacts, pinned []member, from sources) string {
	if facts.Title != "" {
		return titlePlaceholder.ReplaceAllStringFunc(facts.Title, func(s string) string {
			reference, inCents := splitFilter(s)
			if inCents {
				return money(from.find(reference))
			}
			return brief(from.find(reference))
		})
	}
	if known, ok := builtin.Read(facts.Tool, from["args"].raw); ok {
		return known.Title
	}
	s, separator := "use "+facts.Tool, " with "
	for i, m := range pinned {
		next := s + separator + text.Cut(m.name, shortText) + ": " + brief(m.value)
		if i > 0 && utf8.RuneCountInString(next) > maxTitle {
			return s + " and " + text.Count(len(pinned)-i, "more argument")
		}
		s, separator = next, ", "
	}
	return text.Cut(s, maxTitle)
}

// splitFilter takes the one filter that there is off a placeholder.
func splitFilter(placeholder string) (reference string, inCents bool) {
	if start, found := strings.CutSuffix(placeholder, "|cents}"); found {
		return start + "}", true
	}
	return placeholder, false
}

var decimal = regexp.MustCompile(`^(-?)0*([0-9]{1,30})(?:\.([0-9]{1,10}))?$`)

// money writes an amount of cents in whole units: 123450 is 1,234.50. It only moves the point, so nothing is rounded.
// What is no amount says so, since a reader would take it for whole units.
func money(v *value) string {
	if v == nil {
		return brief(v)
	}
	parts := decimal.FindStringSubmatch(v.text)
	if parts == nil {
		return brief(v) + " (in cents)"
	}
	digits := strings.Repeat("0", max(0, 3-len(parts[2]))) + parts[2]
	units, cents := digits[:len(digits)-2], digits[len(digits)-2:]
	for at := len(units) - 3; at > 0; at -= 3 {
		units = units[:at] + "," + units[at:]
	}
	return parts[1] + units + "." + cents + strings.TrimRight(parts[3], "0")
}

// brief shows a value on one line.
func brief(v *value) string {
	switch {
	case v == nil:
		return "?"
	case v.kind == kindList && len(v.items) > 0:
		items := make([]string, len(v.items))
		for i, item := range v.items[:min(len(items), shortList)] {
			items[i] = brief(item)
		}
		return text.CutMiddle(someOf(items, "and"), maxTitle)
	case v.kind != kindString:
		return text.Cut(v.canonical(), shortText)
	}
	words := strings.Fields(v.text)
	switch len(words) {
	case 0:
		return `""`
	case 1:
		return text.CutMiddle(words[0], shortText)
	default:
		return text.Cut(strings.Join(words, " "), shortText)
	}
}

var (
	filtered = regexp.MustCompile(`(\{(?:args|preview|result)[^{}|]*)\|([^{}]*)\}`)
	rootless = regexp.MustCompile(`\{ *(\w+) *\| *cents *\}`)
)

// title warns of the filters that do nothing, and returns the title without any. They are no error, since an argument's name may hold a bar.
func (in *inspection) title(entry factsEntry) string {
	for _, match := range filtered.FindAllStringSubmatch(entry.Title, -1) {
		if match[2] != "cents" || strings.HasSuffix(match[1], " ") {
			in.warn(entry.Line, "%q has an unknown filter, so a title shows ? there. The only filter is cents, with no spaces, as in {args.amount|cents}", text.Cut(match[0], shortText))
		}
	}
	for _, match := range rootless.FindAllStringSubmatch(entry.Title, -1) {
		in.warn(entry.Line, "a title shows %q as it stands. Write {args.%s|cents}", match[0], match[1])
	}
	for _, template := range []*config.CallTemplate{entry.Preview, entry.Undo} {
		if template != nil && filtered.Match(template.Args) {
			in.warn(entry.Line, "a filter works only in a title, so the call of %s cannot be filled in. Remove the | and what follows it", template.Tool)
		}
	}
	return filtered.ReplaceAllString(entry.Title, "$1}")
}
