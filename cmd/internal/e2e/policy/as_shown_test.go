package policy

import (
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

func TestAnEditCannotBecomeACallThatWasDeclined(t *testing.T) {
	o := serve(t, "")
	o.Start(rig.Step{write("a.txt", "x")}, rig.Step{write("b.txt", "x")})
	o.Decline(o.Card("a.txt"), "not a")
	owner := o.Slack.As(rig.Second)
	form, err := owner.Open(o.Ctx, o.Card("b.txt"), "more", slacksim.Choose("Edit"))
	o.Must(err)
	mistakes, err := owner.Submit(o.Ctx, form, slacksim.Form{Text: map[string]string{"path": "a.txt"}})
	o.Must(err)
	o.says(mistakes[form.Inputs[0].BlockID], "was declined in this run")
	o.ran("write", "path")
}

func TestAnEditCannotBecomeACallWhoseHoldWasCancelled(t *testing.T) {
	o := serve(t, "rules:\n  - {tool: office.write, when: {path: a.txt}, action: notify, hold: 5m}")
	o.Start(rig.Step{write("a.txt", "x"), write("b.txt", "x")})
	o.Tap(o.Offering("cancel", "a.txt"), "cancel")
	owner := o.Slack.As(rig.Second)
	form, err := owner.Open(o.Ctx, o.Card("b.txt"), "more", slacksim.Choose("Edit"))
	o.Must(err)
	mistakes, err := owner.Submit(o.Ctx, form, slacksim.Form{Text: map[string]string{"path": "a.txt"}})
	o.Must(err)
	o.says(mistakes[form.Inputs[0].BlockID], "was declined in this run")
	o.ran("write", "path")
}

func TestRevertUndoesNoMoreThanItsNoticeShowed(t *testing.T) {
	o := serve(t, `tools:
  office.move: {reversibility: free, reach: team, undo: {tool: office.move, args: {source: "{args.destination}", destination: "{args.source}"}}}`)
	o.put("a", "1")
	o.put("b", "2")
	run, resume := o.pausedBetween(rig.Step{move("a", "a2")}, rig.Step{move("b", "b2")})
	ofOne := o.Offering("revert", "a2")
	resume()
	o.Ended(run)
	o.Tap(ofOne, "revert")
	o.Showing("has made more such calls")
	o.ran("move", "source", "a", "b")
}

func TestNoCallOfABatchCanBeGranted(t *testing.T) {
	o := serve(t, "")
	var step rig.Step
	for _, name := range strings.Split("abcdef", "") {
		step = append(step, write(name, "x"))
	}
	run := o.Start(step)
	o.card(run)
	o.refused("cannot be granted", "approve", record.CallID(run, 1, 1), "--grant")
	o.ran("write", "path")
}

func TestAnAlwaysAskCallKeepsItsOwnCardPastAStopCondition(t *testing.T) {
	o := serve(t, "rules:\n  - {tool: office.refund, when: {amount: {min: 500}}, action: always_ask}\n  - {tool: office.refund, action: allow}")
	refund := func(amount string) modelsim.Call {
		return with(rig.Call("refund", `{"order":1,"amount":`+amount+`}`), `"_review":{"stop_conditions":[{"signal":"calls","over":1}]}`)
	}
	cards := o.cards(o.Start(rig.Step{refund("5"), refund("6"), refund("7"), refund("5000")}), 2)
	for _, card := range cards {
		if strings.Contains(card.Shown(), "amount: 5000") == strings.Contains(card.Shown(), "amount: 6") {
			t.Errorf("the large refund shares a card:\n%s", card.Shown())
		}
	}
}
