package gate

import (
	"fmt"
	"slices"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// agree takes one person's yes to a waiting call, and reports whether the call now has all that it needs.
// What it needs is worked out from the rules as they are now, but never falls below what its card said.
func (a *agent) agree(tx *store.Tx, card *record.Card, call *record.Call, actor record.Actor) (enough bool, err error) {
	tool, args := readCall(tx, call)
	call.Verdict = raised(call.Verdict, a.judge(store.Learning(a.Name).OrNew(tx), tool, args))
	eligible := a.eligible(call.Verdict, card.Backups)
	if !call.Verdict.Joint() {
		// Someone who approved another call of the card, or the call that this one replaces, may be no owner.
		if !actor.Among(eligible) {
			return false, record.Refuse(record.NotAllowed, "Only the owners of %s can approve this call. Nothing was changed", a.Name)
		}
		return true, nil
	}
	agreement, err := agreementOf(tx, call, actor, eligible)
	if err != nil {
		return false, err
	}
	call.Agreed, call.Grantable = append(stillAgreed(call, eligible), agreement), false
	save(tx, record.EventAgreed, call, actor.ID, "")
	if !slices.Equal(card.Approvers, call.Verdict.Approvers) {
		card.Approvers = call.Verdict.Approvers
		store.Card(card.ID).Put(tx, card)
	}
	return len(call.Agreed) >= call.Verdict.Approvals, nil
}

// raised is a stored verdict with the approvers of a newer one, and the higher of their numbers.
func raised(verdict record.Verdict, now rule.Verdict) record.Verdict {
	verdict.Approvals, verdict.Approvers = max(verdict.Approvals, now.Approvals), now.Approvers
	return verdict
}

// approversNow lists whom the rules now name for a card's waiting calls. They may have changed since it was raised.
func (a *agent) approversNow(tx *store.Tx, card *record.Card) (entries []string) {
	for _, call := range waitingOn(tx, card) {
		tool, args := readCall(tx, call)
		entries = append(entries, a.judge(store.Learning(a.Name).OrNew(tx), tool, args).Approvers...)
	}
	return entries
}

// eligible lists the entries whose members' yes counts.
func (a *agent) eligible(verdict record.Verdict, backups []string) []string {
	if len(verdict.Approvers) > 0 {
		return verdict.Approvers
	}
	eligible := slices.Clone(a.Owners)
	for _, entry := range backups {
		if a.Backup != nil && slices.Contains(a.Backup.To, entry) {
			eligible = append(eligible, entry)
		}
	}
	return eligible
}

// agreementOf turns a yes into an Agreement, or refuses it because it would not count.
func agreementOf(tx *store.Tx, call *record.Call, actor record.Actor, eligible []string) (record.Agreement, error) {
	agreement, people := record.Agreement{By: actor.ID, Name: actor.Name, At: tx.Now()}, needed(call.Verdict)
	if record.IsOperator(actor.ID) { // who can go by any name
		return agreement, record.Refuse(record.NotPossible, "This call needs %s to approve it in Slack, and a yes from the command line does not count. Nothing was changed", people)
	}
	if slices.ContainsFunc(stillAgreed(call, eligible), func(earlier record.Agreement) bool { return earlier.By == actor.ID }) {
		return agreement, record.Refuse(record.NotPossible, "Your yes is already counted. This call needs %s, so it waits for someone else", people)
	}
	for _, entry := range eligible {
		if actor.Among([]string{entry}) {
			agreement.As = append(agreement.As, entry)
		}
	}
	if len(agreement.As) == 0 {
		return agreement, record.Refuse(record.NotAllowed, "This call needs %s from among its approvers, and you are not one, though you can decline it. Nothing was changed", people)
	}
	return agreement, nil
}

func needed(verdict record.Verdict) string {
	if verdict.Approvals <= 1 {
		return "one person"
	}
	return text.Number(verdict.Approvals) + " different people"
}

// stillAgreed leaves out the agreements of those who are no longer listed.
func stillAgreed(call *record.Call, eligible []string) []record.Agreement {
	return slices.DeleteFunc(slices.Clone(call.Agreed), func(agreement record.Agreement) bool {
		return !slices.ContainsFunc(agreement.As, func(entry string) bool { return slices.Contains(eligible, entry) })
	})
}

// approvalObjection says why a ready call lacks the people that the rules now ask for, or is empty.
func (a *agent) approvalObjection(call *record.Call, now rule.Verdict) string {
	verdict := raised(call.Verdict, now)
	if !verdict.Joint() || now.Action == config.Allow && !stored(now).Joint() {
		return ""
	}
	var backups []string
	if a.Backup != nil { // agree counted none of them before their time
		backups = a.Backup.To
	}
	agreed := len(stillAgreed(call, a.eligible(verdict, backups)))
	if agreed >= max(verdict.Approvals, 1) {
		return ""
	}
	return fmt.Sprintf("it needs the yes of %s, and by the rules as they are now it has %d that count", needed(verdict), agreed)
}

// hostObjection says why a preview or an undo, which raise no card, cannot be made. It is empty if it can.
func (a *agent) hostObjection(tx *store.Tx, call *record.Call) string {
	switch {
	case call.Kind == record.EditedCall:
		return ""
	case call.Verdict.Joint():
		return fmt.Sprintf("this call of %s needs the yes of %s, and a preview or an undo cannot ask", call.Tool, needed(call.Verdict))
	case call.Kind == "": // an undo that is only being considered
		return ""
	}
	return firstProblem(tx, a.claimsOf(tx, call), nil)
}
