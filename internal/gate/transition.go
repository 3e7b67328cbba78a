package gate

import (
	"strconv"
	"strings"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// Every change of a call's state is in this file, with its ledger event and the job that follows from it.

// While a call is judged, nothing is stored, and its state may change more than once.

func refuse(call *record.Call, cause record.Cause, why string) {
	call.State, call.Cause, call.Why, call.Permit = record.Refused, cause, why, nil
}

func permit(call *record.Call, kind record.PermitKind, ref string, startBy time.Time) {
	call.State, call.Permit = record.Ready, &record.Permit{Kind: kind, Ref: ref, StartBy: startBy}
}

func withhold(call *record.Call) { call.State, call.Permit = record.Waiting, nil }

// enter stores a call that has just been judged, and queues it if it is ready.
func enter(tx *store.Tx, a *agent, call *record.Call) {
	logEvent(tx, record.EventRequested, call, "", call.Effect.Title)
	if call.State == record.Refused {
		save(tx, record.EventJudged, call, "", call.Why)
		return
	}
	save(tx, record.EventJudged, call, "", call.Verdict.Why)
	store.OpenCalls(call.Run()).Add(tx, call.ID)
	if call.Kind == record.PreviewCall {
		store.OpenPreviews(record.StepOf(call.ID)).Add(tx, call.ID)
	}
	if call.State == record.Ready {
		dispatch(tx, a, call)
	}
}

// perform stores a call that Assent carries out itself, in the commit that judges it. It is never open.
func perform(tx *store.Tx, call *record.Call, kind record.PermitKind) {
	logEvent(tx, record.EventRequested, call, "", call.Effect.Title)
	permit(call, kind, "", tx.Now())
	logEvent(tx, record.EventJudged, call, "", "")
	call.State = record.Started
	logEvent(tx, record.EventStarted, call, "", "")
	call.State = record.Done
	save(tx, record.EventFinished, call, "", "")
}

// release lets a waiting call through.
func release(tx *store.Tx, a *agent, call *record.Call, kind record.PermitKind, by string) {
	permit(call, kind, "", tx.Now().Add(a.AskTimeout))
	save(tx, record.EventDecided, call, by, "")
	dispatch(tx, a, call)
}

// askAgain takes a ready call's permission away. The caller raises its new card, which logs the event.
func askAgain(tx *store.Tx, call *record.Call) {
	leaveSequence(tx, call)
	withhold(call)
	call.Decision, call.Agreed = nil, nil
	store.Call(call.ID).Put(tx, call)
}

// start marks a ready call as about to be sent.
func start(tx *store.Tx, call *record.Call) {
	call.State = record.Started
	if call.CallerRuns() { // its outcome may not be reported until its session ends, and its window must not wait for that
		settle(tx, call)
		call.Handout = record.NewID()
	}
	save(tx, record.EventStarted, call, "", "")
	tx.Replicated()
}

// unstart makes a started call ready again, once its sender knows for certain that nothing went out.
func unstart(tx *store.Tx, call *record.Call, why string) {
	call.State = record.Ready
	save(tx, record.EventUnsent, call, "", why)
}

// conclude puts a call in a final state, and wakes its run's driver if no other call is open.
func conclude(tx *store.Tx, call *record.Call, state record.State, by, detail string) {
	kind := record.EventDecided
	if call.State == record.Started {
		kind = record.EventFinished
	}
	call.State = state
	settle(tx, call)
	leaveSequence(tx, call)
	save(tx, kind, call, by, detail)
	if turnedDown(call) || state == record.Unknown {
		bind(tx, call)
	}
	if call.Outside() {
		store.OpenCalls(call.Run()).Remove(tx, call.ID)
	} else {
		store.OpenCalls(call.Run()).Join(tx, call.ID, stepJob(call.Run(), call.Agent))
	}
	if call.Kind == record.PreviewCall {
		step := record.StepOf(call.ID)
		store.OpenPreviews(step).Join(tx, call.ID, showJob(step))
	}
}

// bind makes a decline or an unknown outcome hold for the equal calls of the run, whether they are open or yet to come.
func bind(tx *store.Tx, call *record.Call) {
	memory := store.Memory(call.Run()).Get(tx)
	if memory == nil || call.Kind == record.PreviewCall {
		return
	}
	if call.State == record.Unknown {
		noteUnknown(memory, call)
	} else {
		noteDecline(memory, call, *call.Decision)
	}
	store.Memory(call.Run()).Put(tx, memory)
}

func cancel(tx *store.Tx, call *record.Call, why string) {
	call.Cause, call.Why = record.ByHost, why
	conclude(tx, call, record.Cancelled, "", why)
}

// wake has a run's driver go on although no call was concluded, because none was left open.
func wake(tx *store.Tx, run, agent string) { tx.Queue(stepJob(run, agent)) }

func stepJob(run, agent string) record.Job {
	return record.Job{Kind: record.StepJob, ID: run, Agent: agent}
}

// dispatch queues a ready call. A server that takes one call at a time gets a run's calls in the order in which they
// became ready, on whichever replica and however often one must be tried. Any server gets equal calls so, reads aside.
// A call that waits for an answer is in no sequence.
func dispatch(tx *store.Tx, a *agent, call *record.Call) {
	a.count(tx, call)
	switch server, _, _ := strings.Cut(call.Tool, "."); {
	case call.CallerRuns(): // it starts when its caller comes for it
		return
	case a.Servers[server].Concurrency == 1:
		call.Sequence = call.Run() + ":" + server
	case call.Twin != "" && call.Effect.Reversibility != string(config.Read):
		call.Sequence = call.Run() + ":" + record.Hash(call.Tool, call.Digest)
	}
	tx.QueueIn(call.Sequence, callJob(call))
}

func leaveSequence(tx *store.Tx, call *record.Call) {
	if call.Sequence != "" {
		tx.Leave(call.Sequence, callJob(call))
		call.Sequence = ""
	}
}

// callJob carries how often the call has been asked, so that a job from before it was asked again does nothing.
func callJob(call *record.Call) record.Job {
	return record.Job{Kind: record.CallJob, ID: call.ID, Agent: call.Agent, Arg: strconv.Itoa(call.Asked)}
}

func save(tx *store.Tx, kind record.EventKind, call *record.Call, by, detail string) {
	store.Call(call.ID).Put(tx, call)
	logEvent(tx, kind, call, by, detail)
	if call.Outside() {
		followCaller(tx, call)
	}
}

func logEvent(tx *store.Tx, kind record.EventKind, call *record.Call, by, detail string) {
	event := record.Event{Kind: kind, Run: call.Run(), Call: call.ID, Tool: call.Tool, Role: call.Kind, By: by, Detail: detail}
	if kind == record.EventRequested || kind == record.EventStarted {
		event.Args = record.Hash(call.Shown())
	}
	if kind != record.EventRequested {
		event.State, event.Cause, event.Approvals = call.State, call.Cause, call.Verdict.Approvals
	}
	if call.Permit != nil && (event.State == record.Ready || event.State == record.Started) {
		event.Permit = call.Permit.Kind
	}
	tx.Log(event)
}
