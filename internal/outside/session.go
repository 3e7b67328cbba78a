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
	case tx.Now().Sub(run.Began) >= longestRun:
		run = d.renew(tx, run)
	}
	key.PutFor(tx, &record.SessionRef{Run: run.ID, At: tx.Now()}, refLife)
	return run, err
}

// longestRun keeps a session that is never idle within reach of retention, which takes only runs that have ended.
const longestRun = 24 * time.Hour

// renew moves a session on to a new run that is bound by all that the old one was. It returns the old one
// while that has a call open or a stateful server, or if no run can begin.
func (d *Driver) renew(tx *store.Tx, old *record.Run) *record.Run {
	if d.gate.Busy(tx, old.ID) || len(store.Memory(old.ID).OrNew(tx).Sessions) > 0 {
		return old
	}
	run, err := d.begin(tx, old.Agent, false)
	if err != nil {
		return old
	}
	d.runner.EndOutside(tx, old, "")
	d.gate.CarryOver(tx, run.ID, old.ID)
	return run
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
