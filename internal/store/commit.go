package store

import (
	"context"
	_ "embed"
	"errors"
	"fmt"
	"slices"
	"strings"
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
	bulky       = 256 << 10 // a commit of this many bytes gets a connection of its own, so as to hold up no other
)

func (tx *Tx) commit() error {
	defer tx.dropHeadStarts()
	tx.flushJobs()
	tx.flushRecords()
	tx.flushEvents()
	if tx.err != nil || len(tx.writes) == 0 && !tx.usedCache {
		return tx.err
	}
	s := tx.store
	if err := s.ensureUpgraded(tx.ctx); err != nil {
		return err
	}
	from := s.senders.get()
	keys, args := []string{tx.key(senderKey(from.name))}, slices.Concat([]any{from.number}, tx.checks, tx.writes)

	var reply []string
	var unconfirmed error
	ctx, sent := tx.ctx, time.Now()
	if len(tx.begun) > 0 { // its jobs are begun whether or not the caller still wants the reply
		ctx = context.WithoutCancel(ctx)
	}
	err := s.persist(ctx, func() (err error) {
		unconfirmed = nil
		if tx.replicas && s.hasReplicas(ctx) {
			reply, unconfirmed, err = s.sendAndWait(ctx, keys, args)
		} else {
			reply, err = s.send(ctx, keys, args, tx.size > bulky)
		}
		return err
	})
	if err != nil {
		return fmt.Errorf("committing: %w", err)
	}
	s.senders.put(from)
	s.clock.setFromScript(sent, reply[1], reply[2])
	switch reply[0] {
	case "conflict":
		return errConflict
	case "lease":
		return ErrLeaseLost
	}
	tx.applied()
	tx.runHeadStarts(strings.Fields(reply[3]), sent)
	return unconfirmed
}

func (tx *Tx) applied() {
	for _, then := range tx.afterCommit {
		then()
	}
	if tx.store.observe != nil {
		for _, event := range tx.events {
			tx.store.observe(event)
		}
	}
}

func (s *Store) send(ctx context.Context, keys []string, args []any, alone bool) ([]string, error) {
	if !alone {
		words, err := batched(ctx, s.batcher, func(p redis.Pipeliner) reply[[]string] {
			return commitScript.EvalSha(ctx, p, keys, args...).StringSlice
		})
		if !redis.HasErrorPrefix(err, "NOSCRIPT") {
			return words, err
		}
	}
	return commitScript.Eval(ctx, s.client, keys, args...).StringSlice()
}

// sendAndWait also says why no replica of Redis confirmed the commit, if none did.
func (s *Store) sendAndWait(ctx context.Context, keys []string, args []any) (words []string, unconfirmed, err error) {
	// WAIT speaks only for its own connection, which the pipeline makes the script's.
	pipe := s.client.Pipeline()
	script := commitScript.Eval(ctx, pipe, keys, args...)
	wait := pipe.Do(ctx, "WAIT", 1, replicaWait.Milliseconds())
	_, _ = pipe.Exec(ctx) // each command keeps its own error
	if words, err = script.StringSlice(); err != nil {
		return nil, nil, err
	}
	copies, err := wait.Int()
	if _, refused := errors.AsType[redis.Error](err); refused {
		return words, fmt.Errorf("%w, because Redis refuses WAIT (%w); let Assent's user run it", ErrNotReplicated, err), nil
	}
	if err == nil && copies == 0 {
		unconfirmed = ErrNotReplicated
	}
	return words, unconfirmed, err
}

// persist repeats a request that is safe to repeat, so that a restart or a lost reply goes unnoticed.
func (s *Store) persist(ctx context.Context, request func() error) error {
	start := time.Now()
	for pause := 5 * time.Millisecond; ; pause = min(2*pause, 250*time.Millisecond) {
		err := s.fault(ctx, request())
		if !errors.Is(err, ErrUnavailable) || errors.Is(err, redis.ErrClosed) || time.Since(start) > patience || !sleep(ctx, pause) {
			return err
		}
	}
}
