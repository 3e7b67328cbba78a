package bot

import (
	"slices"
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
	hold    string   // the card whose hold starts on delivery
	keep    time.Duration
}

// drawing loads what a message shows, or returns nil if that is gone.
func (b *Bot) drawing(tx *store.Tx, message string) *drawing {
	subject, id := record.SplitMessage(message)
	switch subject {
	case record.CardSubject:
		tx.Load(store.Message(message), store.Card(id), store.Call(record.FirstCall(id)))
		return b.cardDrawing(view.LoadCard(tx, b.catalog, id))
	case record.ClosingSubject:
		tx.Load(store.Message(message), store.Run(id))
		if closing := view.LoadClosing(tx, id); closing != nil {
			return b.forOwners(closing.Agent, tx.Now().Sub(closing.Ended) < stale, func(owners []string) cards.Message { return cards.Closing(closing, owners) })
		}
	case record.NoticeSubject:
		if notice := view.LoadNotice(tx, id); notice != nil {
			return b.forOwners(notice.Agent, tx.Now().Sub(notice.At) < stale, func([]string) cards.Message { return cards.Notice(notice) })
		}
	case record.ReminderSubject, record.OpeningSubject:
		return b.reminderDrawing(tx, id, subject == record.OpeningSubject)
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
	d := &drawing{draw: draw, due: due}
	if agent := b.catalog.LastGood(name); agent != nil {
		d.channel, d.to = agent.Channel, agent.Owners
	} else {
		d.to = b.settings.Admins // someone should hear what became of an agent whose file is gone
	}
	return d
}

func (b *Bot) cardDrawing(card *view.Card) *drawing {
	if card == nil {
		return nil
	}
	d := b.forOwners(card.Agent, card.Open && !card.Hidden, func(owners []string) cards.Message { return cards.Ask(card, owners) })
	if card.Hold {
		d.hold = card.ID
	}
	return d
}

func (b *Bot) reminderDrawing(tx *store.Tx, step string, opening bool) *drawing {
	run := record.RunOf(step)
	waiting := slices.DeleteFunc(view.StepAsks(tx, b.catalog, run), func(card view.Card) bool { return card.Hold })
	if len(waiting) == 0 || record.StepID(run, store.Memory(run).OrNew(tx).Step) != step {
		return nil
	}
	return b.forOwners(waiting[0].Agent, true, func(owners []string) cards.Message { return cards.Reminder(waiting, owners, opening) })
}
