package gate

import (
	"fmt"
	"slices"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

func (g *Gate) decline(tx *store.Tx, q *question, answer record.Answer) (aside record.Aside, err error) {
	if q.card.Hold > 0 {
		answer.Choice = record.Cancel
		for _, call := range q.calls {
			if call.State == record.Ready && call.Permit.Kind == record.ByHold { // released, but there is still time
				q.waiting = append(q.waiting, call)
			}
		}
	} else {
		answer.Choice = record.Decline
	}
	late := len(q.waiting) == 0
	repeated := late && q.has(answer)
	if late && (answer.Reason == "" || repeated && !answer.Remember) && !answer.Siblings && !answer.Stop {
		return aside, q.tooLate() // it has nothing more to give
	}
	run, decision := record.RunOf(q.card.ID), q.decision(tx, answer)
	if late {
		aside = declineLate(tx, q, decision, answer.Stop, repeated)
	} else {
		g.turnDown(tx, q.memory, q.waiting, decision)
		refresh(tx, q.card)
	}
	if answer.Remember && answer.Reason != "" {
		remember(tx, q, decision)
	}
	if answer.Siblings && slices.Contains(q.memory.Cards, q.card.ID) {
		decision.Took = 0
		for _, card := range store.GetAll(tx, store.Card, q.memory.Cards) {
			if waiting := waitingOn(tx, card); len(waiting) > 0 && record.StepOf(card.ID) == record.StepOf(q.card.ID) && tx.Before(card.Deadline) {
				g.turnDown(tx, q.memory, waiting, decision)
				refresh(tx, card)
			}
		}
	}
	if answer.Stop && !q.memory.Sealed {
		stop(tx, run, q.memory, decision.By)
	}
	return aside, nil
}

// turnDown records a person's no to calls that had not started.
func (g *Gate) turnDown(tx *store.Tx, memory *record.Memory, calls []*record.Call, decision record.Decision) {
	shown := g.masker(memory).Text(decision.Reason)
	for _, call := range calls {
		call.Decision, call.Excerpt = new(decision), shown
		decision.Took = 0
		state := record.Declined
		if decision.Choice == record.Cancel {
			state, call.Cause = record.Cancelled, record.ByPerson
		}
		conclude(tx, call, state, decision.By, shown)
		countDecline(tx, call)
	}
}

// has reports whether this very answer has been taken before.
func (q *question) has(answer record.Answer) bool {
	return slices.ContainsFunc(q.calls, func(call *record.Call) bool {
		d := call.Decision
		return d != nil && d.By == answer.Actor.ID && d.Choice == answer.Choice && d.Reason == answer.Reason
	})
}

// declineLate passes on what an owner typed while the ask expired, or while another owner answered it.
func declineLate(tx *store.Tx, q *question, decision record.Decision, stopping, repeated bool) record.Aside {
	refusal := q.tooLate()
	aside, ended := record.Aside{Text: refusal.Text, By: refusal.By}, "was settled"
	if q.expired() {
		aside.Text, ended = "The ask had already expired, so nothing ran.", "expired"
		for _, call := range q.calls {
			if !call.State.Sent() {
				countDecline(tx, call)
			}
		}
	}
	if !q.memory.Sealed {
		for _, call := range q.calls {
			noteDecline(q.memory, call, decision)
		}
		store.Memory(record.RunOf(q.card.ID)).Put(tx, q.memory)
		if stopping {
			aside.Text = "The run is stopped. " + aside.Text
		}
	}
	if decision.Reason != "" && !repeated {
		aside.Text = "Your reason will still reach the agent, at its next step or in its next run. " + aside.Text
		tell(tx, q.card.Agent, record.News{
			ID: record.Hash(q.card.ID, decision.By, decision.Reason), Run: record.RunOf(q.card.ID),
			Text: fmt.Sprintf(`An ask to %s %s before an owner had finished declining it. Their reason: "%s". Act on the reason.`,
				text.Quote(q.calls[0].Effect.Title), ended, decision.Reason),
		})
	}
	return aside
}
