package policy

import (
	"slices"
	"testing"

	"pgregory.net/rapid"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/property"
	"github.com/assent-bot/assent/internal/view"
)

func TestNoDamagedCopyOfARealLedgerIsProven(t *testing.T) {
	o := serve(t, "tools:\n  office.get_event: {reversibility: read}\n  office.write:\n    preview: {tool: office.get_event, args: {id: e1}}\n"+
		"rules:\n  - {tool: office.crash, action: allow}\n  - {tool: office.fail, action: allow}")
	run := o.Start(rig.Step{write("a", "1"), rig.Mail(ana, "Hello"), rig.Call("nothing", `{}`)},
		rig.Step{write("a", "2"), rig.Call("fail", `{}`), rig.Call("crash", `{}`)})
	cards := o.cards(run, 2)
	if _, _, code := o.CLI("verify", run); code != 3 {
		t.Errorf("verify exits %d on a live run", code)
	}
	o.answer(cards[0], "approve_grant")
	o.answer(cards[1], "decline")
	o.Ended(run)
	whole := rig.Read(o.Rig, func(tx *store.Tx) []record.Event { return tx.Ledger(run) })
	proven := func(events []record.Event) bool { return view.Prove(run, events, len(whole)).Verdict == view.Proven }

	for i, event := range whole {
		dropped := slices.Delete(slices.Clone(whole), i, i+1)
		if proven(dropped) || proven(whole[:i]) || proven(whole[i+1:]) {
			t.Errorf("proven without event %d, or cut there", event.N)
		}
		for j := range dropped {
			dropped[j].N = j + 1
		}
		if proven(dropped) {
			t.Errorf("proven without event %d, with the rest numbered again", event.N)
		}
	}
	property.Check(t, func(t *rapid.T) {
		events := slices.Clone(whole)
		for range rapid.IntRange(1, 4).Draw(t, "faults") {
			from := rapid.IntRange(0, len(events)-1).Draw(t, "from")
			event, fault := events[from], rapid.SampledFrom([]string{"drop", "repeat", "move"}).Draw(t, "fault")
			if fault != "repeat" {
				events = slices.Delete(events, from, from+1)
			}
			if fault != "drop" {
				events = slices.Insert(events, rapid.IntRange(0, len(events)).Draw(t, "to"), event)
			}
		}
		if intact := slices.Equal(events, whole); proven(events) != intact {
			t.Fatalf("intact is %v, but proven is not", intact)
		}
	})
}
