package runner

import (
	"context"
	"strings"

	"github.com/assent-bot/assent/internal/fair"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

const (
	// Steps at once on one replica. Each provider has slots of its own, so one that hangs holds up no other.
	stepsPerProvider = 128
	stepsPerAgent    = 32

	// Past busyAt queued steps and calls, only an agent with no live run may begin one. Past fullAt, none may.
	busyAt = 20_000
	fullAt = 50_000
)

// stepInTurn takes a step once its agent has a slot at its provider.
func (r *Runner) stepInTurn(ctx context.Context, lease *store.Lease) error {
	if lease.Job.Kind == record.SessionJob {
		return r.tend(ctx, lease)
	}
	var provider string
	name := lease.Job.Agent
	if agent := r.catalog.LastGood(name); agent != nil {
		provider, _, _ = strings.Cut(agent.Model, "/")
	}
	known, ok := r.stepSlots.Load(provider)
	if !ok {
		known, _ = r.stepSlots.LoadOrStore(provider, fair.New(stepsPerProvider, stepsPerAgent))
	}
	slots := known.(*fair.Slots)
	if slots.Acquire(lease.Draining(), name) != nil {
		return store.Later{Arg: lease.Job.Arg}
	}
	defer slots.Release(name)
	return r.step(ctx, lease)
}

// checkRoom refuses a new run while too much work is queued. The agents that queued it are refused first.
func checkRoom(tx *store.Tx, agent string) error {
	if tx.SurelyUnder(busyAt, record.Steps, record.Calls) {
		return nil
	}
	queued := tx.Backlog(record.Steps, record.Calls)
	if queued < busyAt || queued < fullAt && store.LiveRuns(agent).Count(tx) == 0 {
		return nil
	}
	return record.Refuse(record.Busy, "Assent has %s steps and calls queued, so %s starts no new run until fewer than %s are left. Try again shortly",
		text.Number(queued), agent, text.Number(busyAt))
}
