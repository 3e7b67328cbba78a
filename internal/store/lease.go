package store

import (
	"context"
	"errors"
	"slices"
	"sync/atomic"
	"time"

	"github.com/redis/go-redis/v9"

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
	draining context.Context
	cache    readCache

	ahead, done chan struct{} // for a job with an order key: the one before it is over, and this one is
}

// Later is an error with which a handler puts its job off without counting a failure.
type Later struct {
	Wait time.Duration
	Arg  string // replaces the job's
}

func (l Later) Error() string { return "put off for " + l.Wait.String() }

// View is Store.View, and spares the job's commits from fetching the same records again.
func (l *Lease) View(ctx context.Context, read func(*Tx) error) error {
	l.cache = readCache{}
	return l.store.begin(ctx, l.cache).run(read)
}

// Update is Store.Update, for as long as the lease is held. It outlasts an outage of Redis,
// so change must be safe to run after its own commit.
func (l *Lease) Update(ctx context.Context, change func(*Tx) error) error {
	for {
		err := l.UpdateOnce(ctx, change)
		if !errors.Is(err, ErrUnavailable) || errors.Is(err, redis.ErrClosed) || !sleep(ctx, time.Second) {
			return err
		}
	}
}

// UpdateOnce is Update that gives up on a Redis that does not answer.
func (l *Lease) UpdateOnce(ctx context.Context, change func(*Tx) error) error {
	return l.store.update(ctx, l.cache, func(tx *Tx) error {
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
			again := record.Job{Kind: job.Kind, ID: job.ID, Agent: job.Agent}
			if job.Kind == record.PostJob {
				again.Kind = record.RedrawJob
			}
			tx.write("unmark", tx.typed(marks, "hash"), job.ID, tx.queueKey(again), tx.encode("", again))
		}
		return nil
	})
}

// Confirm fails unless the lease is still held. Call it just before an effect outside Redis, since the process
// may have been frozen after its last commit. It costs a round trip only when the last renewal is old.
func (l *Lease) Confirm(ctx context.Context) error {
	if time.Since(*l.renewed.Load()) < l.store.term*3/4 {
		return nil
	}
	return l.store.renew(ctx, []*Lease{l})
}

// Draining ends when the process wants to stop. Work that has not begun should be put off.
func (l *Lease) Draining() context.Context { return l.draining }

func (l *Lease) end(tx *Tx) {
	tx.write("XACK", l.stream, group, l.entry)
	tx.write("XDEL", l.stream, l.entry)
	tx.afterCommit = append(tx.afterCommit, func() { l.finished.Store(true) })
}

// putOff ends this delivery and has job come again. A mark stays, since its job lives on.
func (l *Lease) putOff(ctx context.Context, job record.Job, wait time.Duration) error {
	return l.UpdateOnce(ctx, func(tx *Tx) error {
		l.end(tx)
		if wait > 0 {
			tx.SetTimer(job, tx.now.Add(wait))
		} else {
			tx.enqueue(job)
		}
		return nil
	})
}

// ARGV is the holder, then each lease's entry and term. KEYS has the leases' streams. Returns the places of those that were lost.
var renewScript = redis.NewScript(`
local lost = {}
for i, stream in ipairs(KEYS) do
  local entry, term = ARGV[2 * i], ARGV[2 * i + 1]
  local held = redis.pcall('XPENDING', stream, 'workers', entry, entry, 1)
  if held and held[1] and held[1][2] == ARGV[1] and held[1][4] == tonumber(term) then
    redis.call('XCLAIM', stream, 'workers', ARGV[1], 0, entry, 'RETRYCOUNT', term, 'JUSTID')
  else
    table.insert(lost, i - 1)
  end
end
return lost`)

// renew extends leases, and cancels the work of those that were lost.
func (s *Store) renew(ctx context.Context, leases []*Lease) error {
	streams, args := []string{}, []any{s.self}
	for _, lease := range leases {
		streams, args = append(streams, lease.stream), append(args, lease.entry, lease.term)
	}
	asked := time.Now()
	lost, err := renewScript.Run(ctx, s.client, streams, args...).Int64Slice()
	if err != nil {
		return s.fault(ctx, err)
	}
	for i, lease := range leases {
		if slices.Contains(lost, int64(i)) {
			lease.lose(ErrLeaseLost)
			err = ErrLeaseLost
		} else {
			lease.renewed.Store(&asked)
		}
	}
	return err
}
