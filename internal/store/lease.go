package store

import (
	"context"
	"errors"
	"sync/atomic"
	"time"

	"github.com/assent-bot/assent/internal/record"
)

// Lease is the right to do one job. It is the job's pending entry in its stream: the holder is the entry's
// consumer and the term is its delivery count, so a takeover ends it and every commit can check it.
type Lease struct {
	Job record.Job

	store    *Store
	stream   string
	entry    string
	term     int64
	renewed  atomic.Pointer[time.Time]
	finished atomic.Bool
	lose     context.CancelCauseFunc
	draining <-chan struct{}
}

// Later is an error with which a handler puts its job off without counting a failure.
type Later struct {
	Wait time.Duration
	Arg  string // replaces the job's
}

func (l Later) Error() string { return "put off for " + l.Wait.String() }

// Update is Store.Update, for as long as the lease is held. It outlasts an outage of Redis,
// so change must be safe to run after its own commit.
func (l *Lease) Update(ctx context.Context, change func(*Tx) error) error {
	for {
		err := l.UpdateOnce(ctx, change)
		if !errors.Is(err, ErrUnavailable) || !sleep(ctx, time.Second) {
			return err
		}
	}
}

// UpdateOnce is Update that gives up on a Redis that does not answer.
func (l *Lease) UpdateOnce(ctx context.Context, change func(*Tx) error) error {
	return l.store.Update(ctx, func(tx *Tx) error {
		tx.check("lease", l.stream, l.entry, l.store.self, l.term)
		return change(tx)
	})
}

// Finish is Update that also ends the job.
func (l *Lease) Finish(ctx context.Context, change func(*Tx) error) error {
	return l.Update(ctx, func(tx *Tx) error {
		if err := change(tx); err != nil {
			return err
		}
		l.end(tx)
		if job := l.Job; job.Kind.Coalesces() {
			again := record.Job{Kind: job.Kind, ID: job.ID}
			if job.Kind == record.PostJob {
				again.Kind = record.RedrawJob
			}
			tx.write("unmark", tx.key(marks), job.ID, tx.queueKey(again), tx.encode("", again))
		}
		return nil
	})
}

// Held reports whether the lease was renewed recently enough that no other replica can have taken it.
// Ask just before an effect outside Redis: the process may have been frozen since its last commit.
func (l *Lease) Held() bool { return time.Since(*l.renewed.Load()) < l.store.term*9/10 }

// Draining is closed when the process wants to stop. Work that has not begun should be put off.
func (l *Lease) Draining() <-chan struct{} { return l.draining }

func (l *Lease) end(tx *Tx) {
	tx.write("XACK", l.stream, group, l.entry)
	tx.write("XDEL", l.stream, l.entry)
	tx.lastly = append(tx.lastly, func() { l.finished.Store(true) })
}

// putOff ends this delivery and has job come again. A mark stays, since its job lives on.
func (l *Lease) putOff(ctx context.Context, job record.Job, wait time.Duration) error {
	return l.UpdateOnce(ctx, func(tx *Tx) error {
		l.end(tx)
		if wait > 0 {
			tx.SetTimer(job, tx.now.Add(wait))
		} else {
			tx.write("XADD", l.stream, "*", "job", tx.encode("", job))
		}
		return nil
	})
}
