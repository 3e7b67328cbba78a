package gate

import (
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// A hold that has run out is looked at again after this long, and less often the longer it has waited.
const (
	firstRecheck   = 200 * time.Millisecond
	slowestRecheck = 2 * time.Second
)

// Delivered starts the count of a hold whose notice has reached the owners.
func (g *Gate) Delivered(tx *store.Tx, id string) {
	card := store.Card(id).Get(tx)
	if card == nil || card.Hold == 0 || card.Closed || !card.ReleaseAt.IsZero() || !tx.Before(card.Deadline) {
		return
	}
	// The deadline moves on by the hold, so that a long hold does not expire while it counts.
	card.Deadline = card.Deadline.Add(card.Hold)
	restartHold(tx, card)
}

func restartHold(tx *store.Tx, card *record.Card) {
	card.ReleaseAt = tx.Now().Add(card.Hold)
	tx.SetTimer(releaseJob(card), card.ReleaseAt)
	moveDeadline(tx, card, card.Deadline)
}

// Release lets held calls through if any Cancel sent during the hold would have been stored. The caller vouches for that
// from since until heard. The hold waits while heard is before its end, and starts again if since is after its start.
func (g *Gate) Release(tx *store.Tx, id string, since, heard time.Time) {
	card := store.Card(id).Get(tx)
	if card == nil || card.Closed || card.ReleaseAt.IsZero() || !tx.Before(card.Deadline) {
		return
	}
	a, err := g.agent(card.Agent)
	switch {
	case err != nil || heard.Before(card.ReleaseAt):
		recheck := tx.Now().Add(min(slowestRecheck, firstRecheck+max(0, tx.Now().Sub(card.ReleaseAt)/4)))
		if card.ReleaseAt.After(tx.Now()) {
			recheck = card.ReleaseAt
		}
		tx.SetTimer(releaseJob(card), recheck)
	case since.After(card.ReleaseAt.Add(-card.Hold)):
		restartHold(tx, card)
	default:
		held := waitingOn(tx, card)
		for _, call := range held {
			release(tx, a, call, record.ByHold, "")
		}
		for _, row := range view.SparedRows(held, &record.Learning{}) {
			store.Stats(a.Name).Add(tx, row, tx.Now())
		}
		refresh(tx, card)
	}
}
