package gate

import (
	"testing"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

func TestAnApproverCanDeclineButNeitherStopTheRunNorLeaveANote(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, twoOf(financeRule))
	call := d.one(refundOf(1, 500))
	decline := func(actor record.Actor, stop, remember bool) error {
		return d.store.Update(t.Context(), func(tx *store.Tx) error {
			_, err := d.Decide(tx, record.Answer{ID: call.Card, Actor: actor, Choice: record.Decline, Reason: "too much", Stop: stop, Remember: remember})
			return err
		})
	}
	stands := func(state record.State, stoppedBy string, notes int) {
		t.Helper()
		stored, memory, agent := read(d, store.Call(call.ID).OrNew), read(d, store.Memory(call.Run()).OrNew), read(d, store.Agent("bea").OrNew)
		if stored.State != state || memory.Stopped != stoppedBy || len(agent.Notes) != notes {
			t.Errorf("the call is %s, the run is stopped by %q, and there are %d notes", stored.State, memory.Stopped, len(agent.Notes))
		}
	}
	refused := func(state record.State) {
		t.Helper()
		for _, stop := range []bool{true, false} {
			if err := decline(fay, stop, !stop); !record.IsRefusal(err, record.NotPossible) {
				t.Errorf("an approver's box gave %v", err)
			}
		}
		stands(state, "", 0)
	}
	refused(record.Waiting)
	d.must(decline(fay, false, false))
	refused(record.Declined)
	d.must(decline(slackOwner, true, true))
	stands(record.Declined, slackOwner.ID, 1)
}
