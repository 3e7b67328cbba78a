package policy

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

const undoMove = `undo: {tool: office.move, args: {source: "{args.destination}", destination: "{args.source}"}}`

// lane makes a move under some facts, and says how the gate treated it.
func (o office) lane(facts ...string) string {
	o.T.Helper()
	o.Agent("tools:\n  office.move:\n    title: move it\n    " + strings.Join(facts, "\n    "))
	name := record.NewID()
	o.put(name, "kept")
	if o.Asks(move(name, name+".moved"), "decline") {
		o.Must(o.Holds(name, "kept")())
		return "ask"
	}
	o.Must(o.Holds(name+".moved", "kept")())
	return rig.Read(o.Rig, func(tx *store.Tx) string {
		if len(view.Notices(tx, store.Runs("bea").All(tx, store.Span{NewestFirst: true, Limit: 1})[0])) > 0 {
			return "notify"
		}
		return "allow"
	})
}

func TestTwoFactsPickTheLane(t *testing.T) {
	o := serve(t, "")
	reaches := []string{"reach: private", "reach: team", "reach: external", ""}
	for reversibility, lanes := range map[string][]string{
		"reversibility: read":         {"allow", "allow", "ask", "ask"},
		"reversibility: free":         {"allow", "notify", "ask", "ask"},
		"reversibility: costly":       {"notify", "notify", "ask", "ask"},
		"reversibility: irreversible": {"ask", "ask", "ask", "ask"},
		"":                            {"ask", "ask", "ask", "ask"},
	} {
		for i, want := range lanes {
			undo := ""
			if strings.HasSuffix(reversibility, "free") || strings.HasSuffix(reversibility, "costly") {
				undo = undoMove
			}
			if got := o.lane(reversibility, reaches[i], undo); got != want {
				t.Errorf("%q and %q: %s, want %s", reversibility, reaches[i], got, want)
			}
			if want == "notify" && o.lane(reversibility, reaches[i]) != "ask" {
				t.Errorf("%q and %q: it does not ask without an undo", reversibility, reaches[i])
			}
		}
	}
}

func TestAServersClaimsPickNoLaneUnlessTrusted(t *testing.T) {
	o := serve(t, "")
	read := rig.Call("get_event", `{"id":"e1"}`)
	run := o.Start(rig.Step{read})
	card := o.card(run)
	o.says(card.Shown(), "Its server claims that it only reads")
	o.answer(card, "decline")
	o.Ended(run)
	o.Agent("servers:\n  office: " + strings.TrimSuffix(o.Office(), "}") + ", trust_annotations: true}")
	o.passes(read)
	o.stopped(write("a", "one"))
}

func label(name string, messages int) modelsim.Call {
	return rig.Call("label", fmt.Sprintf(`{"ids":[%s"m"],"name":%q}`, strings.Repeat(`"m",`, messages-1), name))
}

func TestAStepThatWouldCrossTheCeilingWaitsOnOneCard(t *testing.T) {
	o := serve(t, "ceiling: 10\ntools:\n  office.label: {reversibility: free, reach: private, objects: ids}")
	run := o.Start(rig.Step{label("a", 6)}, rig.Step{label("b", 3), label("c", 2), rig.Call("search", `{"query":"x"}`)},
		rig.Step{label("d", 4)}, rig.Step{label("e", 1)})
	card := o.card(run)
	o.says(card.Shown(), "Touches 5 objects", "11 objects", "ceiling of 10")
	o.Until("the search", func() bool { return len(o.Calls("search")) == 1 })
	o.answer(card, "decline")
	o.answer(o.card(run), "approve")
	o.Ended(run)
	o.ran("label", "name", "a", "d", "e")
	o.passes(label("next run", 10))
}

func TestAGrantStopsAtTheAgentsCeilingAndARuleAtItsOwn(t *testing.T) {
	o := serve(t, "ceiling: 2\ntools:\n  office.read: {reversibility: read, reach: private}\n"+
		"rules:\n  - {tool: office.send, action: allow}\n  - {tool: office.label, action: allow, ceiling: 1}")
	o.asks(write("a", "0"), "approve_grant")
	read := rig.Call("read", `{"path":"a"}`)
	run := o.Start(rig.Step{rig.Mail(ana, "1"), rig.Mail(ana, "2"), rig.Mail(ana, "3"), read, read, read, write("a", "1"), write("a", "2"), label("1", 1)},
		rig.Step{write("a", "3"), label("2", 1)})
	for _, card := range o.cards(run, 2) {
		o.says(card.Shown(), "past its ceiling")
		o.answer(card, "decline")
	}
	o.Denied(rig.Denial{Run: run, Call: write("a", "3"), State: record.Declined, By: rig.Owner, Resource: o.Holds("a", "2")})
	o.ran("send", "body", "1", "2", "3")
	o.ran("read", "path", "a", "a", "a")
	o.ran("label", "name", "1")
}

// moves makes n files, and returns the step that moves them to old.
func (o office) moves(n int) (step rig.Step) {
	for i := range n {
		name := fmt.Sprintf("f%02d", i)
		o.put(name, name)
		step = append(step, move(name, "old/"+name))
	}
	return step
}

func TestFortyMovesAreTwoCardsAndUntickedOnesAreDeclined(t *testing.T) {
	o := serve(t, "")
	moves := o.moves(40)
	run := o.Start(append(moves, write("note", "Moved")))
	cards := o.cards(run, 3)
	for i := range moves {
		o.says(cards[i/20].Shown(), fmt.Sprintf("old/f%02d", i))
	}
	if cards[0].Has("approve_grant") || strings.Contains(cards[1].Shown(), "office.write") {
		t.Error("a batch offers a grant, or holds an unlike call")
	}
	o.answer(cards[0], "approve", slacksim.Untick(record.CallID(run, 1, 4), record.CallID(run, 1, 15)))
	o.answer(cards[1], "approve")
	o.answer(cards[2], "decline")
	for _, i := range []int{3, 14} {
		name := fmt.Sprintf("f%02d", i)
		o.Denied(rig.Denial{Run: run, Call: moves[i], State: record.Declined, By: rig.Owner, Resource: o.Holds(name, name)})
	}
	if moved := len(o.Calls("move")); moved != 38 {
		t.Errorf("%d files were moved", moved)
	}
}

func TestOnlyMoreThanFiveAsksOfOneRuleShareACard(t *testing.T) {
	o := serve(t, "rules:\n  - {tool: office.move, when: {source: f00}, action: always_ask}")
	run := o.Start(o.moves(6))
	o.cards(run, 6)
	o.cli("stop", run)
	o.Ended(run)
	o.cards(o.Start(o.moves(7)), 2)
}

func TestPastItsBudgetARunRaisesNoMoreCardsAndSaysWhatWasLeftUndone(t *testing.T) {
	o := serve(t, "ask_budget: 2\nreport: problems")
	run := o.Start(rig.Step{write("a", "1")}, rig.Step{write("b", "2"), write("c", "3")}, rig.Step{write("d", "4"), rig.Call("search", `{"query":"x"}`)})
	o.answer(o.card(run), "approve")
	for _, card := range o.cards(run, 2) {
		o.answer(card, "approve")
	}
	o.Denied(rig.Denial{Run: run, Call: write("d", "4"), State: record.Refused, Resource: o.Absent("d")})
	o.says(o.Finish(run)[3], "NOT RUN", "budget of 2")
	o.ran("search", "query", "x")
	heard := o.Heard(run)
	o.says(heard.Opening+heard.Told(), "may raise 2 approval cards", "no more approval cards")
	o.says(o.Showing("Left undone").Shown(), "Left undone", "path: d")
}

func TestNoNumberOfOtherArgumentsPushesTheRecipientOffACard(t *testing.T) {
	o := serve(t, "")
	var filler strings.Builder
	for i := range 40 {
		fmt.Fprintf(&filler, `"filler%d":"x",`, i)
	}
	o.says(o.card(o.Start(rig.Step{rig.Call("send", `{`+filler.String()+`"to":"`+ana+`"}`)})).Shown(), "to: "+ana)
}
