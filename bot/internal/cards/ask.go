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

// Each part of a card has a share of the 10,000 characters that a message can safely hold.
const (
	fieldsShare  = 2000
	mostFields   = 14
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
	if !card.Batch() && len(first.Fields) > 0 {
		body = append(body, code(fields(first.Fields)))
	}
	if !card.Open {
		return append([]slack.Block{rich(body...)}, answered(card)...)
	}

	if !card.Batch() {
		body = append(body, preview(first.Preview)...)
	}
	blocks := []slack.Block{rich(body...)}
	if card.Batch() {
		blocks = append(blocks, items(card)...)
	}
	if account := account(card); account != nil {
		blocks = append(blocks, account)
	}
	if notes := card.Notes(); len(notes) > 0 {
		blocks = append(blocks, smallPrint(joinLines(notes, mostNotes, "Details")))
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

// fields lists arguments within their share, which is split evenly so that a long value cannot push out a short one.
func fields(all []view.Field) string {
	shown := all[:min(len(all), mostFields)]
	share := min(500, fieldsShare/len(shown))
	var lines []string
	for _, field := range shown {
		name := text.Cut(view.OneLine(field.Name), 24)
		lines = append(lines, name+": "+excerpt(view.Indent(field.Value, "| "), share-text.Length(name), 8))
	}
	if left := len(all) - len(shown); left > 0 {
		lines = append(lines, fmt.Sprintf("… (+%s, in Details)", text.Count(left, "more argument")))
	}
	return strings.Join(lines, "\n")
}

func preview(found *record.Preview) []slack.RichTextElement {
	switch {
	case found == nil:
		return nil
	case found.State != record.Done:
		return []slack.RichTextElement{section(bold("PREVIEW FAILED: "), words(shortLine(view.Sentence(cmp.Or(found.Text, "no reason was given")))))}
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

// lastWord is what a confirmation says. A batch's names no call, since that one may have been unticked.
func lastWord(card *view.Card) string {
	if card.Batch() {
		return fmt.Sprintf("Every ticked call of %s will run, up to %d. %s", text.Cut(view.OneLine(card.Calls[0].Tool), 80), len(card.Waiting()), card.Stakes())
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
	elements := []slack.BlockElement{button(Details, "Details", record.CardSubject.Message(card.ID))}
	if slices.ContainsFunc(card.Calls, func(call view.Call) bool { return call.State == record.Expired }) {
		elements = slices.Insert(elements, 0, slack.BlockElement(button(RunAgain, "Run again", card.ID)))
	}
	return append(blocks, actions("answered:"+card.ID, elements...))
}

func ending(end view.Ending) []inline {
	parts := []inline{bold(end.Verb)}
	if end.By != "" {
		parts = append(parts, words(" by "), person(end.By))
	}
	text := ". "
	if end.Reason != "" {
		text = `: "` + excerpt(view.Visible(end.Reason), longestLine, 4) + "\"\n"
	}
	return append(parts, words(text+excerpt(view.OneLine(end.Rest), longestLine, 1)))
}
