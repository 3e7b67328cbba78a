package cards

import (
	"fmt"
	"slices"
	"strconv"
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

const (
	batchPrefix   = "batch:"
	boxesPerGroup = 10
	longestOption = 75
	itemLength    = 150
	mostEndings   = 5

	approveTicked = "Approve ticked"
	untickedNote  = "Unticked calls are declined. "
)

func itemsPrefix(card string) string { return "items:" + card + ":" }

// batchBlocks draws a batch's open calls under its head: what they share, and then a row for each. A hold's rows have no boxes.
func batchBlocks(card *view.Card, head []slack.RichTextElement) []slack.Block {
	table := tableOf(card)
	if len(table.shared) > 0 {
		head = append(head, section(words("The same in each:")), codeOf(valueLines(table.shared, sharedRoom)))
	}
	blocks := []slack.Block{rich(head...)}
	for group, rows := range inGroups(table.rows) {
		if card.Hold && len(rows) > 0 {
			blocks = append(blocks, rich(rowsAsText(rows, true)))
		} else if len(rows) > 0 {
			blocks = append(blocks, boxes(card.ID, group, rows)...)
		}
	}
	note := "Each call is in Details, whole."
	if len(table.alsoDiffer) > 0 {
		note = "They also differ in " + text.Cut(text.List(table.alsoDiffer), 150) + ". " + note
	}
	if !card.Hold {
		note = untickedNote + note
	}
	if slices.ContainsFunc(card.Calls, func(call view.Call) bool { return call.Preview != nil && call.Preview.State != record.Done }) {
		note = "A PREVIEW FAILED. " + note
	}
	return append(blocks, smallPrint(strings.TrimSpace(text.Cut(strings.Join(table.sources, "\n"), longestLine)+"\n"+note)))
}

// inGroups splits rows into lists of boxes by their numbers, so that a row stays in its list as others are answered.
func inGroups(rows []row) [][]row {
	var groups [][]row
	for _, r := range rows {
		at := (r.number - 1) / boxesPerGroup
		for len(groups) <= at {
			groups = append(groups, nil)
		}
		groups[at] = append(groups[at], r)
	}
	return groups
}

// boxes draws one list of boxes, under what their labels have no room for.
func boxes(card string, group int, rows []row) []slack.Block {
	list := slack.NewCheckboxGroupsBlockElement(Tick)
	for _, r := range rows {
		option := slack.NewOptionBlockObject(r.call.ID, plain(r.label), nil)
		if !r.fits() {
			option.Description = plain("It has more: see " + strconv.Itoa(r.number) + " above.")
		} else if len(r.rest) > 0 {
			option.Description = plain(r.description())
		}
		list.Options = append(list.Options, option)
		if !r.call.Unticked {
			list.InitialOptions = append(list.InitialOptions, option)
		}
	}
	var blocks []slack.Block
	if wide := slices.DeleteFunc(slices.Clone(rows), row.fits); len(wide) > 0 {
		blocks = append(blocks, rich(section(words("Too long for a box:")), rowsAsText(wide, false)))
	}
	// The id never changes, because Slack keeps what a person has ticked for as long as it does not.
	return append(blocks, actions(itemsPrefix(card)+strconv.Itoa(group), list))
}

// rowsAsText lists rows in full, each under its label or else its number.
func rowsAsText(rows []row, labelled bool) slack.RichTextElement {
	var lines []inline
	for i, r := range rows {
		start := strconv.Itoa(r.number) + ". "
		values := r.differs
		if labelled {
			start, values = r.label, r.rest
			if len(values) > 0 {
				start += "\n   "
			}
		}
		if i > 0 {
			start = "\n" + start
		}
		lines = append(append(lines, words(start)), valueLines(values, r.room)...)
	}
	return codeOf(lines)
}

func titles(calls []view.Call) string {
	var lines []string
	for _, call := range calls {
		lines = append(lines, text.CutMiddle(view.OneLine(call.Effect.Title), itemLength-10))
	}
	return strings.Join(lines, "\n")
}

// batchEndings lists a batch's calls under what became of them.
func batchEndings(card *view.Card) []slack.Block {
	var order []view.Ending
	alike := map[view.Ending][]view.Call{}
	for _, call := range card.Calls {
		end := view.Ending{Verb: call.Ending.Verb, By: call.Ending.By, With: call.Ending.With, Reason: call.Ending.Reason, Rest: call.Ending.Rest, StoppedBy: call.Ending.StoppedBy}
		if call.State == record.Failed {
			end.Rest = "It FAILED; the error is in Details."
		}
		if alike[end] == nil {
			order = append(order, end)
		}
		alike[end] = append(alike[end], call)
	}
	var blocks []slack.Block
	for _, end := range order[:min(len(order), mostEndings)] {
		count := words("1 call: ")
		if len(alike[end]) > 1 {
			count = words("Each of " + text.Count(len(alike[end]), "call") + ": ")
		}
		blocks = append(blocks, rich(section(append([]inline{count}, ending(end)...)...), code(titles(alike[end]))))
	}
	if left := len(order) - mostEndings; left > 0 {
		blocks = append(blocks, smallPrint(fmt.Sprintf("… and %s, in Details", text.Count(left, "other outcome"))))
	}
	return blocks
}

// batchBlock is the id of a batch's buttons. It says how many lists of boxes stand above them.
func batchBlock(card *view.Card) string {
	lists := 0
	for calls := range slices.Chunk(card.Calls, boxesPerGroup) {
		if slices.ContainsFunc(calls, func(call view.Call) bool { return call.State == record.Waiting }) {
			lists++
		}
	}
	return fmt.Sprint(batchPrefix, lists, ":", card.ID)
}

// Ticked reads which calls are ticked when a card's button is tapped. It is nil for a card about one call.
// It refuses what may only be Slack leaving out boxes that nobody touched, since that would decline them.
func Ticked(buttonBlock string, state map[string]map[string]slack.BlockAction) ([]string, error) {
	rest, batch := strings.CutPrefix(buttonBlock, batchPrefix)
	if !batch {
		return nil, nil
	}
	lists, card, _ := strings.Cut(rest, ":")
	var calls []string
	reported := 0
	for block, values := range state {
		if boxes, ok := values[Tick]; ok && strings.HasPrefix(block, itemsPrefix(card)) {
			reported++
			for _, option := range boxes.SelectedOptions {
				calls = append(calls, option.Value)
			}
		}
	}
	switch {
	case strconv.Itoa(reported) != lists:
		return nil, record.Refuse(record.NotPossible,
			"Slack did not say which calls are ticked, so nothing was decided. Untick the first and the last, tick them again, and approve")
	case len(calls) == 0:
		return nil, record.Refuse(record.NotPossible, "No call is ticked, so nothing was decided. Tick those to run, or tap Decline all")
	}
	return calls, nil
}

// BoxesOf reads the id of a list of boxes. It returns the card, and which of the card's calls, counted from 0, the list is for.
func BoxesOf(block string) (card string, from, to int, ok bool) {
	parts := strings.Split(block, ":")
	if len(parts) != 3 || block != itemsPrefix(parts[1])+parts[2] {
		return "", 0, 0, false
	}
	group, err := strconv.ParseUint(parts[2], 10, 8)
	return parts[1], int(group) * boxesPerGroup, int(group+1) * boxesPerGroup, err == nil && len(parts[2]) == 1
}
