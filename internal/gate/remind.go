package gate

import (
	"fmt"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// Cards that are due another reminder within this time of each other share one.
const remindTogether = 5 * time.Minute

// remind posts a message about a step's open asks, and notes it on their cards so that it is redrawn with them.
// The id is the step's, or that of a card which was given more time.
func remind(tx *store.Tx, subject record.Subject, id string) {
	step := record.StepOf(id)
	if record.IsCardID(id) {
		card := store.Card(id).OrNew(tx)
		if card.Closed || card.RemindAt.IsZero() {
			return
		}
		id = fmt.Sprint(id, "+", len(card.Reminders))
	}
	listed := false
	for _, card := range store.GetAll(tx, store.Card, store.Memory(record.RunOf(id)).OrNew(tx).Cards) {
		if card.Closed || card.Hold > 0 || record.StepOf(card.ID) != step {
			continue
		}
		if card.RemindAt.Before(tx.Now().Add(remindTogether)) && id != step {
			stopRemindingAgain(tx, card)
		}
		card.Reminders, listed = appendNew(card.Reminders, subject.Message(id)), true
		store.Card(card.ID).Put(tx, card)
	}
	if listed {
		tx.Post(subject, id)
	}
}

// remindAgain has a card that was given more time reminded of once more.
func remindAgain(tx *store.Tx, card *record.Card, at time.Time) {
	card.RemindAt = at
	tx.SetTimer(record.Job{Kind: record.RemindJob, ID: card.ID}, at)
}

func stopRemindingAgain(tx *store.Tx, card *record.Card) {
	if !card.RemindAt.IsZero() {
		card.RemindAt = time.Time{}
		tx.StopTimer(record.Job{Kind: record.RemindJob, ID: card.ID})
	}
}

// refreshReminders has the messages that list a card follow it.
func refreshReminders(tx *store.Tx, card *record.Card) {
	if card.Closed {
		stopRemindingAgain(tx, card)
	}
	for _, message := range card.Reminders {
		tx.Redraw(record.SplitMessage(message))
	}
}
