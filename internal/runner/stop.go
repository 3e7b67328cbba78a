package runner

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

const (
	stopCheck = time.Second
	slowModel = 5 * time.Minute
)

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
// If the step takes long, the owners are told.
func (r *Runner) untilStopped(ctx context.Context, run string) (_ context.Context, done func()) {
	ctx, cancel := context.WithCancelCause(ctx)
	slowAt := r.store.Now().Add(slowModel)
	watch := time.AfterFunc(stopCheck, func() {
		for told := false; ctx.Err() == nil; time.Sleep(stopCheck) {
			switch memory, _ := store.Read(ctx, r.store, store.Memory(run).Peek); {
			case memory == nil:
			case memory.Stopped != "":
				cancel(errStopped)
			case !told && r.store.Now().After(slowAt):
				told = r.tellOfSlowModel(ctx, run, memory.Agent) == nil
			}
		}
	})
	return ctx, func() {
		watch.Stop()
		cancel(nil)
	}
}

func (r *Runner) tellOfSlowModel(ctx context.Context, run, name string) error {
	agent := r.catalog.LastGood(name)
	if agent == nil {
		return nil
	}
	r.log.Warn("a model has not answered for a long time", "run", run, "model", agent.Model)
	return r.store.Update(ctx, func(tx *store.Tx) error {
		tx.Alert("slow model "+name, agent.Owners, fmt.Sprintf(
			"Run %s of %s has waited %s for its model, %s. Assent keeps trying, and says so if the run fails. To give up now, stop the run.",
			run, name, view.Span(slowModel), agent.Model))
		return nil
	})
}
