package outside

import (
	"context"
	"slices"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// halted is a no to a whole session, worded for its model.
type halted string

func (h halted) Error() string { return string(h) }

const (
	paused  halted = "NOT RUN. An owner has paused this agent, so nothing can be allowed. Make no more calls, and say so in your report."
	stopped halted = "NOT RUN. An owner has stopped this run, so nothing more will be allowed. Make no more calls, and say so in your report."
)

// latestRun returns the run that a session last had. It is empty if there was none.
func latestRun(tx *store.Tx, agent, session string) *record.Run {
	ref := store.SessionRef(agent, session).Get(tx)
	if ref == nil {
		return &record.Run{}
	}
	tx.Load(store.Run(ref.Run), store.Memory(ref.Run), store.Learning(agent), store.Secret)
	return store.Run(ref.Run).OrNew(tx)
}

// enter returns a session's live run, and begins one if need be. After the error stopped, the caller must still commit.
func (d *Driver) enter(tx *store.Tx, agent, session string) (*record.Run, error) {
	if _, err := d.catalog.Agent(agent); err != nil {
		return nil, errBroken
	}
	if session == "" {
		return d.begin(tx, agent, true)
	}
	key, run := store.SessionRef(agent, session), latestRun(tx, agent, session)
	wasStopped := run.ID != "" && store.Memory(run.ID).OrNew(tx).Stopped != ""
	var err error
	switch {
	// A stop binds the session for as long as it goes on asking. Otherwise its next ask would begin a run and undo the stop.
	case wasStopped && (run.State == record.RunLive || tx.Now().Sub(latest(run.Ended, key.Get(tx).At)) < record.IdleLimit):
		err = stopped
	case run.State != record.RunLive || run.Outside.Ending:
		if run, err = d.begin(tx, agent, false); err != nil {
			return nil, err
		}
	case d.dueForRenewal(tx, run):
		run = d.runner.Renew(tx, run)
	}
	key.PutFor(tx, &record.SessionRef{Run: run.ID, At: tx.Now()}, refLife)
	return run, err
}

// A session that is never idle is renewed, since retention takes only runs that have ended.
const (
	longestRun  = 24 * time.Hour
	resultGrace = time.Hour // that it then waits for a moment with no result to come, which some callers never have
)

// dueForRenewal is false while a run has a call that waits or that Assent sends, and if it has a stateful server.
func (d *Driver) dueForRenewal(tx *store.Tx, run *record.Run) bool {
	over := tx.Now().Sub(run.Began) - longestRun
	return over >= 0 && (over >= resultGrace || store.OpenCalls(run.ID).Count(tx) == 0) &&
		!d.gate.Busy(tx, run.ID) && len(store.Memory(run.ID).OrNew(tx).Sessions) == 0
}

func latest(times ...time.Time) time.Time { return slices.MaxFunc(times, time.Time.Compare) }

func (d *Driver) begin(tx *store.Tx, agent string, alone bool) (*record.Run, error) {
	run := &record.Run{Agent: agent, Origin: record.FromOutside, Outside: record.OutsideRun{Alone: alone}}
	err := d.runner.Begin(tx, run)
	if record.IsRefusal(err, record.OnPause) {
		return nil, paused
	}
	return run, err
}

// EndSession ends a session's run, and returns its id. That is empty if the session has no live run.
func (d *Driver) EndSession(ctx context.Context, agent, session, report string) (id string, err error) {
	err = d.commit(ctx, turnOf(agent, session), func(tx *store.Tx) error {
		run := latestRun(tx, agent, session)
		id = ""
		if run.State == record.RunLive {
			id = run.ID
			d.runner.EndOutside(tx, run, report)
		}
		if run.ID != "" {
			store.SessionRef(agent, session).Delete(tx)
		}
		return nil
	})
	return id, err
}
