package outside

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"time"

	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/outside/wire"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
)

// asker is a request that waits to hear whether its caller may run a tool. It keeps none of the call's arguments.
type asker struct {
	*Driver
	agent string
	turn  string
	call  string // as the caller knows it; empty until it is raised
	// anonymous is set if the caller has no id to ask again by, so that hanging up withdraws the ask.
	anonymous   bool
	waiter      string // marks its call, if only this request can be answered
	notesWithNo bool
}

var errOtherCall = record.Refuse(record.NotPossible, "This session and id were already used for another tool, arguments or folder. Give each call an id of its own")

// raise finds an ask's call or has it judged, and answers as far as it can in the same commit.
func (a *asker) raise(ctx context.Context, ask *wire.Ask) (wire.Answer, error) {
	if a.anonymous && ask.Wait == "" {
		a.waiter = record.NewID()
	}
	var call *record.Call
	answer, err := a.answer(ctx, func(tx *store.Tx) (_ *record.Call, err error) {
		call, err = a.findOrJudge(tx, ask)
		return call, err
	})
	a.disown(call, err)
	return answer, err
}

func (a *asker) findOrJudge(tx *store.Tx, ask *wire.Ask) (*record.Call, error) {
	caller := record.Caller{Via: record.ViaAsk, Folder: ask.Folder, Client: ask.Client, Session: ask.Session}
	if a.waiter != "" {
		caller.Replica, caller.Waiter = a.store.Self(), a.waiter
	}
	refOf := func(id string) store.Key[record.AskRef] { return store.AskRef(a.agent, ask.Session, id) }
	keys := []store.Named{refOf(ask.ID), store.SessionRef(a.agent, ask.Session), store.Agent(a.agent)}
	for _, other := range ask.Others {
		keys = append(keys, refOf(other.ID))
	}
	tx.Load(keys...)

	var requests []record.Request
	var refs []*record.AskRef
	add := func(id string, request record.Request, early bool) {
		ref := &record.AskRef{Early: early}
		if id != "" {
			ref.Of = identity(request)
			refOf(id).PutFor(tx, ref, refLife)
		}
		requests, refs = append(requests, request), append(refs, ref)
	}
	request := record.Request{Tool: ask.Tool, Args: string(ask.Args), Caller: caller}
	known, err := a.pickUp(tx, refOf(ask.ID), request)
	if err != nil || known != nil && (known.State != record.Waiting || len(ask.Others) == 0) {
		return known, err
	}
	run, err := a.enter(tx, a.agent, ask.Session)
	if err != nil {
		return nil, err
	}
	if known == nil {
		add(ask.ID, request, false)
	}
	caller.Replica, caller.Waiter = "", ""
	for _, other := range ask.Others {
		if refOf(other.ID).Get(tx) == nil {
			add(other.ID, record.Request{Tool: other.Tool, Args: string(other.Args), Caller: caller}, true)
		}
	}
	if len(requests) == 0 {
		return known, nil
	}
	calls, err := a.judge(tx, run, record.CallersBrief, requests)
	if err != nil {
		return nil, err
	}
	for i, call := range calls {
		refs[i].Call = call.ID
	}
	return cmp.Or(known, calls[0]), nil
}

// pickUp returns the call that an id already names, or nil if the request is to be judged.
func (a *asker) pickUp(tx *store.Tx, key store.Key[record.AskRef], request record.Request) (*record.Call, error) {
	ref := key.Get(tx)
	if ref == nil {
		return nil, nil
	}
	call, same := gate.Current(tx, ref.Call), ref.Of == identity(request)
	switch {
	case call == nil: // retention has taken its run
		return nil, nil
	case !ref.Early && !same:
		return nil, errOtherCall
	case !ref.Early:
		return call, nil
	}
	// An early call was only foreseen: the client may since have changed folder, or filled in defaults. An owner's no still holds.
	saidNo := call.State == record.Declined || call.Cause == record.ByPerson
	if !saidNo && (!same || call.Cause == record.ByCaller) {
		a.gate.Withdraw(tx, call.ID, "its caller has changed the call, and asks anew")
		return nil, nil
	}
	key.PutFor(tx, &record.AskRef{Call: ref.Call, Of: identity(request)}, refLife)
	return call, nil
}

// identity is equal for requests that mean the same call, however their arguments are spelled.
func identity(request record.Request) string {
	return record.Hash(request.Tool, digest(request.Args), request.Folder)
}

func digest(args string) string {
	parsed, err := rule.Parse(args)
	if err != nil {
		return args
	}
	return parsed.Digest()
}

// look answers for a call that has been raised.
func (a *asker) look(ctx context.Context) (wire.Answer, error) {
	return a.answer(ctx, func(tx *store.Tx) (*record.Call, error) { return callersCall(tx, a.agent, a.call) })
}

// callersCall returns one of an agent's asks. Another agent's is as good as none.
func callersCall(tx *store.Tx, agent, id string) (*record.Call, error) {
	call := gate.Current(tx, id)
	if call == nil || call.Agent != agent || !call.CallerRuns() {
		return nil, noSuchCall()
	}
	return call, nil
}

// answer says how a call stands. If it is ready, this commit starts it, so that only one request ever gets its yes.
func (a *asker) answer(ctx context.Context, find func(*store.Tx) (*record.Call, error)) (wire.Answer, error) {
	var answer wire.Answer
	var call *record.Call
	err := a.commit(ctx, a.turn, func(tx *store.Tx) (err error) {
		if err := ctx.Err(); err != nil {
			return err
		}
		call, err = find(tx)
		if halt, is := errors.AsType[halted](err); is {
			answer = wire.Answer{Decision: wire.Deny, Reason: string(halt)}
			return nil
		} else if err != nil {
			return err
		}
		answer, err = a.decide(tx, call)
		return err
	})
	unconfirmed := errors.Is(err, store.ErrNotReplicated)
	if err != nil && !unconfirmed {
		return wire.Answer{}, err
	}
	a.call = cmp.Or(answer.Call, a.call)
	if err = cmp.Or(err, ctx.Err()); err != nil && answer.Decision == wire.Allow {
		// Nobody has seen this yes, so it is not spent.
		a.insist("taking back a yes", func(tx *store.Tx) {
			a.gate.TakeBack(tx, call, "its caller was not given the yes: "+err.Error())
		})
		return wire.Answer{}, err
	}
	if answer.Decision == wire.Allow && call.Session == "" { // not before now, since an ended run could not take its yes back
		_ = a.commit(ctx, a.turn, func(tx *store.Tx) error { return a.endAlone(tx, call) }) // failing that, it ends as idle
	}
	return answer, nil
}

// endAlone ends the run of an ask that has no session.
func (a *asker) endAlone(tx *store.Tx, call *record.Call) error {
	a.runner.EndOutside(tx, store.Run(call.Run()).OrNew(tx), "")
	return nil
}

func (a *asker) decide(tx *store.Tx, call *record.Call) (wire.Answer, error) {
	answer := wire.Answer{Decision: wire.Pending, Call: record.Unedited(call.ID), Run: call.Run()}
	if call.State == record.Ready {
		if _, err := a.catalog.Agent(a.agent); err != nil {
			return answer, errBroken
		}
		tool, _ := tx.Brief(call.Brief).Tool(call.Tool)
		started, err := a.gate.Start(tx, call.ID, tool)
		if err != nil {
			return answer, err
		}
		if started {
			answer.Decision, answer.Args, answer.Edited = wire.Allow, json.RawMessage(call.Args), call.Kind == record.EditedCall
		}
	}
	switch {
	case answer.Decision == wire.Allow:
	case call.State == record.Waiting || call.State == record.Ready:
		return answer, nil
	default:
		answer.Decision, answer.Reason = wire.Deny, Reason(call)
	}
	if answer.Decision == wire.Deny || !a.notesWithNo {
		answer.Notes = notes(tx, call)
	}
	if answer.Decision == wire.Deny && call.Session == "" {
		return answer, a.endAlone(tx, call)
	}
	return answer, nil
}

// await waits for a decision. It answers that the ask is pending when over fires, or when this replica stops.
func (a *asker) await(ctx context.Context, over <-chan time.Time) (wire.Answer, error) {
	woken, stop := a.signals.Listen(a.call)
	defer stop()
	pending := wire.Answer{Decision: wire.Pending, Call: a.call, Run: record.RunOf(a.call)}
	for {
		var retry <-chan time.Time
		switch answer, err := a.look(ctx); {
		case errors.Is(err, store.ErrUnavailable), errors.Is(err, store.ErrNotReplicated), errors.Is(err, errBroken):
			retry = time.After(retryAfter)
		case err != nil || answer.Decision != wire.Pending:
			return answer, err
		}
		select {
		case <-woken:
		case <-retry:
		case <-over:
			return pending, nil
		case <-a.Stopping():
			return pending, nil
		case <-ctx.Done():
			return wire.Answer{}, ctx.Err()
		}
	}
}
