package cards

import (
	"fmt"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// Reminder is a new message about asks that still wait, since editing their cards would alert nobody.
func Reminder(waiting []view.Card, owners []string, opening bool) Message {
	headline := fmt.Sprintf("Reminder: %s is still waiting on %s", view.Capital(waiting[0].Agent), text.Count(len(waiting), "ask"))
	if opening {
		headline = fmt.Sprintf("While you were away, %s began waiting on %s", waiting[0].Agent, text.Count(len(waiting), "ask"))
	}
	soonest, differ := &waiting[0], false
	var lines []string
	for i, card := range waiting {
		lines = append(lines, "• "+text.Cut(card.Headline(), itemLength))
		differ = differ || !card.Deadline.Equal(waiting[0].Deadline)
		if card.Deadline.Before(soonest.Deadline) {
			soonest = &waiting[i]
		}
	}
	until := deadline(soonest)
	if differ {
		until = "The first ends " + when(soonest.Deadline, soonest.Zone) + ", and no answer means no."
	}
	return Message{Text: pushTo(owners, headline), Blocks: []slack.Block{
		paragraph(bold(shortLine(headline)), words("\n"+joinLines(lines, mostListed, "the Home tab"))),
		footnote(addressed(owners, "Answer on the cards above, or in Assent's Home tab. "+until)),
	}}
}

// SpentReminder replaces a Reminder once none of its asks is open.
func SpentReminder(agent string) Message {
	return Text("The asks of "+agent+" that this reminder listed are no longer open. Their cards say what came of them", "")
}
