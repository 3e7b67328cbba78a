package outside

import (
	"context"
	"errors"
	"maps"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/internal/outside/wire"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// Routes returns the handlers of the HTTP API by their patterns. docs/openapi.yaml describes them.
func (d *Driver) Routes(guard *Guard) map[string]http.Handler {
	return map[string]http.Handler{
		"GET /v1/agents/{agent}":                            guard.Any(d.handle(d.getAgent)),
		"GET /v1/agents/{agent}/runs/{run}":                 guard.Any(d.handle(d.getRun)),
		"POST /v1/agents/{agent}/asks":                      guard.Outside(d.handle(d.postAsk)),
		"POST /v1/agents/{agent}/calls/{call}/wait":         guard.Outside(d.handle(d.postWait)),
		"DELETE /v1/agents/{agent}/calls/{call}":            guard.Outside(d.handle(d.deleteCall)),
		"POST /v1/agents/{agent}/calls/{call}/result":       guard.Outside(d.handle(d.postResult)),
		"POST /v1/agents/{agent}/sessions/{session}/result": guard.Outside(d.handle(d.postSessionResult)),
		"POST /v1/agents/{agent}/sessions/{session}/end":    guard.Outside(d.handle(d.postEnd)),
	}
}

// handle writes what a route returns: a body for JSON, or an error.
func (d *Driver) handle(route func(*http.Request) (any, error)) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, err := route(r)
		if err != nil {
			status, why := explain(err)
			if why == storeFault && r.Context().Err() == nil && !errors.Is(err, store.ErrUnavailable) { // the store logs an outage
				d.log.Error("a request failed", "agent", AgentOf(r).Name, "route", r.Pattern, "error", err)
			}
			Refuse(w, status, why)
			return
		}
		status := http.StatusOK
		if answer, is := body.(wire.Answer); is && answer.Decision == wire.Pending {
			status = http.StatusAccepted
		}
		Reply(w, status, body)
	})
}

func (d *Driver) getAgent(r *http.Request) (any, error) {
	agent, err := d.catalog.Agent(AgentOf(r).Name)
	if err != nil {
		return nil, errBroken
	}
	return store.Read(r.Context(), d.store, func(tx *store.Tx) wire.Agent {
		return wire.Agent{
			Name: agent.Name, Outside: agent.Outside, Paused: store.Agent(agent.Name).OrNew(tx).PausedBy != "",
			AskTimeout: int(agent.AskTimeout / time.Second), Servers: append([]string{}, slices.Sorted(maps.Keys(agent.Servers))...),
		}
	})
}

func (d *Driver) getRun(r *http.Request) (any, error) {
	agent := AgentOf(r)
	run, err := store.Read(r.Context(), d.store, store.Run(r.PathValue("run")).Peek)
	if err != nil {
		return nil, err
	}
	if run == nil || run.Agent != agent.Name {
		return nil, record.Refuse(record.NotFound, "This agent has no such run")
	}
	shown := wire.Run{ID: run.ID, Agent: run.Agent, State: string(run.State), Began: run.Began, Ended: run.Ended, Calls: view.RunOf(run).Calls}
	if agent.ShareAnswer && run.State != record.RunLive { // a failure's cause may quote what the agent read, too
		shown.Answer, shown.Why = run.Answer, run.Why
	}
	return shown, nil
}

func (d *Driver) postAsk(r *http.Request) (any, error) {
	agent, ask := AgentOf(r), new(wire.Ask)
	if err := decode(r, ask, `{"tool": "deploy", "args": {"to": "staging"}}`); err != nil {
		return nil, err
	}
	over, atOnce, err := parseWait(ask.Wait)
	if err != nil {
		return nil, err
	}
	if err := checkAsk(agent, ask); err != nil {
		return nil, err
	}
	if d.stopping.Err() != nil {
		return nil, errStopping
	}
	a := &asker{Driver: d, agent: agent.Name, turn: turnOf(agent.Name, ask.Session), anonymous: ask.ID == "", notesWithNo: ask.NotesWithNo}
	answer, err := a.raise(r.Context(), ask)
	if err == nil && answer.Decision == wire.Pending && !atOnce {
		answer, err = a.await(r.Context(), over)
	}
	switch {
	case !a.anonymous || a.call == "":
	case r.Context().Err() != nil:
		d.Withdraw(a.call, "its caller hung up")
	case err != nil:
		d.Withdraw(a.call, unanswerable)
	case answer.Decision == wire.Pending && over == nil: // this replica is stopping, and the caller expects a decision
		d.Withdraw(a.call, "Assent was stopped while it waited")
		return a.look(r.Context())
	}
	return answer, err
}

func (d *Driver) postWait(r *http.Request) (any, error) {
	var body wire.Wait
	if err := decode(r, &body, `{"wait": "30s"}`); err != nil {
		return nil, err
	}
	over, _, err := parseWait(body.Wait)
	if err != nil {
		return nil, err
	}
	if d.stopping.Err() != nil {
		return nil, errStopping
	}
	id := record.Unedited(r.PathValue("call"))
	a := &asker{Driver: d, agent: AgentOf(r).Name, turn: record.Hash(AgentOf(r).Name, "run", record.RunOf(id)), call: id}
	return a.await(r.Context(), over)
}

func (d *Driver) deleteCall(r *http.Request) (any, error) {
	var answer wire.Answer
	err := d.store.Update(context.WithoutCancel(r.Context()), func(tx *store.Tx) error { // such a caller is often on its way out
		call, err := callersCall(tx, AgentOf(r).Name, r.PathValue("call"))
		if err != nil {
			return err
		}
		if call.State.Sent() {
			return record.Refuse(record.TooLate, "This call has already been allowed, so it cannot be withdrawn. Report its result instead")
		}
		d.gate.Withdraw(tx, call.ID, withdrawn)
		answer = wire.Answer{Decision: wire.Deny, Call: record.Unedited(call.ID), Run: call.Run(), Reason: Reason(call)}
		return nil
	})
	return answer, err
}

const resultExample = `{"ok": true, "text": "sent"}`

var errNoOK = malformed("ok is missing; send an object such as " + resultExample)

func (d *Driver) postResult(r *http.Request) (any, error) {
	var result wire.Result
	if err := decode(r, &result, resultExample); err != nil {
		return nil, err
	}
	if result.OK == nil {
		return nil, errNoOK
	}
	return d.report(context.WithoutCancel(r.Context()), result, func(tx *store.Tx) (*record.Call, error) {
		return callersCall(tx, AgentOf(r).Name, r.PathValue("call"))
	})
}

func (d *Driver) postSessionResult(r *http.Request) (any, error) {
	var result wire.SessionResult
	switch err := decode(r, &result, `{"id": "call_1", "ok": true, "text": "sent"}`); {
	case err != nil:
		return nil, err
	case result.OK == nil:
		return nil, errNoOK
	case result.ID == "" && result.Tool == "":
		return nil, malformed("name the call by the id of its ask, or by its tool and args")
	}
	result.Args = noneIfNull(result.Args)
	return d.report(context.WithoutCancel(r.Context()), result.Result, func(tx *store.Tx) (*record.Call, error) {
		return reportedCall(tx, AgentOf(r).Name, r.PathValue("session"), result)
	})
}

func (d *Driver) postEnd(r *http.Request) (any, error) {
	var end wire.End
	if err := decode(r, &end, `{"report": "Deployed."}`); err != nil {
		return nil, err
	}
	run, err := d.EndSession(context.WithoutCancel(r.Context()), AgentOf(r).Name, r.PathValue("session"), strings.TrimSpace(end.Report))
	return wire.Ended{Run: run}, err
}
