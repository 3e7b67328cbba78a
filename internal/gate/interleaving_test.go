package gate

import (
	"errors"
	"fmt"
	"os"
	"slices"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/property"
	"github.com/assent-bot/assent/internal/view"
)

func TestMain(m *testing.M) {
	property.Seed(120)
	os.Exit(m.Run())
}

const (
	labelCeiling = 3
	interleaved  = `propose_after: 0
tools:
  mail.send: {reversibility: irreversible, reach: external}
  mail.decline_event: {reversibility: irreversible, reach: team}
rules:
  - {tool: mail.label, action: allow, ceiling: 3}
  - {tool: mail.decline_event, action: allow}
  - {tool: mail.archive, action: block}`
)

// The pool is small, so that equal calls often meet.
var interleavedCalls = []record.Request{
	request("label", `{"id":"m1","name":"a"}`), request("label", `{"name":"a", "id":"m1"}`), request("label", `{"id":"m2","name":"a"}`),
	request("decline_event", `{"id":"e1"}`), request("decline_event", `{"id":"e2"}`),
	mail(ana, "one"), mail(ana, "two"), request("archive", `{"id":"m1"}`),
}

// witness keeps its own account of one run, from what it did and what Start answered, and holds the gate to the promises.
type witness struct {
	*desk
	run     string
	ids     []string
	last    map[string]record.State
	yes     map[string]bool      // calls that an owner approved in time
	sent    map[string]bool      // calls that Start let go, and that were not taken back
	due     map[string]time.Time // when each ask runs out
	no      map[string]bool      // the kinds of call that were declined
	unknown map[string]bool      // and those with an unknown outcome
	stopped bool
}

func kindOf(call *record.Call) string { return call.Tool + " " + call.Digest }

func TestPromisesHoldHoweverCallsInterleave(t *testing.T) {
	t.Parallel()
	d := newDesk(t, interleaved)
	property.Check(t, func(t *rapid.T) {
		w := &witness{
			desk: d, run: d.begin(), last: map[string]record.State{}, yes: map[string]bool{}, sent: map[string]bool{},
			due: map[string]time.Time{}, no: map[string]bool{}, unknown: map[string]bool{},
		}
		t.Repeat(map[string]func(*rapid.T){
			"judge": w.judge, "judge again": w.judge, "decide": w.decide, "start": w.start, "start another": w.start,
			"finish": w.finish, "expire": w.expire, "stop": w.stop, "": w.check,
		})
		w.end(t)
	})
}

func (w *witness) calls() []*record.Call {
	return read(w.desk, func(tx *store.Tx) []*record.Call { return store.GetAll(tx, store.Call, w.ids) })
}

// pick draws a call: mostly one in the state that the action is for, and now and then any.
func (w *witness) pick(t *rapid.T, state record.State) *record.Call {
	calls := w.calls()
	if rapid.IntRange(0, 5).Draw(t, "aim") < 5 {
		calls = slices.DeleteFunc(calls, func(call *record.Call) bool { return call.State != state })
	}
	if len(calls) == 0 {
		t.Skip("no such call")
	}
	return calls[rapid.IntRange(0, len(calls)-1).Draw(t, "call")]
}

func (w *witness) try(change func(*store.Tx) error) error {
	return w.store.Update(w.t.Context(), change)
}

func (w *witness) judge(t *rapid.T) {
	requests := rapid.SliceOfN(rapid.SampledFrom(interleavedCalls), 1, 3).Draw(t, "requests")
	if w.stopped {
		if w.try(func(tx *store.Tx) error { return w.Judge(tx, w.run, w.run, requests) }) == nil {
			t.Fatal("a stopped run took more calls")
		}
		return
	}
	for _, call := range w.step(w.run, requests...) {
		w.ids = append(w.ids, call.ID)
		switch {
		case w.no[kindOf(call)] && call.State != record.Refused:
			t.Fatalf("%s repeats a declined call, and is %s", call.ID, call.State)
		case call.State == record.Waiting:
			w.due[call.ID] = call.At.Add(30 * time.Minute)
		}
	}
}

func (w *witness) decide(t *rapid.T) {
	call, choice := w.pick(t, record.Waiting), rapid.SampledFrom([]record.Choice{record.Approve, record.Decline}).Draw(t, "choice")
	inTime := call.State == record.Waiting && w.store.Now().Before(w.due[call.ID])
	err := w.try(func(tx *store.Tx) error {
		_, err := w.Decide(tx, record.Answer{ID: call.ID, Actor: owner, Choice: choice})
		return err
	})
	switch {
	case inTime != (err == nil):
		t.Fatalf("%s of the %s call %s gave %v", choice, call.State, call.ID, err)
	case inTime && choice == record.Approve:
		w.yes[call.ID] = true
	case inTime:
		w.no[kindOf(call)] = true
	}
}

func (w *witness) start(t *rapid.T) {
	call, started := w.pick(t, record.Ready), false
	tool, _ := w.brief.Tool(call.Tool)
	err := w.try(func(tx *store.Tx) (err error) {
		started, err = w.Start(tx, call.ID, tool)
		return err
	})
	if _, waits := errors.AsType[store.Later](err); err != nil && !waits {
		t.Fatal(err)
	}
	if !started {
		if err == nil && w.yes[call.ID] && call.State == record.Ready && w.store.Now().Before(call.Permit.StartBy) {
			t.Fatalf("the approved call %s was not let start", call.ID)
		}
		return
	}
	if breach := w.breach(call); breach != "" {
		t.Fatalf("%s (%s %s) started %s", call.ID, call.Tool, call.Args, breach)
	}
	w.sent[call.ID] = true
}

// breach says which promise a start breaks.
func (w *witness) breach(call *record.Call) string {
	unasked, equal := 0, false
	for _, other := range w.calls() {
		if w.sent[other.ID] && other.Tool == call.Tool && !w.yes[other.ID] {
			unasked++
		}
		equal = equal || w.sent[other.ID] && kindOf(other) == kindOf(call) && other.State != record.Failed
	}
	switch {
	case w.sent[call.ID]:
		return "twice"
	case w.stopped:
		return "after its run was stopped"
	case call.Tool == "mail.archive":
		return "though it is blocked"
	case w.yes[call.ID]:
		return ""
	case call.Tool == "mail.send":
		return "without a yes"
	case w.no[kindOf(call)]:
		return "unasked, after an equal call was declined"
	case w.unknown[kindOf(call)]:
		return "unasked, after an equal call's outcome was unknown"
	case call.Tool == "mail.decline_event" && equal:
		return "unasked, repeating what cannot be undone"
	case call.Tool == "mail.label" && unasked >= labelCeiling:
		return "unasked, past its ceiling"
	}
	return ""
}

func (w *witness) finish(t *rapid.T) {
	call := w.pick(t, record.Started)
	state := rapid.SampledFrom([]record.State{record.Done, record.Failed, record.Unknown, record.Ready}).Draw(t, "outcome")
	w.update(func(tx *store.Tx) error {
		w.Finish(tx, call.ID, record.Outcome{State: state, Text: "so it went"})
		return nil
	})
	if call.State == record.Started {
		w.sent[call.ID] = state != record.Ready
		w.unknown[kindOf(call)] = w.unknown[kindOf(call)] || state == record.Unknown
	}
}

// expire lets some time pass, and fires the timers of only some cards, since timers can be late.
func (w *witness) expire(t *rapid.T) {
	w.ahead.Add(int64(rapid.SampledFrom([]time.Duration{7 * time.Minute, 31 * time.Minute}).Draw(t, "wait")))
	for _, call := range w.calls() {
		if call.State == record.Waiting && rapid.Bool().Draw(t, "fires") {
			w.update(func(tx *store.Tx) error { return w.chore(tx, record.Job{Kind: record.ExpireJob, ID: call.Card}) })
		}
	}
}

func (w *witness) stop(t *rapid.T) {
	if len(w.ids) < 8 {
		t.Skip("too early to be of interest")
	}
	w.update(func(tx *store.Tx) error { return w.Stop(tx, w.run, owner) })
	w.stopped = true
}

func (w *witness) check(t *rapid.T) {
	var open, cards []string
	for _, call := range w.calls() {
		was := w.last[call.ID]
		w.last[call.ID] = call.State
		switch {
		case was != "" && was.Final() && was != call.State:
			t.Fatalf("%s went from %s to %s", call.ID, was, call.State)
		case call.State.Sent() != w.sent[call.ID]:
			t.Fatalf("%s is %s, but sent is %t", call.ID, call.State, w.sent[call.ID])
		case w.stopped && call.State == record.Waiting:
			t.Fatalf("%s still asks, in a stopped run", call.ID)
		case call.State == record.Expired && w.store.Now().Before(w.due[call.ID]):
			t.Fatalf("%s expired early", call.ID)
		}
		if !call.State.Final() {
			open = append(open, call.ID)
		}
		if call.State == record.Waiting {
			cards = appendNew(cards, call.Card)
		}
	}
	w.sameSet(t, "the calls that the driver waits for", read(w.desk, store.OpenCalls(w.run).Members), open)
	listed := read(w.desk, func(tx *store.Tx) []string { return store.Asks("bea").All(tx, store.Span{}) })
	w.sameSet(t, "the open cards", slices.DeleteFunc(listed, func(card string) bool { return record.RunOf(card) != w.run }), cards)

	logged := map[string]record.State{}
	for _, event := range read(w.desk, func(tx *store.Tx) []record.Event { return tx.Ledger(w.run) }) {
		if event.Call != "" {
			logged[event.Call] = event.State
		}
	}
	if fmt.Sprint(logged) != fmt.Sprint(w.last) {
		t.Fatalf("the ledger has %v, and the calls are %v", logged, w.last)
	}
}

func (*witness) sameSet(t *rapid.T, what string, got, want []string) {
	if slices.Sort(got); !slices.Equal(got, slices.Sorted(slices.Values(want))) {
		t.Fatalf("%s are %q, want %q", what, got, want)
	}
}

// end stops the run and cuts off what is in flight. Its ledger must then prove it.
func (w *witness) end(t *rapid.T) {
	w.update(func(tx *store.Tx) error {
		err := w.Stop(tx, w.run, owner)
		for _, id := range w.ids {
			w.Abandon(tx, id, "the test is over")
		}
		w.Seal(tx, &record.Run{ID: w.run, Agent: "bea", State: record.RunStopped})
		return err
	})
	if proof := read(w.desk, func(tx *store.Tx) view.Proof { return view.Verify(tx, w.run) }); proof.Verdict != view.Proven {
		t.Fatalf("the run is %s: %q", proof.Verdict, proof.Findings)
	}
}
