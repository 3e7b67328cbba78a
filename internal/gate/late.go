package gate

import (
	"fmt"
	"slices"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// outcomes is what has become of the question's calls, as the transaction now has them.
func (q *question) outcomes() view.Outcomes {
	ids := make([]string, len(q.calls))
	for i, call := range q.calls {
		ids[i] = call.ID
	}
	return view.OutcomesOf(q.tx, q.card, ids)
}

// closed says why the question takes no more answers, or is nil.
func (q *question) closed() error {
	if len(q.waiting) > 0 {
		return nil
	}
	return q.tooLate()
}

// tooLate says who or what ended the question, and then what became of all its calls.
func (q *question) tooLate() *record.Refusal { return q.refusal(false) }

// refusal is tooLate. With named set, it names what was sent even if that is just what the card asked for.
func (q *question) refusal(named bool) *record.Refusal {
	outcomes := q.outcomes()
	calls, sent := outcomes.Calls(), outcomes.Sent()
	refusal := &record.Refusal{Kind: record.TooLate, After: "; " + outcomes.String()}
	refusal.Text, refusal.By = q.endedBy(outcomes)
	if outcomes.NothingRan() {
		refusal.After = "; nothing ran"
	}
	if len(sent) > 0 && (named || len(sent) < len(calls) || sent[0].Kind == record.EditedCall) {
		refusal.After += ". What was sent: " + view.Titles(sent)
	}
	if len(calls) == 1 && calls[0].Kind == record.EditedCall {
		refusal.After += ". In the edit, " + view.Changes(store.Call(calls[0].Of).OrNew(q.tx), calls[0])
	}
	return refusal
}

var past = map[record.Choice]string{
	record.Approve: "approved", record.ApproveGrant: "approved", record.Decline: "declined", record.Cancel: "cancelled",
}

// endedBy words the answers that the calls got. It names a person only if all of those answers were theirs.
func (q *question) endedBy(outcomes view.Outcomes) (words, by string) {
	var verbs, people []string
	answered, calls := 0, outcomes.Calls()
	for _, call := range calls {
		if d := call.Decision; d != nil {
			verb := past[d.Choice]
			if call.Kind == record.EditedCall && call.Asked == 1 { // on a later card, the approver may not be the editor
				verb = "edited and approved"
			}
			answered, verbs, people = answered+1, appendNew(verbs, verb), appendNew(people, d.By)
		}
	}
	switch {
	case answered > 0:
	case outcomes.Count(view.Expired) > 0:
		return "This ask has expired", ""
	case q.card.Hold > 0 && slices.ContainsFunc(calls, func(call *record.Call) bool { return call.Permit != nil }):
		return "Too late: the hold is over", ""
	default:
		return "This ask is no longer open", ""
	}
	words = "This was already "
	if answered < len(calls) {
		words = "Part of this was already "
	}
	if len(verbs) > 1 {
		verbs = []string{"answered"}
	}
	if len(people) > 1 {
		return words + verbs[0] + " by " + text.Count(len(people), "person"), ""
	}
	return words + verbs[0], people[0]
}

// declineLate keeps what it can of a decline that was typed while the ask expired, or while another owner answered it.
func declineLate(tx *store.Tx, q *question, decision record.Decision) {
	for _, call := range q.outcomes().Calls() {
		if view.OutcomeOf(call, q.card, tx.Now()) == view.Expired {
			countDecline(tx, call)
		}
		if !q.memory.Sealed {
			noteDecline(q.memory, call, decision)
		}
	}
	if !q.memory.Sealed {
		store.Memory(record.RunOf(q.card.ID)).Put(tx, q.memory)
	}
}

// tellLateReason has the model hear a late decline's reason, and what had become of the calls all the same.
func tellLateReason(tx *store.Tx, q *question, decision record.Decision) {
	outcomes := q.outcomes()
	what := outcomes.Earlier() + "."
	if sent := outcomes.Sent(); len(sent) > 0 && len(sent) < len(outcomes.Calls()) {
		what += " What was sent: " + text.Quote(view.Titles(sent)) + "."
	}
	if !outcomes.NothingRan() {
		what += " The decline undid nothing."
	}
	tell(tx, q.card.Agent, record.News{
		ID: record.Hash(q.card.ID, decision.By, decision.Reason), Run: record.RunOf(q.card.ID), Words: decision.Reason,
		Text: fmt.Sprintf(`An owner declined an ask to %s, but too late: %s Their reason: "%s". Act on the reason.`,
			text.Quote(view.Titles(outcomes.Calls())), what, decision.Reason),
	})
}
