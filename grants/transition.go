package grants

import (
	"strconv"
	"strings"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// Every change of a call's state goes through this file, which writes the ledger beside it.

func logEvent(tx *store.Tx, kind record.EventKind, call *record.Call, by, detail string) {
	event := record.Event{Kind: kind, Run: call.Run(), Call: call.ID, Tool: call.Tool, Role: call.Kind, By: by, Detail: detail}
	if kind == record.EventRequested || kind == record.EventStarted {
		event.Args = record.Hash(call.Shown())
	}
	if kind != record.EventRequested {
		event.State, event.Cause = call.State, call.Cause
	}
	if call.Permit != nil && (event.State == record.Ready || event.State == record.Started) {
		event.Permit = call.Permit.Kind
	}
	tx.Log(event)
}

// enter stores a call that has just been judged.
func enter(tx *store.Tx, call *record.Call) {
	store.Call(call.ID).Put(tx, call)
	logEvent(tx, record.EventRequested, call, "", call.Effect.Title)
	detail := call.Verdict.Why
	if call.State == record.Refused {
		detail = call.Why
	} else {
		store.OpenCalls(call.Run()).Add(tx, call.ID)
	}
	logEvent(tx, record.EventJudged, call, "", detail)
}

func refuse(call *record.Call, cause record.Cause, why string) {
	call.State, call.Cause, call.Why, call.Permit = record.Refused, cause, why, nil
}

func permit(call *record.Call, kind record.PermitKind, ref string, startBy time.Time) {
	call.State, call.Permit = record.Ready, &record.Permit{Kind: kind, Ref: ref, StartBy: startBy}
}

// dispatch queues a ready call. A server that takes one call at a time gets a run's calls in order.
func dispatch(tx *store.Tx, a *agent, call *record.Call) {
	job := record.Job{Kind: record.CallJob, ID: call.ID, Arg: strconv.Itoa(call.Asked)}
	if server, _, _ := strings.Cut(call.Tool, "."); a.Servers[server].Concurrency == 1 {
		job.Line = call.Run() + " " + server
	}
	tx.Queue(job)
}

// release lets a waiting call through.
func release(tx *store.Tx, a *agent, call *record.Call, kind record.PermitKind, by string) {
	permit(call, kind, "", tx.Now().Add(a.AskTimeout))
	store.Call(call.ID).Put(tx, call)
	logEvent(tx, record.EventDecided, call, by, "")
	dispatch(tx, a, call)
}

// conclude puts a call in a final state, and wakes its run if it was the step's last.
func conclude(tx *store.Tx, call *record.Call, state record.State, by, detail string) {
	kind := record.EventDecided
	if call.State == record.Started {
		kind = record.EventFinished
	}
	call.State = state
	store.Call(call.ID).Put(tx, call)
	logEvent(tx, kind, call, by, detail)
	store.OpenCalls(call.Run()).Join(tx, call.ID, record.Job{Kind: record.StepJob, ID: call.Run()})
	if call.Kind == record.PreviewCall {
		store.OpenPreviews(call.Run()).Join(tx, call.ID, showJob(call.Run()))
	}
}

func cancel(tx *store.Tx, call *record.Call, why string) {
	call.Cause, call.Why = record.ByHost, why
	conclude(tx, call, record.Cancelled, "", why)
}

func stepCalls(tx *store.Tx, run string, memory *record.Memory) []*record.Call {
	return view.StepCalls(tx, run, memory.Step, memory.Count)
}
