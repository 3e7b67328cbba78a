package bot

import (
	"slices"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// reminder draws a reminder with those of its asks that are still open.
func (b *Bot) reminder(tx *store.Tx, message string) *drawing {
	subject, id := record.SplitMessage(message)
	memory := store.Memory(record.RunOf(id)).Peek(tx)
	if memory == nil {
		return nil
	}
	var waiting []view.Card
	var listed []*record.Card
	for _, card := range view.StepAsks(tx, b.catalog, record.RunOf(id)) {
		if stored := store.Card(card.ID).OrNew(tx); slices.Contains(stored.Reminders, message) {
			waiting, listed = append(waiting, card), append(listed, stored)
		}
	}
	if len(waiting) == 0 {
		return b.forOwners(memory.Agent, false, func([]string) cards.Message { return cards.SpentReminder(memory.Agent) })
	}
	return b.forAnswerers(view.Common(listed), true, func(owners []string) cards.Message {
		return cards.Reminder(waiting, owners, subject == record.OpeningSubject)
	})
}
