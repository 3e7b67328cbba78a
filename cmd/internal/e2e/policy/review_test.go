package policy

import (
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

func reviewed(call modelsim.Call, stop string) modelsim.Call {
	return with(call, `"_review":{"evidence":"a stale draft","rejected_options":["leave it"],"missing_evidence":"who links to it",`+
		`"stop_conditions":[`+stop+`],"reversibility":"restore the copy"}`)
}

func TestRequiredReviewTurnsBackAnIncompleteAskWithoutACard(t *testing.T) {
	o := serve(t, "review: required")
	const stop = `{"signal":"calls","over":3}`
	whole := reviewed(write("a", "one"), stop)
	step := rig.Step{write("a", "one")}
	lacks := []string{"evidence"}
	for field, gap := range map[string][2]string{
		"rejected_options": {`"leave it"`, `"none"`}, "missing_evidence": {"who links to it", " "},
		"stop_conditions": {stop, `{"signal":"doubt"}`}, "reversibility": {"restore the copy", ""},
	} {
		step, lacks = append(step, modelsim.Call{Tool: whole.Tool, Args: strings.Replace(whole.Args, gap[0], gap[1], 1)}), append(lacks, field)
	}
	run := o.Start(step, rig.Step{whole})
	card := o.card(run)
	o.says(card.Shown(), "own account, unchecked", "a stale draft", "leave it", "who links to it", "more than 3 calls", "restore the copy")
	o.Must(o.Absent("a")())
	if id := card.Value("approve"); record.FirstCall(id) != record.CallID(run, 2, 1) {
		t.Errorf("the first card is %s", id)
	}
	o.answer(card, "approve")
	for i, told := range o.Finish(run)[:len(step)] {
		o.says(told, "NOT RUN", "incomplete: "+lacks[i])
	}
	if calls := o.Calls("write"); len(calls) != 1 || string(calls[0].Args) != write("a", "one").Args {
		t.Errorf("the tool received %d calls: %s", len(calls), o.Ran("write", "_review"))
	}
}

func TestOnceAStopConditionTripsTheToolAsksWhateverLetItThrough(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		stop, why string
		second    modelsim.Call
	}{
		"calls":    {`{"signal":"calls","over":2}`, "3 calls, over the limit of 2", write("in/b", "2")},
		"objects":  {`{"signal":"objects","over":2}`, "3 objects, over the limit of 2", write("in/b", "2")},
		"errors":   {`{"signal":"errors","over":0}`, "1 error, over the limit of 0", write("in", "not a file")},
		"argument": {`{"signal":"argument","name":"path","glob":"in/**"}`, "path is not within in/**", write("in/b", "2")},
	} {
		t.Run(name, func(t *testing.T) {
			o := serve(t, "rules:\n  - {tool: office.write, action: allow}\n  - {tool: office.search, action: allow}")
			run := o.Start(rig.Step{reviewed(write("in/a", "1"), c.stop)}, rig.Step{c.second}, rig.Step{write("in/../c", "3")},
				rig.Step{reviewed(write("in/d", "4"), `{"signal":"calls","over":99}`), rig.Call("search", `{"query":"x"}`)})
			for range 2 {
				card := o.card(run)
				o.says(card.Shown(), "stop condition tripped: "+c.why)
				o.answer(card, "decline")
			}
			o.Denied(rig.Denial{Run: run, Call: write("in/../c", "3"), State: record.Declined, By: rig.Owner, Resource: o.Absent("c")})
			o.Denied(rig.Denial{Run: run, Call: write("in/d", "4"), State: record.Declined, By: rig.Owner, Resource: o.Absent("in/d")})
			if writes, searches := len(o.Calls("write")), len(o.Calls("search")); writes != 2 || searches != 1 {
				t.Errorf("%d writes and %d searches ran", writes, searches)
			}
		})
	}
}

func TestErrorsInTheMiddleOfAnApprovedBatchStopTheRest(t *testing.T) {
	o := serve(t, "")
	moves := o.moves(8)
	o.put("old/f01", "in the way")
	o.put("old/f03", "in the way")
	step := append(rig.Step{reviewed(moves[0], `{"signal":"errors","over":1}`)}, moves[1:]...)
	run := o.Start(step)
	first := o.card(run)
	o.answer(first, "approve")
	second := o.card(run)
	o.says(second.Shown(), "make 4 calls", "2 errors, over the limit of 1")
	o.Becomes(first, "Asked again on a new card")
	o.Tap(first, "approve")
	o.Showing("of its 8 calls, 2 ran, 2 failed and 4 were asked again on a new card")
	o.ran("move", "source", "f00", "f01", "f02", "f03")

	o.answer(second, "approve", slacksim.Untick(record.CallID(run, 1, 6)))
	o.Denied(rig.Denial{Run: run, Call: moves[5], State: record.Declined, By: rig.Owner, Resource: o.Holds("f05", "f05")})
	o.ran("move", "source", "f00", "f01", "f02", "f03", "f04", "f06", "f07")
}

func TestAYesPastOneStopConditionDoesNotLiftTheOneOnErrors(t *testing.T) {
	o := serve(t, "")
	moves := o.moves(3)
	o.put("old/f00", "in the way")
	run := o.Start(rig.Step{reviewed(moves[0], `{"signal":"calls","over":0},{"signal":"errors","over":0}`), moves[1]}, rig.Step{moves[2]})
	o.answer(o.card(run), "approve")
	again := o.card(run)
	o.says(again.Shown(), "f01", "1 error, over the limit of 0")
	o.answer(again, "decline")
	o.answer(o.card(run), "approve") // this card tells of the errors, so one yes is enough
	o.Denied(rig.Denial{Run: run, Call: moves[1], State: record.Declined, By: rig.Owner, Resource: o.Holds("f01", "f01")})
	o.ran("move", "source", "f00", "f02")
}
