package store

import (
	"slices"
	"time"

	"github.com/assent-bot/assent/internal/record"
)

// Listen stores this process's report for ttl, and lists it among the listeners.
// It also takes out those whose reports have lapsed, and returns their ids.
func (tx *Tx) Listen(report record.Listener, ttl time.Duration) (lapsed []string) {
	self := tx.store.self
	tx.Load(Listeners, Listener(self))
	all := Listeners.OrNew(tx)
	GetAll(tx, Listener, all.IDs)
	var kept []string
	for _, id := range all.IDs {
		switch {
		case id == self:
		case Listener(id).Exists(tx):
			kept = append(kept, id)
		default:
			lapsed = append(lapsed, id)
		}
	}
	if len(lapsed) > 0 || !slices.Contains(all.IDs, self) || !Listener(self).Exists(tx) {
		kept = append(kept, self)
		all.IDs, all.Since = kept, tx.now
		Listeners.Put(tx, all)
	}
	Listener(self).PutFor(tx, &report, ttl)
	return lapsed
}

// StopListening takes this process out of the listeners. A tap may have been on its way to it.
func (tx *Tx) StopListening() {
	all := Listeners.OrNew(tx)
	all.IDs, all.Since = slices.DeleteFunc(all.IDs, func(id string) bool { return id == tx.store.self }), tx.now
	Listeners.Put(tx, all)
	Listener(tx.store.self).Delete(tx)
}

// DoubtListeners records that a tap may just have been lost, so that every hold that is counting starts again.
func (tx *Tx) DoubtListeners() {
	all := Listeners.OrNew(tx)
	all.Since = tx.now
	Listeners.Put(tx, all)
}

// Heard returns the span of time in which a Cancel of a card would have been stored, whichever replica it went to.
// If the span ends before until, and that has passed, the listeners are asked to report again.
func (tx *Tx) Heard(card string, until time.Time) (since, through time.Time) {
	all := Listeners.OrNew(tx)
	reports := PeekAll(tx, Listener, all.IDs) // a report stays true of the time that it covers
	since, through = all.Since, tx.now
	if len(reports) == 0 || len(reports) < len(all.IDs) {
		through = time.Time{}
	}
	for _, report := range reports {
		if report.Since.After(since) {
			since = report.Since
		}
		if slices.Contains(report.Cancelling, card) {
			through = time.Time{}
		} else if report.Through.Before(through) {
			through = report.Through
		}
	}
	if through.Before(until) && all.Wanted.Before(until) && !tx.now.Before(until) {
		all.Wanted = until
		Listeners.Put(tx, all)
	}
	return since, through
}
