package cards

import (
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

const (
	answerShare = 2800
	groupShare  = 4800 // for all the groups of a closing message
	mostListed  = 10
	mostRemarks = 3
)

// Closing draws a run's last message: the model's answer, and then what the ledger says.
func Closing(closing *view.Closing, owners []string) Message {
	headline := text.Cut(closing.Headline(), 600)
	top := []slack.RichTextElement{section(bold(headline))}
	answer := view.Visible(strings.TrimSpace(closing.Answer))
	shown := excerpt(answer, answerShare, 60)
	if answer != "" {
		top = append(top, quote(words(shown)))
	}
	blocks := []slack.Block{rich(top...)}
	if len(closing.Remarks) > 0 {
		var remarks []string
		for _, remark := range closing.Remarks {
			remarks = append(remarks, text.Cut(view.OneLine(remark), itemLength))
		}
		blocks = append(blocks, paragraph(words(joinLines(remarks, mostRemarks, "Details"))))
	}
	var counts []string
	for _, group := range closing.Groups {
		counts = append(counts, fmt.Sprintf("%s: %d", group.Name, len(group.Lines)))
		blocks = append(blocks, outcomes(group, min(mostListed, groupShare/len(closing.Groups)/itemLength)))
	}
	if len(closing.Groups) == 0 {
		blocks = append(blocks, paragraph(words("No tool was called.")))
	}
	footer := fmt.Sprintf("%s · run %s", text.Count(closing.Tokens, "token"), closing.ID)
	if closing.State != record.RunFailed {
		owners = nil // only a failure is worth an interruption
	} else if closing.Failing > 0 {
		footer += fmt.Sprintf(" · Failures in a row: %d. While they go on, you hear of them once a day.", closing.Failing)
	}
	buttons := []slack.BlockElement{button(Details, "Details", record.ClosingSubject.Message(closing.ID))}
	if closing.Origin != record.FromOutside {
		buttons = slices.Insert(buttons, 0, slack.BlockElement(replyButton(record.ClosingSubject, closing.ID)))
	}
	blocks = append(blocks, actions("closing", buttons...))
	return Message{Text: pushTo(owners, view.Sentence(headline)+" "+strings.Join(counts, ", ")), Blocks: append(blocks, footnote(addressed(owners, footer)))}
}

// outcomes lists a group's calls. What is true of them all is said once.
func outcomes(group view.Group, most int) slack.Block {
	shared := group.Lines[0].Detail
	if len(group.Lines) == 1 || slices.ContainsFunc(group.Lines, func(entry view.Line) bool { return entry.Detail != shared }) {
		shared = ""
	}
	var lines []string
	for _, entry := range group.Lines {
		if shared != "" {
			entry.Detail = ""
		}
		lines = append(lines, "• "+text.Cut(entry.String(), itemLength))
	}
	if shared != "" {
		shared = ": " + text.Cut(view.OneLine(shared), itemLength)
	}
	return paragraph(bold(fmt.Sprintf("%s (%d)", group.Name, len(group.Lines))), words(shared+"\n"+joinLines(lines, most, "Details")))
}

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

// Reminder is a new message about asks that still wait, since editing their cards would alert nobody.
func Reminder(waiting []view.Card, owners []string, opening bool) Message {
	headline := fmt.Sprintf("Reminder: %s is still waiting on %s", view.Capital(waiting[0].Agent), text.Count(len(waiting), "ask"))
	if opening {
		headline = fmt.Sprintf("While you were away, %s raised %s", waiting[0].Agent, text.Count(len(waiting), "ask"))
	}
	soonest := &waiting[0]
	var lines []string
	for i, card := range waiting {
		lines = append(lines, "• "+text.Cut(card.Headline(), itemLength))
		if card.Deadline.Before(soonest.Deadline) {
			soonest = &waiting[i]
		}
	}
	return Message{Text: pushTo(owners, headline), Blocks: []slack.Block{
		paragraph(bold(shortLine(headline)), words("\n"+joinLines(lines, mostListed, "the Home tab"))),
		footnote(addressed(owners, "Answer on the cards above, or in Assent's Home tab. "+deadline(soonest))),
	}}
}
