// Package outside drives the gate for agents that run elsewhere. One of a client's sessions is one run, and each of its asks is a step.
package outside

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"runtime/debug"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/fair"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/runner"
	"github.com/assent-bot/assent/internal/store"
)

const (
	commitsAtOnce = 256
	retryAfter    = time.Second // a fault of Redis, or a broken file
	// refLife is how long a caller's session and id lead to the same call.
	refLife = 30 * 24 * time.Hour
)

// Driver takes outside agents' calls to the gate, and its decisions back.
type Driver struct {
	store   *store.Store
	gate    *gate.Gate
	runner  *runner.Runner
	catalog *config.Catalog
	log     *slog.Logger
	signals *store.Signals
	// turns keeps a session's commits on this replica apart. They all write its memory, and would only conflict.
	turns *fair.Slots

	stopping context.Context
	stop     context.CancelFunc
}

// New returns a Driver.
func New(s *store.Store, gate *gate.Gate, runner *runner.Runner, catalog *config.Catalog, log *slog.Logger) *Driver {
	d := &Driver{store: s, gate: gate, runner: runner, catalog: catalog, log: log, signals: store.NewSignals(s), turns: fair.New(commitsAtOnce, 1)}
	d.stopping, d.stop = context.WithCancel(context.Background())
	return d
}

// Run withdraws the asks that other replicas left behind, until ctx ends. Then it has this replica's waiting callers answered.
func (d *Driver) Run(ctx context.Context) {
	defer context.AfterFunc(ctx, d.stop)()
	defer d.stop()
	d.keepSweeping(ctx)
}

// Stopping is closed once this replica has begun to stop.
func (d *Driver) Stopping() <-chan struct{} { return d.stopping.Done() }

// commit is Store.Update in a session's turn. A caller that leaves cannot cut it off, so its outcome is known.
func (d *Driver) commit(ctx context.Context, turn string, change func(*store.Tx) error) error {
	if err := d.turns.Acquire(ctx, turn); err != nil {
		return err
	}
	defer d.turns.Release(turn)
	return onOwnStack(func() error { return d.store.Update(context.WithoutCancel(ctx), change) })
}

// onOwnStack does work in another goroutine. Judging grows a stack to 32 KiB or more, which a request would keep while it waits.
func onOwnStack(work func() error) error {
	done := make(chan error, 1)
	go func() {
		defer func() { // as the listener would, for a request's own goroutine
			if cause := recover(); cause != nil {
				done <- fmt.Errorf("panic: %v\n%s", cause, debug.Stack())
			}
		}()
		done <- work()
	}()
	return <-done
}

// turnOf names a session's turn. Asks without a session share nothing, so each has its own.
func turnOf(agent, session string) string {
	if session == "" {
		return record.NewID()
	}
	return record.Hash(agent, session)
}

// insist commits a change for a caller that has gone. It outlasts an outage, unless this replica stops first.
func (d *Driver) insist(doing string, change func(*store.Tx)) {
	for {
		err := d.store.Update(context.Background(), func(tx *store.Tx) error {
			change(tx)
			return nil
		})
		if err == nil {
			return
		}
		if !errors.Is(err, store.ErrUnavailable) || d.stopping.Err() != nil {
			d.log.Warn(doing+" failed", "error", err)
			return
		}
		time.Sleep(retryAfter)
	}
}

// Withdraw cancels a call whose caller no longer waits, unless it has started.
func (d *Driver) Withdraw(call, why string) {
	d.insist("withdrawing an ask", func(tx *store.Tx) { d.gate.Withdraw(tx, call, why) })
}

// disown withdraws a call if its commit was applied although Redis never said so. Nobody would wait for it.
func (d *Driver) disown(call *record.Call, commit error) {
	if call == nil || call.Waiter == "" || !errors.Is(commit, store.ErrUnavailable) {
		return
	}
	go d.insist("withdrawing an ask", func(tx *store.Tx) {
		if store.Call(call.ID).OrNew(tx).Waiter == call.Waiter { // otherwise its id went to another call
			d.gate.Withdraw(tx, call.ID, unanswerable)
		}
	})
}

const unanswerable = "its caller could not be answered"

const withdrawn = "its caller withdrew it"

// WithdrawAsk is Withdraw for a call that is known by its caller's id, on any replica.
func (d *Driver) WithdrawAsk(ctx context.Context, agent, session, id string) error {
	return d.store.Update(ctx, func(tx *store.Tx) error {
		if ref := store.AskRef(agent, session, id).Peek(tx); ref != nil {
			d.gate.Withdraw(tx, ref.Call, withdrawn)
		}
		return nil
	})
}

// Await returns a call, or the edit that replaced it, once it is final. It is for calls that Assent sends.
func (d *Driver) Await(ctx context.Context, id string) (*record.Call, error) {
	woken, stop := d.signals.Listen(record.Unedited(id))
	defer stop()
	for {
		var call *record.Call
		err := onOwnStack(func() (err error) {
			call, err = store.Read(ctx, d.store, func(tx *store.Tx) *record.Call { return gate.Current(tx, id) })
			return err
		})
		var retry <-chan time.Time
		switch {
		case errors.Is(err, store.ErrUnavailable):
			retry = time.After(retryAfter)
		case err != nil:
			return nil, err
		case call == nil:
			return nil, noSuchCall()
		case call.State.Final():
			return call, nil
		}
		select {
		case <-woken:
		case <-retry:
		case <-ctx.Done():
			return nil, ctx.Err()
		}
	}
}

func noSuchCall() error { return record.Refuse(record.NotFound, "This agent has no such call") }
