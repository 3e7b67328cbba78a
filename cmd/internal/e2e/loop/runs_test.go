package loop

import (
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// flushed waits until every message that is due has been sent.
func (o office) flushed() {
	o.T.Helper()
	o.Until("the messages to be sent", func() bool {
		return rig.Read(o.Rig, func(tx *store.Tx) int { return tx.Backlog(record.Posts) + tx.Backlog(record.Redraws) }) == 0
	})
}

func TestTheClosingMessageGivesTheLedgerAndThenTheAnswer(t *testing.T) {
	o := serving(t, "")
	id := o.Start(rig.Step{search}, rig.Step{write("declined.txt"), write("ignored.txt")})
	o.Decline(o.Card("declined.txt"), "keep it")
	o.waiting(id, 1)
	o.Advance(pastTheDeadline)
	run, rest := o.Ended(id), o.closing(id).Shown()
	for _, part := range []string{
		"Bea has finished", "Ran (1)", "invoices", "Expired (1)", "ignored.txt", "Declined (1)", "declined.txt", "keep it", "Finished.",
		text.Count(run.Usage.Total(), "token"),
	} {
		o.has(rest, part)
		_, rest, _ = strings.Cut(rest, part)
	}
}

func TestReportProblemsKeepsQuietAboutRunsThatWentWell(t *testing.T) {
	o := serving(t, "report: problems")
	smooth := o.Start(rig.Step{search})
	o.Ended(smooth)
	declined := o.Start(rig.Step{write("a.txt")})
	o.Decline(o.Card("a.txt"), "no")
	o.Ended(declined)

	expired := o.Start(rig.Step{write("b.txt")})
	o.Card("b.txt")
	o.Advance(pastTheDeadline)
	o.has(o.closing(expired).Shown(), "Expired (1)")
	failed := o.Play("bea", func(modelsim.Conversation) modelsim.Reply { return modelsim.Reply{Status: http.StatusUnauthorized} })
	o.has(o.closing(failed).Shown(), "FAILED", "401")
	o.flushed()
	if o.count("run "+smooth)+o.count("run "+declined) > 0 {
		t.Error("a run without problems was reported")
	}
}

func TestStopCancelsWhatWaitsAndLetsAStartedCallEnd(t *testing.T) {
	o := serving(t, "rules:\n  - {tool: office.wait, action: allow}")
	run := o.Start(rig.Step{rig.Call("wait", `{"name":"go"}`), write("queued.txt"), write("waiting.txt")}, rig.Step{search})
	queued, waiting := o.Card("queued.txt"), o.Card("waiting.txt")
	o.received("wait", 1)
	o.Tap(queued, "approve") // the server takes one call at a time
	o.waiting(run, 1)
	o.say("stop", run)
	o.Tap(waiting, "approve")
	o.whispered(rig.Owner, "no longer open")
	o.put("go", "")

	o.ends(run, record.RunStopped)
	o.unwritten(run, "queued.txt", record.Cancelled, rig.Owner)
	o.unwritten(run, "waiting.txt", record.Cancelled, "")
	o.has(o.closing(run).Shown(), "Not run (2)", "Ran (1)")
	o.refuses("already ended", "stop", run)
}

func TestStopDuringAModelStepDropsItsCalls(t *testing.T) {
	o := serving(t, writesFreely)
	thinking, stopped := make(chan struct{}), make(chan struct{})
	run := o.Play("bea", func(modelsim.Conversation) modelsim.Reply {
		close(thinking)
		<-stopped
		return modelsim.Reply{Calls: rig.Step{write("a.txt")}}
	})
	<-thinking
	o.say("stop", run)
	close(stopped)
	o.ends(run, record.RunStopped)
	o.written()
	o.Must(o.Absent("a.txt")())
}

func TestPauseStartsNothingAndLetsALiveRunGoOn(t *testing.T) {
	o := serving(t, "max_live_runs: 2")
	run := o.Start(rig.Step{write("a.txt")})
	card := o.Card("a.txt")
	o.say("pause", "bea")
	o.refuses("paused", "trigger", "bea")
	o.Tap(card, "approve")
	o.told(run, "wrote a.txt")
	o.say("resume", "bea")
	o.ends(strings.TrimSpace(o.say("trigger", "bea")), record.RunDone)
}

func TestAnEditedFileTakesEffectWithoutASignal(t *testing.T) {
	o := prepare(t, rig.Options{}, "")
	daemon := o.Serve()
	run := o.Start(rig.Step{write("a.txt")}, rig.Step{write("b.txt")})
	card := o.Card("a.txt")
	o.edit("rules:", "rules:\n  - {tool: office.write, when: {path: b.txt}, action: block}", "Do the office work.", "Do other work.")
	o.Until("the daemon to notice", func() bool { return daemon.Catalog.LastGood("bea").Prompt == "Do other work." })
	o.Tap(card, "approve")
	o.told(run, "wrote a.txt", "blocks it")
	o.unwritten(run, "b.txt", record.Refused, "")

	// Rules are read at every step, but a run keeps the prompt that it began with.
	o.has(o.Heard(run).System, "Do the office work.")
	next := o.Start()
	o.Ended(next)
	o.has(o.Heard(next).System, "Do other work.")
}

// edit changes bea's file in place, as an editor would, and tells nobody.
func (o office) edit(oldAndNew ...string) {
	text, err := os.ReadFile(o.AgentPath("bea"))
	o.Must(err)
	o.Must(os.WriteFile(o.AgentPath("bea"), []byte(strings.NewReplacer(oldAndNew...).Replace(string(text))), 0o644))
}

func TestABrokenFileStopsOnlyItsOwnAgentUntilItIsMended(t *testing.T) {
	o := prepare(t, rig.Options{}, "max_live_runs: 2")
	o.Named("cal", "")
	daemon := o.Serve()
	run := o.Start(rig.Step{write("a.txt"), write("b.txt")}, rig.Step{search})
	first, second := o.Card("a.txt"), o.Card("b.txt")
	o.edit("prompt:", "promt:")
	o.Until("the fault to be logged", func() bool { return strings.Contains(o.Log(), "bea.yaml:2") })
	o.Advance(time.Minute)
	o.has(o.Showing("The file of bea is broken").Shown(), "bea.yaml:2", "promt")

	o.refuses("bea.yaml:2", "trigger", "bea")
	o.Tap(first, "approve")
	o.whispered(rig.Owner, "until it is mended")
	o.Decline(first, "then no")
	o.Decline(second, "nor this")
	o.told(o.Play("cal", modelsim.Steps(rig.Step{search})), found)
	if o.Heard(run).Step > 0 {
		t.Error("the broken agent took a step")
	}

	o.edit("promt:", "prompt:")
	o.Until("the daemon to notice", func() bool { return len(daemon.Catalog.Broken()) == 0 })
	o.told(run, "then no", "nor this", found)
	o.unwritten(run, "a.txt", record.Declined, rig.Owner)
	o.say("trigger", "bea")
}

func TestRetentionTrimsFinishedRunsWholeAndNeverAWaitingOne(t *testing.T) {
	o := prepare(t, rig.Options{Settings: "retention: 2h"}, `max_live_runs: 2
tools:
  office.write: {preview: {tool: office.search, args: {query: "{args.path}"}}}
  office.move: {reversibility: free, reach: team, undo: {tool: office.move, args: {source: "{args.destination}", destination: "{args.source}"}}}
rules:
  - {tool: office.search, action: allow}
  - {tool: office.fail, action: allow}`)
	o.Named("cal", "ask_timeout: 12h")
	daemon := o.Serve()
	waiting := o.Play("cal", modelsim.Steps(rig.Step{write("patient.txt")}))
	patient := o.Card("patient.txt")

	o.put("here.txt", "")
	old := o.Start(rig.Step{rig.Call("move", `{"source":"here.txt","destination":"there.txt"}`), rig.Call("fail", "{}"), rig.Call("shred", "{}")},
		rig.Step{write("approved.txt"), write("declined.txt"), write("ignored.txt")})
	approved := o.Card("approved.txt")
	o.Tap(approved, "approve")
	o.Decline(o.Card("declined.txt"), "no")
	o.Becomes(approved, "It ran.")
	o.waiting(old, 1)
	o.Advance(16 * time.Minute)
	o.Showing("Reminder")
	o.Advance(16 * time.Minute)
	o.closing(old)
	notice := o.Offering("revert", "here.txt")
	o.Tap(notice, "revert")
	o.Becomes(notice, "Reverted by")
	revert := o.nthRun(2).ID
	o.flushed()

	o.Advance(3 * time.Hour)
	recent := o.Start()
	o.Ended(recent)
	o.Must(daemon.Runner.Trim(o.Ctx))
	if left := append(o.keys(old), o.keys(revert)...); len(left) > 0 {
		t.Errorf("the trimmed runs left %q", left)
	}
	for _, index := range slices.Concat(o.keys(":runs:"), o.keys(":ended"), o.keys(":asked:"), o.keys(":asks:"), o.keys(":timers")) {
		members, err := o.redis().ZRange(o.Ctx, index, 0, -1).Result()
		o.Must(err)
		o.lacks(index+": "+strings.Join(members, " "), old, revert)
	}
	o.refuses("no run", "log", old)
	o.say("verify", recent)
	o.Tap(patient, "approve")
	o.told(waiting, "wrote patient.txt")
}
