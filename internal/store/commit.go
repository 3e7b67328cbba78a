package store

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"strconv"
	"sync"
	"time"

	"github.com/redis/go-redis/v9"
)

var (
	//go:embed commit.lua
	commitSource string
	commitScript = redis.NewScript(commitSource)

	errConflict = errors.New("another commit came first")

	// ErrLeaseLost means that another replica has taken the job over. Nothing was committed.
	ErrLeaseLost = errors.New("another replica has taken this job over")
	// ErrNotReplicated means that the commit was applied, but that a failover could still lose it.
	ErrNotReplicated = errors.New("no Redis replica confirmed the write")
)

const (
	patience    = 8 * time.Second // with a Redis that does not answer
	replicaWait = 2 * time.Second
)

func (tx *Tx) commit() error {
	tx.flushRecords()
	tx.flushEvents()
	if tx.err != nil || len(tx.writes) == 0 && !tx.recalled {
		return tx.err
	}
	s := tx.store
	slot := s.slots.take()
	args := append(append([]any{slot.number}, tx.checks...), tx.writes...)

	var reply []string
	var wait, confirmed bool
	err := s.persist(tx.ctx, func() (err error) {
		wait = tx.replicas && s.hasReplicas(tx.ctx)
		reply, confirmed, err = s.send(tx.ctx, []string{tx.key(slotKey(slot.name))}, args, wait)
		return err
	})
	if err != nil {
		return fmt.Errorf("committing: %w", err)
	}
	s.slots.give(slot)
	s.clock.setFromScript(reply[1], reply[2])
	switch reply[0] {
	case "conflict":
		return errConflict
	case "lease":
		return ErrLeaseLost
	}
	tx.applied()
	if wait && !confirmed {
		return ErrNotReplicated
	}
	return nil
}

func (tx *Tx) applied() {
	for _, then := range tx.lastly {
		then()
	}
	if tx.store.observe != nil {
		for _, event := range tx.events {
			tx.store.observe(event)
		}
	}
}

func (s *Store) send(ctx context.Context, keys []string, args []any, wait bool) (words []string, confirmed bool, err error) {
	if !wait {
		words, err = batched(ctx, s.batcher, func(p redis.Pipeliner) reply[[]string] {
			return commitScript.EvalSha(ctx, p, keys, args...).StringSlice
		})
		if redis.HasErrorPrefix(err, "NOSCRIPT") {
			words, err = commitScript.Eval(ctx, s.client, keys, args...).StringSlice()
		}
		return words, false, err
	}
	// WAIT speaks only for its own connection, which the pipeline makes the script's.
	pipe := s.client.Pipeline()
	script := commitScript.Eval(ctx, pipe, keys, args...)
	copies := pipe.Do(ctx, "WAIT", 1, replicaWait.Milliseconds())
	if _, err := pipe.Exec(ctx); err != nil {
		return nil, false, err
	}
	words, err = script.StringSlice()
	count, _ := copies.Int()
	return words, count > 0, err
}

// persist repeats a request that is safe to repeat, so that a restart or a lost reply goes unnoticed.
func (s *Store) persist(ctx context.Context, request func() error) error {
	start := time.Now()
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := s.fault(ctx, request())
		if !errors.Is(err, ErrUnavailable) || time.Since(start) > patience || !sleep(ctx, pause) {
			return err
		}
	}
}

// A slot carries one commit at a time, each with a higher number. Redis remembers the last that it applied,
// so a commit whose reply was lost can be sent again, and a copy that arrives late does nothing.
type slot struct {
	name   string
	number int64
}

type slots struct {
	owner string
	mutex sync.Mutex
	made  int
	free  []slot
}

func (s *slots) take() slot {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	if last := len(s.free) - 1; last >= 0 {
		taken := s.free[last]
		s.free = s.free[:last]
		taken.number++
		return taken
	}
	s.made++
	return slot{name: s.owner + ":" + strconv.Itoa(s.made), number: 1}
}

func (s *slots) give(used slot) {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.free = append(s.free, used)
}
