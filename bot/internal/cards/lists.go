package cards

import (
	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// The replies to /assent.

// Listing draws a page of one of a desk's lists.
func Listing(desk Desk, list List) Message {
	var p *page
	switch list {
	case Asks:
		p = pageOf(list, mostListed, "Waiting for you. Answer on their cards, or in the Home tab.", "Nothing is waiting for you", desk.Asks, listedAsk)
	case Agents:
		p = pageOf(list, mostListed, "Your agents", "You own no agent", desk.Agents, agentLines)
	case Grants:
		p = pageOf(list, mostListed, "Live grants, newest first", "Your agents have no live grant", desk.Grants, homeGrant)
	case Notes:
		p = pageOf(list, mostListed, "Notes, newest first", "Your agents have no note", desk.Notes, homeNote)
	case Stats:
		p = pageOf(list, mostListed, "The last 7 days", "You own no agent", desk.Week, figures)
	default:
		return Help("")
	}
	if len(p.entries) == 0 && desk.Banner == nil {
		return Text(p.empty, "")
	}
	p.from, p.empty = desk.From[list], p.empty+"."
	p.markButtons()
	desk.Tapped.Block = "" // here a block's id is its place, which another entry may have taken
	message := Message{Text: p.title, Blocks: append([]slack.Block{paragraph(bold(p.title))}, p.blocks(desk)...)}
	if desk.Banner != nil {
		message.Text = desk.Banner.Text
	}
	return message
}

// listedAsk offers no yes, since the call is not shown whole. A hold offers Cancel, since it would run before its card is found.
func listedAsk(card view.Card) []slack.Block {
	parts := []inline{words(text.Cut(card.Headline(), longestLine) + "\n" + text.Cut(card.Stakes(), longestLine) + "\n")}
	elements := []slack.BlockElement{button(Details, "Details", record.CardSubject.Message(card.ID))}
	switch {
	case !card.Hold:
		parts = append(parts, words("Open until "), date(card.Deadline))
	case card.ReleaseAt.IsZero():
		parts = append(parts, bold("It runs in "+view.Span(card.HoldFor)), words(" unless you cancel."))
	default:
		parts = append(parts, bold("It runs after "+view.Span(card.HoldFor)), words(" ("), date(card.ReleaseAt), words(") unless you cancel."))
	}
	if card.Hold {
		elements = []slack.BlockElement{button(Cancel, "Cancel", card.ID).WithStyle(slack.StyleDanger), elements[0]}
	}
	return []slack.Block{paragraph(parts...), actions("", elements...)}
}

// Help lists the subcommands, after saying what was wrong, if anything was.
func Help(problem string) Message {
	var parts []inline
	for _, entry := range [][2]string{
		{"asks", "What is waiting for you.\n"},
		{"agents", "Next and last runs.\n"},
		{"run AGENT", "Start it now. Any more words are its input.\n"},
		{"pause AGENT", "Start no new runs.\n"},
		{"resume AGENT", "Undo a pause.\n"},
		{"stop AGENT", "Cancel what its runs have not started. A run's id works too.\n"},
		{"note AGENT TEXT", "Tell its later runs something.\n"},
		{"notes", "List them, and remove.\n"},
		{"grants", "List them, and revoke.\n"},
		{"stats", "The figures of the last 7 days.\n"},
		{"help", "This list."},
	} {
		parts = append(parts, bold("/assent "+entry[0]), words("  "+entry[1]))
	}
	blocks := []slack.Block{paragraph(parts...)}
	if problem != "" {
		blocks = append(Text(problem, "").Blocks, blocks...)
	}
	return Message{Text: "How to use /assent", Blocks: blocks}
}
