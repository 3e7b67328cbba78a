package loop

import (
	"errors"
	"fmt"
	"runtime"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
)

func TestPromiseNoPermissionNoCall(t *testing.T) {
	o := serving(t, `rules:
  - {tool: office.write, when: {path: allowed.txt}, action: allow}
  - {tool: office.write, when: {path: blocked.txt}, action: block, reason: hands off}`)
	run := o.Start(rig.Step{write("allowed.txt"), write("blocked.txt"), write("approved.txt"), write("declined.txt"), write("strange.txt")})
	o.Tap(o.Card("approved.txt"), "approve")
	o.Decline(o.Card("declined.txt"), "")
	o.Must(o.Slack.As(rig.Stranger).Tap(o.Ctx, o.Card("strange.txt"), "approve"))
	o.whispered(rig.Stranger, "Only the owners of bea")

	// Even a job that names the waiting call starts nothing.
	o.commit(func(tx *store.Tx) { tx.Queue(record.Job{Kind: record.CallJob, ID: record.CallID(run, 1, 5), Arg: "1"}) })
	o.received("write", 2)
	o.Until("the jobs to be done", func() bool { return rig.Read(o.Rig, func(tx *store.Tx) int { return tx.Backlog(record.Calls) }) == 0 })
	o.Advance(pastTheDeadline)

	o.told(run, "wrote allowed.txt", `"hands off"`, "wrote approved.txt", "declined", "expired")
	o.unwritten(run, "blocked.txt", record.Refused, "")
	o.unwritten(run, "declined.txt", record.Declined, rig.Owner)
	o.unwritten(run, "strange.txt", record.Expired, "")
	o.written("allowed.txt", "approved.txt")
}

func TestPromiseWhatWasShownIsWhatRuns(t *testing.T) {
	const (
		refund = `{"order":9007199254740993,"amount":0.1000000000000000055511151231257827}`
		huge   = `{"order":123456789012345678901234567890,"amount":1.50}`
		odd    = `{"to":"ana@partner.example","subject":"caf\u00e9 é <&> \/ 🙂","body":"nul\u0000 turn\u202e line` + "\u2028" + `end"}`
	)
	for _, api := range apis {
		t.Run(string(api), func(t *testing.T) {
			// As a float64, the order in the rule is the same as the one in the call.
			o := prepare(t, rig.Options{API: api}, "rules:\n  - {tool: office.refund, when: {order: 9007199254740992}, other_args: allow, action: allow}")
			o.Serve()
			run := o.Start(rig.Step{rig.Call("refund", refund), rig.Call("refund", huge), rig.Call("send", odd)})
			for _, shown := range [][]string{
				{"order: 9007199254740993", "amount: 0.1000000000000000055511151231257827"},
				{"order: 123456789012345678901234567890", "amount: 1.50"},
				{"café é <&> / 🙂", `nul\u{0000} turn\u{202E} line\u{2028}end`},
			} {
				card := o.Card(shown[0])
				o.has(card.Shown(), shown[1])
				o.Tap(card, "approve")
				o.Becomes(card, "It ran.")
			}
			o.Ended(run)
			var got []string
			for _, call := range o.Calls("") {
				got = append(got, string(call.Args))
			}
			if want := []string{refund, huge, odd}; !slices.Equal(got, want) {
				t.Errorf("the server received\n%q, want\n%q", got, want)
			}
		})
	}
}

func TestPromiseEveryAskOfAStepGoesOutTogether(t *testing.T) {
	o := serving(t, "")
	names := []string{"a.txt", "b.txt", "c.txt", "d.txt"}
	run := o.Start(rig.Step{write(names[0]), write(names[1]), search, write(names[2]), write(names[3])})
	var cards []slacksim.Message
	for i, name := range names { // no answer is given until all are up
		cards = append(cards, o.Card(name))
		o.has(cards[i].Shown(), fmt.Sprintf("%d of 4", i+1))
	}
	o.received("search", 1)
	o.written()

	for i, card := range slices.Backward(cards) {
		if step := o.Heard(run).Step; step != 0 {
			t.Fatalf("the model took step %d with asks still open", step)
		}
		o.Tap(card, "approve")
		o.Becomes(card, "It ran.")
		o.written(names[i:]...)
	}
	o.told(run, "wrote a.txt", "wrote b.txt", found, "wrote c.txt", "wrote d.txt")
}

func TestPromiseANoIsAMessage(t *testing.T) {
	const reason = "Not \"draft.txt\" — <use> *final.txt* & ask Raj.\n\tSecond line, ñ 🙂"
	o := serving(t, "")
	run := o.Play("bea", func(c modelsim.Conversation) modelsim.Reply {
		switch {
		case c.Step == 0:
			return modelsim.Reply{Calls: rig.Step{write("draft.txt")}}
		case c.Step == 1 && strings.Contains(c.Results[0][0].Text, `"`+reason+`"`):
			return modelsim.Reply{Calls: rig.Step{rig.Call("search", `{"query":"final"}`)}}
		}
		return modelsim.Reply{Text: "Finished."}
	})
	o.Decline(o.Card("draft.txt"), reason)
	if told := o.told(run, reason, "final"); !strings.HasPrefix(told[0], "NOT RUN.") {
		t.Errorf("the result does not open by saying that the call was not run: %q", told[0])
	}
	o.unwritten(run, "draft.txt", record.Declined, rig.Owner)
}

func TestPromiseSilenceIsANo(t *testing.T) {
	o := serving(t, "")
	run := o.Start(rig.Step{write("answered.txt"), write("ignored.txt")})
	answered, ignored := o.Card("answered.txt"), o.Card("ignored.txt")
	if ask := o.waiting(run, 2)[0]; ask.Deadline.Sub(ask.AskedAt) != 30*time.Minute {
		t.Errorf("asked at %v, with a deadline of %v", ask.AskedAt, ask.Deadline)
	}
	o.Advance(28 * time.Minute)
	o.Tap(answered, "approve")
	o.Becomes(answered, "It ran.")
	o.Advance(2 * time.Minute)

	o.lacks(o.told(run, "wrote answered.txt", "NOT RUN. The ask expired")[1], "declined")
	o.unwritten(run, "ignored.txt", record.Expired, "")
	if card := o.Becomes(ignored, "Expired"); card.Has("approve") || !card.Has("run_again") {
		t.Errorf("the expired card has the wrong buttons:\n%s", card.Shown())
	}
}

func TestPromiseAYesIsNoWiderThanItsCardSaid(t *testing.T) {
	o := serving(t, "propose_after: 0")
	run := o.Start(rig.Step{write("notes.txt")})
	card := o.Card("notes.txt")
	o.has(card.Shown(), `24h would cover: exactly this "path", any "content", and no other argument`)
	o.Tap(card, "approve_grant")
	o.Ended(run)
	if o.Asks(rig.Call("write", `{"path":"notes.txt","content":"later"}`), "decline") {
		t.Error("a call that the card covered asked again")
	}

	staysOut := func(call modelsim.Call, resource func() error) {
		t.Helper()
		run := o.Start(rig.Step{call})
		o.Decline(o.Await("the run's card", func(m slacksim.Message) bool { return record.RunOf(m.Value("approve")) == run }), "")
		o.Denied(rig.Denial{Run: run, Call: call, State: record.Declined, By: rig.Owner, Resource: resource})
	}
	kept := o.Holds("notes.txt", "later")
	staysOut(write("notes.txt.bak"), o.Absent("notes.txt.bak"))
	staysOut(rig.Call("write", `{"path":"notes.txt","content":"forced","force":true}`), kept)
	staysOut(rig.Call("move", `{"source":"notes.txt","destination":"gone.txt"}`), kept)
	o.Advance(24 * time.Hour)
	staysOut(rig.Call("write", `{"path":"notes.txt","content":"a day on"}`), kept)
}

func TestPromiseAtMostOnce(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true, LeaseTerm: 2 * time.Second}, "rules:\n  - {tool: office.wait, action: allow}")
	kill := o.spawn()
	slow := rig.Call("wait", `{"name":"go"}`)
	run := o.Start(rig.Step{slow}, rig.Step{slow})
	o.received("wait", 1)
	kill()
	o.put("go", "") // a second sending would now succeed at once
	o.Serve()

	// The rule allows the model's repeat, and it asks all the same.
	o.say("decline", o.waiting(run, 1)[0].ID)
	o.told(run, "OUTCOME UNKNOWN", "NOT RUN")
	if calls := o.Calls("wait"); len(calls) != 1 {
		t.Errorf("the server received the call %d times", len(calls))
	}
}

// Not parallel, since it counts the goroutines of the whole process.
func TestPromiseAWaitingRunIsData(t *testing.T) {
	const runs, wobble = 60, 10
	o := prepareAlone(t, rig.Options{NoSlack: true}, fmt.Sprint("propose_after: 0\nmax_live_runs: ", runs))
	first := o.Serve()
	var names, ids, asks []string
	var withOne int
	for i := range runs {
		names = append(names, fmt.Sprint(i, ".txt"))
		ids = append(ids, o.Start(rig.Step{write(names[i])}))
		if asks = append(asks, o.waiting(ids[i], 1)[0].ID); i == 0 {
			withOne = runtime.NumGoroutine()
		}
	}
	o.Until(fmt.Sprint("the goroutines to fall back to ", withOne), func() bool { return runtime.NumGoroutine() <= withOne+wobble })

	first.Stop()
	o.Serve().Stop()
	o.written()
	o.Serve()
	for _, ask := range asks {
		o.say("approve", ask)
	}
	for i, id := range ids {
		o.told(id, "wrote "+names[i])
	}
	o.written(names...)
}

func TestPromiseTheLedgerIsWrittenInTheSameCommit(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true}, "")
	daemon := o.Serve()
	run := o.Start(rig.Step{write("a.txt")})
	ask := o.waiting(run, 1)[0]
	daemon.Stop() // so that nothing can catch the ledger up afterwards

	approve := func(after error) error {
		return o.App.Store.Update(o.Ctx, func(tx *store.Tx) error {
			_, err := o.App.Gate.Decide(tx, record.Answer{ID: ask.ID, Actor: record.Operator("test"), Choice: record.Approve})
			return errors.Join(err, after)
		})
	}
	stands := func(state record.State, last record.EventKind) {
		t.Helper()
		events := rig.Read(o.Rig, func(tx *store.Tx) []record.Event { return tx.Ledger(run) })
		call, event := rig.Read(o.Rig, store.Call(ask.Calls[0].ID).OrNew), events[len(events)-1]
		if call.State != state || event.State != state || event.Kind != last {
			t.Fatalf("the call is %s, and the ledger ends with %+v", call.State, event)
		}
	}
	if approve(errors.New("given up before the commit")) == nil {
		t.Fatal("the commit went through")
	}
	stands(record.Waiting, record.EventAsked)

	o.Must(approve(nil))
	stands(record.Ready, record.EventDecided)
	o.Serve()
	o.Ended(run)
	var kinds []string
	for _, event := range listed[record.Event](o, "log", run) {
		kinds = append(kinds, string(event.Kind))
	}
	if got, want := strings.Join(kinds, " "), "began requested judged asked decided started finished sealed"; got != want {
		t.Errorf("the ledger has %q, want %q", got, want)
	}
}
