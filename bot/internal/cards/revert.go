package cards

import (
	"fmt"
	"slices"
	"strconv"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// RevertSome is the action id of the button that opens a RevertForm, and that form's callback.
const RevertSome = "revert_some"

const (
	picksPerGroup = 10  // Slack's limit
	mostPicks     = 100 // keeps the view under Slack's 250 KB
	longestPick   = 75
)

// revertRef names a notice as it was drawn. See record.Reversal.
func revertRef(notice *view.Notice) string {
	return fmt.Sprint(notice.ID, "#", notice.Reverts, "#", len(notice.Calls))
}

func revertSomeButton(notice *view.Notice) *slack.ButtonBlockElement {
	if notice.Revertible == 1 {
		return button(RevertSome, "Revert with a reason", notice.ID)
	}
	return button(RevertSome, "Pick calls", notice.ID)
}

func pickBlock(group int) string { return "calls:" + strconv.Itoa(group) }

// RevertForm asks which of a notice's calls to undo, and why. A lone call is ticked already.
func RevertForm(notice *view.Notice) slack.ModalViewRequest {
	calls := slices.DeleteFunc(slices.Clone(notice.Calls), func(call view.Noticed) bool { return !call.Revertible })
	input := slack.NewPlainTextInputBlockElement(plain("Say what was wrong"), inputAction)
	input.Multiline, input.MaxLength = true, longestInput
	reason := slack.NewInputBlock(ReasonBlock, plain("Reason"), plain("The agent reads this, word for word, at its next step or in its next run."), input)
	reason.Optional = true
	blocks := []slack.Block{reason}

	for start := 0; start < min(len(calls), mostPicks); start += picksPerGroup {
		boxes := slack.NewCheckboxGroupsBlockElement(inputAction)
		var whole []slack.RichTextElement // titles that a label is too short for
		for i, call := range calls[start:min(len(calls), start+picksPerGroup)] {
			title := fmt.Sprintf("%d. %s", start+i+1, view.OneLine(call.Title))
			boxes.Options = append(boxes.Options, slack.NewOptionBlockObject(call.Call, plain(text.CutMiddle(title, longestPick)), nil))
			if text.Length(title) > longestPick {
				whole = append(whole, section(words(text.CutMiddle(title, longestLine))))
			}
		}
		if len(calls) == 1 {
			boxes.InitialOptions = boxes.Options
		}
		label := "Calls to revert"
		if len(calls) > picksPerGroup {
			label = fmt.Sprintf("Calls %d to %d", start+1, start+len(boxes.Options))
		}
		group := slack.NewInputBlock(pickBlock(start/picksPerGroup), plain(label), nil, boxes)
		group.Optional = true
		blocks = append(blocks, group)
		if len(whole) > 0 {
			blocks = append(blocks, rich(whole...))
		}
	}
	if len(calls) > mostPicks {
		blocks = append(blocks, smallPrint(fmt.Sprintf("These are the first %d of %s. `assent revert --call` takes any of them.", mostPicks, text.Number(len(calls)))))
	}
	return form("Revert", "Revert", RevertSome, revertRef(notice), blocks...)
}

// ReadRevert returns the calls that are ticked in a submitted RevertForm, and the reason.
func ReadRevert(state map[string]map[string]slack.BlockAction) (calls []string, reason string) {
	for group := range mostPicks / picksPerGroup {
		for _, option := range state[pickBlock(group)][inputAction].SelectedOptions {
			calls = append(calls, option.Value)
		}
	}
	return calls, state[ReasonBlock][inputAction].Value
}
