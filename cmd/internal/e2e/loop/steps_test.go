package loop

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/store"
)

var apis = []config.API{config.Messages, config.Responses, config.Chat}

// overEachAPI runs a test three times, each with a daemon whose model speaks another API.
func overEachAPI(t *testing.T, keys string, test func(*testing.T, office)) {
	t.Parallel()
	for _, api := range apis {
		t.Run(string(api), func(t *testing.T) {
			o := prepare(t, rig.Options{API: api}, keys)
			o.Serve()
			test(t, o)
		})
	}
}

const writesFreely = "rules:\n  - {tool: office.write, action: allow}\n  - {tool: office.search, action: allow}"

func TestAnApprovalADeclineAndAnExpiryEachGetTheirOwnResult(t *testing.T) {
	overEachAPI(t, "", func(_ *testing.T, o office) {
		run := o.Start(rig.Step{write("ignored.txt"), write("declined.txt"), search, write("approved.txt")}, rig.Step{search})
		approved := o.Card("approved.txt")
		o.Tap(approved, "approve")
		o.Decline(o.Card("declined.txt"), "keep the old one")
		o.Becomes(approved, "It ran.")
		o.waiting(run, 1)
		o.received("search", 1)
		o.Advance(pastTheDeadline)
		o.told(run, "expired", "An owner declined", found, "wrote approved.txt", found)
		o.has(o.Heard(run).Told(), `"keep the old one"`)
		o.unwritten(run, "ignored.txt", record.Expired, "")
		o.unwritten(run, "declined.txt", record.Declined, rig.Owner)
		o.written("approved.txt")
	})
}

func TestAnUnknownToolAReadAndAWriteFareTheSameInAnyOrder(t *testing.T) {
	o := serving(t, "propose_after: 0")
	var names []string
	for i, order := range [][3]int{{0, 1, 2}, {0, 2, 1}, {1, 0, 2}, {1, 2, 0}, {2, 0, 1}, {2, 1, 0}} {
		names = append(names, fmt.Sprint(i, ".txt"))
		step, want := make(rig.Step, 3), make([]string, 3)
		step[order[0]], want[order[0]] = rig.Call("shred", "{}"), "no tool named"
		step[order[1]], want[order[1]] = search, found
		step[order[2]], want[order[2]] = write(names[i]), "wrote "+names[i]
		run := o.Start(step)
		o.Tap(o.Card(names[i]), "approve")
		o.told(run, want...)
	}
	o.written(names...)
	if searches, cards := len(o.Calls("search")), o.cards(); searches != 6 || cards != 6 {
		t.Errorf("there were %d reads and %d cards, want 6 of each", searches, cards)
	}
}

func TestARestartBetweenAnAllowedCallAndAnApprovalRepeatsNeither(t *testing.T) {
	o := prepare(t, rig.Options{}, "")
	daemon := o.Serve()
	run := o.Start(rig.Step{search, write("a.txt")})
	card := o.Card("a.txt")
	o.received("search", 1)
	daemon.Stop()
	o.Serve()
	o.Tap(card, "approve")
	o.told(run, found, "wrote a.txt")
	if calls := o.Calls(""); len(calls) != 2 {
		t.Errorf("the server received %d calls", len(calls))
	}
}

func TestAModelErrorAfterAToolRanReusesTheResult(t *testing.T) {
	overEachAPI(t, writesFreely, func(_ *testing.T, o office) {
		var errors atomic.Int32
		run := o.Play("bea", func(c modelsim.Conversation) modelsim.Reply {
			if c.Step == 1 && errors.Add(1) <= 7 { // more than the client retries, so the step itself is taken again
				return modelsim.Reply{Status: http.StatusInternalServerError}
			}
			return modelsim.Steps(rig.Step{write("a.txt")})(c)
		})
		o.ends(run, record.RunDone)
		o.told(run, "wrote a.txt")
		o.written("a.txt")
	})
}

func TestAnUnusualStopRunsNoCallAndSaysWhy(t *testing.T) {
	overEachAPI(t, writesFreely, func(_ *testing.T, o office) {
		for stop, why := range map[modelsim.Stop]string{modelsim.StopCutOff: "cut off", modelsim.StopRefused: "refused", "sunspots": "sunspots"} {
			run := o.Play("bea", func(modelsim.Conversation) modelsim.Reply {
				return modelsim.Reply{Text: "Well,", Calls: rig.Step{write("a.txt")}, Stop: stop}
			})
			o.ends(run, record.RunFailed, why)
			o.has(o.closing(run).Shown(), "FAILED", why)
		}
		o.written()
	})
}

func TestAPausedTurnGoesOn(t *testing.T) {
	o := prepare(t, rig.Options{API: config.Messages}, "")
	o.Serve()
	var turns atomic.Int32
	run := o.Play("bea", func(modelsim.Conversation) modelsim.Reply {
		switch turns.Add(1) {
		case 1, 3:
			return modelsim.Reply{Text: "One moment.", Stop: modelsim.StopPaused}
		case 2:
			return modelsim.Reply{Calls: rig.Step{search}}
		}
		return modelsim.Reply{Text: "Finished."}
	})
	o.has(o.ends(run, record.RunDone).Answer, "Finished.")
	o.told(run, found)
}

// tireless searches until it may not, and then reports.
func tireless(c modelsim.Conversation) modelsim.Reply {
	if c.NoCalls {
		return modelsim.Reply{Text: "Half is done."}
	}
	return modelsim.Reply{Calls: rig.Step{search}}
}

func TestARunThatUsesItsMaxStepsEndsWithAReport(t *testing.T) {
	overEachAPI(t, "max_steps: 3", func(t *testing.T, o office) {
		run := o.Play("bea", tireless)
		o.ends(run, record.RunFailed, "max_steps of 3")
		o.has(o.closing(run).Shown(), "FAILED", "Half is done.", "Ran (3)")
		if told := o.Heard(run).Told(); strings.Count(told, "[Assent]") != 1 || !strings.Contains(told, "last turn") {
			t.Errorf("the model was told %q", told)
		}
		heedless := o.Play("bea", func(modelsim.Conversation) modelsim.Reply { return modelsim.Reply{Calls: rig.Step{search}} })
		o.ends(heedless, record.RunFailed, "max_steps of 3")
		if calls := len(o.Calls("search")); calls != 6 {
			t.Errorf("two runs made %d calls", calls)
		}
		o.ends(o.Start(rig.Step{search}, rig.Step{search}), record.RunDone) // the answer is the third
	})
}

func TestACallWrittenAsTextInTheLastTurnIsNoReport(t *testing.T) {
	o := serving(t, "max_steps: 1")
	run := o.Play("bea", func(c modelsim.Conversation) modelsim.Reply {
		if c.Step == 0 {
			return modelsim.Reply{Calls: rig.Step{search}}
		}
		return modelsim.Reply{Text: `<tool_call>{"name": "office__write", "arguments": {"path": "a.txt"}}</tool_call>`}
	})
	o.ends(run, record.RunFailed, "max_steps of 1", "in place of its report")
	o.lacks(o.closing(run).Shown(), "tool_call")
	o.written()
}

func TestARunNearItsMaxTokensEndsWithAReport(t *testing.T) {
	overEachAPI(t, "max_tokens: 12000", func(t *testing.T, o office) {
		run := o.ends(o.Play("bea", tireless), record.RunFailed, "max_tokens of 12,000")
		if before := run.Usage.Counted() - run.StepTokens; run.Answer != "Half is done." || before >= 12000 || run.Usage.Counted() < 12000 {
			t.Errorf("it used %+v, %d of that before it answered %q", run.Usage, before, run.Answer)
		}
	})
}

func TestAReplyThatUsesUpMaxTokensIsFollowedByTheLastTurn(t *testing.T) {
	overEachAPI(t, "max_tokens: 12000", func(_ *testing.T, o office) {
		run := o.Play("bea", func(c modelsim.Conversation) modelsim.Reply {
			if c.Step == 0 {
				return modelsim.Reply{Text: strings.Repeat("Hmm.", c.MaxOutput), Calls: rig.Step{search}, Stop: modelsim.StopCutOff}
			}
			return tireless(c)
		})
		o.has(o.ends(run, record.RunFailed, "max_tokens of 12,000").Answer, "Half is done.")
	})
}

func TestRepeatedAndBlankWireIDsMixNothingUp(t *testing.T) {
	overEachAPI(t, "", func(_ *testing.T, o office) {
		as := func(id, name string) modelsim.Call {
			call := write(name)
			call.ID = id
			return call
		}
		run := o.Start(rig.Step{as("same", "a.txt"), as("same", "b.txt"), as(modelsim.NoID, "c.txt"), as(modelsim.NoID, "d.txt")}, rig.Step{as("same", "e.txt")})
		o.Tap(o.Card("a.txt"), "approve")
		o.Decline(o.Card("b.txt"), "not b")
		o.Decline(o.Card("c.txt"), "not c")
		o.Tap(o.Card("d.txt"), "approve")
		o.Decline(o.Card("e.txt"), "not e")
		o.told(run, "wrote a.txt", "declined", "declined", "wrote d.txt", "declined")
		o.has(o.Heard(run).Told(), "not b", "not c", "not e")
		for _, name := range []string{"b.txt", "c.txt", "e.txt"} {
			o.unwritten(run, name, record.Declined, rig.Owner)
		}
	})
}

func TestBadArgumentsGoBackToTheModel(t *testing.T) {
	nested := func(depth int) string {
		return `{"path":"a.txt","deep":` + strings.Repeat("[", depth) + strings.Repeat("]", depth) + "}"
	}
	bad := [][2]string{
		{`{"path":"a.txt",`, "JSON"},
		{`["a.txt"]`, "object"},
		{`{"path":"a.txt","PATH":"b.txt"}`, "PATH"},
		{`{"path":7}`, "path"},
		{`{"content":"new"}`, "path"},
		{`{"path":"a.txt","content":"` + strings.Repeat("x", 300<<10) + `"}`, "limit is 262144"},
		{nested(40), "32"},
		{nested(20_000), "depth"},
	}
	overEachAPI(t, writesFreely, func(_ *testing.T, o office) {
		var step rig.Step
		var want []string
		for _, call := range bad {
			step, want = append(step, rig.Call("write", call[0])), append(want, call[1])
		}
		run := o.Start(step, rig.Step{write("mended.txt")})
		for _, told := range o.told(run, append(want, "wrote mended.txt")...)[:len(bad)] {
			o.has(told, "NOT RUN.", "Mend it")
		}
		o.written("mended.txt")
	})
}

func TestCallsPastAStepsLimitGoBackToTheModel(t *testing.T) {
	o := serving(t, "")
	searches := func(count int) (step rig.Step) {
		for i := range count {
			step = append(step, rig.Call("search", fmt.Sprintf(`{"query":"%d"}`, i)))
		}
		return step
	}
	told := o.Finish(o.Start(searches(202)))
	o.has(told[199], `match "199"`)
	o.has(told[200], "NOT RUN.", "200 calls at most")
	o.ends(o.Start(searches(1001)), record.RunFailed, "1001 calls in one step")
	if calls := len(o.Calls("search")); calls != 200 {
		t.Errorf("the server received %d calls", calls)
	}
}

func TestLongEmptyAndFailedResultsAreToldAsSuch(t *testing.T) {
	overEachAPI(t, "rules:\n  - {tool: 'office.*', action: allow}", func(t *testing.T, o office) {
		run := o.Start(rig.Step{rig.Call("big", `{"bytes":1000000}`), rig.Call("big", `{"bytes":0}`), rig.Call("fail", "{}")})
		told := o.told(run, "xxx", "no output", "the tool failed, as asked")
		o.has(told[0][100_000:], "Cut here: 900000 of this result's 1000000 bytes")
		if results := o.Heard(run).Results[0]; len(told[0]) > 101_000 || results[0].Failed || !results[2].Failed {
			t.Errorf("the long result has %d bytes, and the flags are %v and %v", len(told[0]), results[0].Failed, results[2].Failed)
		}
	})
}

func TestAStepIgnoresTurnsThatAreNewerThanItsReadingOfTheRun(t *testing.T) {
	o := serving(t, "")
	run := o.Start(rig.Step{write("a.txt")})
	card := o.Card("a.txt")
	o.commit(func(tx *store.Tx) { // what a replica finds that froze between the two reads
		store.Turns(run).Append(tx, record.Turn{Text: "From a rival."}, record.Turn{Raw: []byte(`{"role":"assistant","content":"Done."}`)})
	})
	o.Tap(card, "approve")
	o.ends(run, record.RunDone)
	o.told(run, "wrote a.txt")
}
