package cards

import (
	"fmt"
	"time"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

const mostListed = 10

// Notice draws what a tool did unasked, with Revert while anything can be.
func Notice(notice *view.Notice) Message {
	var lines []string
	for _, call := range notice.Calls {
		lines = append(lines, text.CutMiddle(call.String(), itemLength))
	}
	headline := text.Cut(notice.Headline(), longestLine)
	body := []slack.RichTextElement{section(bold(headline))}
	if len(lines) > 1 || notice.Calls[0].Problem != "" {
		body = append(body, code(joinLines(lines, mostListed, "Details")))
	}
	switch by := notice.RevertedBy; {
	case notice.Reverting:
		body = append(body, section(bold("Being reverted"), words(" by "), person(by), words(".")))
	case notice.Failure != "":
		body = append(body, section(bold("REVERT FAILED"), words(", asked for by "), person(by),
			words(fmt.Sprintf(": %s. %s", shortLine(notice.Failure), notice.Progress()))))
	case by != "":
		body = append(body, section(bold("Reverted"), words(" by "), person(by), words(". "+notice.Progress())))
	}
	elements := []slack.BlockElement{replyButton(record.NoticeSubject, notice.ID), button(Details, "Details", record.NoticeSubject.Message(notice.ID))}
	var footer []slack.Block
	if notice.Revertible > 0 && !notice.Reverting {
		label := "Revert"
		if len(notice.Calls) > 1 {
			label = "Revert " + text.Count(notice.Revertible, "call")
		}
		elements = append([]slack.BlockElement{button(Revert, label, revertRef(notice)), revertSomeButton(notice)}, elements...)
		footer = append(footer, footnote("No answer is needed. It can be reverted until "+when(notice.Until, time.UTC)+"."))
	}
	return Message{Text: push(headline), Blocks: append([]slack.Block{rich(body...), actions("notice", elements...)}, footer...)}
}
