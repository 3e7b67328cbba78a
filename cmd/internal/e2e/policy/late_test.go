package policy

import (
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

func TestADeclineThatLosesARaceStillStopsTheRunAndKeepsItsReason(t *testing.T) {
	o := serve(t, "")
	run := o.Start(rig.Step{write("a.txt", "x"), write("b.txt", "x")})
	card := o.Card("a.txt")
	owner := o.Slack.As(rig.Owner)
	form, err := owner.Open(o.Ctx, card, "decline")
	o.Must(err)
	o.Must(o.Slack.As(rig.Second).Tap(o.Ctx, card, "approve"))
	o.Becomes(card, "It ran.")

	_, err = owner.Submit(o.Ctx, form, slacksim.Form{Text: map[string]string{"Reason": "wrong folder"}, Tick: []string{"Stop"}})
	o.Must(err)
	told, _ := o.Slack.Modal(rig.Owner)
	o.says(told.Shown(), "already approved by <@"+rig.Second+">; it ran", "run is stopped", "reason will still reach")
	if state := o.Ended(run).State; state != record.RunStopped {
		t.Errorf("the run is %s", state)
	}
	o.ran("write", "path", "a.txt")
	next := o.Start()
	o.Ended(next)
	o.says(o.Heard(next).Opening, "too late: it had run", "wrong folder")
}

func TestADeclineThatLosesToAGrantStillRefusesTheSameCall(t *testing.T) {
	o := serve(t, "")
	run, resume := o.pausedBetween(rig.Step{write("a.txt", "x")}, rig.Step{write("a.txt", "x")})
	card := o.Card("a.txt")
	o.Tap(card, "approve_grant")
	o.Becomes(card, "It ran.")
	o.refused("already approved", "decline", card.Value("decline"), "--reason", "wrong file")
	resume()
	o.says(o.Finish(run)[1], `"wrong file"`)
	o.ran("write", "path", "a.txt")
}

func TestASecondDeclineWithTheSameReasonCanStillStopAndRemember(t *testing.T) {
	o := serve(t, "")
	run := o.Start(rig.Step{write("a.txt", "x"), write("b.txt", "x")})
	ask := o.Card("a.txt").Value("decline")
	o.cli("decline", ask, "--reason", "not today")
	o.refused("run is stopped", "decline", ask, "--reason", "not today", "--stop", "--remember")
	if state := o.Ended(run).State; state != record.RunStopped {
		t.Errorf("the run is %s", state)
	}
	o.says(o.cli("notes"), "not today")
	o.ran("write", "path")
}
