package gate

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// member is a person in Slack, who may be in some groups.
func member(id string, groups ...string) record.Actor {
	return record.Actor{ID: id, Among: func(entries []string) bool {
		return slices.ContainsFunc(entries, func(entry string) bool { return entry == id || slices.Contains(groups, entry) })
	}}
}

var (
	slackOwner, deputy = member("U0OWNER"), member("U0DEPUTY")
	fay, fred          = member("U0FAY", "@finance"), member("U0FRED", "@finance")
)

func twoOf(approvers string) string {
	return "rules:\n  - {tool: mail.refund, when: {amount: {min: 100}}, action: ask, approvals: 2, approvers: [" + approvers + "]}\n"
}

const financeRule = `"@finance", U0FAY`

func (d *desk) say(actor record.Actor, choice record.Choice, card string, ticked ...string) error {
	return d.store.Update(d.t.Context(), func(tx *store.Tx) error {
		_, err := d.Decide(tx, record.Answer{ID: card, Actor: actor, Choice: choice, Ticked: ticked})
		return err
	})
}

func (d *desk) turnsAway(actor record.Actor, choice record.Choice, card, words string) {
	d.t.Helper()
	if err := d.say(actor, choice, card); err == nil || !strings.Contains(err.Error(), words) {
		d.t.Fatalf("%s's %s got %v, not a refusal that says %q", actor.ID, choice, err, words)
	}
}

func (d *desk) wantState(id string, want record.State) {
	d.t.Helper()
	if call := d.stored(id); call.State != want {
		d.t.Fatalf("%s is %s (%s), not %s", id, call.State, call.Why, want)
	}
}

func TestOnePersonIsNeverTwo(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, "propose_after: 1\n"+twoOf(financeRule))
	call := d.one(refundOf(1, 500))
	d.turnsAway(fay, record.ApproveGrant, call.Card, "cannot be granted")
	d.must(d.say(fay, record.Approve, call.Card))
	d.turnsAway(fay, record.Approve, call.Card, "already counted")
	d.turnsAway(fay, record.Approve, call.ID, "already counted")
	d.turnsAway(owner, record.Approve, call.Card, "command line")
	d.turnsAway(slackOwner, record.Approve, call.Card, "you are not one")
	d.turnsAway(deputy, record.Approve, call.Card, "Only the owners")
	d.wantState(call.ID, record.Waiting)

	d.must(d.say(fred, record.Approve, call.Card))
	d.update(func(tx *store.Tx) error { return d.chore(tx, proposeJob(topicOf(call))) })
	if !d.send(call) || len(d.stored(call.ID).Agreed) != 2 || len(d.proposals()) > 0 {
		t.Errorf("after two people agreed, the call is %+v, with %d proposals", d.stored(call.ID), len(d.proposals()))
	}
}

func TestOneDeclineEndsAJointCall(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, twoOf(financeRule))
	for _, decliner := range []record.Actor{fay, fred, slackOwner, owner} {
		call := d.one(refundOf(1, 500))
		d.must(d.say(fay, record.Approve, call.Card))
		d.must(d.say(decliner, record.Decline, call.Card))
		d.turnsAway(fred, record.Approve, call.Card, "eclined")
		d.wantState(call.ID, record.Declined)
	}
}

func TestEachCallOfABatchNeedsBothPeople(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, twoOf(financeRule))
	var requests []record.Request
	for order := range 6 {
		requests = append(requests, refundOf(order, 500), refundOf(order, 5))
	}
	calls := d.step(d.begin(), requests...)
	if calls[0].Card != calls[2].Card || calls[0].Card == calls[1].Card {
		t.Fatal("the large refunds are not on one card of their own")
	}
	d.must(d.say(fay, record.Approve, calls[0].Card, calls[0].ID, calls[2].ID))
	d.wantState(calls[0].ID, record.Waiting)
	d.must(d.say(fred, record.Approve, calls[0].Card, calls[0].ID, calls[4].ID))
	for i, want := range []record.State{record.Ready, record.Declined, record.Declined} {
		d.wantState(calls[2*i].ID, want)
	}
}

func TestAnEditStartsTheCountAgain(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, twoOf(financeRule))
	edit := func(editor record.Actor, call *record.Call, amount string) *record.Call {
		d.update(func(tx *store.Tx) error { return d.Edit(tx, call.Card, editor, map[string]string{"amount": amount}) })
		d.wantState(record.EditID(call.ID), record.Waiting)
		return d.stored(record.EditID(call.ID))
	}
	call := d.one(refundOf(1, 500))
	d.must(d.say(fay, record.Approve, call.Card))
	edited := edit(fred, call, "600")
	if d.say(fay, record.Approve, call.Card) == nil {
		t.Error("a tap on the card from before the edit was taken")
	}
	d.turnsAway(fred, record.Approve, edited.Card, "already counted")
	d.must(d.say(fay, record.Approve, edited.Card))
	if !d.send(edited) {
		t.Error("the edit did not run once both had agreed to it")
	}

	if raised := edit(slackOwner, d.one(refundOf(2, 5)), "500"); len(raised.Agreed) > 0 {
		t.Error("an owner who is no approver agreed by editing")
	}
	lowered := edit(fay, d.one(refundOf(3, 500)), "5")
	d.turnsAway(fay, record.Approve, lowered.Card, "Only the owners")
}

func TestTheApprovalsAreWorkedOutAgain(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, "tools:\n  mail.refund: {may_vary: [order]}")
	approved, waiting := d.one(refundOf(1, 500)), d.one(refundOf(2, 500))
	d.must(d.say(slackOwner, record.ApproveGrant, approved.Card))
	granted := d.one(refundOf(3, 500))
	d.wantState(granted.ID, record.Ready)

	d.file("tools:\n  mail.refund: {may_vary: [order]}\n" + twoOf("U0OWNER, U0FAY"))
	d.must(d.say(slackOwner, record.Approve, waiting.Card))
	if d.send(approved) || d.send(granted) || d.send(waiting) || d.send(d.one(refundOf(4, 500))) {
		t.Fatal("a call ran on one yes")
	}
	d.must(d.say(fay, record.Approve, waiting.Card))
	d.wantState(waiting.ID, record.Ready)

	open := d.one(refundOf(5, 500))
	d.file(twoOf("U0OWNER, U0FRED"))
	d.turnsAway(fay, record.Decline, open.Card, "Only the owners")
	if d.send(waiting) {
		t.Error("a call ran on the yes of someone who is no longer an approver")
	}
	d.file("")
	d.turnsAway(slackOwner, record.ApproveGrant, open.Card, "cannot be granted")
	d.must(d.say(slackOwner, record.Approve, open.Card))
	d.wantState(open.ID, record.Waiting)
}

func TestNeitherAPreviewNorAnUndoStandsInForTwoPeople(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, `tools:
  mail.refund: {preview: {tool: mail.refund, args: {order: "{args.order}", amount: "{args.amount}", dry_run: true}}}
  mail.archive: {reversibility: free, reach: team, undo: {tool: mail.refund, args: {order: "{args.id}", amount: 500}}}
`+twoOf(financeRule))
	if preview := d.stored(record.PreviewID(d.one(refundOf(1, 500)).ID)); preview.State != record.Refused || !strings.Contains(preview.Why, "2 different people") {
		t.Errorf("the preview is %q: %s", preview.State, preview.Why)
	}
	d.waits(request("archive", `{"id":"a"}`), "could not be reverted", "2 different people")
}

func TestABackupAnswersOnlyInTheirTime(t *testing.T) {
	t.Parallel()
	const keys = "backup: {after: 10m, to: [U0DEPUTY]}\nrules: [{tool: mail.refund, action: ask, approvals: 2}]"
	d := refundDesk(t, keys)
	call := d.one(refundOf(1, 500))
	d.must(d.say(slackOwner, record.Approve, call.Card))
	d.turnsAway(deputy, record.Approve, call.Card, "once it has waited for 10m")
	d.turnsAway(deputy, record.Decline, call.Card, "once it has waited for 10m")

	d.ahead.Add(int64(10 * time.Minute))
	d.update(func(tx *store.Tx) error { return d.chore(tx, record.Job{Kind: record.BackupJob, ID: call.Card}) })
	d.file("")
	d.turnsAway(deputy, record.Approve, call.Card, "Only the owners")
	d.file(keys)
	d.must(d.say(deputy, record.Approve, call.Card))
	if !d.send(call) || d.CheckOwner("bea", deputy) == nil {
		t.Error("the backup's yes did not count, or they have become an owner")
	}
}

func TestVerifyCountsDifferentPeople(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, twoOf(financeRule))
	call := d.one(refundOf(1, 500))
	d.must(d.say(fay, record.Approve, call.Card))
	d.must(d.say(fred, record.Approve, call.Card))
	d.send(call)
	d.update(func(tx *store.Tx) error { d.Seal(tx, &record.Run{ID: call.Run(), Agent: "bea"}); return nil })
	for second, want := range map[string]view.Verdict{fred.ID: view.Proven, fay.ID: view.Violated, owner.ID: view.Violated, "": view.Violated} {
		events := read(d, func(tx *store.Tx) []record.Event { return tx.Ledger(call.Run()) })
		events[slices.IndexFunc(events, func(event record.Event) bool { return event.Kind == record.EventAgreed && event.By == fred.ID })].By = second
		if proof := view.Prove(call.Run(), events, len(events)); proof.Verdict != want {
			t.Errorf("with %q as the second, the run is %s: %q", second, proof.Verdict, proof.Findings)
		}
	}
}

func TestApproversWhoAreNamedWhileACardWaitsCanAnswerIt(t *testing.T) {
	t.Parallel()
	for _, before := range []string{"rules:\n  - {tool: mail.refund, action: always_ask}", twoOf("U0OLD1, U0OLD2")} {
		d := refundDesk(t, before)
		call := d.one(refundOf(1, 500))
		d.file(twoOf(`"@finance"`))
		d.turnsAway(slackOwner, record.Approve, call.Card, "you are not one")
		d.turnsAway(member("U0OLD1"), record.Approve, call.Card, "Only the owners")
		d.update(func(tx *store.Tx) error { return d.CheckAnswerer(tx, store.Card(call.Card).Get(tx), fay) })
		d.must(d.say(fay, record.Approve, call.Card))
		d.wantState(call.ID, record.Waiting)
		d.must(d.say(fred, record.Approve, call.Card))
		d.wantState(call.ID, record.Ready)
	}
}

func TestANewApproverOfOneCallApprovesNoOtherOnItsCard(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, "rules:\n  - {tool: mail.refund, action: always_ask}")
	calls := d.step(d.begin(), refundOf(1, 500), refundOf(2, 5), refundOf(3, 5), refundOf(4, 5), refundOf(5, 5), refundOf(6, 5))
	d.file(twoOf(`"@finance"`))
	d.turnsAway(fay, record.Approve, calls[1].ID, "Only the owners")
	d.turnsAway(fay, record.Approve, calls[1].Card, "Only the owners")
	d.must(d.say(fay, record.Approve, calls[0].ID))
	d.wantState(calls[1].ID, record.Waiting)
}

func TestANewApproversEditNeedsAnOwnerIfItNeedsNoApprover(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, "rules:\n  - {tool: mail.refund, action: always_ask}")
	call := d.one(refundOf(1, 500))
	d.file(twoOf(`"@finance"`))
	d.update(func(tx *store.Tx) error { return d.Edit(tx, call.Card, fay, typed{"amount": "5"}) })
	d.wantState(record.EditID(call.ID), record.Waiting)
}

func TestApproversWhoseRuleIsRemovedNoLongerCount(t *testing.T) {
	t.Parallel()
	const other = "  - {tool: mail.send, action: ask, approvals: 2, approvers: [U0FAY, U0FRED]}\n"
	d := refundDesk(t, twoOf("U0FAY, U0FRED")+other)
	call := d.one(refundOf(1, 500))
	d.must(d.say(fay, record.Approve, call.Card))
	d.file("rules:\n  - {tool: mail.refund, action: always_ask}\n" + other)
	d.turnsAway(fred, record.Approve, call.Card, "Only the owners")
	d.turnsAway(fred, record.Decline, call.Card, "Only the owners")
	d.must(d.say(slackOwner, record.Approve, call.Card))
	d.wantState(call.ID, record.Waiting)
}

func TestAnApprovedCallStillRunsOnceItsRuleAllowsIt(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, twoOf(`"@finance"`))
	call := d.one(refundOf(1, 500))
	d.must(d.say(fay, record.Approve, call.Card))
	d.must(d.say(fred, record.Approve, call.Card))
	if d.file("rules: [{tool: mail.refund, action: allow}]"); !d.send(call) {
		t.Errorf("it was cancelled: %s", d.stored(call.ID).Why)
	}
}

func TestLeavingOutANestedAmountPassesNoGuardOnIt(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]record.State{
		`{"type":"object"}`:                            record.Refused,
		`{"type":"object","properties":{"amount":{}}}`: record.Refused,
		`{"type":"object","properties":{"order":{}}}`:  record.Ready,
	} {
		d := newDesk(t, "rules:\n  - {tool: mail.refund, when: {body.amount: {min: 500}}, action: block}\n  - {tool: mail.refund, action: allow}")
		d.brief.Tools = append(d.brief.Tools, record.Tool{Name: "mail.refund", Schema: []byte(`{"type":"object","properties":{"body":` + body + `}}`), Fingerprint: "first"})
		d.wantState(d.one(request("refund", `{"body":{"order":1}}`)).ID, want)
	}
}
