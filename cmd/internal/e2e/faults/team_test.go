package faults

import (
	"fmt"
	"strings"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
)

// The fates under limits and second approvers.
const (
	limited    fate = "allowed within a sum, and declined past it"
	joint      fate = "approved by one owner again and again, and then by the other"
	halfAgreed fate = "approved by one owner again and again, and declined by the other"
)

const (
	seconded deed = "gave the second yes"

	limitedRuns  = "calls that ran within a limit"
	limitedStops = "calls that a limit stopped"
	jointRuns    = "calls that ran on two approvals"
	halfStops    = "calls that one approval did not run"

	refundAmount = 30
)

// mostRefunded lets about half of the planned refunds through.
func (h *harness) mostRefunded() int {
	refunds := 0
	for _, call := range h.calls {
		if call.fate == limited {
			refunds++
		}
	}
	return refunds/2*refundAmount + refundAmount/2
}

func (h *harness) teamRules() string {
	return fmt.Sprintf("  - {tool: office.refund, action: allow, limits: [{sum: amount, max: %d, per: 1d}]}\n"+
		"  - {tool: office.decline_event, action: always_ask, approvals: 2}\n", h.mostRefunded())
}

func teamCall(fate fate, mark string) modelsim.Call {
	if fate == limited {
		return rig.Call("refund", fmt.Sprintf(`{"order":%q,"amount":%d}`, mark, refundAmount))
	}
	return rig.Call("decline_event", fmt.Sprintf(`{"id":%q}`, mark))
}

// answerJointly has the first owner approve at every try, and the second answer only once the card shows that yes.
func (p *people) answerJointly(call *planned, card slacksim.Message, decline func()) {
	p.note(saidYes, call.mark)
	_ = p.Slack.As(rig.Owner).Tap(p.ctx, card, "approve", slacksim.Twice()) // a tap that failed is tried again
	switch {
	case !strings.Contains(card.Shown(), "Agreed so far"):
	case call.fate == halfAgreed:
		decline()
	default:
		p.note(seconded, call.mark)
		_ = p.Slack.As(rig.Second).Tap(p.ctx, card, "approve")
	}
}

func (e evidence) countTeam() {
	ran, declined := len(e.ran) > 0, e.stored.State == record.Declined
	e.tally.addIf(limitedRuns, e.fate == limited && ran)
	e.tally.addIf(limitedStops, e.fate == limited && declined)
	e.tally.addIf(jointRuns, e.fate == joint && ran)
	e.tally.addIf(halfStops, e.fate == halfAgreed && declined)
}

// judgeSum holds the limit against the tool's record, and the counter against the calls, so that no share is lost or left behind.
func (h *harness) judgeSum() {
	if refunded := len(h.Calls("refund")) * refundAmount; refunded > h.mostRefunded() {
		h.T.Errorf("%d was refunded under a limit of %d", refunded, h.mostRefunded())
	}
	sent := 0
	for _, run := range h.runs {
		for step, calls := range run.steps {
			for i, call := range calls {
				if call.fate == limited && rig.Read(h.Rig, store.Call(record.CallID(run.id, step+1, i+1)).OrNew).State.Sent() {
					sent += refundAmount
				}
			}
		}
	}
	used := rig.Read(h.Rig, func(tx *store.Tx) string { return record.Decimal(h.App.Gate.Limits(tx, patient)[0].Used) })
	if used != fmt.Sprint(sent) {
		h.T.Errorf("the counter has %s, and %d was sent", used, sent)
	}
}
