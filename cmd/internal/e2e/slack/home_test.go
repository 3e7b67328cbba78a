package slack_test

import (
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
)

func (o office) tapHome(user string, home slacksim.View, action string, options ...slacksim.TapOption) {
	o.T.Helper()
	o.Must(o.Slack.As(user).TapView(o.Ctx, home, action, options...))
}

func (o office) runs() []string {
	return rig.Read(o.Rig, func(tx *store.Tx) []string { return store.Runs("bea").All(tx, store.Span{}) })
}

func TestEachPersonSeesOnlyTheirOwnInHomeAndInLists(t *testing.T) {
	o := open(t, rig.Options{}, "owners: ["+rig.Owner+"]")
	o.Named("cal", "owners: ["+rig.Second+"]")
	o.Asks(rig.Mail("granted@partner.example", "Hello"), "approve_grant")
	run, _ := o.ask("for-bea.txt")
	o.Play("cal", modelsim.Steps(rig.Step{write("for-cal.txt")}))
	o.Card("for-cal.txt")

	mine := o.home(rig.Owner, "for-bea.txt")
	has(t, mine.Shown(), "granted@partner.example", "Last run", "The last 7 days")
	lacks(t, mine.Shown(), "for-cal.txt", "\ncal\n", "Proposed rules")
	lacks(t, o.home(rig.Second, "for-cal.txt").Shown(), "for-bea.txt", "\nbea\n", "granted@")
	lacks(t, o.home(rig.Admin, "Proposed rules").Shown(), "for-bea.txt", "for-cal.txt", "granted@")
	lacks(t, o.home(rig.Stranger, "You own no agent").Shown(), "bea", "cal")

	for text, shown := range map[string]string{"asks": "for-bea.txt", "agents": "bea", "grants": "granted@", "stats": "bea"} {
		has(t, o.command(rig.Owner, text), shown)
		lacks(t, o.command(rig.Second, text), shown)
		lacks(t, o.command(rig.Stranger, text), shown)
	}
	for _, action := range []string{"approve", "pause", "run_now", "revoke_grant"} {
		o.tapHome(rig.Second, mine, action)
		has(t, o.homeBecomes(rig.Second, "Only the owners of bea").Shown(), "for-cal.txt")
		o.Must(o.Slack.As(rig.Second).OpenHome(o.Ctx))
	}
	o.undecided(run)
	if after := o.command(rig.Owner, "agents") + o.command(rig.Owner, "grants"); strings.Contains(after, "Paused") || !strings.Contains(after, "granted@") {
		t.Errorf("another agent's owner changed something:\n%s", after)
	}
}

func TestAsksAreAnsweredFromHome(t *testing.T) {
	o := open(t, rig.Options{}, "")
	run, card := o.ask("a.txt")
	o.tapHome(rig.Owner, o.home(rig.Owner, "a.txt"), "more", slacksim.Choose("Details"))
	o.Must(o.Slack.As(rig.Owner).Dismiss(o.Ctx, o.modal("Why it asks")))
	o.tapHome(rig.Owner, o.home(rig.Owner, "a.txt"), "decline")
	_, err := o.Slack.As(rig.Owner).Submit(o.Ctx, o.modal("Reason"), slacksim.Form{Text: map[string]string{"Reason": "never in that folder"}, Tick: []string{"remember"}})
	o.Must(err)
	has(t, o.Finish(run)[0], "never in that folder")
	o.Becomes(card, "Declined by")
	o.wrote()

	o.tapHome(rig.Owner, o.homeBecomes(rig.Owner, `remembers "never in that folder"`), "remove_note")
	o.homeBecomes(rig.Owner, `Ticking "Remember this"`)

	run = o.Start(writes(6))
	o.Card("file-05.txt")
	home := o.home(rig.Owner, "file-05.txt")
	o.tapHome(rig.Owner, home, "approve", slacksim.Untick(home.Values("tick")[2:]...))
	o.Ended(run)
	o.wrote("file-00.txt", "file-01.txt")
	has(t, o.homeBecomes(rig.Owner, "Your answer is in").Shown(), "Nothing is waiting")
}

func TestHomeRunsPausesResumesAndRevokes(t *testing.T) {
	o := open(t, rig.Options{}, farSchedule)
	o.tapHome(rig.Owner, o.home(rig.Owner, farSlot.Format("Next run: 2 Jan 15:04")), "run_now", slacksim.Twice())
	runs := o.runs()
	if len(runs) != 1 || o.Ended(runs[0]).By != rig.Owner {
		t.Fatalf("one tap, delivered twice, began the runs %q", runs)
	}
	o.tapHome(rig.Owner, o.home(rig.Owner, "finished"), "pause")
	o.tapHome(rig.Owner, o.homeBecomes(rig.Owner, "Paused by"), "resume")
	o.homeBecomes(rig.Owner, "Next run")

	mail := rig.Mail("ana@partner.example", "Hello")
	o.Asks(mail, "approve_grant")
	o.tapHome(rig.Owner, o.home(rig.Owner, "bea may use office.send"), "revoke_grant")
	lacks(t, o.homeBecomes(rig.Owner, "The grant is revoked").Shown(), "bea may use")
	if !o.Asks(mail, "decline") || len(o.Calls("send")) != 1 {
		t.Error("the revoked grant still let a call through")
	}
}

func TestAnAdminAcceptsRevokesAndDismissesRulesFromHome(t *testing.T) {
	o := open(t, rig.Options{}, "")
	proposal, mail := o.propose(), rig.Mail("ana@partner.example", "Again")
	home := o.home(rig.Admin, "Stop asking?")
	o.tapHome(rig.Owner, home, "accept_rule")
	o.homeBecomes(rig.Owner, "Only an admin")
	o.tapHome(rig.Admin, home, "accept_rule")
	o.Becomes(proposal, "these lines are in the agent's file")
	if o.Asks(mail, "decline") {
		t.Error("the accepted rule did not apply")
	}
	o.tapHome(rig.Admin, o.home(rig.Admin, "Accepted by"), "revoke_rule")
	o.homeBecomes(rig.Admin, "The rule is revoked")
	if !o.Asks(mail, "decline") {
		t.Error("the revoked rule still applies")
	}

	for range 3 {
		o.Asks(write("notes.txt"), "approve")
	}
	proposal = o.Offering("accept_rule", "office.write")
	o.tapHome(rig.Admin, o.home(rig.Admin, "use of office.write"), "dismiss_rule")
	o.Becomes(proposal, "Dismissed by")
}

func TestHomeShowsTheMostUrgentAsksAndSaysThatThereAreMore(t *testing.T) {
	o := open(t, rig.Options{}, "max_live_runs: 20")
	o.Named("cal", "ask_timeout: 10m")
	for _, name := range []string{"a", "b", "c"} {
		o.Start(append(writes(4), write(name+"-last.txt")))
		o.Card(name + "-last.txt")
	}
	o.Play("cal", modelsim.Steps(rig.Step{write("urgent.txt")}))
	o.Card("urgent.txt")
	has(t, o.home(rig.Owner, "Waiting for you").Shown(), "urgent.txt", "There are more.")
}

func TestCommandsRunPauseResumeAndStop(t *testing.T) {
	o := open(t, rig.Options{}, "")
	has(t, o.command(rig.Owner, "Pause Bea"), "Paused bea")
	has(t, o.command(rig.Owner, "run bea"), "paused")
	has(t, o.command(rig.Stranger, "resume bea"), "nothing was changed")
	has(t, o.command(rig.Owner, "resume bea"), "Resumed bea")
	has(t, o.command(rig.Owner, "stop bea"), "no live run")
	if runs := o.runs(); len(runs) != 0 {
		t.Fatalf("a paused agent began %q", runs)
	}

	input := o.Input(modelsim.Steps(rig.Step{write("a.txt")})) + " for R&D"
	has(t, o.command(rig.Owner, "run bea "+strings.ReplaceAll(input, "&", "&amp;")), "Started bea")
	card, run := o.Card("a.txt"), o.runs()[0]
	has(t, o.Heard(run).Opening, input)
	has(t, o.command(rig.Owner, "pause bea"), "a live one goes on")
	has(t, o.command(rig.Stranger, "stop "+run), "Only the owners")
	o.undecided(run)
	has(t, o.command(rig.Owner, "stop bea"), "Stopped 1 run")
	o.Becomes(card, "did not run")
	if state := o.Ended(run).State; state != record.RunStopped {
		t.Errorf("the run is %s", state)
	}

	o.command(rig.Owner, "resume bea")
	run, card = o.ask("b.txt")
	has(t, o.command(rig.Second, "stop "+run), "Stopped run "+run)
	o.Tap(card, "approve")
	o.Ended(run)
	o.wrote()
}

func TestAMistypedCommandSaysWhatToType(t *testing.T) {
	o := open(t, rig.Options{}, "")
	for text, want := range map[string]string{
		"": "/assent run AGENT", "help": "/assent stop AGENT", "dance <!channel>": `"dance" is not something`, "run": "as in /assent run bea", "stop nobody": "You own bea",
	} {
		has(t, o.command(rig.Owner, text), want)
	}
}
