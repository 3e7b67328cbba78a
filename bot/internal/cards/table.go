package cards

import (
	"slices"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// rowsShare is what a batch's rows may take together, their labels included.
const rowsShare = 5000

// table is a batch's open calls, split into what they share and what each has of its own.
type table struct {
	shared     []view.Value
	rows       []row
	sources    []string // such as "to: each from crm.find, step 1", where the rows' values have one source
	alsoDiffer []string // long free text that every call has, which no row shows
}

type row struct {
	call    view.Call
	number  int // its place on the card, which it keeps as others are answered
	label   string
	differs []view.Value
	rest    []view.Value // those of differs that the label does not show
	room    room
}

// column is the values at one path, across a batch.
type column struct {
	first             view.Value
	count             int
	differs, anyShort bool
	mixedSources      bool
}

func tableOf(card *view.Card) table {
	var t table
	columns := map[string]*column{}
	for i, call := range card.Calls {
		if call.State != record.Waiting {
			continue
		}
		r := row{call: call, number: i + 1, differs: call.Values()}
		for _, value := range r.differs {
			if columns[value.Path] == nil {
				columns[value.Path] = &column{first: value}
			}
			c := columns[value.Path]
			c.count, c.anyShort = c.count+1, c.anyShort || short(value)
			c.differs, c.mixedSources = c.differs || value.Text != c.first.Text, c.mixedSources || value.Origin() != c.first.Origin()
		}
		t.rows = append(t.rows, r)
	}
	for i := range t.rows {
		r := &t.rows[i]
		var own []view.Value
		for _, value := range r.differs {
			c := columns[value.Path]
			inAll, first := c.count == len(t.rows) && len(t.rows) > 1, i == 0
			switch {
			case inAll && !c.differs:
				t.shared = appendIf(first, t.shared, value)
				continue
			case inAll && !c.anyShort && !value.Pinned:
				t.alsoDiffer = appendIf(first, t.alsoDiffer, pathOf(value))
				continue
			case inAll && !c.mixedSources && value.Source != nil:
				t.sources = appendIf(first, t.sources, pathOf(value)+": each "+value.Origin())
				value.Source = nil
			}
			own = append(own, value)
		}
		r.differs = own
		r.label, r.rest = labelOf(*r)
	}
	t.shareRoom()
	return t
}

func appendIf[T any](wanted bool, list []T, item T) []T {
	if wanted {
		return append(list, item)
	}
	return list
}

// labelOf labels a row with its number and title. Where the title is too long or only names the tool,
// the values in which the row differs stand in for it if they fit.
func labelOf(r row) (label string, rest []view.Value) {
	number, title := strconv.Itoa(r.number)+". ", view.OneLine(r.call.Effect.Title)
	values, untitled := strings.CutPrefix(title, "use "+r.call.Tool+" with ")
	if untitled || text.Length(number+title) > longestOption {
		title = values
		for count := len(r.differs[:min(len(r.differs), 8)]); count > 0; count-- {
			if label := number + onOneLine(r.differs[:count]); fitsBox(label) {
				return label, r.differs[count:]
			}
		}
	}
	title = text.CutMiddle(title, longestOption-len(number))
	return number + title, leftOut(title, r.differs)
}

func onOneLine(values []view.Value) string {
	var parts []string
	for _, value := range values {
		parts = append(parts, pathOf(value)+": "+value.Shown("")+value.Label())
	}
	return strings.Join(parts, ", ")
}

// leftOut returns the values that a title does not show as whole words, or that have a source to tell. A word stands for one value only.
func leftOut(title string, values []view.Value) []view.Value {
	spaced := strings.NewReplacer(`"`, " ", ", ", " ").Replace
	unclaimed := " " + spaced(title) + " "
	var rest []view.Value
	for _, value := range values {
		before, after, shown := strings.Cut(unclaimed, " "+spaced(view.OneLine(value.Text))+" ")
		if shown && strings.TrimSpace(value.Text) != "" && value.Source == nil {
			unclaimed = before + " \n " + after
		} else {
			rest = append(rest, value)
		}
	}
	return rest
}

func (r row) description() string { return onOneLine(r.rest) }

// fits reports whether a box has room for all in which its row differs.
func (r row) fits() bool {
	return len(r.rest) < longestOption && fitsBox(r.description())
}

func fitsBox(s string) bool { return text.Length(s) <= longestOption && !strings.Contains(s, "\n") }

// shareRoom gives each row what it needs, the smallest first, and splits what is left evenly among those that need more.
func (t *table) shareRoom() {
	needs, left := make([]int, len(t.rows)), rowsShare
	order := make([]int, len(t.rows))
	for i, r := range t.rows {
		t.rows[i].room = room{lines: argumentsRoom.lines, long: 80, indent: "   "}
		for _, value := range r.differs {
			needs[i] += width(value, t.rows[i].room)
			if !short(value) {
				needs[i] += t.rows[i].room.long
			}
		}
		order[i], left = i, left-text.Length(r.label)
	}
	slices.SortStableFunc(order, func(a, b int) int { return needs[a] - needs[b] })
	for done, i := range order {
		share := min(left/(len(order)-done), argumentsRoom.characters)
		t.rows[i].room.characters = share
		if needs[i] > share { // the rest is for saying what is left out
			t.rows[i].room.characters -= 2 * cutMark
		}
		left -= min(needs[i], share)
	}
}
