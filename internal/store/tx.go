package store

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/internal/record"
)

// Tx gathers one commit. Its first failure sticks: later reads find nothing, nothing is committed,
// and Update returns that failure. So a transition is written as if Redis never failed.
type Tx struct {
	ctx   context.Context
	store *Store
	now   time.Time
	err   error

	entries     map[string]*entry
	once        map[string]any // see Once
	counters    *counters
	freed       []record.Share // given back here, which no counter has read
	checks      []any
	writes      []any
	events      []record.Event
	jobs        []jobChange
	begun       []*begunJob
	typeChecked []string
	afterCommit []func()
	size        int // of the values to be written
	replicas    bool
	attempt     int
	optimistic  bool // a first attempt at a commit, which may assume what the commit then checks

	cache     readCache // nil outside a lease
	usedCache bool
	written   readCache // for a head start: what the commit read and wrote
}

const maxAttempts = 64

// Update runs change and commits what it wrote, all or nothing. If a record that it read has changed meanwhile,
// change runs again, so it must have no effect but on the Tx and on its own results.
func (s *Store) Update(ctx context.Context, change func(*Tx) error) error {
	return s.update(ctx, nil, change)
}

func (s *Store) update(ctx context.Context, cache readCache, change func(*Tx) error) error {
	var turn turn
	defer turn.end()
	for attempt := range maxAttempts {
		tx := s.begin(ctx, cache)
		tx.attempt, tx.optimistic = attempt, attempt == 0
		if err := tx.run(change); err == nil {
			if err := tx.commit(); !errors.Is(err, errConflict) {
				return err
			}
		} else if !tx.usedCache || errors.Is(err, ErrUnavailable) { // a refusal must rest on fresh records
			return err
		}
		clear(cache)
		turn.await(tx)
		if !sleep(ctx, rand.N(time.Duration(attempt)*time.Millisecond+1)) {
			return ctx.Err()
		}
	}
	return fmt.Errorf("committing: %w %d times", errConflict, maxAttempts)
}

// View runs read and commits nothing. Records fetched by one Load are from one moment.
func (s *Store) View(ctx context.Context, read func(*Tx) error) error {
	return s.begin(ctx, nil).run(read)
}

// Read is View for a function with one result.
func Read[T any](ctx context.Context, s *Store, read func(*Tx) T) (T, error) {
	var found T
	err := s.View(ctx, func(tx *Tx) error {
		found = read(tx)
		return nil
	})
	return found, err
}

func (s *Store) begin(ctx context.Context, cache readCache) *Tx {
	return &Tx{ctx: ctx, store: s, now: s.Now(), entries: map[string]*entry{}, cache: cache}
}

func (tx *Tx) run(change func(*Tx) error) error {
	if err := change(tx); tx.err == nil {
		return err
	}
	return tx.err
}

// Now is Redis's time when the transaction began.
func (tx *Tx) Now() time.Time { return tx.now }

// Before reports whether the deadline is still ahead, and if so has the commit check that it still is.
func (tx *Tx) Before(deadline time.Time) bool {
	if !tx.now.Before(deadline) {
		return false
	}
	tx.check("before", deadline.Add(-tx.store.clock.shift()).UnixMilli())
	return true
}

// Replicated makes the commit wait until a replica of Redis has it, where there are any.
func (tx *Tx) Replicated() { tx.replicas = true }

func (tx *Tx) check(words ...any) { tx.checks = appendEntry(tx.checks, words) }

func (tx *Tx) write(words ...any) { tx.writes = appendEntry(tx.writes, words) }

// appendEntry adds one of the commit script's entries.
func appendEntry(entries, words []any) []any {
	if entries == nil {
		entries = make([]any, 0, 96) // enough for most commits
	}
	return append(append(entries, len(words)), words...)
}

func (tx *Tx) key(name string) string { return tx.store.prefix + name }

// typed is key for a collection that is about to be written. The commit checks its type before it writes anything.
func (tx *Tx) typed(name, kind string) string {
	key := tx.key(name)
	if !slices.Contains(tx.typeChecked, name) {
		tx.typeChecked = append(tx.typeChecked, name)
		tx.check("type", key, kind)
	}
	return key
}

func (tx *Tx) fail(err error) {
	if tx.err == nil {
		tx.err = err
	}
}

// fetch runs a read, unless the transaction has already failed.
func fetch[T any](tx *Tx, read func(redis.Pipeliner) reply[T]) T {
	var found T
	if tx.err != nil {
		return found
	}
	err := tx.store.persist(tx.ctx, func() (err error) {
		found, err = batched(tx.ctx, tx.store.batcher, read)
		return err
	})
	tx.fail(err)
	return found
}

// fetchBulk is fetch for a reply that may be large. It takes a connection of its own, so as to hold up no other request.
func fetchBulk[T any](tx *Tx, read func(redis.Cmdable) (T, error)) (found T) {
	if tx.err == nil {
		tx.fail(tx.store.persist(tx.ctx, func() (err error) {
			found, err = read(tx.store.client)
			return err
		}))
	}
	return found
}
