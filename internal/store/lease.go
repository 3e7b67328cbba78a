package store

import (
	"context"
	"errors"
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
	known    recollection
}

// Later is an error with which a handler puts its job off without counting a failure.
type Later struct {
	Wait time.Duration
	Arg  string // replaces the job's
}

func (l Later) Error() string { return "put off for " + l.Wait.String() }

// View is Store.View, and spares the job's commits from fetching the same records again.
func (l *Lease) View(ctx context.Context, read func(*Tx) error) error {
	l.known = recollection{}
	return l.store.begin(ctx, l.known).run(read)
}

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
	return l.store.update(ctx, l.known, func(tx *Tx) error {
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

// Confirm fails unless the lease is still held. Call it just before an effect outside Redis, since the process
// may have been frozen after its last commit. It costs a round trip only when the last renewal is old.
func (l *Lease) Confirm(ctx context.Context) error {
	if time.Since(*l.renewed.Load()) < l.store.term*3/4 {
		return nil
	}
	return l.store.renew(ctx, l.stream, map[string]*Lease{l.entry: l})
}

// Draining ends when the process wants to stop. Work that has not begun should be put off.
func (l *Lease) Draining() context.Context { return l.draining }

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

// KEYS[1] is the stream. ARGV is the holder, then each entry and its term. Returns the entries that were lost.
var renewScript = redis.NewScript(`
local lost = {}
for i = 2, #ARGV, 2 do
  local held = redis.pcall('XPENDING', KEYS[1], 'workers', ARGV[i], ARGV[i], 1)
  if held and held[1] and held[1][2] == ARGV[1] and held[1][4] == tonumber(ARGV[i + 1]) then
    redis.call('XCLAIM', KEYS[1], 'workers', ARGV[1], 0, ARGV[i], 'RETRYCOUNT', ARGV[i + 1], 'JUSTID')
  else
    table.insert(lost, ARGV[i])
  end
end
return lost`)

// renew extends leases, and cancels the work of those that were lost.
func (s *Store) renew(ctx context.Context, stream string, leases map[string]*Lease) error {
	args := []any{s.self}
	for entry, lease := range leases {
		args = append(args, entry, lease.term)
	}
	asked := time.Now()
	lost, err := renewScript.Run(ctx, s.client, []string{stream}, args...).StringSlice()
	if err != nil {
		return s.fault(ctx, err)
	}
	for _, entry := range lost {
		leases[entry].lose(ErrLeaseLost)
		delete(leases, entry)
		err = ErrLeaseLost
	}
	for _, lease := range leases {
		lease.renewed.Store(&asked)
	}
	return err
}
