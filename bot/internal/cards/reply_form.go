package cards

import (
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// ReplyToRun is the action id of the button that answers a run, and the callback of its form.
const ReplyToRun = "reply"

// The ids within the reply form.
const (
	ReplyBlock = "message"
	asNote     = "note"
)

// replyButton opens a ReplyForm. Its value names the message that it is on.
func replyButton(subject record.Subject, id string) *slack.ButtonBlockElement {
	return button(ReplyToRun, "Reply", subject.Message(id))
}

// ReplyForm asks what to tell an agent. Its answer will go to channel or, if that is empty, to the owners.
func ReplyForm(agent, channel, metadata string) slack.ModalViewRequest {
	hint := "The agent reads this word for word, and goes on from where it was. What was declined stays declined. Its answer goes to "
	if channel == "" {
		hint += "its owners."
	} else {
		hint += "the channel of its reports."
	}
	input := slack.NewPlainTextInputBlockElement(plain("Correct it, ask, or say what to do next"), inputAction)
	input.Multiline, input.MaxLength, input.FocusOnLoad = true, longestInput, true
	instead := slack.NewInputBlock(alsoBlock, plain("Instead"), nil, slack.NewCheckboxGroupsBlockElement(inputAction,
		slack.NewOptionBlockObject(asNote, plain("Keep this as a note for later runs, and start none now"), nil)))
	instead.Optional = true
	return form("Reply", "Send", ReplyToRun, metadata, slack.NewInputBlock(ReplyBlock, plain("To "+shortLine(agent)), plain(hint), input), instead)
}

// ReadReply returns what was typed into a ReplyForm, and whether it is to be a note.
func ReadReply(state map[string]map[string]slack.BlockAction) (typed string, note bool) {
	return state[ReplyBlock][inputAction].Value, len(state[alsoBlock][inputAction].SelectedOptions) > 0
}

// Unsent is a refusal that gives back what was typed, since Slack clears a command's box whatever comes of it.
func Unsent(refusal Message, typed string) Message {
	const mostChunks = 2
	typed = strings.TrimSpace(typed)
	if typed == "" {
		return refusal
	}
	refusal.Blocks = append(refusal.Blocks, paragraph(words("You typed:")))
	for i := 0; typed != "" && i < mostChunks; i++ {
		var chunk string
		chunk, typed = text.Head(typed, longestText)
		refusal.Blocks = append(refusal.Blocks, rich(code(chunk)))
	}
	return refusal
}

// Report draws a run's answer for the agent's report_channel, whose members are told nothing else of the run.
func Report(run view.Run) Message {
	headline := view.Capital(run.Agent) + " reports"
	answer := view.Visible(strings.TrimSpace(run.Answer))
	return Message{Text: push(headline + ": " + view.OneLine(answer)), Blocks: []slack.Block{
		rich(append([]slack.RichTextElement{section(bold(shortLine(headline)))}, markdown(run.Answer, answerShare, answerLines)...)...),
		actions("report", replyButton(record.ReportSubject, run.ID), button(Details, "Details", record.ClosingSubject.Message(run.ID))),
		footnote("Written by an agent · run " + run.ID),
	}}
}
