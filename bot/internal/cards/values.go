package cards

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// A short value is shown whole or not at all. A long one is cut.
const (
	longestShort = 200
	linesOfShort = 4
	longestPath  = 60
	phoneLine    = 42 // characters of a code block. A source that would wrap gets a line of its own
	cutMark      = 40 // what excerpt adds
)

// room is how much of a card a list of values may take.
type room struct {
	characters int
	lines      int    // of values; one value may take several
	long       int    // the characters that the long values may share
	indent     string // of each line but the first
}

var (
	argumentsRoom = room{characters: 2400, lines: 40, long: 900}
	sharedRoom    = room{characters: 1100, lines: 14, long: 300}
	recordRoom    = room{characters: recordShare, lines: 12, long: 300}
)

func short(value view.Value) bool {
	return len(value.Text) <= 4*longestShort && text.Length(value.Shown("")) <= longestShort && strings.Count(value.Text, "\n") < linesOfShort
}

func pathOf(value view.Value) string { return text.CutMiddle(view.OneLine(value.Path), longestPath) }

// width is what a value's line takes, at least.
func width(value view.Value, within room) int {
	taken := text.Length(within.indent+pathOf(value)+value.Label()) + len(": \n")
	if value.Source != nil {
		taken += len(within.indent) + 1
	}
	if short(value) {
		return taken + text.Length(value.Shown(within.indent+"| "))
	}
	return taken + 20 + cutMark
}

var listIndex = regexp.MustCompile(`\[[0-9]+\]`)

// choose picks the values that there is room for: no long one until every short one is in. Lists take turns,
// so that a hundred ids cannot push out a bcc, and within a list what was not seen goes first.
func choose(values []view.Value, within room) (shorts, longs, left []view.Value, spare int) {
	type entry struct {
		at, turn int
		long     bool
	}
	entries, turns := make([]entry, 0, len(values)), map[string]int{}
	for _, unseen := range []bool{true, false} {
		for at, value := range values {
			if list := listIndex.ReplaceAllString(value.Path, ""); value.Unseen() == unseen {
				entries, turns[list] = append(entries, entry{at: at, turn: turns[list], long: !short(value)}), turns[list]+1
			}
		}
	}
	rank := func(e entry) int {
		if e.long {
			return len(values) + e.turn
		}
		return e.turn
	}
	slices.SortFunc(entries, func(a, b entry) int { return cmp.Or(rank(a)-rank(b), a.at-b.at) })
	chosen, spare := make([]bool, len(values)), within.characters
	for _, e := range entries[:min(len(entries), within.lines)] {
		taken := width(values[e.at], within)
		if taken > spare {
			break
		}
		chosen[e.at], spare = true, spare-taken
	}
	for at, value := range values {
		switch {
		case !chosen[at]:
			left = append(left, value)
		case short(value):
			shorts = append(shorts, value)
		default:
			longs = append(longs, value)
		}
	}
	return shorts, longs, left, spare
}

// valueLines lists values as "path: value", each with its source, and says what it leaves out.
func valueLines(values []view.Value, within room) []inline {
	shorts, longs, left, spare := choose(values, within)
	var parts []inline
	var pending strings.Builder
	between := ""
	add := func(value view.Value, shown string) {
		line := pathOf(value) + ": " + shown
		pending.WriteString(between + line)
		between = "\n" + within.indent
		switch {
		case value.Unseen():
			parts = append(parts, words(pending.String()), bold(value.Label()))
			pending.Reset()
		case value.Source != nil && text.Length(within.indent+line+value.Label()) > phoneLine:
			pending.WriteString(between + value.Label())
		default:
			pending.WriteString(value.Label())
		}
	}
	for _, value := range shorts {
		add(value, value.Shown(within.indent+"| "))
	}
	for _, value := range longs {
		add(value, excerpt(value.Shown(within.indent+"| "), min(500, 20+min(spare, within.long)/len(longs)), max(2, 8/len(longs))))
	}
	if len(left) > 0 {
		pending.WriteString(between + leftOff(left))
	}
	if pending.Len() > 0 {
		parts = append(parts, words(pending.String()))
	}
	return parts
}

func leftOff(values []view.Value) string {
	var names []string
	for _, value := range values {
		if name := text.Cut(view.OneLine(value.Argument), 16); !slices.Contains(names, name) {
			names = append(names, name)
		}
		if len(names) > 2 {
			return fmt.Sprintf("… (+%s, in Details)", text.Count(len(values), "more value"))
		}
	}
	return fmt.Sprintf("… (+%s of %s, in Details)", text.Count(len(values), "more value"), text.List(names))
}

// fields lists arguments as one text.
func fields(all []view.Field) string {
	var lines strings.Builder
	for _, part := range valueLines(view.ValuesOf(all), argumentsRoom) {
		lines.WriteString(part.(*slack.RichTextSectionTextElement).Text)
	}
	return lines.String()
}
