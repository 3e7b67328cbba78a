package policy

import (
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/view"
)

func TestAGrantCoversItsScopeAndNothingElse(t *testing.T) {
	o := serve(t, "propose_after: 0")
	o.Named("cal", "")
	card := o.card(o.Start(rig.Step{rig.Mail("#ops", "one")}))
	o.says(card.Shown(), `24h would cover: exactly this "to", any "body" and "subject", and no other argument`)
	o.answer(card, "approve_grant")
	o.Ended(record.RunOf(card.Value("approve")))

	o.passes(rig.Mail("#ops", "two"))
	o.passes(rig.Call("send", `{"body":"three", "to":"\u0023ops"}`))
	o.stopped(rig.Mail("#ops-public", "no"))
	o.stopped(with(rig.Mail("#ops", "no"), `"bcc":"`+raj+`"`))
	o.stopped(rig.Call("send", `{"to":["#ops"],"body":"no"}`))
	other := o.Play("cal", modelsim.Steps(rig.Step{rig.Mail("#ops", "no")}))
	o.answer(o.card(other), "decline")
	o.Ended(other)
	o.ran("send", "body", "one", "two", "three")
}

func TestAGrantSeesThroughKeyOrderAndTheSpellingOfNumbers(t *testing.T) {
	o := serve(t, "")
	o.asks(rig.Call("refund", `{"order":9007199254740993,"amount":5}`), "approve_grant")
	o.passes(rig.Call("refund", `{"amount":5.0,"order":9007199254740993}`))
	o.stopped(rig.Call("refund", `{"order":9007199254740992,"amount":5}`))
	o.stopped(rig.Call("refund", `{"order":9007199254740993}`))
}

func TestAPlainApproveCoversOneCall(t *testing.T) {
	o := serve(t, "")
	run := o.Start(rig.Step{write("a", "one")}, rig.Step{write("a", "one")})
	o.answer(o.card(run), "approve")
	o.answer(o.card(run), "decline")
	o.Ended(run)
	o.ran("write", "content", "one")
	o.stopped(write("a", "one"))
}

func TestABlockBeatsALiveGrant(t *testing.T) {
	o := serve(t, "")
	o.asks(write("a", "one"), "approve_grant")
	o.Agent("rules:\n  - {tool: office.write, when: {path: a}, action: block}")
	o.Denied(rig.Denial{Run: o.Start(rig.Step{write("a", "two")}), Call: write("a", "two"), State: record.Refused, Resource: o.Holds("a", "one")})
}

func anotherServer(o office) string {
	return "servers:\n  office: " + strings.Replace(o.Office(), `calls.jsonl"`, `./calls.jsonl"`, 1) + "\n"
}

func revokeGrant(o office) { o.cli("grants", "revoke", printed[[]view.Grant](o, "grants")[0].ID) }

func TestAGrantEnds(t *testing.T) {
	t.Parallel()
	const asking = "rules:\n  - {tool: office.write, action: ask}"
	for name, end := range map[string]func(office){
		"when revoked":                 revokeGrant,
		"a day after it was made":      func(o office) { o.Advance(time.Hour) },
		"when its server changes":      func(o office) { o.Agent(anotherServer(o) + asking) },
		"when its asking rule changes": func(o office) { o.Agent("rules:\n  - {tool: office.write, when: {path: a}, action: ask}") },
		"when its rule always asks":    func(o office) { o.Agent("rules:\n  - {tool: office.write, action: always_ask}") },
	} {
		t.Run(name, func(t *testing.T) {
			o := serve(t, asking)
			o.asks(write("a", "one"), "approve_grant")
			o.Advance(23 * time.Hour)
			o.Agent("# a comment moves the rule, but does not change it\n" + asking)
			o.passes(write("a", "two"))
			end(o)
			run := o.Start(rig.Step{write("a", "three")})
			o.answer(o.card(run), "decline")
			o.Denied(rig.Denial{Run: run, Call: write("a", "three"), State: record.Declined, By: rig.Owner, Resource: o.Holds("a", "two")})
		})
	}
}

func TestAlwaysAskTakesNoGrant(t *testing.T) {
	o := serve(t, "rules:\n  - {tool: office.write, when: {content: {matches: secret}}, action: always_ask}")
	o.asks(write("a", "one"), "approve_grant")
	run := o.Start(rig.Step{write("a", "a secret")})
	card := o.card(run)
	if card.Has("approve_grant") {
		t.Error("the card offers a grant")
	}
	o.refused("cannot be granted", "approve", card.Value("approve"), "--grant")
	o.answer(card, "decline")
	o.Denied(rig.Denial{Run: run, Call: write("a", "a secret"), State: record.Declined, By: rig.Owner, Resource: o.Holds("a", "one")})
}

func TestAGrantDoesNotAnswerACardThatIsAlreadyWaiting(t *testing.T) {
	o := serve(t, "")
	run := o.Start(rig.Step{write("a", "one"), write("a", "two")}, rig.Step{write("a", "two")})
	cards := o.cards(run, 2)
	o.answer(cards[0], "approve_grant")
	o.Becomes(cards[0], "It ran")
	o.answer(cards[1], "decline")
	o.Denied(rig.Denial{Run: run, Call: write("a", "two"), State: record.Declined, By: rig.Owner, Resource: o.Holds("a", "one")})
	o.says(o.Finish(run)[2], "NOT RUN", "declined this same call earlier")
}

func TestNothingRepeatsAnIrreversibleCallUnasked(t *testing.T) {
	o := serve(t, "tools:\n  office.*: {reversibility: irreversible}\nrules:\n  - {tool: office.write, action: allow}")
	o.asks(rig.Mail(ana, "one"), "approve_grant")
	for _, call := range []modelsim.Call{rig.Mail(ana, "two"), write("a", "two")} {
		for _, steps := range [][]rig.Step{{{call}, {call}}, {{call, call}}} {
			before, run := len(o.Calls("")), o.Start(steps...)
			card := o.card(run)
			o.says(card.Shown(), "This repeats a call of the same run")
			if card.Has("approve_grant") {
				t.Error("a repeat can be granted")
			}
			o.answer(card, "decline")
			if o.Ended(run); len(o.Calls("")) != before+1 {
				t.Errorf("%s ran %d times", call.Tool, len(o.Calls(""))-before)
			}
		}
	}
	if o.card(o.Start(rig.Step{rig.Call("refund", `{"order":7}`)})).Has("approve_grant") {
		t.Error("a refund, of which nothing may vary, can be granted")
	}
}

func TestStartingJudgesAgain(t *testing.T) {
	t.Parallel()
	const (
		waits  = "rules:\n  - {tool: office.wait, action: allow}\n"
		allows = waits + "  - {tool: office.write, action: allow}"
	)
	rules := func(more string) func(office, string) { return func(o office, _ string) { o.Agent(waits + more) } }
	for name, c := range map[string]struct {
		keys   string
		change func(o office, run string)
		why    string
	}{
		"allow became ask":        {allows, rules(""), "stricter"},
		"allow became a hold":     {allows, rules("  - {tool: office.write, action: notify, hold: 1m}"), "stricter"},
		"allow became block":      {allows, rules("  - {tool: office.write, action: block}"), "blocks it"},
		"a grant met always_ask":  {waits, rules("  - {tool: office.write, action: always_ask}"), "stricter"},
		"the grant was revoked":   {waits, func(o office, _ string) { revokeGrant(o) }, "revoked"},
		"the server changed":      {allows, func(o office, _ string) { o.Agent(anotherServer(o) + allows) }, "has changed"},
		"the run was stopped":     {allows, func(o office, run string) { o.cli("stop", run) }, "stopped"},
		"the permission grew old": {allows, func(o office, _ string) { o.Advance(31 * time.Minute) }, "lapsed"},
	} {
		t.Run(name, func(t *testing.T) {
			o := serve(t, c.keys)
			o.Asks(write("a", "one"), "approve_grant")
			// The server takes one call at a time, so the write is let through but cannot start yet.
			run := o.Start(rig.Step{rig.Call("wait", `{"name":"go"}`), write("a", "two")})
			o.Until("the wait to start", func() bool { return len(o.Calls("wait")) == 1 })
			c.change(o, run)
			o.put("go", "")
			o.Denied(rig.Denial{Run: run, Call: write("a", "two"), State: record.Cancelled, Resource: o.Holds("a", "one")})
			o.says(o.cli("log", run), c.why)
		})
	}
}

func TestABlockAddedWhileACardWaitsBeatsTheOwnersYes(t *testing.T) {
	o := serve(t, "")
	run := o.Start(rig.Step{write("a", "one")})
	card := o.card(run)
	o.Agent("rules:\n  - {tool: office.write, action: block}")
	o.answer(card, "approve")
	o.Denied(rig.Denial{Run: run, Call: write("a", "one"), State: record.Cancelled, By: rig.Owner, Resource: o.Absent("a")})
	o.Becomes(card, "It did not run")
}

func TestAfterAnUnknownOutcomeTheSameCallAsks(t *testing.T) {
	o := serve(t, "rules:\n  - {tool: office.crash, action: allow}")
	crash := rig.Call("crash", `{}`)
	run := o.Start(rig.Step{crash}, rig.Step{crash})
	card := o.card(run)
	o.says(card.Shown(), "its outcome is unknown")
	o.answer(card, "decline")
	o.says(strings.Join(o.Finish(run), "\n"), "OUTCOME UNKNOWN", "NOT RUN")
	if sent := len(o.Calls("crash")); sent != 1 {
		t.Errorf("it was sent %d times", sent)
	}
}

func TestAnUnknownOutcomeStopsTheSameCallLaterInItsStep(t *testing.T) {
	o := serve(t, "rules:\n  - {tool: office.crash, action: allow}")
	crash := rig.Call("crash", `{}`)
	told := o.Finish(o.Start(rig.Step{crash, crash, crash}))
	o.says(told[0], "OUTCOME UNKNOWN")
	o.says(told[2], "NOT RUN", "its outcome is unknown")
	if sent := len(o.Calls("crash")); sent != 1 {
		t.Errorf("it was sent %d times", sent)
	}
}
