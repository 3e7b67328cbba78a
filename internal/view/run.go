package view

import (
	"cmp"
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
	Answer string          `json:"answer,omitempty"`
	Why    string          `json:"why,omitempty"`
}

// RunOf shows a run.
func RunOf(run *record.Run) Run {
	shown := Run{
		ID: run.ID, Agent: run.Agent, Origin: run.Origin, State: run.State, Slot: run.Slot, Began: run.Began, Ended: run.Ended,
		Tokens: run.Usage.Total(), Answer: run.Answer, Why: run.Why,
	}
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
				var calls []*record.Call
				for step, count := range run.Steps {
					calls = append(calls, StepCalls(tx, run.ID, step+1, count)...)
				}
				if tx.Forget(); !yield(run, calls) {
					return
				}
			}
		}
	}
}

// StepCalls returns the model's calls of one step, each edited one replaced by its edit.
func StepCalls(tx *store.Tx, run string, step, count int) []*record.Call {
	calls := store.GetAll(tx, store.Call, record.CallIDs(run, step, count))
	for i, call := range calls {
		if call.Cause == record.Edited {
			calls[i] = store.Call(record.EditID(call.ID)).OrNew(tx)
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

// Closing is what a run's owners are told at its end. Its lists come from the ledger, not from the model.
type Closing struct {
	Run
	Groups  []Group `json:"groups"`
	Trouble bool    `json:"trouble"` // something went otherwise than the agent and its owners meant
	Failing int     `json:"-"`       // scheduled runs that have failed in a row
}

// Group is the calls that ended one way.
type Group struct {
	Name  string `json:"name"`
	Lines []Line `json:"calls"`
}

// Line is one call in a Group.
type Line struct {
	Call   string `json:"call"`
	Title  string `json:"title"`
	Detail string `json:"detail,omitempty"`
}

// The groups, in the order in which they are shown.
const (
	groupUnknown  = "Sent, outcome unknown"
	groupFailed   = "Failed"
	groupUndone   = "Left undone, past the ask budget"
	groupExpired  = "Expired"
	groupDeclined = "Declined"
	groupNotRun   = "Not run"
	groupRan      = "Ran"
)

// LoadClosing sums up a run, or returns nil.
func LoadClosing(tx *store.Tx, id string) *Closing {
	run := store.Run(id).Peek(tx)
	if run == nil {
		return nil
	}
	closing := ClosingOf(run, tx.Ledger(id))
	if run.State == record.RunFailed && !run.Slot.IsZero() {
		closing.Failing = store.Agent(run.Agent).OrNew(tx).Failing
	}
	return closing
}

// ClosingOf sums up a run from its events.
func ClosingOf(run *record.Run, events []record.Event) *Closing {
	closing := &Closing{Run: RunOf(run), Groups: []Group{}, Trouble: run.State == record.RunFailed}
	titles, lines := map[string]string{}, map[string][]Line{}
	for _, event := range events {
		if event.Kind == record.EventRequested {
			titles[event.Call] = event.Detail
		} else if name := groupOf(event); name != "" {
			lines[name] = append(lines[name], Line{Call: event.Call, Title: cmp.Or(titles[event.Call], event.Tool), Detail: event.Detail})
			closing.Trouble = closing.Trouble || name != groupRan && name != groupDeclined && event.Cause != record.ByPerson
		}
	}
	for _, name := range []string{groupUnknown, groupFailed, groupUndone, groupExpired, groupDeclined, groupNotRun, groupRan} {
		if len(lines[name]) > 0 {
			closing.Groups = append(closing.Groups, Group{Name: name, Lines: lines[name]})
		}
	}
	return closing
}

// groupOf is empty for an event that ends no call, or ends one that only the model needs to hear of.
func groupOf(event record.Event) string {
	if event.Role == record.PreviewCall || slices.Contains([]record.Cause{record.Edited, record.Invalid, record.DeclinedBefore}, event.Cause) {
		return ""
	}
	if event.Cause == record.OverBudget {
		return groupUndone
	}
	return groupByState[event.State]
}

var groupByState = map[record.State]string{
	record.Unknown: groupUnknown, record.Failed: groupFailed, record.Expired: groupExpired, record.Declined: groupDeclined,
	record.Cancelled: groupNotRun, record.Refused: groupNotRun, record.Done: groupRan,
}

// Headline says how the run ended.
func (c *Closing) Headline() string {
	subject := Capital(c.Agent)
	if c.Origin == record.FromRevert {
		subject = "A revert for " + c.Agent
	}
	switch c.State {
	case record.RunFailed:
		return subject + " FAILED: " + OneLine(c.Why)
	case record.RunStopped:
		return subject + " was stopped"
	}
	return subject + " has finished"
}
