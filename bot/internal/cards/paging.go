package cards

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/slack-go/slack"
)

// List names one of the lists on Home or of /assent.
type List string

// The lists.
const (
	Asks      List = "asks"
	Agents    List = "agents"
	Limits    List = "limits"
	Grants    List = "grants"
	Notes     List = "notes"
	Proposals List = "proposals"
	Rules     List = "rules"
	Stats     List = "stats"
)

// The action ids that turn a list's pages. Their value is that list's Offsets.
const (
	ListPrevious = "list_previous"
	ListNext     = "list_next"
)

const farthestOffset = 1_000_000

// Offsets says how many entries of each list come before its page. Slack keeps them with the view, so no replica has to.
type Offsets map[List]int

// String gives "grants=12 notes=24".
func (o Offsets) String() string {
	var parts []string
	for _, list := range slices.Sorted(maps.Keys(o)) {
		parts = append(parts, fmt.Sprint(list, "=", o[list]))
	}
	return strings.Join(parts, " ")
}

// ParseOffsets is the inverse of String. The last word on a list counts, and what is no offset is skipped.
func ParseOffsets(s string) Offsets {
	offsets := Offsets{}
	for part := range strings.FieldsSeq(s) {
		list, number, _ := strings.Cut(part, "=")
		if offset, err := strconv.Atoi(number); err == nil && offset >= 0 && offset <= farthestOffset {
			offsets[List(list)] = offset
		}
	}
	return offsets
}

// Spot is where in a list something was tapped. It is zero for anywhere else.
type Spot struct {
	List  List
	From  int    // where its page started
	Index int    // of the entry, on that page
	Block string // the block that was tapped
}

const spotFormat = "entry %s %d %d"

func (s Spot) id() string { return fmt.Sprintf(spotFormat, s.List, s.From, s.Index) }

// SpotOf finds the entry that a tapped block belongs to, given the ids of the blocks that were shown with it.
func SpotOf(tapped string, shown []string) Spot {
	before := append(slices.Clone(shown[:slices.Index(shown, tapped)+1]), tapped)
	for _, id := range slices.Backward(before) {
		spot := Spot{Block: tapped}
		if _, err := fmt.Sscanf(id, spotFormat, &spot.List, &spot.From, &spot.Index); err == nil {
			spot.From = min(max(spot.From, 0), farthestOffset)
			return spot
		}
	}
	return Spot{}
}

// page is the part of a list that is shown.
type page struct {
	list         List
	title, empty string
	from, size   int
	entries      [][]slack.Block
	more         bool
}

func pageOf[T any](list List, size int, title, empty string, items []T, draw func(T) []slack.Block) *page {
	p := &page{list: list, title: title, empty: empty, size: size, more: len(items) > size}
	for _, item := range items[:min(len(items), size)] {
		p.entries = append(p.entries, draw(item))
	}
	return p
}

// markEntries names each entry's first block after its Spot. Slack sends a view's block ids back with a tap.
func (p *page) markEntries() {
	for i, entry := range p.entries {
		if first, ok := entry[0].(*slack.RichTextBlock); ok {
			first.BlockID = Spot{List: p.list, From: p.from, Index: i}.id()
		}
	}
}

// markButtons is markEntries for a message, of which a tap gives only the id of the block that was tapped.
func (p *page) markButtons() {
	for i, entry := range p.entries {
		if last, ok := entry[len(entry)-1].(*slack.ActionBlock); ok {
			last.BlockID = Spot{List: p.list, From: p.from, Index: i}.id()
		}
	}
}

func (p *page) blocks(desk Desk) []slack.Block {
	blocks := slices.Concat(p.entries...)
	if desk.Banner != nil && desk.Tapped.List == p.list {
		blocks = slices.Insert(blocks, p.beside(desk.Tapped), highlighted(*desk.Banner)...)
	}
	if len(p.entries) == 0 {
		return append(blocks, smallPrint(p.empty))
	}
	var turns []slack.BlockElement
	shown := fmt.Sprintf("These are %d to %d.", p.from+1, p.from+len(p.entries))
	if p.from > 0 {
		turns = append(turns, button(ListPrevious, "Previous", Offsets{p.list: max(0, p.from-p.size)}.String()))
	}
	if p.more {
		turns = append(turns, button(ListNext, "Next", Offsets{p.list: p.from + len(p.entries)}.String()))
		shown += " There are more."
	}
	if len(turns) == 0 {
		return blocks
	}
	return append(blocks, smallPrint(shown), actions("pages:"+string(p.list), turns...))
}

// beside returns the place just under the tapped block or, if that is gone, where its entry was.
func (p *page) beside(tapped Spot) int {
	if at := slices.IndexFunc(slices.Concat(p.entries...), func(block slack.Block) bool { return block.ID() == tapped.Block }); at >= 0 && tapped.Block != "" {
		return at + 1
	}
	index := min(max(tapped.From+tapped.Index-p.from, 0), len(p.entries))
	return len(slices.Concat(p.entries[:index]...))
}

// highlighted sets a reply off from the entries around it.
func highlighted(reply Message) []slack.Block {
	blocks := slices.Clone(reply.Blocks)
	if first, ok := blocks[0].(*slack.RichTextBlock); ok && len(first.Elements) == 1 {
		if text, ok := first.Elements[0].(*slack.RichTextSection); ok {
			blocks[0] = rich(quote(text.Elements...))
		}
	}
	return blocks
}
