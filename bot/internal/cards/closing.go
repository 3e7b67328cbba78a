package cards

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// The parts of a closing message share the 10,000 characters that a message can safely hold.
const (
	answerShare = 3600
	answerLines = 80
	groupShare  = 3600 // for all the groups
	mostRemarks = 3
)

// Closing draws a run's last message: what changed and what did not, as the records have it, and then the model's answer.
func Closing(closing *view.Closing, owners []string) Message {
	headline := text.Cut(closing.Headline(), 600)
	top := []inline{bold(headline)}
	if closing.StoppedBy != "" {
		top = append(top, words(" by "), person(closing.StoppedBy))
	}
	blocks := []slack.Block{paragraph(top...)}

	groups, reads := closing.Sections()
	var summary []string
	for _, group := range groups {
		summary = append(summary, pushed(group))
		blocks = append(blocks, outcomes(group, min(mostListed, groupShare/len(groups)/itemLength)))
	}
	if len(closing.Remarks) > 0 {
		var remarks []string
		for _, remark := range closing.Remarks {
			remarks = append(remarks, text.Cut(view.OneLine(remark), itemLength))
		}
		blocks = append(blocks, paragraph(words(joinLines(remarks, mostRemarks, "Details"))))
	}
	blocks = append(blocks, answer(closing)...)
	if note := readsNote(groups, reads); note != "" {
		blocks = append(blocks, smallPrint(note))
	}

	footer := closing.Footer()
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
	return Message{Text: pushTo(owners, view.Sentence(headline)+" "+strings.Join(summary, ". ")), Blocks: append(blocks, footnote(addressed(owners, footer)))}
}

// answer draws a model's answer under a label, so that it cannot pass for what the records say.
func answer(closing *view.Closing) []slack.Block {
	drawn := markdown(closing.Answer, answerShare, answerLines)
	if len(drawn) == 0 {
		return nil
	}
	return []slack.Block{slack.NewDividerBlock(), smallPrint(shortLine(view.Capital(closing.Agent)) + "'s report, in its own words"), rich(drawn...)}
}

// pushed is a group as a phone's notification has it.
func pushed(group view.Group) string {
	if len(group.Lines) == 1 {
		return group.Name + ": " + text.CutMiddle(view.OneLine(group.Lines[0].Title), 80)
	}
	return group.Name + ": " + text.Count(len(group.Lines), "call")
}

func readsNote(groups []view.Group, reads view.Group) string {
	switch {
	case len(reads.Lines) == 0 && len(groups) == 0:
		return "No tool was called."
	case len(reads.Lines) == 0:
		return ""
	case len(groups) == 0:
		return "It only read, in " + text.Count(len(reads.Lines), "call") + "."
	}
	return "It also read, in " + text.Count(len(reads.Lines), "call") + "."
}

// outcomes lists a group's calls. What is true of them all is said once.
func outcomes(group view.Group, most int) slack.Block {
	shared := group.Lines[0].Detail
	if len(group.Lines) == 1 || slices.ContainsFunc(group.Lines, func(line view.Line) bool { return line.Detail != shared }) {
		shared = ""
	}
	heading := []inline{bold(fmt.Sprintf("%s (%d)", group.Name, len(group.Lines)))}
	if shared != "" {
		heading = append(heading, words(": "+firstLines(shared, itemLength)))
	}
	list := slack.NewRichTextList(slack.RTEListBullet, 0)
	for _, line := range group.Lines[:min(len(group.Lines), most)] {
		title := cmp.Or(strings.TrimSpace(view.OneLine(line.Title)), "(no title)")
		entry := text.CutMiddle(title, itemLength)
		if shared == "" && line.Detail != "" {
			entry = text.CutMiddle(title, itemLength*2/3)
			entry += " (" + firstLines(line.Detail, itemLength-text.Length(entry)) + ")"
		}
		list.Elements = append(list.Elements, section(words(entry)))
	}
	if left := len(group.Lines) - most; left > 0 {
		list.Elements = append(list.Elements, section(words(fmt.Sprintf("… and %s more, in Details", text.Number(left)))))
	}
	return rich(section(heading...), list)
}

// firstLines keeps the start of an error or a reason, with its later lines marked as such.
func firstLines(s string, limit int) string {
	const most = 3
	lines := strings.SplitN(strings.TrimSpace(s), "\n", most+1)
	if len(lines) > most {
		lines = append(lines[:most-1], lines[most-1]+"…")
	}
	return text.Cut(view.Indent(strings.Join(lines, "\n"), "| "), limit)
}
