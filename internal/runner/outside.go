package runner

import (
	"context"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// A run that still has a call in flight is looked at again after this long.
const endRecheck = 500 * time.Millisecond

// checkOrigin keeps the two kinds of agent to their own ways of beginning a run.
func checkOrigin(outside bool, run *record.Run) error {
	switch {
	case outside && run.Origin != record.FromOutside:
		return record.Refuse(record.NotAllowed,
			"%s is an outside agent, so Assent cannot start it. Start its own client; `assent connect %[1]s CLIENT` prints the settings", run.Agent)
	case !outside && run.Origin == record.FromOutside:
		return record.Refuse(record.NotAllowed, "%s is not an outside agent", run.Agent)
	}
	return nil
}

// EndOutside has an outside run take no more calls, and ends it: in this commit, or else once Assent has none of its calls in flight.
func (r *Runner) EndOutside(tx *store.Tx, run *record.Run, report string) {
	if run.State != record.RunLive {
		return
	}
	run.Outside.Ending = true
	if report != "" {
		run.Answer = text.Cut(r.gate.Mask(tx, run.ID, report), longestAnswer)
	}
	store.Run(run.ID).Put(tx, run)
	if !r.gate.Close(tx, run.ID, "its session ended") {
		tx.SetTimer(record.EndJob(run.ID, run.Agent), tx.Now().Add(endRecheck))
		return
	}
	how := ending{state: record.RunDone, answer: run.Answer}
	if store.Memory(run.ID).OrNew(tx).Stopped != "" {
		how.state = record.RunStopped
	}
	r.end(tx, run.ID, how)
	tx.StopTimer(record.EndJob(run.ID, run.Agent))
	tx.StopTimer(record.IdleJob(run.ID, run.Agent))
}

// Renew ends an outside run, and opens one in its place that is bound by all that it was. No pause or limit stands in the way.
func (r *Runner) Renew(tx *store.Tx, old *record.Run) *record.Run {
	r.EndOutside(tx, old, "")
	run := &record.Run{ID: record.NewID(), Agent: old.Agent, Origin: old.Origin, Outside: record.OutsideRun{Heard: old.Outside.Heard}}
	store.LiveRuns(run.Agent).Add(tx, run.ID)
	r.open(tx, run)
	r.gate.CarryOver(tx, run.ID, old.ID)
	return run
}

// tend does a SessionJob.
func (r *Runner) tend(ctx context.Context, lease *store.Lease) error {
	return lease.Finish(ctx, func(tx *store.Tx) error {
		if job := lease.Job; job.ID == record.RunOf(job.ID) {
			r.endIfOver(tx, job.ID)
		} else {
			r.gate.EndLapsed(tx, job)
		}
		return nil
	})
}

func (r *Runner) endIfOver(tx *store.Tx, id string) {
	tx.Load(store.Run(id), store.Memory(id))
	run := store.Run(id).OrNew(tx)
	if run.State != record.RunLive {
		return
	}
	switch idleAt := run.Outside.Active.Add(record.IdleLimit); {
	case run.Outside.Ending || store.Memory(id).OrNew(tx).Stopped != "":
		r.EndOutside(tx, run, "")
	case r.gate.Busy(tx, id):
		tx.SetTimer(record.IdleJob(id, run.Agent), tx.Now().Add(record.IdleLimit))
	case run.Outside.Alone || !tx.Now().Before(idleAt):
		r.EndOutside(tx, run, "")
	default: // a call came in after the timer fired
		tx.SetTimer(record.IdleJob(id, run.Agent), idleAt)
	}
}

// NotRun words, for an outside agent's model, why a call was refused, declined or cancelled.
func NotRun(call *record.Call) string { return "NOT RUN. " + notRun(call, false) }
