package policy

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

func (o office) delivered(card slacksim.Message) {
	o.T.Helper()
	o.Until("the delivery to be stored", func() bool {
		return !rig.Read(o.Rig, store.Message(record.CardSubject.Message(card.Value("approve"))).OrNew).DeliveredAt.IsZero()
	})
}

func TestStatsTimeAnAnswerFromDeliveryOrThatPersonsPreviousAnswer(t *testing.T) {
	o := serve(t, "ask_timeout: 2h")
	o.Slack.Fail("chat.postMessage", slacksim.Fault{Status: 503, Times: -1})
	run := o.Start(rig.Step{write("a", "1"), write("b", "2"), write("c", "3"), write("d", "4")}, rig.Step{write("a", "5")})
	o.Until("a failed post", func() bool { return o.Slack.Calls("chat.postMessage") > 0 })
	o.Slack.Heal("chat.postMessage")
	o.Advance(20 * time.Minute)
	cards := o.cards(run, 4)
	for _, card := range cards {
		o.delivered(card)
	}
	o.Advance(6 * time.Minute)
	o.answer(cards[0], "approve_grant")
	o.Becomes(cards[0], "It ran")
	o.Advance(6 * time.Minute)
	o.answer(cards[1], "decline")
	o.Must(o.Slack.As(rig.Second).Tap(o.Ctx, cards[2], "approve"))
	o.Becomes(cards[2], "It ran")
	o.Advance(2 * time.Hour)
	o.Ended(run)

	stats := printed[view.Stats](o, "stats")
	o.says(stats.Agents[0].Summary(), "4 asks in 1 run (4.0 per run), 1 spared", "50% approved, 25% declined, 25% expired")
	o.says(stats.Tools[0].Name+stats.Tools[0].Summary(), "bea office.write", "4 asks")
	o.says(fmt.Sprint(stats.Owners[0].Name, stats.Owners[0].Histogram), rig.Owner, "{1-10m 2} {over 10m 0}")
	o.says(fmt.Sprint(stats.Owners[1].Name, stats.Owners[1].Histogram), rig.Second, "{1-10m 0} {over 10m 1}")
	if out := o.cli("stats"); strings.Contains(out, "WARNING") {
		t.Errorf("a careful owner is warned:\n%s", out)
	}
}

func TestStatsWarnOfReflexesRubberStampsAndTooManyAsks(t *testing.T) {
	o := serveWith(t, rig.Options{NoSlack: true}, "propose_after: 0")
	// All of a step's answers are given in one commit, so all but the first take no time, however slow the machine.
	approveAll := func(asks int) {
		var step rig.Step
		for i := range asks {
			step = append(step, []rig.Step{{write(fmt.Sprint(i), "x")}, {rig.Mail(ana, fmt.Sprint(i))}}[i%2]...)
		}
		run := o.Start(step)
		var open []view.Card
		o.Until("the asks", func() bool { open = printed[[]view.Card](o, "asks"); return len(open) == asks })
		o.Must(o.App.Store.Update(o.Ctx, func(tx *store.Tx) error {
			for _, card := range open {
				if _, err := o.App.Gate.Decide(tx, record.Answer{ID: card.ID, Actor: record.Operator("owner"), Choice: record.Approve}); err != nil {
					return err
				}
			}
			return nil
		}))
		o.Ended(run)
	}
	warnings := func() []string { return printed[view.Stats](o, "stats").Agents[0].Warnings }
	approveAll(5)
	if got := warnings(); len(got) != 1 {
		t.Errorf("after 5 asks: %q", got)
	}
	approveAll(9)
	approveAll(9)
	if got := warnings(); len(got) != 2 {
		t.Errorf("after 23 asks: %q", got)
	}
	approveAll(1)
	o.says(o.cli("stats"), "WARNING: The median answer", "review: required", "WARNING: All 24 asks were approved", "Accept a proposal",
		"WARNING: Runs average 6.0 asks", "ask_budget")
}

func TestTheRatesAddUpWhenRunsAreStoppedOrStillWait(t *testing.T) {
	o := serve(t, "propose_after: 0")
	for i := range 3 {
		o.asks(write(fmt.Sprint(i), "x"), "approve")
		o.stopped(write("never", "x"))
	}
	o.says(o.cli("stats"), "6 asks in 6 runs", "50% approved, 0% declined, 0% expired, 50% cancelled.")
	o.card(o.Start(rig.Step{write("later", "x")}))
	o.says(o.cli("stats"), "7 asks in 7 runs", "Still waiting: 1. Of the rest, 50% approved")
}

func TestANotifyRuleSparesAnAskAndRevokingARuleChangesNoPastFigure(t *testing.T) {
	o := serve(t, movesNotify+"\nrules:\n  - {tool: office.move, action: notify}\n  - {tool: office.label, action: notify, hold: 1s}")
	spared := func(want int) {
		t.Helper()
		if got := printed[view.Stats](o, "stats").Agents[0].Spared; got != want {
			t.Errorf("%d calls were spared, want %d", got, want)
		}
	}
	o.shuffle()
	spared(2)
	o.Ended(o.Start(rig.Step{rig.Call("label", `{"ids":["m1"],"name":"paid"}`)}))
	spared(3)

	for range 3 {
		o.asks(write("notes.txt", "x"), "approve")
	}
	proposal := o.Offering("accept_rule", "office.write")
	o.Must(o.Slack.As(rig.Admin).Tap(o.Ctx, proposal, "accept_rule"))
	o.Becomes(proposal, "these lines are in the agent's file")
	o.passes(write("notes.txt", "x"))
	spared(4)
	o.cli("rules", "revoke", printed[[]view.Rule](o, "rules")[0].ID)
	spared(4)
}
