package policy

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
)

func TestAnUndoThatDidNothingCanBeTriedAgain(t *testing.T) {
	o := serve(t, movesNotify)
	o.put("a", "kept")
	o.Ended(o.Start(rig.Step{move("a", "b")}))
	notice := o.Offering("revert", "move a to b")
	o.put("a", "in the way")
	o.Tap(notice, "revert")
	notice = o.Offering("revert", "REVERT FAILED")
	o.Must(o.Holds("b", "kept")())

	o.Must(os.Remove(filepath.Join(o.Files, "a")))
	o.Tap(notice, "revert")
	if o.Becomes(notice, "1 of 1 call undone").Has("revert") {
		t.Error("Revert is still offered")
	}
	o.Must(o.Holds("a", "kept")())
	o.ran("move", "source", "a", "b", "b")
}

func TestAnUndoWithAnUnknownOutcomeIsSpent(t *testing.T) {
	o := serve(t, "tools:\n  office.move: {reversibility: free, reach: team, undo: {tool: office.crash, args: {}}}")
	o.put("a", "kept")
	run := o.Start(rig.Step{move("a", "b")})
	o.Ended(run)
	notice := o.Offering("revert", "office.move")
	o.Tap(notice, "revert")
	o.Becomes(notice, "could not use office.crash")
	o.refused("Nothing is left to revert", "revert", run)
	if sent := len(o.Calls("crash")); sent != 1 {
		t.Errorf("the undo was sent %d times", sent)
	}
}

func TestAToolThatAlwaysAsksIsNoOthersPreview(t *testing.T) {
	o := serve(t, "tools:\n  office.read: {reversibility: read}\n  office.write:\n    preview: {tool: office.read, args: {path: a}}\n"+
		"rules:\n  - {tool: office.read, action: always_ask}")
	run := o.Start(rig.Step{write("b", "one")})
	card := o.card(run)
	o.says(card.Shown(), "PREVIEW FAILED", "office.read always asks")
	o.answer(card, "decline")
	o.Denied(rig.Denial{Run: run, Call: write("b", "one"), State: record.Declined, By: rig.Owner, Resource: o.Absent("b")})
	o.ran("read", "path")
}

func TestFailedIfMakesAnOrdinaryResultAFailure(t *testing.T) {
	o := serve(t, "report: problems\ntools:\n  office.*: {failed_if: 'match \"bad'}")
	run := o.Start(rig.Step{rig.Call("search", `{"query":"bad"}`), rig.Call("search", `{"query":"good"}`)})
	o.Ended(run)
	if results := o.Heard(run).Results[0]; !results[0].Failed || results[1].Failed {
		t.Errorf("the model was told %+v", results)
	}
	o.says(o.Showing("run "+run).Shown(), "Failed")
}
