package store

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/internal/fair"
	"github.com/assent-bot/assent/internal/record"
)

const (
	defaultTerm     = 10 * time.Second
	renewalsPerTerm = 5
	claimsPerTerm   = 10

	group     = "workers"
	fetchSize = 64
	// A worker takes jobs that must wait too, so that it can reach another agent's job behind them.
	mostInHand = 50_000
	blockFor   = 500 * time.Millisecond // a blocked read cannot be cancelled, so this is how long stopping takes

	// DrainFor is how long the jobs in hand may go on once a worker is told to stop.
	DrainFor = 20 * time.Second
)

// Worker describes how a queue is worked.
type Worker struct {
	Queue record.Queue
	// Slots is how many jobs run at once. Agents take turns at them, and none gets more than half.
	// Zero is no limit, for jobs that wait for something of their own.
	Slots int
	// Handle does a job. After an error the job comes again, with backoff; see Later.
	Handle func(context.Context, *Lease) error
	// Offer may give a job that this process is about to queue a head start. It must not block, and may be nil.
	Offer func(*Tx, record.Job) *HeadStart
	// GiveUp tidies after a job that kept failing, in the commit that sets it aside. It may be nil.
	GiveUp func(tx *Tx, job record.Job, why string)
	Admins []string // told of such a job
}

type worker struct {
	Worker
	store    *Store
	streams  []string        // the queue, and then that of its head starts
	draining context.Context // ends when the process wants to stop
	working  context.Context // ends when the time for that is up
	slots    *fair.Slots
	running  sync.WaitGroup

	mutex  sync.Mutex
	closed bool
	held   map[heldEntry]*Lease
	latest map[string]chan struct{} // by order key; closed when the latest such job is done
}

type heldEntry struct{ stream, id string }

// Work takes jobs until ctx ends, then gives those in hand time to finish.
func (s *Store) Work(ctx context.Context, how Worker) {
	working, abort := context.WithCancel(context.WithoutCancel(ctx))
	defer abort()
	w := &worker{
		Worker: how, store: s, streams: []string{s.prefix + queueKey(how.Queue)}, draining: ctx, working: working,
		held: map[heldEntry]*Lease{}, latest: map[string]chan struct{}{},
	}
	if how.Slots > 0 {
		w.slots = fair.New(how.Slots, max(1, how.Slots/2))
	}
	if how.Offer != nil {
		w.streams = append(w.streams, s.prefix+takenKey(how.Queue))
		s.offerTo.Store(w)
	}
	var background sync.WaitGroup
	background.Go(w.keepRenewing)
	background.Go(func() {
		<-ctx.Done()
		sleep(working, DrainFor)
		abort()
	})

	w.takeJobs(ctx)
	w.mutex.Lock()
	w.closed = true
	w.mutex.Unlock()
	w.running.Wait()
	abort()
	background.Wait()
}

func (w *worker) takeJobs(ctx context.Context) {
	s := w.store
	for nextClaim := (time.Time{}); ctx.Err() == nil; {
		err := s.ensureUpgraded(ctx)
		if now := time.Now(); err == nil && now.After(nextClaim) {
			nextClaim = now.Add(s.term / claimsPerTerm)
			for _, stream := range w.streams {
				err = cmp.Or(err, w.claimLapsed(stream))
			}
		}
		if err == nil {
			err = w.takeNew()
		}
		if redis.HasErrorPrefix(err, "NOGROUP") { // a new namespace, or one that was wiped
			err = w.createGroups(ctx)
		}
		if s.fault(ctx, err) != nil {
			// After a long outage every lease looks lapsed, so give live holders a turn to renew theirs.
			nextClaim = time.Now().Add(s.term * 3 / 2 / renewalsPerTerm)
			sleep(ctx, timerTick)
		}
	}
}

func (w *worker) createGroups(ctx context.Context) error {
	for _, stream := range w.streams {
		if err := w.store.client.XGroupCreateMkStream(ctx, stream, group, "0").Err(); err != nil && !redis.HasErrorPrefix(err, "BUSYGROUP") {
			return err
		}
	}
	return w.store.upgrade(ctx)
}

func (w *worker) room() int64 {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	return int64(mostInHand - len(w.held))
}

func (w *worker) takeNew() error {
	room := w.room()
	if room <= 0 {
		sleep(w.draining, timerTick)
		return nil
	}
	asked := time.Now()
	streams, err := w.store.client.XReadGroup(w.working, &redis.XReadGroupArgs{
		Group: group, Consumer: w.store.self, Streams: []string{w.streams[0], ">"}, Count: min(room, fetchSize), Block: blockFor,
	}).Result()
	for _, stream := range streams {
		for _, entry := range stream.Messages {
			w.start(stream.Stream, entry, 1, asked)
		}
	}
	return err
}

// claimLapsed takes over jobs whose holders have gone silent.
func (w *worker) claimLapsed(stream string) error {
	client, term := w.store.client, w.store.term
	lapsed, err := client.XPendingExt(w.working, &redis.XPendingExtArgs{
		Stream: stream, Group: group, Idle: term, Start: "-", End: "+", Count: max(w.room(), 1),
	}).Result()
	if err != nil {
		return err
	}
	w.mutex.Lock()
	lapsed = slices.DeleteFunc(lapsed, func(pending redis.XPendingExt) bool { return w.held[heldEntry{stream, pending.ID}] != nil })
	w.mutex.Unlock()

	for page := range slices.Chunk(lapsed, pageSize) {
		deliveries := map[string]int64{}
		claim := &redis.XClaimArgs{Stream: stream, Group: group, Consumer: w.store.self, MinIdle: term}
		for _, pending := range page {
			deliveries[pending.ID], claim.Messages = pending.RetryCount, append(claim.Messages, pending.ID)
		}
		asked := time.Now()
		entries, err := client.XClaim(w.working, claim).Result()
		if err != nil {
			return err
		}
		for _, entry := range entries {
			w.start(stream, entry, deliveries[entry.ID]+1, asked)
		}
	}
	return nil
}

// admit counts in a job that comes from outside the worker's own loop, unless the worker is stopping.
func (w *worker) admit() bool {
	w.mutex.Lock()
	defer w.mutex.Unlock()
	if w.closed || w.draining.Err() != nil {
		return false
	}
	w.running.Add(1)
	return true
}

// start runs a job from the queue, after those before it with its order key, and in its agent's turn.
func (w *worker) start(stream string, entry redis.XMessage, term int64, asked time.Time) {
	job, unreadable := jobOf(entry)
	lease := w.lease(stream, entry.ID, job, term, asked, nil)
	lease.ahead, lease.done = w.follow(job.OrderKey)
	w.run(lease, func(ctx context.Context, lease *Lease) error {
		if lease.ahead != nil {
			<-lease.ahead
		}
		if w.slots != nil && w.slots.Acquire(w.draining, job.Agent) == nil {
			defer w.slots.Release(job.Agent)
		}
		switch {
		case unreadable != nil:
			return unreadable
		case w.draining.Err() != nil:
			return Later{Arg: job.Arg}
		case term > maxDeliveries:
			return errKillsReplicas
		}
		return w.Handle(ctx, lease)
	})
}

// follow puts a job behind the latest one with the same order key.
func (w *worker) follow(key string) (ahead, done chan struct{}) {
	if key == "" {
		return nil, nil
	}
	w.mutex.Lock()
	defer w.mutex.Unlock()
	ahead, w.latest[key] = w.latest[key], make(chan struct{})
	return ahead, w.latest[key]
}

func (w *worker) lease(stream, entry string, job record.Job, term int64, asked time.Time, cache readCache) *Lease {
	lease := &Lease{Job: job, store: w.store, stream: stream, entry: entry, term: term, draining: w.draining, cache: cache}
	lease.renewed.Store(&asked)
	return lease
}

func (w *worker) run(lease *Lease, handle func(context.Context, *Lease) error) {
	ctx, lose := context.WithCancelCause(w.working)
	lease.lose = lose
	entry := heldEntry{lease.stream, lease.entry}
	w.mutex.Lock()
	w.held[entry] = lease
	w.mutex.Unlock()

	w.running.Go(func() {
		w.conclude(ctx, lease, w.guard(ctx, lease, handle))
		lose(nil)

		w.mutex.Lock()
		defer w.mutex.Unlock()
		delete(w.held, entry)
		if key := lease.Job.OrderKey; lease.done != nil {
			close(lease.done)
			if w.latest[key] == lease.done {
				delete(w.latest, key)
			}
		}
	})
}

func (w *worker) keepRenewing() {
	for sleep(w.working, w.store.term/renewalsPerTerm) {
		w.mutex.Lock()
		leases := slices.Collect(maps.Values(w.held))
		w.mutex.Unlock()
		for page := range slices.Chunk(leases, pageSize) {
			_ = w.store.renew(w.working, page) // the work goes on, and its commit will say whether it still counts
		}
	}
}
