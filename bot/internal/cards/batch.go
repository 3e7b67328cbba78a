package cards

import (
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/view"
)

const (
	batchPrefix   = "batch:"
	boxesPerGroup = 10
	longestOption = 75
	itemLength    = 150
	mostEndings   = 5
)

func itemsPrefix(card string) string { return "items:" + card + ":" }

// items lists a batch's open calls: as ticked boxes for an ask, and as text for a hold.
func items(card *view.Card) []slack.Block {
	var blocks []slack.Block
	for calls := range slices.Chunk(card.Waiting(), boxesPerGroup) {
		if card.Hold {
			blocks = append(blocks, rich(code(titles(calls))))
			continue
		}
		var options []*slack.OptionBlockObject
		var ids []string
		for _, call := range calls {
			options, ids = append(options, item(call)), append(ids, call.ID)
		}
		boxes := slack.NewCheckboxGroupsBlockElement(Tick, options...)
		boxes.InitialOptions = options
		// The id stays the same while the items do, so that a redraw keeps what the owner has unticked.
		blocks = append(blocks, actions(itemsPrefix(card.ID)+record.Hash(ids...)[:8], boxes))
	}
	note := "Each call is in Details, whole."
	if !card.Hold {
		note = "Unticked calls are declined. " + note
	}
	if slices.ContainsFunc(card.Calls, func(call view.Call) bool { return call.Preview != nil && call.Preview.State != record.Done }) {
		note = "A PREVIEW FAILED. " + note
	}
	return append(blocks, smallPrint(note))
}

// item labels a call with its title, and describes the arguments that the title leaves out.
func item(call view.Call) *slack.OptionBlockObject {
	title := view.OneLine(call.Effect.Title)
	if values, untitled := strings.CutPrefix(title, "use "+call.Tool+" with "); untitled {
		title = values
	}
	label := cutMiddle(title, longestOption)
	var rest []view.Field
	for _, field := range call.Fields {
		if value := view.OneLine(field.Value); len(value) < 4 && !strings.Contains(label, field.Name+": "+value) || !strings.Contains(label, value) {
			rest = append(rest, field)
		}
	}
	option := slack.NewOptionBlockObject(call.ID, plain(label), nil)
	if len(rest) > 0 {
		var parts []string
		for _, field := range rest {
			parts = append(parts, view.OneLine(field.Name)+": "+cutMiddle(view.OneLine(field.Value), max(20, longestOption/len(rest)-len(field.Name)-4)))
		}
		option.Description = plain(cut(strings.Join(parts, ", "), longestOption))
	}
	return option
}

func titles(calls []view.Call) string {
	var lines []string
	for _, call := range calls {
		lines = append(lines, cutMiddle(view.OneLine(call.Effect.Title), itemLength-10))
	}
	return strings.Join(lines, "\n")
}

// batchEndings lists a batch's calls under what became of them.
func batchEndings(card *view.Card) []slack.Block {
	var order []view.Ending
	alike := map[view.Ending][]view.Call{}
	for _, call := range card.Calls {
		end := view.Ending{Verb: call.Ending.Verb, By: call.Ending.By, Reason: call.Ending.Reason, Rest: call.Ending.Rest}
		if call.State == record.Failed {
			end.Rest = "It was sent and FAILED; the error is in Details."
		}
		if alike[end] == nil {
			order = append(order, end)
		}
		alike[end] = append(alike[end], call)
	}
	var blocks []slack.Block
	for _, end := range order[:min(len(order), mostEndings)] {
		count := words(view.Count(len(alike[end]), "call") + ": ")
		blocks = append(blocks, rich(section(append([]inline{count}, ending(end)...)...), code(titles(alike[end]))))
	}
	if left := len(order) - mostEndings; left > 0 {
		blocks = append(blocks, smallPrint(fmt.Sprintf("… and %s, in Details", view.Count(left, "other outcome"))))
	}
	return blocks
}

// Ticked reads which calls are ticked when a card's button is tapped. It is nil for a card about one call.
// For a batch whose boxes Slack did not report, known is false.
func Ticked(buttonBlock string, state map[string]map[string]slack.BlockAction) (calls []string, known bool) {
	card, batch := strings.CutPrefix(buttonBlock, batchPrefix)
	if !batch {
		return nil, true
	}
	calls = []string{}
	for block, values := range state {
		if boxes, ok := values[Tick]; ok && strings.HasPrefix(block, itemsPrefix(card)) {
			known = true
			for _, option := range boxes.SelectedOptions {
				calls = append(calls, option.Value)
			}
		}
	}
	return calls, known
}
