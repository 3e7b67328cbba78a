package cards

import (
	"fmt"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// The replies to /assent.

func list[T any](title, empty string, items []T, draw func(T) []slack.Block) Message {
	if len(items) == 0 {
		return Text(empty, "")
	}
	blocks := []slack.Block{paragraph(bold(title))}
	for _, item := range items[:min(len(items), mostListed)] {
		blocks = append(blocks, draw(item)...)
	}
	if len(items) > mostListed {
		blocks = append(blocks, smallPrint(fmt.Sprintf("These are the first %d. The command line lists them all.", mostListed)))
	}
	return Message{Text: title, Blocks: blocks}
}

// AskList lists waiting asks. It has no decision buttons, since a private reply cannot be redrawn once they are answered.
func AskList(asks []view.Card) Message {
	return list("Waiting for you. Answer on their cards, or in the Home tab.", "Nothing is waiting for you", asks, func(card view.Card) []slack.Block {
		return []slack.Block{
			paragraph(words(text.Cut(card.Headline(), longestLine)+"\n"+text.Cut(card.Stakes(), longestLine)+"\nOpen until "), date(card.Deadline)),
			actions("ask:"+card.ID, button(Details, "Details", record.CardSubject.Message(card.ID))),
		}
	})
}

// AgentList lists a person's agents.
func AgentList(agents []view.Agent) Message {
	return list("Your agents", "You own no agent", agents, func(agent view.Agent) []slack.Block { return []slack.Block{paragraph(agentLines(agent)...)} })
}

// GrantList lists live grants, each with Revoke.
func GrantList(grants []view.Grant) Message {
	return list("Live grants", "Your agents have no live grant", grants, homeGrant)
}

// StatsList gives the week's figures.
func StatsList(week []view.Figures) Message {
	return list("This week", "You own no agent", week, func(f view.Figures) []slack.Block { return []slack.Block{figures(f)} })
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
		{"grants", "List them, and revoke.\n"},
		{"stats", "The week's figures.\n"},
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
