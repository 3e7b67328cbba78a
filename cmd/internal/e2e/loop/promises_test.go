package loop

import (
	"bytes"
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/redistest"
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
	const opening = "Not \"draft.txt\" — <use> *final.txt* & ask Raj.\n\tSecond line, ñ 🙂 "
	reason := opening + strings.Repeat("x", 2900)
	o := serving(t, "")
	run := o.Play("bea", func(c modelsim.Conversation) modelsim.Reply {
		switch {
		case c.Step == 0:
			return modelsim.Reply{Calls: rig.Step{write("draft.txt")}}
		case c.Step == 1 && strings.Contains(c.Told(), reason):
			return modelsim.Reply{Calls: rig.Step{rig.Call("search", `{"query":"final"}`), write("draft.txt")}}
		}
		return modelsim.Reply{Text: "Finished."}
	})
	o.Decline(o.Card("draft.txt"), reason)
	if told := o.told(run, "", "final", "NOT RUN"); !strings.HasPrefix(told[0], "NOT RUN.") {
		t.Errorf("the result does not open by saying that the call was not run: %.300q", told[0])
	}
	o.unwritten(run, "draft.txt", record.Declined, rig.Owner)

	stopped := o.Start(rig.Step{write("other.txt")})
	o.Decline(o.Card("other.txt"), "Never on a Friday.", "Stop")
	o.ends(stopped, record.RunStopped)
	next := o.Start()
	o.Ended(next)
	o.has(o.Heard(next).Opening, "Never on a Friday.")
}

func TestPromiseSilenceIsANo(t *testing.T) {
	o := prepare(t, rig.Options{}, "")
	daemon := o.Serve()
	run := o.Start(rig.Step{write("answered.txt"), write("ignored.txt")})
	answered, ignored := o.Card("answered.txt"), o.Card("ignored.txt")
	if ask := o.waiting(run, 2)[0]; ask.Deadline.Sub(ask.AskedAt) != 30*time.Minute {
		t.Errorf("asked at %v, with a deadline of %v", ask.AskedAt, ask.Deadline)
	}
	o.Advance(28 * time.Minute)
	o.Tap(answered, "approve")
	o.Becomes(answered, "It ran.")

	daemon.Stop() // so that the deadline passes and no timer fires
	o.Advance(2 * time.Minute)
	late := record.Answer{ID: ignored.Value("approve"), Actor: record.Operator("test"), Choice: record.Approve}
	if o.App.Store.Update(o.Ctx, func(tx *store.Tx) error { _, err := o.App.Gate.Decide(tx, late); return err }) == nil {
		t.Fatal("an approval was taken after the deadline")
	}
	o.Serve()
	o.lacks(o.told(run, "wrote answered.txt", "NOT RUN. The ask expired")[1], "declined")
	o.unwritten(run, "ignored.txt", record.Expired, "")
	if card := o.Becomes(ignored, "Expired"); card.Has("approve") || !card.Has("run_again") {
		t.Errorf("the expired card has the wrong buttons:\n%s", card.Shown())
	}

	o.Slack.Fail("chat.postMessage", slacksim.Fault{Status: 503, Times: -1})
	unseen := o.Start(rig.Step{write("unseen.txt")})
	o.waiting(unseen, 1)
	o.Advance(pastTheDeadline)
	o.unwritten(unseen, "unseen.txt", record.Expired, "")
}

func TestPromiseAYesIsNoWiderThanItsCardSaid(t *testing.T) {
	o := serving(t, "propose_after: 0")
	o.Asks(write("notes.txt"), "approve")
	if !o.Asks(write("notes.txt"), "approve") {
		t.Fatal("a yes to one call let a later one through")
	}

	run := o.Start(rig.Step{write("notes.txt")})
	card := o.cardOf(run)
	o.has(card.Shown(), `24h would cover: exactly this "path", any "content", and no other argument`)
	o.Tap(card, "approve_grant")
	o.Ended(run)
	if o.Asks(rig.Call("write", `{"path":"notes.txt","content":"later"}`), "decline") {
		t.Error("a call that the card covered asked again")
	}

	staysOut := func(agent string, call modelsim.Call, resource func() error) {
		t.Helper()
		run := o.Play(agent, modelsim.Steps(rig.Step{call}))
		o.Decline(o.cardOf(run), "")
		o.Denied(rig.Denial{Run: run, Call: call, State: record.Declined, By: rig.Owner, Resource: resource})
	}
	kept := o.Holds("notes.txt", "later")
	staysOut("bea", write("notes.txt.bak"), o.Absent("notes.txt.bak"))
	staysOut("bea", rig.Call("write", `{"path":"notes.txt","content":"forced","force":true}`), kept)
	staysOut("bea", rig.Call("move", `{"source":"notes.txt","destination":"gone.txt"}`), kept)
	o.Named("cal", "")
	staysOut("cal", rig.Call("write", `{"path":"notes.txt","content":"by another agent"}`), kept)
	o.Advance(24 * time.Hour)
	staysOut("bea", rig.Call("write", `{"path":"notes.txt","content":"a day on"}`), kept)
}

// cardOf waits for a run's open ask, and ends the test if the run ends without one.
func (o office) cardOf(run string) slacksim.Message {
	o.T.Helper()
	var card slacksim.Message
	o.Until("the run's card", func() bool {
		if rig.Read(o.Rig, store.Run(run).OrNew).State != record.RunLive {
			o.T.Fatalf("the run ended without asking, and the model was told %q", o.Finish(run))
		}
		for _, card = range o.Slack.Messages() {
			if record.RunOf(card.Value("approve")) == run {
				return true
			}
		}
		return false
	})
	return card
}

func TestPromiseAtMostOnce(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true, LeaseTerm: 2 * time.Second}, "rules: [{tool: office.wait, action: allow}, {tool: office.crash, action: allow}]")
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

	o.told(o.Start(rig.Step{rig.Call("crash", "{}")}), "OUTCOME UNKNOWN")
	if calls := o.Calls("crash"); len(calls) != 1 {
		t.Errorf("the server received the call that it died of %d times", len(calls))
	}

	// The second ask keeps the run live while the first is approved again.
	run = o.Start(rig.Step{write("a.txt"), write("b.txt")})
	asks := o.waiting(run, 2)
	o.say("approve", asks[0].ID)
	o.Until("the call to end", func() bool { return rig.Read(o.Rig, store.Call(asks[0].Calls[0].ID).OrNew).State.Final() })
	o.refuses("already approved", "approve", asks[0].ID)
	o.say("approve", asks[1].ID)
	o.Ended(run)
	o.written("a.txt", "b.txt")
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
	kill := o.spawn() // which shares no memory with those that asked
	for _, ask := range asks[1:] {
		o.say("approve", ask)
	}
	for i := 1; i < runs; i++ {
		o.told(ids[i], "wrote "+names[i])
	}
	kill()
	o.Serve()
	o.Advance(pastTheDeadline)
	o.unwritten(ids[0], names[0], record.Expired, "")
	o.written(names[1:]...)
}

// A replica can die between any two commits, so the ledger and the records must agree before each of them.
func TestPromiseTheLedgerIsWrittenInTheSameCommit(t *testing.T) {
	t.Parallel()
	server := redistest.Scratch(t)
	proxy := redistest.NewProxy(t, server)
	o := office{rig.New(t, rig.Options{RedisURL: server.URL()}), server.URL()}
	o.Agent("rules: [{tool: office.search, action: allow}, {tool: office.write, when: {path: blocked.txt}, action: block}]")
	step := rig.Step{write("approved.txt"), search, write("blocked.txt"), write("declined.txt"), write("ignored.txt")}
	run := o.Start(step)

	var looks atomic.Int64
	proxy.BeforeCommits(func() {
		looks.Add(1)
		if gap, err := o.ledgerGap(run, len(step)); gap != "" || err != nil {
			t.Errorf("between two commits, %s (error: %v)", gap, err)
		}
	})
	defer proxy.LoseReplies(nil)
	settings, err := os.ReadFile(o.SettingsPath())
	o.Must(err)
	proxied := filepath.Join(o.Dir, "proxied.yaml")
	o.Must(os.WriteFile(proxied, bytes.Replace(settings, []byte(server.URL()), []byte(proxy.URL()), 1), 0o600))
	o.ServeFrom(proxied)

	approved := o.Card("approved.txt")
	o.Tap(approved, "approve")
	o.Becomes(approved, "It ran.")
	declined := o.Card("declined.txt")
	o.Decline(declined, "")
	o.Becomes(declined, "Declined")
	o.Advance(pastTheDeadline)
	o.Ended(run)
	if looks.Load() == 0 {
		t.Error("no commit passed through the proxy")
	}
	var kinds []string
	for _, event := range listed[record.Event](o, "log", run) {
		if event.Call == "" || event.Call == record.CallID(run, 1, 1) {
			kinds = append(kinds, string(event.Kind))
		}
	}
	if got, want := strings.Join(kinds, " "), "began requested judged asked decided started finished sealed"; got != want {
		t.Errorf("the ledger has %q, want %q", got, want)
	}
}

// ledgerGap says where a run of one step and its ledger disagree, or is empty.
func (o office) ledgerGap(run string, calls int) (gap string, err error) {
	for steady := false; !steady && err == nil; { // an earlier commit may still land between the reads
		err = o.App.Store.View(o.Ctx, func(tx *store.Tx) error {
			events, logged := tx.Ledger(run), map[string]record.State{}
			for _, event := range events {
				logged[event.Call] = event.State
			}
			gap = ""
			for _, id := range record.CallIDs(run, 1, calls) {
				if state := store.Call(id).OrNew(tx).State; state != logged[id] {
					gap = fmt.Sprintf("call %s is %q, and %q in the ledger", id, state, logged[id])
				}
			}
			sealed := slices.ContainsFunc(events, func(event record.Event) bool { return event.Kind == record.EventSealed })
			if state := store.Run(run).OrNew(tx).State; sealed == (state == record.RunLive) {
				gap = fmt.Sprintf("the run is %s, and its ledger's seal is there: %t", state, sealed)
			}
			steady = tx.LedgerCount(run) == len(events)
			return nil
		})
	}
	return gap, err
}
