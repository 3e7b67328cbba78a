package cards

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// Each part of a card has a share of the 10,000 characters that a message can safely hold.
const (
	commandShare = 1800 // or a diff's
	recordShare  = 800
	previewShare = 1200
	accountShare = 240 // for each of its five lines
	mostNotes    = 3
)

// Ask draws a card, open or answered. Owners are mentioned while it is open.
func Ask(card *view.Card, owners []string) Message {
	blocks := askBlocks(card)
	if card.Open {
		blocks = append(blocks, footnote(addressed(owners, deadline(card))))
		headline := text.Cut(card.Headline(), longestLine)
		if card.Hold {
			headline += ", unless you cancel within " + view.Span(card.HoldFor)
		}
		return Message{Text: pushTo(owners, headline+". "+card.Stakes()), Blocks: blocks}
	}
	verb := card.Calls[0].Ending.Verb
	if slices.ContainsFunc(card.Calls, func(call view.Call) bool { return call.Ending.Verb != verb }) {
		verb = "Mixed answers"
	}
	return Message{Text: push(verb + ": " + card.Headline()), Blocks: blocks}
}

func askBlocks(card *view.Card) []slack.Block {
	first := card.Calls[0]
	top := []inline{bold(text.Cut(card.Headline(), longestLine))}
	if card.Of > 1 {
		top = append(top, words(fmt.Sprintf("  (%d of %d)", card.Index, card.Of)))
	}
	top = append(top, words("\n"+text.Cut(card.Stakes(), longestLine)))
	if first.Escalated {
		top = append(top, words("\n"+shortLine(first.Why)))
	}
	body := []slack.RichTextElement{section(top...)}
	if !card.Batch() {
		body = append(body, request(first, card.Open)...)
	}
	if !card.Open {
		return append([]slack.Block{rich(body...)}, answered(card)...)
	}

	var blocks []slack.Block
	if card.Batch() {
		blocks = batchBlocks(card, body)
	} else {
		blocks = append(blocks, rich(slices.Concat(body, preview(first.Preview), recordRead(card))...))
	}
	if account := account(card); account != nil {
		blocks = append(blocks, account)
	}
	blocks = append(blocks, quorum(card)...)
	if notes := card.Notes(); len(notes) > 0 {
		blocks = append(blocks, smallPrint(joinLines(notes, mostNotes, "Details")))
	}
	if small := strings.TrimSpace(shortLine(card.Asker()) + " " + recordPointer(card)); small != "" {
		blocks = append(blocks, smallPrint(small))
	}
	if grantable(card) {
		blocks = append(blocks, smallPrint(covers(card)))
	}
	return append(blocks, buttons(card))
}

// joinLines lists up to most of lines, and says how many more there are, and where.
func joinLines(lines []string, most int, where string) string {
	var kept []string
	for _, s := range lines[:min(len(lines), most)] {
		kept = append(kept, shortLine(s))
	}
	if left := len(lines) - most; left > 0 {
		kept = append(kept, fmt.Sprintf("… and %s more, in %s", text.Number(left), where))
	}
	return strings.Join(kept, "\n")
}

// request shows what a call would do: its command, its arguments and its diff. An answered card keeps less of it.
func request(call view.Call, open bool) []slack.RichTextElement {
	commandLines, diffLines := 30, 16
	values := slices.DeleteFunc(call.Values(), func(value view.Value) bool { return slices.Contains(call.Builtin.Covers, value.Argument) })
	if len(call.Builtin.Files) > 1 { // the diff may be cut before the last of them
		for _, file := range call.Builtin.Files {
			values = append(values, view.Value{Argument: "patch", Path: "patch", Text: file})
		}
	}
	if !open {
		commandLines, diffLines = 8, 6
		for i := range values {
			values[i].Source = nil
		}
	}
	var parts []slack.RichTextElement
	if command := call.Builtin.Command; command != "" {
		whole := "$ " + view.Indent(strings.Trim(command, " \t\n"), "  ")
		shown := excerpt(whole, commandShare, commandLines)
		parts = append(parts, code(shown))
		if open && shown != whole {
			parts = append(parts, section(bold("THE COMMAND IS CUT HERE. Read the rest in Details.")))
		}
	}
	if len(values) > 0 {
		parts = append(parts, codeOf(valueLines(values, argumentsRoom)))
	}
	if diff := call.Builtin.Diff; diff != "" {
		parts = append(parts, code(excerpt(view.Visible(diff), commandShare, diffLines)))
	}
	return parts
}

// recordRead shows what the agent last read about a call's object, where the card may.
func recordRead(card *view.Card) []slack.RichTextElement {
	read := card.Calls[0].Read()
	if read == nil || card.Evidence != config.EvidenceCard {
		return nil
	}
	lines := []inline{words(excerpt(view.Visible(read.Text), recordShare, recordRoom.lines))}
	if read.Text == "" {
		lines = valueLines(read.Values, recordRoom)
	}
	return []slack.RichTextElement{section(bold(view.ReadHeading), words(" "+text.Cut(read.About, longestLine))), codeOf(lines)}
}

// recordPointer says that Details has a record which the card leaves out.
func recordPointer(card *view.Card) string {
	switch {
	case !slices.ContainsFunc(card.Waiting(), func(call view.Call) bool { return call.Read() != nil }):
		return ""
	case card.Batch():
		return "What it read about them is in Details."
	case card.Evidence != config.EvidenceCard:
		return "What it read about " + text.CutMiddle(view.OneLine(card.Calls[0].Evidence.Read.About), 60) + " is in Details."
	}
	return ""
}

func preview(found *record.Preview) []slack.RichTextElement {
	switch {
	case found == nil:
		return nil
	case found.State != record.Done:
		return []slack.RichTextElement{section(bold("PREVIEW FAILED: "), words(fewLines(view.Sentence(cmp.Or(found.Text, "no reason was given")))))}
	}
	return []slack.RichTextElement{section(bold("Preview")), code(excerpt(cmp.Or(view.Visible(strings.TrimSpace(found.Text)), "(empty)"), previewShare, 24))}
}

func account(card *view.Card) slack.Block {
	waiting := card.Waiting()
	lines := view.Account(waiting[0].Review)
	if len(lines) == 0 {
		return nil
	}
	label := view.Capital(card.Agent) + "'s own account, unchecked"
	if slices.ContainsFunc(waiting, func(call view.Call) bool { return !slices.Equal(view.Account(call.Review), lines) }) {
		label += " (of the first call; the others are in Details)"
	}
	var parts []inline
	for i, field := range lines {
		s := excerpt(view.OneLine(field.Value), accountShare, 1)
		if i < len(lines)-1 {
			s += "\n"
		}
		parts = append(parts, bold(field.Name+": "), words(s))
	}
	return rich(section(words(text.Cut(label, longestLine))), quote(parts...))
}

func grantable(card *view.Card) bool { return !card.Batch() && card.Calls[0].Covers != "" }

func covers(card *view.Card) string {
	text := fmt.Sprintf("%s would cover: %s.", view.Span(card.GrantTTL), excerpt(view.OneLine(card.Calls[0].Covers), 400, 1))
	if !card.NextRun.IsZero() {
		text += " Next run: " + card.NextRun.In(card.Zone).Format("Mon 2 Jan 15:04 MST") + "."
	}
	return text
}

func buttons(card *view.Card) slack.Block {
	subject := record.CardSubject.Message(card.ID)
	if card.Hold {
		return actions("hold:"+card.ID, button(Cancel, "Cancel", card.ID).WithStyle(slack.StyleDanger), button(Details, "Details", subject))
	}
	id, yes, no := "ask:"+card.ID, "Approve", "Decline"
	if card.Batch() {
		id, yes, no = batchBlock(card), approveTicked, "Decline all"
	}
	approvals := []*slack.ButtonBlockElement{button(Approve, yes, card.ID).WithStyle(slack.StylePrimary)}
	if grantable(card) {
		approvals = append(approvals, button(ApproveGrant, "Approve for "+view.Span(card.GrantTTL), card.ID))
	}
	var elements []slack.BlockElement
	for _, approval := range approvals {
		if card.NeedsConfirm() {
			approval.WithConfirm(confirm("This cannot be undone", lastWord(card), approval.Text.Text))
		}
		elements = append(elements, approval)
	}
	option := func(action, label string) *slack.OptionBlockObject {
		return slack.NewOptionBlockObject(action+" "+card.ID, plain(label), nil)
	}
	options := []*slack.OptionBlockObject{option(Details, "Details")}
	if len(editable(card)) > 0 {
		options = append(options, option(Edit, "Edit"))
	}
	return actions(id, append(elements, button(Decline, no, card.ID).WithStyle(slack.StyleDanger),
		slack.NewOverflowBlockElement(More, append(options, option(MoreTime, "More time"))...))...)
}

// lastWord is what a confirmation says. A batch's names no call and no count, since boxes change without a redraw.
func lastWord(card *view.Card) string {
	if card.Batch() {
		each := view.Call{Effect: record.Effect{Reversibility: card.Calls[0].Effect.Reversibility, Reach: card.Calls[0].Effect.Reach}}
		return fmt.Sprintf("You approve every ticked call of %s, and decline the others. %s", text.Cut(view.OneLine(card.Calls[0].Tool), 80), view.Stakes([]view.Call{each}))
	}
	return text.Cut(card.Headline(), 175) + ". " + text.Cut(card.Stakes(), 120)
}

func deadline(card *view.Card) string {
	switch {
	case !card.Hold:
		return "No answer by " + when(card.Deadline, card.Zone) + " means no."
	case card.ReleaseAt.IsZero():
		return "It runs in " + view.Span(card.HoldFor) + " unless you cancel."
	}
	return "It runs after " + view.Span(card.HoldFor) + " (" + when(card.ReleaseAt, card.Zone) + ") unless you cancel."
}

// answered says who decided and what then happened. No decision button is left.
func answered(card *view.Card) []slack.Block {
	var blocks []slack.Block
	if card.Batch() {
		blocks = batchEndings(card)
	} else {
		blocks = append(blocks, paragraph(ending(card.Calls[0].Ending)...))
	}
	return append(blocks, afterAnswer(card, card.Rerun)...)
}

func ending(end view.Ending) []inline {
	parts := []inline{bold(end.Verb)}
	if end.By != "" {
		parts = append(append(parts, words(" by ")), persons(append(strings.Fields(end.With), end.By))...)
	}
	text := ". "
	if end.Reason != "" {
		text = `: "` + excerpt(view.Visible(end.Reason), longestLine, 4) + "\"\n"
	}
	if end.StoppedBy != "" {
		return append(parts, words(text+strings.TrimSuffix(fewLines(end.Rest), ".")+" by "), person(end.StoppedBy), words("."))
	}
	return append(parts, words(text+fewLines(end.Rest)))
}
