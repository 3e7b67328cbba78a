package bot

import (
	"context"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

const (
	reportTick = time.Second
	// Ticks this far apart mean that the process or Redis stood still.
	longestStall = 3 * time.Second
)

// listener keeps this replica's report among those in Redis, where whichever replica releases a hold reads them all.
//
// A replica takes taps only for a term after it last stored its report, and Redis keeps the report half as long again.
// So a replica that is cut off from Redis has left Slack before the others go on without it.
type listener struct {
	*Bot
	term    time.Duration
	wake    chan struct{}
	renewed atomic.Pointer[time.Time]

	mutex  sync.Mutex
	stored record.Listener
}

func newListener(b *Bot, term time.Duration) *listener {
	l := &listener{Bot: b, term: term, wake: make(chan struct{}, 1)}
	l.renewed.Store(&time.Time{})
	return l
}

func (l *listener) age() time.Duration { return time.Since(*l.renewed.Load()) }

// listed reports whether the other replicas are sure to wait for this one.
func (l *listener) listed() bool { return l.age() < l.term }

// join makes sure that this replica is listed, which it must be before it connects to Slack.
func (l *listener) join(ctx context.Context) error {
	if l.age() < l.term/2 {
		return nil
	}
	return l.publish(ctx)
}

// nudge has run look at once for a hold that waits.
func (l *listener) nudge() {
	select {
	case l.wake <- struct{}{}:
	default:
	}
}

// run reports until ctx ends: a few times in a term, and whenever a hold waits for it.
func (l *listener) run(ctx context.Context) {
	ticker := time.NewTicker(min(reportTick, l.term/6))
	defer ticker.Stop()
	for last := time.Now(); ctx.Err() == nil; {
		wanted, err := store.Read(ctx, l.store, func(tx *store.Tx) time.Time { return store.Listeners.OrNew(tx).Wanted })
		l.liveness.catchUp(wanted)
		now := time.Now().Round(0) // the wall clock, which goes on while the machine sleeps
		if now.Sub(last) > longestStall {
			l.liveness.doubt(l.store.Now())
		}
		last = now
		if err == nil && l.due(wanted) {
			_ = l.publish(ctx) // holds wait, and the next tick tries again
		}
		select {
		case <-ticker.C:
		case <-l.wake:
		case <-ctx.Done():
		}
	}
}

// due reports whether the stored report needs renewing, or keeps a hold waiting that need not.
// A replica that is not connected lets its report lapse, since it is sent no taps.
func (l *listener) due(wanted time.Time) bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	report := l.liveness.report()
	if report.Since.IsZero() {
		return false
	}
	return l.age() > l.term/3 || l.stored.Through.Before(wanted) && report.Through.After(l.stored.Through) ||
		!slices.Equal(report.Cancelling, l.stored.Cancelling)
}

func (l *listener) publish(ctx context.Context) error {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.liveness.doubt(l.store.LastFault()) // a tap could not have been stored then either
	report, asked := l.liveness.report(), time.Now()
	var lapsed []string
	err := l.store.Update(ctx, func(tx *store.Tx) error {
		lapsed = tx.Listen(report, l.term*3/2)
		return nil
	})
	if err != nil {
		return err
	}
	l.stored = report
	l.renewed.Store(&asked)
	if len(lapsed) > 0 {
		l.log.Warn("a replica has stopped taking taps without saying so; holds start again without it", "replicas", lapsed)
	}
	return nil
}

// leave spares the other replicas the wait for this one's report to lapse.
func (l *listener) leave(ctx context.Context) {
	if !l.listed() {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), time.Second)
	defer cancel()
	_ = l.store.Update(ctx, func(tx *store.Tx) error { // or else it lapses
		tx.StopListening()
		return nil
	})
}
