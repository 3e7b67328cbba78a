package view

import (
	"encoding/json"
	"iter"
	"slices"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// Run is a run in a listing.
type Run struct {
	ID     string          `json:"id"`
	Agent  string          `json:"agent"`
	Origin record.Origin   `json:"origin"`
	State  record.RunState `json:"state"`
	Slot   time.Time       `json:"slot,omitzero"`
	Began  time.Time       `json:"began"`
	Ended  time.Time       `json:"ended,omitzero"`
	Calls  int             `json:"calls"`
	Tokens int             `json:"tokens"`
	Spending
	Answer string `json:"answer,omitempty"`
	Why    string `json:"why,omitempty"`
}

// Footer names a run, after what it spent if it used a model of ours.
func (r Run) Footer() string {
	if spent := r.Spent(); spent != "" {
		return spent + " · run " + r.ID
	}
	return "run " + r.ID
}

// RunOf shows a run.
func RunOf(run *record.Run) Run {
	shown := Run{
		ID: run.ID, Agent: run.Agent, Origin: run.Origin, State: run.State, Slot: run.Slot, Began: run.Began, Ended: run.Ended,
		Tokens: run.Usage.Total(), Spending: Spending{}.Plus(run.Usage, run.Cost), Answer: run.Answer, Why: run.Why,
	}
	shown.Calls = run.Outside.Calls
	for _, count := range run.Steps {
		shown.Calls += count
	}
	return shown
}

// Runs returns the runs in span, of one agent or of all.
func Runs(tx *store.Tx, agent string, span store.Span) []Run {
	runs := []Run{}
	for page := range store.Runs(agent).Pages(tx, span) {
		for _, run := range store.PeekAll(tx, store.Run, page) {
			runs = append(runs, RunOf(run))
		}
	}
	return runs
}

// History yields the runs since a time, newest first, each with the calls that its model made.
// It holds a page at a time, so it is for a Tx that only reads.
func History(tx *store.Tx, agent string, since time.Time) iter.Seq2[*record.Run, []*record.Call] {
	return func(yield func(*record.Run, []*record.Call) bool) {
		for page := range store.Runs(agent).Pages(tx, store.Span{From: since, NewestFirst: true}) {
			for _, run := range store.PeekAll(tx, store.Run, page) {
				if run.Origin == record.FromRevert {
					continue
				}
				calls := RunCalls(tx, run)
				tx.Forget()
				if !yield(run, calls) {
					return
				}
			}
		}
	}
}

// RunCalls is StepCalls for all of a run's steps.
func RunCalls(tx *store.Tx, run *record.Run) []*record.Call {
	var ids []string
	for step, count := range run.Steps {
		ids = append(ids, record.CallIDs(run.ID, step+1, count)...)
	}
	if run.Origin == record.FromOutside { // it keeps no list of its steps
		for _, event := range tx.Ledger(run.ID) {
			if event.Kind == record.EventRequested && event.Role == "" {
				ids = append(ids, event.Call)
			}
		}
	}
	return Calls(tx, ids)
}

// StepCalls returns the model's calls of one step, each edited one replaced by its edit.
func StepCalls(tx *store.Tx, run string, step, count int) []*record.Call {
	return Calls(tx, record.CallIDs(run, step, count))
}

// Calls returns the calls with these ids, each edited one replaced by its edit.
func Calls(tx *store.Tx, ids []string) []*record.Call {
	calls := store.GetAll(tx, store.Call, ids)
	for i := range calls {
		for calls[i].Cause == record.Edited {
			calls[i] = store.Call(record.EditID(calls[i].ID)).OrNew(tx)
		}
	}
	return calls
}

// LatestBrief returns the tools as one of the agent's last runs saw them. It is empty if there was none.
func LatestBrief(tx *store.Tx, agent string) *record.Brief {
	for _, run := range store.PeekAll(tx, store.Run, store.Runs(agent).All(tx, store.Span{NewestFirst: true, Limit: 20})) {
		if run.Brief != "" {
			return tx.Brief(run.Brief)
		}
	}
	return &record.Brief{}
}

// Event is a line of the ledger. A request comes with the arguments as they were shown.
type Event struct {
	N int `json:"n"`
	record.Event
	Arguments json.RawMessage `json:"arguments,omitempty"`
}

// Log returns a run's ledger.
func Log(tx *store.Tx, run string) []Event {
	events := []Event{}
	for page := range slices.Chunk(tx.Ledger(run), 500) {
		var requested []string
		for _, event := range page {
			if event.Kind == record.EventRequested {
				requested = append(requested, event.Call)
			}
		}
		store.PeekAll(tx, store.Call, requested)
		for _, event := range page {
			line := Event{N: event.N, Event: event}
			if event.Kind == record.EventRequested {
				line.Arguments = argsOf(store.Call(event.Call).OrNew(tx))
			}
			events = append(events, line)
		}
	}
	return events
}
