package cards

import (
	"slices"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/view"
)

// afterAnswer is the end of a card that is no longer open. If a call expired, it offers Run again, until someone has tapped that.
func afterAnswer(card *view.Card, rerun view.Rerun) []slack.Block {
	var blocks []slack.Block
	elements := []slack.BlockElement{button(Details, "Details", record.CardSubject.Message(card.ID))}
	switch {
	case rerun.Impossible || !slices.ContainsFunc(card.Calls, func(call view.Call) bool { return call.State == record.Expired }):
	case rerun.Run != "":
		blocks = append(blocks, paragraph(bold("Started again"), words(" by "), person(rerun.By), words(", as run "+rerun.Run+".")))
	default:
		elements = slices.Insert(elements, 0, slack.BlockElement(button(RunAgain, "Run again", card.ID)))
	}
	return append(blocks, actions("answered:"+card.ID, elements...))
}
