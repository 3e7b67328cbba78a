package store

import (
	"context"
	"maps"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/internal/record"
)

const (
	defaultTerm     = 10 * time.Second
	renewalsPerTerm = 5
	claimsPerTerm   = 10

	group     = "workers"
	fetchSize = 64
	blockFor  = 500 * time.Millisecond // a blocked read cannot be cancelled, so this is how long stopping takes
	drainFor  = 25 * time.Second       // under the 30 that most supervisors allow
)

// Worker describes how a queue is worked.
type Worker struct {
	Queue record.Queue
	Slots int // jobs at once
	// Handle does a job. After an error the job comes again, with backoff; see Later.
	Handle func(context.Context, *Lease) error
	// GiveUp tidies after a job that kept failing, in the commit that sets it aside. It may be nil.
	GiveUp func(tx *Tx, job record.Job, why string)
	Admins []string // told of such a job
}

type worker struct {
	Worker
	store    *Store
	stream   string
	draining context.Context
	free     chan struct{}
	running  sync.WaitGroup

	mutex sync.Mutex
	held  map[string]*Lease
	lines map[string]chan struct{} // closed when the line's latest job is done
}

// Work takes jobs until ctx ends, then gives those in hand time to finish.
func (s *Store) Work(ctx context.Context, how Worker) {
	w := &worker{
		Worker: how, store: s, stream: s.prefix + queueKey(how.Queue), draining: ctx,
		free: make(chan struct{}, how.Slots), held: map[string]*Lease{}, lines: map[string]chan struct{}{},
	}
	working, abort := context.WithCancel(context.WithoutCancel(ctx))
	var renewing sync.WaitGroup
	renewing.Go(func() { w.keepRenewing(working) })

	for nextClaim := (time.Time{}); ctx.Err() == nil; {
		var err error
		if now := time.Now(); now.After(nextClaim) {
			nextClaim = now.Add(s.term / claimsPerTerm)
			err = w.claimLapsed(working)
		}
		if err == nil && w.awaitRoom(ctx) {
			err = w.takeNew(working)
		}
		if redis.HasErrorPrefix(err, "NOGROUP") { // a new namespace, or one that was wiped
			err = s.client.XGroupCreateMkStream(ctx, w.stream, group, "0").Err()
		}
		if err != nil && !redis.HasErrorPrefix(err, "BUSYGROUP") && s.fault(ctx, err) != nil {
			// After a long outage every lease looks lapsed, so give live holders a turn to renew theirs.
			nextClaim = time.Now().Add(s.term * 3 / 2 / renewalsPerTerm)
			sleep(ctx, timerTick)
		}
	}

	deadline := time.AfterFunc(drainFor, abort)
	w.running.Wait()
	deadline.Stop()
	abort()
	renewing.Wait()
}

func (w *worker) room() int64 { return int64(min(fetchSize, cap(w.free)-len(w.free))) }

func (w *worker) awaitRoom(ctx context.Context) bool {
	select {
	case w.free <- struct{}{}:
		<-w.free
		return true
	case <-ctx.Done():
		return false
	}
}

func (w *worker) takeNew(ctx context.Context) error {
	asked := time.Now()
	streams, err := w.store.client.XReadGroup(ctx, &redis.XReadGroupArgs{
		Group: group, Consumer: w.store.self, Streams: []string{w.stream, ">"}, Count: w.room(), Block: blockFor,
	}).Result()
	for _, stream := range streams {
		for _, entry := range stream.Messages {
			w.start(ctx, entry, 1, asked)
		}
	}
	return err
}

// claimLapsed takes over jobs whose holders have gone silent.
func (w *worker) claimLapsed(ctx context.Context) error {
	if w.room() == 0 {
		return nil
	}
	lapsed, err := w.store.client.XPendingExt(ctx, &redis.XPendingExtArgs{
		Stream: w.stream, Group: group, Idle: w.store.term, Start: "-", End: "+", Count: int64(cap(w.free) - len(w.free)),
	}).Result()
	for _, pending := range lapsed {
		if w.holds(pending.ID) {
			continue
		}
		asked := time.Now()
		entries, err := w.store.client.XClaim(ctx, &redis.XClaimArgs{
			Stream: w.stream, Group: group, Consumer: w.store.self, MinIdle: w.store.term, Messages: []string{pending.ID},
		}).Result()
		if err != nil {
			return err
		}
		for _, entry := range entries {
			w.start(ctx, entry, pending.RetryCount+1, asked)
		}
	}
	return err
}

func (w *worker) holds(entry string) bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return w.held[entry] != nil
}

func (w *worker) start(ctx context.Context, entry redis.XMessage, term int64, asked time.Time) {
	job, unreadable := jobOf(entry)
	ctx, lose := context.WithCancelCause(ctx)
	lease := &Lease{Job: job, store: w.store, stream: w.stream, entry: entry.ID, term: term, lose: lose, draining: w.draining}
	lease.renewed.Store(&asked)

	w.free <- struct{}{}
	done := make(chan struct{})
	w.mutex.Lock()
	w.held[entry.ID] = lease
	ahead := w.lines[job.Line]
	if job.Line != "" {
		w.lines[job.Line] = done
	}
	w.mutex.Unlock()

	w.running.Go(func() {
		if ahead != nil {
			<-ahead
		}
		err := unreadable
		if err == nil {
			err = w.handle(ctx, lease)
		}
		w.conclude(ctx, lease, err)
		lose(nil)

		w.mutex.Lock()
		delete(w.held, entry.ID)
		if w.lines[job.Line] == done {
			delete(w.lines, job.Line)
		}
		w.mutex.Unlock()
		close(done)
		<-w.free
	})
}

func (w *worker) keepRenewing(ctx context.Context) {
	for sleep(ctx, w.store.term/renewalsPerTerm) {
		w.mutex.Lock()
		leases := maps.Clone(w.held)
		w.mutex.Unlock()
		if len(leases) > 0 {
			_ = w.store.renew(ctx, w.stream, leases) // the work goes on, and its commit will say whether it still counts
		}
	}
}
