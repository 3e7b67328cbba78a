package agents

import (
	"context"
	"errors"
	"strconv"
	"strings"
	"time"

	"github.com/assent-bot/assent/agents/internal/tools"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// clockSlack keeps a local timer from firing just before the same moment on Redis's clock.
const clockSlack = 20 * time.Millisecond

// call sends a ready call, at most once: its start is committed first, and a start found on arrival is never sent.
func (r *Runner) call(ctx context.Context, lease *store.Lease) error {
	job := lease.Job
	var call *record.Call
	err := lease.View(ctx, func(tx *store.Tx) error {
		tx.Load(store.Call(job.ID), store.Memory(record.RunOf(job.ID)))
		call = store.Call(job.ID).Peek(tx)
		return nil
	})
	if err != nil || call == nil || job.Arg != strconv.Itoa(call.Asked) { // it was asked again, and has a newer job
		return err
	}
	abandon := func(why string) error {
		return lease.Finish(ctx, func(tx *store.Tx) error {
			if store.Call(call.ID).OrNew(tx).Asked == call.Asked {
				r.gate.Abandon(tx, call.ID, why)
			}
			return nil
		})
	}
	if call.State == record.Started {
		return abandon("the replica that was sending it stopped before it had an answer")
	}
	if call.State != record.Ready {
		return nil
	}
	lapsed := func() bool { return !r.store.Now().Before(call.Permit.StartBy) }
	name, _, _ := strings.Cut(call.Tool, ".")
	agent, err := r.catalog.Agent(call.Agent)
	if err != nil && !lapsed() {
		return store.Later{Wait: fileRecheck, Arg: job.Arg}
	} else if err != nil {
		return abandon("the agent's file could not be read before its permission lapsed")
	}
	server, declared := agent.Servers[name]
	if !declared {
		return abandon("its server is no longer in the agent's file")
	}

	conn, err := r.connect(ctx, lease, call, name, server)
	switch {
	case err == nil:
		defer conn.Release()
		return r.send(ctx, lease, call, conn, server)
	case errors.Is(err, context.Canceled):
		return store.Later{Arg: job.Arg}
	case errors.Is(err, context.DeadlineExceeded) && lapsed():
		return abandon("its server was busy until its permission lapsed")
	case job.Failures < serverRetries && call.Kind != record.PreviewCall:
		return err
	}
	return abandon("its server could not be reached: " + err.Error())
}

// connect waits for a turn at the server, until the permission lapses or the process wants to stop.
func (r *Runner) connect(ctx context.Context, lease *store.Lease, call *record.Call, name string, server config.Server) (*tools.Conn, error) {
	waiting, cancel := context.WithTimeout(ctx, call.Permit.StartBy.Sub(r.store.Now())+clockSlack)
	defer cancel()
	defer context.AfterFunc(lease.Draining(), cancel)()
	return r.pool.Acquire(waiting, tools.Target{Agent: call.Agent, Run: call.Run(), Name: name, Server: server})
}

func (r *Runner) send(ctx context.Context, lease *store.Lease, call *record.Call, conn *tools.Conn, server config.Server) error {
	tool, _ := conn.Tool(call.Tool)
	var started bool
	// Not Update: after an outage, nobody could say whether a start that it found was its own.
	err := lease.UpdateOnce(ctx, func(tx *store.Tx) (err error) {
		tx.Load(store.Call(call.ID), store.Memory(call.Run()))
		if started = false; store.Call(call.ID).OrNew(tx).Asked != call.Asked {
			return nil
		}
		started, err = r.gate.Start(tx, call.ID, tool)
		return err
	})
	var outcome record.Outcome
	switch {
	case errors.Is(err, store.ErrNotReplicated):
		outcome = record.Outcome{State: record.Failed, Text: "it was not sent after all, because no replica of Redis confirmed its start"}
	case err != nil || !started:
		return err
	case lease.Confirm(ctx) != nil:
		return store.ErrLeaseLost
	default:
		sent := conn.Call(ctx, call.Tool, []byte(call.Args), r.gate.TimeLimit(call, server))
		outcome = record.Outcome{State: states[sent.Outcome], Text: sent.Text, JSON: sent.JSON, Images: sent.Images}
	}
	conn.Release()
	return lease.Finish(ctx, func(tx *store.Tx) error {
		r.gate.Finish(tx, call.ID, outcome)
		return nil
	})
}

var states = map[tools.Outcome]record.State{tools.Done: record.Done, tools.Failed: record.Failed, tools.Unknown: record.Unknown}
