package outside

import (
	"context"
	"errors"
	"slices"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// Limits on what outside agents may have open. Past one, a new call is refused.
const (
	maxOpenPerSession = 1000 // calls that wait for an answer, or to be picked up or sent
	maxCardsPerAgent  = 2000
	maxToolsPerRun    = 1000 // different names
)

// Question is a call of one of an agent's servers, which Assent sends while its caller waits at this replica.
type Question struct {
	Agent, Session string
	ID             string // the caller's, for WithdrawAsk; it may be empty
	Tool, Args     string
	Client         string
	Via            record.Via
	Waiter         string

	BriefID string
	Brief   *record.Brief
	// Judged may be nil. It runs in the commit that judges the call, and again, maybe with another id, if that is retried.
	Judged func(tx *store.Tx, call string)
}

// Raise has a call judged as the next step of its session, and returns it as that commit left it.
func (d *Driver) Raise(ctx context.Context, q Question) (call *record.Call, err error) {
	caller := record.Caller{Via: q.Via, Client: q.Client, Session: q.Session, Replica: d.store.Self(), Waiter: q.Waiter}
	request := record.Request{Tool: q.Tool, Args: q.Args, Caller: caller}
	var halt error
	err = d.commit(ctx, turnOf(q.Agent, q.Session), func(tx *store.Tx) error {
		ref := store.AskRef(q.Agent, q.Session, q.ID)
		tx.Load(store.SessionRef(q.Agent, q.Session), ref, store.Agent(q.Agent))
		var run *record.Run
		run, halt = d.enter(tx, q.Agent, q.Session)
		if halt != nil {
			return unlessHalted(halt)
		}
		useBrief(tx, run, q.BriefID, q.Brief)
		calls, err := d.judge(tx, run, q.BriefID, []record.Request{request})
		if err != nil {
			return err
		}
		call = calls[0]
		if q.ID != "" {
			ref.PutFor(tx, &record.AskRef{Call: call.ID}, refLife)
		}
		if q.Judged != nil {
			q.Judged(tx, call.ID)
		}
		return nil
	})
	d.disown(call, err)
	if err == nil {
		err = halt
	}
	if err != nil {
		return nil, err
	}
	return call, nil
}

// unlessHalted lets the commit go ahead for a session that is only told no.
func unlessHalted(err error) error {
	if _, is := errors.AsType[halted](err); is {
		return nil
	}
	return err
}

// useBrief keeps a brief for a run. A session can outlast a change to its servers' tools, and so have several.
func useBrief(tx *store.Tx, run *record.Run, id string, brief *record.Brief) {
	if run.Brief == id {
		return
	}
	if run.Brief != "" && !slices.Contains(run.Outside.Briefs, run.Brief) {
		run.Outside.Briefs = append(run.Outside.Briefs, run.Brief)
	}
	run.Brief = id
	tx.UseBrief(run.ID, id, brief)
}

// judge makes requests the next step of a run, and returns their calls.
func (d *Driver) judge(tx *store.Tx, run *record.Run, brief string, requests []record.Request) ([]*record.Call, error) {
	memory := store.Memory(run.ID).OrNew(tx)
	tools, cards := len(memory.Tools), memory.Raised
	if err := d.gate.Judge(tx, run.ID, brief, requests); err != nil {
		return nil, err
	}
	switch {
	case len(memory.Earlier)+len(requests) > maxOpenPerSession:
		return nil, record.Refuse(record.AtLimit, "This session has %s calls open, which is the limit. Wait until some are answered", text.Number(maxOpenPerSession))
	case len(memory.Tools) > max(tools, maxToolsPerRun):
		return nil, record.Refuse(record.AtLimit, "This session has used %s different tools, which is the limit. Begin another session", text.Number(maxToolsPerRun))
	case memory.Raised > cards && store.Asks(run.Agent).Count(tx) >= maxCardsPerAgent:
		return nil, record.Refuse(record.AtLimit, "%s has %s asks open, which is the limit. Wait until some are answered", run.Agent, text.Number(maxCardsPerAgent))
	}
	run.Outside.Steps, run.Outside.Calls, run.Outside.Active = memory.Step, run.Outside.Calls+len(requests), tx.Now()
	store.Run(run.ID).Put(tx, run)
	return store.GetAll(tx, store.Call, record.CallIDs(run.ID, memory.Step, len(requests))), nil
}

// errBroken leaves the file's faults to its owners.
var errBroken = errors.New("the agent's file is broken, so nothing is allowed until it is mended")
