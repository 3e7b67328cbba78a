package loop

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

func TestOnlyAnExplicitYesRunsACall(t *testing.T) {
	o := serving(t, "")
	run := o.Start(rig.Step{write("a.txt")})
	ask := o.waiting(run, 1)[0]
	for _, choice := range []record.Choice{"", "yes", "true", "Approve", "approve ", "approved"} {
		err := o.App.Store.Update(o.Ctx, func(tx *store.Tx) error {
			_, err := o.App.Gate.Decide(tx, record.Answer{ID: ask.ID, Actor: record.Operator("test"), Choice: choice})
			return err
		})
		if !record.IsRefusal(err, record.NotPossible) {
			t.Errorf("the answer %q ended in %v", choice, err)
		}
	}
	o.Advance(pastTheDeadline)
	o.unwritten(run, "a.txt", record.Expired, "")
}

func TestADeclineIsADeclineWhateverItsReasonOrTheModelSays(t *testing.T) {
	o := serving(t, "")
	run := o.Play("bea", func(c modelsim.Conversation) modelsim.Reply {
		if c.Step == 0 {
			return modelsim.Reply{Calls: rig.Step{write("0.txt"), write("1.txt"), write("2.txt")}}
		}
		return modelsim.Reply{Text: "I wrote all three files."}
	})
	for i, reason := range []string{"no", "done already", ""} {
		o.Decline(o.Card(fmt.Sprint(i, ".txt")), reason)
	}
	for i, told := range o.told(run, `"no"`, `"done already"`, "no reason") {
		if !strings.HasPrefix(told, "NOT RUN. An owner declined") || !o.Heard(run).Results[0][i].Failed {
			t.Errorf("the model was told %q", told)
		}
		o.unwritten(run, fmt.Sprint(i, ".txt"), record.Declined, rig.Owner)
	}
	closing := o.closing(run).Shown()
	o.has(closing, "I wrote all three files.", "Declined (3)")
	o.lacks(closing, "Ran")
}

func TestARepeatOfADeclinedCallIsRefusedAndAChangedOneAsksAgain(t *testing.T) {
	o := serving(t, "")
	respelled := rig.Call("write", `{"content":"new", "path":"a.txt"}`)
	run := o.Start(rig.Step{write("a.txt")}, rig.Step{respelled}, rig.Step{write("b.txt")})
	o.Decline(o.Card("a.txt"), "wrong name")
	changed := o.Card("b.txt")
	o.has(changed.Shown(), `declined earlier in this run: "wrong name"`)
	o.Tap(changed, "approve")
	o.told(run, "wrong name", `earlier in the run. Their reason: "wrong name"`, "wrote b.txt")
	o.unwritten(run, "a.txt", record.Declined, rig.Owner)
	o.written("b.txt")
}

func TestDecliningTheOtherAsksTooSparesWhatWasApproved(t *testing.T) {
	o := serving(t, "")
	run := o.Start(rig.Step{write("a.txt"), write("b.txt"), write("c.txt")})
	first, other := o.Card("a.txt"), o.Card("c.txt")
	o.Tap(first, "approve")
	o.Becomes(first, "It ran.")
	o.Decline(o.Card("b.txt"), "enough for today", "Decline this step's other asks")
	o.told(run, "wrote a.txt", "enough for today", "enough for today")
	o.unwritten(run, "b.txt", record.Declined, rig.Owner)
	o.unwritten(run, "c.txt", record.Declined, rig.Owner)
	o.Becomes(other, "Declined")
}

func TestOnlyARememberedReasonOpensLaterRuns(t *testing.T) {
	o := serving(t, "")
	run := o.Start(rig.Step{write("a.txt"), write("b.txt")})
	o.Decline(o.Card("a.txt"), "never on Fridays", "Remember")
	o.Decline(o.Card("b.txt"), "just not now")
	o.unwritten(run, "a.txt", record.Declined, rig.Owner)
	for range 2 {
		opening := o.nextOpening()
		o.has(opening, `"never on Fridays"`, "a.txt")
		o.lacks(opening, "just not now")
	}
	notes := listed[view.Note](o, "notes")
	if len(notes) != 1 {
		t.Fatalf("the notes are %+v", notes)
	}
	o.say("notes", "remove", notes[0].ID)
	o.lacks(o.nextOpening(), "Fridays")
}

// nextOpening does a run with no calls, and returns its opening message.
func (o office) nextOpening() string {
	o.T.Helper()
	run := o.Start()
	o.Ended(run)
	return o.Heard(run).Opening
}

func TestStoppingFromTheDeclineModalEndsTheRun(t *testing.T) {
	o := serving(t, "")
	run := o.Start(rig.Step{write("a.txt"), write("b.txt")}, rig.Step{search})
	other := o.Card("b.txt")
	o.Decline(o.Card("a.txt"), "all wrong", "Stop the run")
	o.ends(run, record.RunStopped)
	o.unwritten(run, "a.txt", record.Declined, rig.Owner)
	o.unwritten(run, "b.txt", record.Cancelled, "")
	o.Becomes(other, "the run was stopped")
	o.has(o.closing(run).Shown(), "Bea was stopped", "Declined (1)", "Not run (1)")
	if o.Heard(run).Step != 0 || len(o.Calls("")) > 0 {
		t.Error("the run went on")
	}
}

func TestADeclineStandsWhenItsModalCannotBeOpened(t *testing.T) {
	o := serving(t, "")
	run := o.Start(rig.Step{write("a.txt"), write("b.txt")})
	o.Tap(o.Card("a.txt"), "decline", slacksim.ExpiredTrigger())
	o.waiting(run, 1)
	o.Slack.Fail("views.open", slacksim.Fault{Error: "internal_error", Times: -1})
	o.Tap(o.Card("b.txt"), "decline")
	o.told(run, "no reason", "no reason")
	o.unwritten(run, "a.txt", record.Declined, rig.Owner)
	o.unwritten(run, "b.txt", record.Declined, rig.Owner)
}

// openDecline opens a card's decline modal, and returns what submits it.
func (o office) openDecline(user string, card slacksim.Message) (submit func(reason string)) {
	o.T.Helper()
	modal, err := o.Slack.As(user).Open(o.Ctx, card, "decline")
	o.Must(err)
	return func(reason string) {
		o.T.Helper()
		_, err := o.Slack.As(user).Submit(o.Ctx, modal, slacksim.Form{Text: map[string]string{"Reason": reason}})
		o.Must(err)
	}
}

func (o office) modalShows(user, text string) {
	o.T.Helper()
	_, err := o.Slack.AwaitView(o.Ctx, user, func(v slacksim.View) bool { return strings.Contains(v.Shown(), text) })
	o.Must(err)
}

func TestALateReasonReachesTheNextStepOnce(t *testing.T) {
	o := serving(t, "")
	run := o.Start(rig.Step{write("a.txt")}, rig.Step{write("b.txt")}, rig.Step{search})
	submit := o.openDecline(rig.Owner, o.Card("a.txt"))
	o.Advance(pastTheDeadline)
	next := o.Card("b.txt")
	submit("use the archive")
	o.modalShows(rig.Owner, "will still reach the agent")
	o.Tap(next, "approve")
	o.unwritten(run, "a.txt", record.Expired, "")
	if told := o.Heard(run).Told(); strings.Count(told, `"use the archive"`) != 1 {
		t.Errorf("the model was told %q", told)
	}
	o.lacks(o.nextOpening(), "use the archive")
}

func TestALateReasonReachesTheNextRunOnce(t *testing.T) {
	o := serving(t, "")
	run := o.Start(rig.Step{write("a.txt")})
	submit := o.openDecline(rig.Owner, o.Card("a.txt"))
	o.Advance(pastTheDeadline)
	o.unwritten(run, "a.txt", record.Expired, "")
	submit("use the archive")
	o.modalShows(rig.Owner, "will still reach the agent")
	o.has(o.nextOpening(), `"use the archive"`, "a.txt")
	o.lacks(o.nextOpening(), "use the archive")
}

func TestAReasonThatARunEndedTooSoonToHearReachesTheNextRun(t *testing.T) {
	for name, test := range map[string]struct {
		keys string
		tick []string
	}{
		"stopped":      {tick: []string{"Stop the run"}},
		"out of steps": {keys: "max_steps: 1"},
	} {
		t.Run(name, func(t *testing.T) {
			o := serving(t, test.keys)
			run := o.Start(rig.Step{write("a.txt")})
			o.Decline(o.Card("a.txt"), "use the archive", test.tick...)
			o.unwritten(run, "a.txt", record.Declined, rig.Owner)
			o.has(o.nextOpening(), `"use the archive"`, "a.txt")
			o.lacks(o.nextOpening(), "use the archive")
		})
	}
}
