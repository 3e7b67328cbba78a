package store

import (
	"testing"
	"time"

	"github.com/assent-bot/assent/internal/record"
)

func TestATimeIsHeardOnlyIfEveryListenerVouchesForIt(t *testing.T) {
	onEach(t, func(f *fixture) {
		other := f.open(f.server.URL(), longTerm)
		start := f.Now().Add(time.Minute)
		at := func(minutes time.Duration) time.Time { return start.Add(minutes * time.Minute) }
		report := func(s *Store, report record.Listener) {
			f.must(s.Update(f.ctx, doing(func(tx *Tx) { tx.Listen(report, time.Hour) })))
		}
		expect := func(card string, wantSince, wantThrough time.Time) {
			f.Helper()
			f.commit(func(tx *Tx) {
				if since, through := tx.Heard(card, at(9)); since.Sub(wantSince).Abs() > 30*time.Second || !through.Equal(wantThrough) {
					f.Errorf("%s was heard from %v through %v, want %v through %v", card, since, through, wantSince, wantThrough)
				}
			})
		}
		report(f.Store, record.Listener{Since: at(2), Through: at(8)})
		report(other, record.Listener{Since: at(1), Through: at(5), Cancelling: []string{"tapped"}})
		f.advance(11 * time.Minute)
		expect("card", at(2), at(5))
		expect("tapped", at(2), time.Time{})
		if wanted := read(f, Listeners.OrNew).Wanted; !wanted.Equal(at(9)) {
			f.Errorf("the listeners are asked for %v", wanted)
		}

		f.commit(Listener(other.Self()).Delete)
		expect("card", at(2), time.Time{})
		report(f.Store, record.Listener{Since: at(2), Through: at(9)})
		expect("card", at(10), at(9))
		f.commit((*Tx).StopListening)
		expect("card", at(10), time.Time{})
	})
}
