package agents

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

const stopCheck = time.Second

var errStopped = errors.New("the run was stopped")

// Stop cancels a run's waiting and ready calls, and ends it: in this commit, or else once its started calls are over.
func (r *Runner) Stop(tx *store.Tx, run string, actor record.Actor) error {
	if err := r.gate.Stop(tx, run, actor); err != nil {
		return err
	}
	open := store.GetAll(tx, store.Call, store.OpenCalls(run).Members(tx))
	if !slices.ContainsFunc(open, unfinished) {
		r.cutShort(tx, run, ending{state: record.RunStopped})
	}
	return nil
}

func unfinished(call *record.Call) bool { return !call.State.Final() }

// untilStopped returns a context that ends with errStopped once the run is, so that nobody waits or pays for its model's answer.
func (r *Runner) untilStopped(ctx context.Context, run string) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	go func() {
		for {
			select {
			case <-ctx.Done():
				return
			case <-time.After(stopCheck):
			}
			if memory, _ := store.Read(ctx, r.store, store.Memory(run).Peek); memory != nil && memory.Stopped != "" {
				cancel(errStopped)
			}
		}
	}()
	return ctx, func() { cancel(nil) }
}
