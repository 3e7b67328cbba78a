package bot

import (
	"context"
	"errors"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

const (
	cancelRetry   = time.Second
	cancelPending = "Assent could not store your Cancel yet, and keeps trying. Until the card says Cancelled the call may still run, so check it in a moment, and tap Cancel again if need be"
)

// release ends a hold that has run out, if every replica vouches that it was sent no Cancel.
func (b *Bot) release(ctx context.Context, lease *store.Lease) error {
	defer b.listener.nudge()
	return lease.Finish(ctx, func(tx *store.Tx) error {
		id := lease.Job.ID
		tx.Load(store.Card(id), store.Listeners)
		since, heard := tx.Heard(id, store.Card(id).OrNew(tx).ReleaseAt)
		if len(view.OutdatedHosts(view.Replicas(tx))) > 0 {
			since = tx.Now()
		}
		b.gate.Release(tx, id, since, heard)
		return nil
	})
}

// cancel stores a tap on Cancel, or else keeps it for retryCancels. Unlike an ask, a hold would run if the tap were dropped.
func (t *tap) cancel(ctx context.Context) error {
	err := t.commit(ctx)
	if t.settles(err) {
		return err
	}
	t.log.Error("a Cancel could not be stored yet; its hold waits", "card", t.value, "user", t.id, "error", err)
	t.liveness.addCancel(pendingCancel{card: t.value, user: t.id})
	t.note = cancelPending
	return nil
}

// settles reports whether err, which may be nil, is the last word on what the sender asked for.
func (s *sender) settles(err error) bool {
	refusal, refused := errors.AsType[*record.Refusal](err)
	return err == nil || refused && (refusal.Kind != record.NotAllowed || !s.unsure)
}

// retryCancels tries each pending Cancel again, until it is stored or refused or its card has closed.
func (b *Bot) retryCancels(ctx context.Context) {
	for sleep(ctx, cancelRetry) {
		for _, cancel := range b.liveness.pendingCancels() {
			from, closed := b.sender(ctx, cancel.user), false
			err := b.store.Update(ctx, func(tx *store.Tx) error {
				closed = store.Card(cancel.card).OrNew(tx).Closed
				_, err := b.gate.Decide(tx, record.Answer{ID: cancel.card, Actor: from.answerer(cancel.card), Choice: record.Cancel})
				return err
			})
			if closed || from.settles(err) {
				b.liveness.removeCancel(cancel)
			}
		}
	}
}
