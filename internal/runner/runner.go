// Package runner carries out runs: it takes model steps, and sends the calls that the gate lets through.
// Between those, a run is only data in Redis.
package runner

import (
	"context"
	"log/slog"
	"sync"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/tools"
)

const maxInput = 64 << 10

// Runner begins runs and works on them.
type Runner struct {
	store     *store.Store
	gate      *gate.Gate
	settings  *config.Settings
	catalog   *config.Catalog
	log       *slog.Logger
	pool      *tools.Pool
	meter     Meter
	clients   sync.Map // provider name to *model.Client
	stepSlots sync.Map // provider name to *fair.Slots
	briefs    sync.Map // agent name to *briefing
	callers   sync.Map // call id to the *Caller that waits for it on this replica

	dryLogins *store.Store // set only in a dry run: the real store, which keeps the logins
}

// New returns a Runner. It starts no tool server until one is needed.
func New(s *store.Store, gate *gate.Gate, settings *config.Settings, catalog *config.Catalog, log *slog.Logger) *Runner {
	r := &Runner{store: s, gate: gate, settings: settings, catalog: catalog, log: log}
	r.pool = r.newPool()
	return r
}

// Close stops the tool servers.
func (r *Runner) Close() { r.pool.Close() }

// Work takes steps and sends calls until ctx ends, and then finishes those in hand.
func (r *Runner) Work(ctx context.Context) {
	var workers sync.WaitGroup
	workers.Go(func() {
		r.store.Work(ctx, store.Worker{Queue: record.Steps, Admins: r.settings.Admins, Handle: r.stepInTurn,
			GiveUp: func(tx *store.Tx, job record.Job, why string) {
				r.cutShort(tx, job.ID, ending{state: record.RunFailed, why: why})
			}})
	})
	workers.Go(func() {
		r.store.Work(ctx, store.Worker{Queue: record.Calls, Admins: r.settings.Admins, Handle: r.call, Offer: r.headStart, GiveUp: r.giveUpCall})
	})
	workers.Wait()
}

// Begin queues a run, of which the caller gives the agent, the origin and any slot or input. It fills in the id.
func (r *Runner) Begin(tx *store.Tx, run *record.Run) error {
	agent, err := r.catalog.Agent(run.Agent)
	if err != nil {
		return record.Refuse(record.NotFound, "%v", err)
	}
	if err := checkOrigin(agent.Outside, run); err != nil {
		return err
	}
	if len(run.Input) > maxInput {
		return record.Refuse(record.NotPossible, "The input has %d bytes, and the limit is %d. Pass a reference that a tool can look up", len(run.Input), maxInput)
	}
	if by := store.Agent(run.Agent).OrNew(tx).PausedBy; by != "" {
		return &record.Refusal{Kind: record.OnPause, Text: run.Agent + " starts nothing until it is resumed: it was paused", By: by}
	}
	if !store.LiveRuns(run.Agent).Fewer(tx, agent.MaxLiveRuns) {
		return record.Refuse(record.AtLimit, "%s is at its max_live_runs of %d. Answer or stop a live run first", run.Agent, agent.MaxLiveRuns)
	}
	if err := checkCost(tx, agent); err != nil {
		return err
	}
	if err := checkRoom(tx, run.Agent); err != nil {
		return err
	}
	run.ID = record.NewID()
	store.LiveRuns(run.Agent).Add(tx, run.ID)
	r.open(tx, run)
	return nil
}

func (r *Runner) open(tx *store.Tx, run *record.Run) {
	run.Began, run.State = tx.Now(), record.RunLive
	store.Run(run.ID).Put(tx, run)
	store.Runs("").Add(tx, run.ID, run.Began)
	store.Runs(run.Agent).Add(tx, run.ID, run.Began)
	r.gate.Open(tx, run)
	if run.Origin != record.FromOutside {
		tx.Queue(record.Job{Kind: record.StepJob, ID: run.ID, Agent: run.Agent})
	}
}

// SetPaused stops an agent from starting runs, or lets it again. Live runs go on.
func (r *Runner) SetPaused(tx *store.Tx, name string, paused bool, actor record.Actor) error {
	if err := r.gate.CheckOwner(name, actor); err != nil {
		return err
	}
	state := store.Agent(name).OrNew(tx)
	state.PausedBy = ""
	if paused {
		state.PausedBy = actor.ID
	}
	store.Agent(name).Put(tx, state)
	return nil
}
