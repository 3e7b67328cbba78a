package policy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

// moveTwelve makes more calls than one group of checkboxes holds.
func (o office) moveTwelve() (string, slacksim.Message) {
	o.T.Helper()
	var moves rig.Step
	for n := 1; n <= 12; n++ {
		o.put(fmt.Sprint("in", n), "kept")
		moves = append(moves, move(fmt.Sprint("in", n), fmt.Sprint("out", n)))
	}
	run := o.Ended(o.Start(moves)).ID
	return run, o.Offering("revert_some", "Revert 12 calls")
}

func (o office) revertedOnly(back ...int) {
	o.T.Helper()
	for _, n := range back {
		o.Must(o.Holds(fmt.Sprint("in", n), "kept")())
	}
	if moved := o.Ran("move", "source"); len(moved) != 12+len(back) {
		o.T.Errorf("the server moved %q", moved)
	}
}

func TestRevertTakesPickedCallsAndAReason(t *testing.T) {
	o := serve(t, movesNotify)
	run, notice := o.moveTwelve()
	if _, err := o.Slack.As(rig.Stranger).Open(o.Ctx, notice, "revert_some"); err == nil {
		t.Error("a stranger opened the form")
	}
	owner := o.Slack.As(rig.Owner)
	form, err := owner.Open(o.Ctx, notice, "revert_some")
	o.Must(err)
	submit := func(tick ...string) string {
		complaints, err := owner.Submit(o.Ctx, form, slacksim.Form{Text: map[string]string{"Reason": "those are receipts"}, Tick: tick})
		o.Must(err)
		return complaints["reason"]
	}
	if complaint := submit(); !strings.Contains(complaint, "Tick the calls") {
		t.Errorf("with nothing ticked, the form says %q", complaint)
	}
	submit(run+".1.2", run+".1.12")
	o.Becomes(notice, "2 of 12 calls undone")
	if complaint := submit(run + ".1.3"); !strings.Contains(complaint, "already started") {
		t.Errorf("sent again, the form says %q", complaint)
	}
	o.revertedOnly(2, 12)

	opening := o.Heard(o.Ended(o.Start()).ID).Opening
	if !strings.Contains(opening, "reverted 2 of your calls") || !strings.Contains(opening, `Their reason: "those are receipts"`) {
		t.Errorf("the next run was told %q", opening)
	}
}

func TestRevertPicksCallsFromTheShell(t *testing.T) {
	o := serve(t, movesNotify)
	run, _ := o.moveTwelve()
	o.refused("no call", "revert", run, "--call", "1.13")
	o.refused("the limit is 3,000", "revert", run, "--reason", strings.Repeat("x", 3001))
	said := strings.Fields(o.cli("revert", run, "--call", "1.4", "--call", run+".1.5", "--reason", "wrong year"))
	revert := o.Ended(said[len(said)-1]).ID
	if log := o.cli("log", revert); !strings.Contains(log, "wrong year") {
		t.Errorf("the ledger lacks the reason:\n%s", log)
	}
	o.refused("cannot be reverted", "revert", run, "--call", "1.4", "--call", "1.6")
	o.revertedOnly(4, 5)
}
