package loop

import (
	"os/user"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/view"
)

// operator is who the ledger says answered from the shell.
func (o office) operator() string {
	current, err := user.Current()
	o.Must(err)
	return record.Operator(current.Username).ID
}

// onTerminal does a run of bea with `assent run`, and returns its id and what the terminal showed.
func (o office) onTerminal(typed string, steps ...rig.Step) (run, shown string) {
	o.T.Helper()
	out, errs, code := o.Type(typed, "run", "bea", "--input", o.Input(modelsim.Steps(steps...)))
	if code != 0 {
		o.T.Fatalf("exit %d\n%s%s", code, out, errs)
	}
	runs := o.runs()
	return runs[len(runs)-1].ID, out
}

func TestRunAsksOnTheTerminal(t *testing.T) {
	for name, served := range map[string]bool{"alone": false, "beside a serve": true} {
		t.Run(name, func(t *testing.T) {
			o := prepare(t, rig.Options{}, "")
			if served {
				o.Serve()
			}
			run, shown := o.onTerminal("y\nn\nfor 24h\nexplain\nuse the archive\n",
				rig.Step{write("yes.txt"), write("no.txt"), write("granted.txt"), write("explained.txt")}, rig.Step{write("granted.txt")})
			beforeAnyAnswer, _, _ := strings.Cut(shown, "y = yes")
			o.has(beforeAnyAnswer, "yes.txt", "no.txt", "granted.txt", "explained.txt")
			o.has(shown, "Bea has finished", "Finished.")
			o.told(run, "wrote yes.txt", "no reason", "wrote granted.txt", `"use the archive"`, "wrote granted.txt")
			o.unwritten(run, "no.txt", record.Declined, o.operator())
			o.unwritten(run, "explained.txt", record.Declined, o.operator())
			o.written("yes.txt", "granted.txt", "granted.txt")
			if served {
				o.flushed()
			}
			if messages := o.Slack.Messages(); len(messages) > 0 {
				t.Errorf("Slack was sent %s", messages[0].Shown())
			}
		})
	}
}

func TestOnTheTerminalNeitherNonsenseNorTheEndOfInputIsAYes(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true}, "")
	run, shown := o.onTerminal("\nmaybe\nyes but not that one\n", rig.Step{write("a.txt"), write("b.txt")}, rig.Step{write("c.txt")})
	o.has(shown, "no more input")
	for _, name := range []string{"a.txt", "b.txt", "c.txt"} {
		o.unwritten(run, name, record.Declined, o.operator())
	}
}

func TestAReasonTypedAfterTheDeadlineReachesTheNextRun(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true}, "")
	o.Serve()
	terminal := o.Converse("run", "bea", "--input", o.Input(modelsim.Steps(rig.Step{write("a.txt")})))
	terminal.Answer("y = yes", "explain\n")
	terminal.Answer("instead?", "use the ")
	o.Advance(pastTheDeadline)
	o.unwritten(o.runs()[0].ID, "a.txt", record.Expired, "")
	terminal.Answer("instead?", "archive\n")
	if code := terminal.Exit(); code != 0 {
		t.Errorf("exit %d", code)
	}
	o.has(o.nextOpening(), `"use the archive"`)
}

func TestAnInterruptEndsARunWhoseModelIsSlow(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true}, "")
	thinking, over := make(chan struct{}), make(chan struct{})
	defer close(over)
	terminal := o.Converse("run", "bea", "--input", o.Input(func(modelsim.Conversation) modelsim.Reply {
		close(thinking)
		<-over
		return modelsim.Reply{Text: "Too late."}
	}))
	<-thinking
	terminal.Interrupt()
	terminal.Await("Bea was stopped")
	if code := terminal.Exit(); code != 1 {
		t.Errorf("exit %d", code)
	}
	o.ends(o.runs()[0].ID, record.RunStopped)
	o.onTerminal("")
}

func TestStopFreesAnAgentWithNothingServing(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true}, "")
	daemon := o.Serve()
	run := o.Start(rig.Step{write("a.txt")})
	o.waiting(run, 1)
	daemon.Stop()
	o.say("stop", run)
	o.ends(run, record.RunStopped)
	o.unwritten(run, "a.txt", record.Cancelled, "")
	o.onTerminal("")
}

func TestRunSaysWhyItIsWaitingForTheModel(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true}, "")
	terminal := o.Converse("run", "bea", "--input", o.Input(func(modelsim.Conversation) modelsim.Reply { return modelsim.Reply{Status: 503} }))
	terminal.Await("will be tried again")
	terminal.Await("503")
	terminal.Interrupt()
	terminal.Exit()
	o.ends(o.runs()[0].ID, record.RunStopped)
}

func TestRunExitsWithOneWhenTheRunFails(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true}, "max_steps: 1")
	o.refuses("max_steps of 1", "run", "bea", "--input", o.Input(modelsim.Steps(rig.Step{search})))
}

func TestTheInboxWorksWithoutSlack(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true}, "")
	o.Serve()
	o.has(o.say("asks"), "Nothing is waiting")
	input := o.Input(modelsim.Steps(rig.Step{write("once.txt"), write("granted.txt"), write("declined.txt")}))
	run := strings.TrimSpace(o.say("trigger", "bea", "--input", input))
	o.waiting(run, 3)
	o.refuses("max_live_runs", "trigger", "bea")
	if _, _, code := o.CLI("verify", run); code != 3 {
		t.Errorf("verify of a live run: exit %d, want 3", code)
	}

	asks := listed[view.Card](o, "asks")
	if len(asks) != 3 {
		t.Fatalf("the asks are %+v", asks)
	}
	o.has(o.say("asks"), asks[0].ID, "once.txt", "granted.txt", "declined.txt")
	o.say("approve", asks[0].ID)
	o.say("approve", asks[1].ID, "--grant")
	o.say("decline", asks[2].ID, "--reason", "leave drafts alone", "--remember")
	o.refuses("already declined", "approve", asks[2].ID)
	o.refuses("nothing ran", "approve", "nothing.1.1-1")
	o.told(run, "wrote once.txt", "wrote granted.txt", `"leave drafts alone"`)
	o.unwritten(run, "declined.txt", record.Declined, o.operator())
	o.written("once.txt", "granted.txt")

	o.has(o.say("runs"), run, "done")
	o.has(o.say("log", run), "declined", "leave drafts alone", "sealed", o.operator())
	o.has(o.say("notes"), "leave drafts alone")
	o.has(o.say("grants"), "granted.txt")
	grants := listed[view.Grant](o, "grants")
	if len(grants) != 1 {
		t.Fatalf("the grants are %+v", grants)
	}
	o.told(o.Start(rig.Step{write("granted.txt")}), "wrote granted.txt")
	o.say("grants", "revoke", grants[0].ID)
	o.waiting(o.Start(rig.Step{write("granted.txt")}), 1)
}
