package policy

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
)

const movesNotify = "tools:\n  office.move:\n    title: move {args.source} to {args.destination}\n    reversibility: free\n    reach: team\n    " + undoMove

// shuffle moves a to b and then b to c, which can only be undone backwards, and returns the run and its notice.
func (o office) shuffle() (string, slacksim.Message) {
	o.T.Helper()
	o.put("a", "kept")
	run := o.Start(rig.Step{move("a", "b")}, rig.Step{move("b", "c")})
	o.Ended(run)
	return run, o.Offering("revert", "2 calls")
}

func TestRevertUndoesARunsCallsOnceInReverseAndTheNextRunIsTold(t *testing.T) {
	o := serve(t, movesNotify)
	run, notice := o.shuffle()
	ledger := o.cli("log", run)
	o.Must(o.Slack.As(rig.Stranger).Tap(o.Ctx, notice, "revert"))
	o.Showing("Only the owners")
	o.Must(o.Holds("c", "kept")())

	o.Tap(notice, "revert", slacksim.Twice())
	if o.Becomes(notice, "2 of 2 calls undone").Has("revert") {
		t.Error("Revert is still offered")
	}
	o.refused("Nothing is left to revert", "revert", run)
	o.ran("move", "source", "a", "b", "c", "b")
	o.Must(o.Holds("a", "kept")())

	reverts := rig.Read(o.Rig, store.Notice(record.NoticeID(run, "office.move")).OrNew).Reverts
	if len(reverts) != 1 || o.Ended(reverts[0]).By != rig.Owner || o.cli("log", run) != ledger {
		t.Errorf("the reverts are %q, or the sealed ledger changed", reverts)
	}
	for _, told := range []bool{true, false} {
		next := o.Start()
		if o.Ended(next); strings.Contains(o.Heard(next).Opening, "reverted 2 of your calls") != told {
			t.Errorf("told should be %v: %s", told, o.Heard(next).Opening)
		}
	}
}

func TestALiveRunHearsOfARevertAtItsNextStep(t *testing.T) {
	o := serve(t, movesNotify)
	o.put("a", "kept")
	run := o.Start(rig.Step{move("a", "b")}, rig.Step{write("note", "Moved")})
	card, notice := o.card(run), o.Offering("revert", "move a to b")
	o.Tap(notice, "revert")
	o.Becomes(notice, "1 of 1 call undone")
	o.answer(card, "approve")
	o.Ended(run)
	o.says(o.Heard(run).Told(), "reverted 1 of your calls", "move a to b")
}

func TestRevertLastsADay(t *testing.T) {
	o := serve(t, movesNotify)
	_, notice := o.shuffle()
	o.Advance(24*time.Hour + time.Second)
	o.Tap(notice, "revert")
	o.Showing("within 24 hours")
	o.Until("Revert to go", func() bool { return !o.Slack.Current(notice).Has("revert") })
	o.ran("move", "source", "a", "b")
	o.Must(o.Holds("c", "kept")())
}

func TestARevertThatFailsSaysSoAndStops(t *testing.T) {
	o := serve(t, movesNotify)
	_, notice := o.shuffle()
	o.put("b", "in the way")
	o.Tap(notice, "revert")
	o.says(o.Becomes(notice, "0 of 2 calls undone").Shown(), "REVERT FAILED", "already exists")
	o.Showing("A revert for bea FAILED")
	o.Must(os.Remove(filepath.Join(o.Files, "b")))
	o.Tap(notice, "revert")
	o.Showing("A revert was already started")
	o.ran("move", "source", "a", "b", "c")
	o.Must(o.Holds("c", "kept")())
}

func TestABlockedUndoMakesNotifyAskAndStopsARevert(t *testing.T) {
	o := serve(t, movesNotify)
	_, notice := o.shuffle()
	o.Agent(movesNotify + "\nrules:\n  - {tool: office.move, when: {destination: {in: [b, c]}}, action: block}")
	o.Tap(notice, "revert")
	o.says(o.Becomes(notice, "0 of 2 calls undone").Shown(), "REVERT FAILED", "blocks it")

	run := o.Start(rig.Step{move("c", "d")})
	card := o.card(run)
	o.says(card.Shown(), "It could not be reverted")
	o.answer(card, "decline")
	o.Denied(rig.Denial{Run: run, Call: move("c", "d"), State: record.Declined, By: rig.Owner, Resource: o.Holds("c", "kept")})
}

const writesHold = "rules:\n  - {tool: office.write, action: notify, hold: 5m}"

// counting waits until a run's hold counts toward a time later than after.
func (o office) counting(run string, after time.Time) (releaseAt time.Time) {
	o.T.Helper()
	o.Until("the hold to count", func() bool {
		releaseAt = rig.Read(o.Rig, store.Card(record.CardID(record.CallID(run, 1, 1), 1)).OrNew).ReleaseAt
		return releaseAt.After(after)
	})
	return releaseAt
}

func TestAHoldCountsFromDeliveryAndThenRuns(t *testing.T) {
	o := serve(t, writesHold)
	o.Slack.Fail("chat.postMessage", slacksim.Fault{Status: 503, Times: -1})
	run := o.Start(rig.Step{write("a", "one")})
	o.Until("a failed post", func() bool { return o.Slack.Calls("chat.postMessage") > 0 })
	o.Advance(10 * time.Minute)
	healed := o.App.Store.Now()
	o.Slack.Heal("chat.postMessage")
	o.Advance(time.Minute) // past the wait before the next try
	card := o.Offering("cancel", "is about to")
	if releaseAt := o.counting(run, time.Time{}); releaseAt.Before(healed.Add(5 * time.Minute)) {
		t.Errorf("it runs %v after Slack came back", releaseAt.Sub(healed))
	}
	o.ran("write", "path")
	o.Advance(5 * time.Minute)
	o.Ended(run)
	o.Must(o.Holds("a", "one")())
	o.says(o.Becomes(card, "It ran").Shown(), "Not cancelled")
}

func TestCancellingAHoldIsToldToTheModel(t *testing.T) {
	o := serve(t, writesHold)
	run := o.Start(rig.Step{write("a", "one")}, rig.Step{write("a", "one")})
	o.Tap(o.Offering("cancel", "is about to"), "cancel")
	o.Denied(rig.Denial{Run: run, Call: write("a", "one"), State: record.Cancelled, By: rig.Owner, Resource: o.Absent("a")})
	o.says(strings.Join(o.Finish(run), "\n"), "NOT RUN. An owner cancelled this call", "NOT RUN")
}

func TestAHoldStartsAgainAfterALostSocket(t *testing.T) {
	o := serve(t, writesHold)
	run := o.Start(rig.Step{write("a", "one")})
	card, first := o.Offering("cancel", "is about to"), o.counting(run, time.Time{})
	o.Advance(time.Minute)
	o.Slack.DropSockets()
	o.Must(o.Slack.AwaitConnections(o.Ctx, 1))
	o.Advance(4 * time.Minute)
	o.counting(run, first.Add(4*time.Minute))
	o.Tap(card, "cancel")
	o.Denied(rig.Denial{Run: run, Call: write("a", "one"), State: record.Cancelled, By: rig.Owner, Resource: o.Absent("a")})
}

func TestAHoldThatIsNeverDeliveredExpires(t *testing.T) {
	o := serve(t, writesHold)
	o.Slack.Fail("chat.postMessage", slacksim.Fault{Status: 503, Times: -1})
	run := o.Start(rig.Step{write("a", "one")})
	o.Until("a failed post", func() bool { return o.Slack.Calls("chat.postMessage") > 0 })
	o.Advance(31 * time.Minute)
	o.Denied(rig.Denial{Run: run, Call: write("a", "one"), State: record.Expired, Resource: o.Absent("a")})
}
