package bot

import (
	"time"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// stale is the age past which a report that never went out no longer does.
const stale = 24 * time.Hour

// drawing is a message as stored state has it now.
type drawing struct {
	draw    func(people []string) cards.Message
	channel string   // empty for a direct message to each person
	to      []string // owners or admins, as configured
	due     bool     // worth posting, if it has not been
	agent   string   // whose turns it takes at Slack's rates
	card    string   // its id, if it is one
	hold    bool     // the card's hold starts on delivery
	keep    time.Duration

	drawDirect func(people []string) cards.Message // for a direct message, where that differs from draw
}

// drawing loads what a message shows, or returns nil if that is gone.
func (b *Bot) drawing(tx *store.Tx, message string) *drawing {
	subject, id := record.SplitMessage(message)
	switch subject {
	case record.CardSubject:
		tx.Load(store.Message(message), store.Card(id), store.Call(record.FirstCall(id)))
		return b.cardDrawing(tx, id)
	case record.ClosingSubject:
		tx.Load(store.Message(message), store.Run(id))
		if closing := view.LoadClosing(tx, id); closing != nil {
			return b.forOwners(closing.Agent, tx.Now().Sub(closing.Ended) < stale, func(owners []string) cards.Message { return cards.Closing(closing, owners) })
		}
	case record.ReportSubject:
		return b.reportDrawing(tx, id)
	case record.NoticeSubject:
		if notice := view.LoadNotice(tx, id); notice != nil {
			return b.forOwners(notice.Agent, tx.Now().Sub(notice.At) < stale, func([]string) cards.Message { return cards.Notice(notice) })
		}
	case record.ReminderSubject, record.OpeningSubject:
		return b.reminder(tx, message)
	case record.ProposalSubject:
		if proposal := store.Proposal(id).Peek(tx); proposal != nil {
			shown := view.ProposalOf(proposal)
			return &drawing{to: b.settings.Admins, due: proposal.State == record.Open, draw: func([]string) cards.Message { return cards.Proposal(shown) }}
		}
	case record.AlertSubject:
		if alert := store.Alert(id).Peek(tx); alert != nil {
			return &drawing{to: alert.To, due: true, keep: stale, draw: func([]string) cards.Message { return cards.Text(b.gate.MaskAll(alert.Text), "") }}
		}
	}
	return nil
}

func (b *Bot) forOwners(name string, due bool, draw func(owners []string) cards.Message) *drawing {
	d := &drawing{draw: draw, due: due, agent: name}
	if agent := b.catalog.LastGood(name); agent != nil {
		d.channel, d.to = agent.Channel, agent.Owners
	} else {
		d.to = b.settings.Admins // someone should hear what became of an agent whose file is gone
	}
	return d
}

// forAnswerers is forOwners for a message about a card, whose owners are known even if the agent's file is not.
func (b *Bot) forAnswerers(card *record.Card, due bool, draw func(owners []string) cards.Message) *drawing {
	d := b.forOwners(card.Agent, due, draw)
	if owners, channel := view.Audience(b.settings, b.catalog, card); len(owners) > 0 {
		d.to, d.channel = owners, channel
	}
	return d
}

func (b *Bot) cardDrawing(tx *store.Tx, id string) *drawing {
	card := view.LoadCard(tx, b.catalog, id)
	if card == nil {
		return nil
	}
	d := b.forAnswerers(store.Card(id).Peek(tx), card.Open && !card.Hidden, func(owners []string) cards.Message { return cards.Ask(card, owners) })
	d.card, d.hold = id, card.Hold
	d.drawDirect = func(owners []string) cards.Message { return cards.Ask(card.Private(), owners) }
	return d
}
