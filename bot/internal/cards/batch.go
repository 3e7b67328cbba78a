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
		note = untickedNote + note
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
	label := text.CutMiddle(title, longestOption)
	rest := leftOut(label, call.Fields)
	option := slack.NewOptionBlockObject(call.ID, plain(label), nil)
	if len(rest) > 0 {
		var parts []string
		for _, field := range rest {
			parts = append(parts, view.OneLine(field.Name)+": "+text.CutMiddle(view.OneLine(field.Value), max(20, longestOption/len(rest)-len(field.Name)-4)))
		}
		option.Description = plain(text.Cut(strings.Join(parts, ", "), longestOption))
	}
	return option
}

// leftOut returns the fields whose values a label does not show as whole words. A word stands for one field only.
func leftOut(label string, fields []view.Field) []view.Field {
	spaced := strings.NewReplacer(`"`, " ", ", ", " ").Replace
	unclaimed := " " + spaced(label) + " "
	var rest []view.Field
	for _, field := range fields {
		before, after, shown := strings.Cut(unclaimed, " "+spaced(view.OneLine(field.Value))+" ")
		if shown && strings.TrimSpace(field.Value) != "" {
			unclaimed = before + " \n " + after
		} else {
			rest = append(rest, field)
		}
	}
	return rest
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
		end := view.Ending{Verb: call.Ending.Verb, By: call.Ending.By, Reason: call.Ending.Reason, Rest: call.Ending.Rest}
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
	return fmt.Sprint(batchPrefix, (len(card.Waiting())+boxesPerGroup-1)/boxesPerGroup, ":", card.ID)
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
