package loop

import (
	"errors"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
)

func TestAnApprovalThatTheLedgerCannotTakeIsNotStored(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true}, "")
	daemon := o.Serve()
	run := o.Start(rig.Step{write("a.txt")})
	ask := o.waiting(run, 1)[0]
	daemon.Stop()

	client, ledger := o.redis(), o.keys("ledger:" + run)[0]
	o.Must(errors.Join(client.Rename(o.Ctx, ledger, "aside").Err(), client.Set(o.Ctx, ledger, "in the way", 0).Err()))
	o.refuses("belongs to something else", "approve", ask.ID)
	o.Must(client.Rename(o.Ctx, "aside", ledger).Err())

	o.Advance(pastTheDeadline)
	o.Serve()
	o.unwritten(run, "a.txt", record.Expired, "")
}
