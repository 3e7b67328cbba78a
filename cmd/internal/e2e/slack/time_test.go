package slack_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

func TestMoreTimeAddsOneTimeoutUpToADay(t *testing.T) {
	o := open(t, rig.Options{}, "ask_timeout: 10h")
	run, card := o.ask("a.txt")
	for _, want := range []time.Duration{20 * time.Hour, 24 * time.Hour} {
		o.Tap(card, "more", slacksim.Choose("More time"), slacksim.Twice())
		stored := o.waiting(run)[0]
		if got := stored.Deadline.Sub(stored.AskedAt); got != want {
			t.Fatalf("the ask waits %s, want %s", got, want)
		}
		o.Becomes(card, stored.Deadline.UTC().Format("Mon 2 Jan 15:04"))
	}
	o.Tap(card, "more", slacksim.Choose("More time"))
	o.told(rig.Owner, "a day is the most")
	o.Advance(23 * time.Hour)
	o.Tap(card, "approve")
	o.Ended(run)
	o.wrote("a.txt")
}

func TestAStepGetsOneReminderAtHalfTimeAsANewMessage(t *testing.T) {
	o := open(t, rig.Options{}, "")
	o.Serve()
	run := o.Start(rig.Step{write("a.txt"), write("b.txt"), write("c.txt")})
	o.Card("c.txt")
	o.Advance(14 * time.Minute)
	o.Tap(o.Card("a.txt"), "approve")
	o.Showing("It ran.")
	if early := o.posted("Reminder"); len(early) > 0 {
		t.Fatal("the reminder came before half time")
	}
	o.Advance(time.Minute)
	reminder := o.Showing("Reminder")
	has(t, reminder.Text, "2 asks", "<@"+rig.Owner+">")
	has(t, reminder.Shown(), "b.txt", "c.txt")
	lacks(t, reminder.Shown(), "a.txt")

	o.Advance(16 * time.Minute)
	o.Ended(run)
	o.Showing("has finished")
	o.Becomes(reminder, "no longer open")
	if reminders := len(o.posted("Reminder")) + len(o.posted("this reminder")); reminders != 1 {
		t.Errorf("want one reminder, got %d", reminders)
	}
	o.wrote("a.txt")
}

func TestTheTimerRunsOnlyInTheOwnersHours(t *testing.T) {
	opens := time.Now().UTC().Add(6 * time.Hour).Truncate(time.Hour)
	o := open(t, rig.Options{}, fmt.Sprintf(`owner_hours: "Mon-Sun %s-%s"`, opens.Format("15:04"), opens.Add(50*time.Minute).Format("15:04")))
	run, card := o.ask("a.txt")
	has(t, card.Shown(), "No answer by "+opens.Add(30*time.Minute).Format("Mon 2 Jan 15:04"))

	o.Advance(opens.Sub(o.App.Store.Now()) + time.Minute)
	has(t, o.Showing("While you were away").Shown(), "a.txt", "<@"+rig.Owner+">")
	o.undecided(run)
	o.Advance(15 * time.Minute)
	o.Showing("Reminder")
	o.Advance(15 * time.Minute)
	o.Becomes(card, "Expired")
	o.Ended(run)
	o.wrote()
}

func TestRunAgainStartsOneNewRunThatAsksAfresh(t *testing.T) {
	o := open(t, rig.Options{}, "max_live_runs: 3")
	first, card := o.ask("a.txt")
	o.Advance(31 * time.Minute)
	o.Ended(first)
	expired := o.Becomes(card, "Expired")
	o.Must(o.Slack.As(rig.Stranger).Tap(o.Ctx, expired, "run_again"))
	o.told(rig.Stranger, "Only the owners")
	o.Tap(expired, "run_again", slacksim.Twice())
	o.told(rig.Owner, "Started bea")

	again := slices.DeleteFunc(o.runs(), func(run string) bool { return run == first })
	if len(again) != 1 {
		t.Fatalf("the new runs are %q", again)
	}
	card = o.Card("a.txt")
	o.undecided(again[0])
	o.Tap(card, "approve")
	o.Ended(again[0])
	o.wrote("a.txt")
}

func TestRunAgainWorksOnceForARunAndItsCardsShowIt(t *testing.T) {
	o := open(t, rig.Options{}, "max_live_runs: 3")
	first := o.Start(rig.Step{write("a.txt"), write("b.txt")})
	a, b := o.Card("a.txt"), o.Card("b.txt")
	o.Advance(31 * time.Minute)
	o.Ended(first)
	a, b = o.Becomes(a, "Run again"), o.Becomes(b, "Run again")
	o.Tap(a, "run_again")
	o.told(rig.Owner, "Started bea")
	for _, card := range []slacksim.Message{a, b} {
		o.Must(o.Slack.As(rig.Second).Tap(o.Ctx, card, "run_again"))
		if o.Becomes(card, "Started again by <@"+rig.Owner+">").Has("run_again") {
			t.Error("Run again is still offered")
		}
	}
	o.told(rig.Second, "already started again by <@"+rig.Owner+">")
	if runs := o.runs(); len(runs) != 2 {
		t.Errorf("the runs are %q", runs)
	}
}

func TestAReminderFollowsItsAskAndMoreTimeBringsAnother(t *testing.T) {
	o := open(t, rig.Options{}, "ask_timeout: 2h")
	run, card := o.ask("a.txt")
	o.Advance(61 * time.Minute)
	first := o.Showing("Reminder")
	o.Tap(card, "more", slacksim.Choose("More time"))
	deadline := "No answer by " + o.waiting(run)[0].AskedAt.Add(4*time.Hour).UTC().Format("Mon 2 Jan 15:04")
	o.Becomes(first, deadline)

	o.Advance(2 * time.Hour)
	second := o.Await("a second reminder", func(m slacksim.Message) bool { return m.TS != first.TS && strings.Contains(m.Text, "Reminder") })
	has(t, second.Shown(), deadline)
	o.command(rig.Owner, "stop bea")
	for _, reminder := range []slacksim.Message{first, second} {
		lacks(t, o.Becomes(reminder, "no longer open").Shown(), "No answer by")
	}
	o.Showing("Bea was stopped by <@" + rig.Owner + ">")
}
