package gate

import (
	"slices"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

func (g *Gate) decline(tx *store.Tx, q *question, answer record.Answer) (aside record.Aside, err error) {
	if (answer.Stop || answer.Remember) && !g.standsForOwner(q.card, answer.Actor) {
		return aside, record.Refuse(record.NotPossible, "Only the owners of %s can stop its run or leave it a note. Untick those boxes to decline", q.card.Agent)
	}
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
		declineLate(tx, q, decision)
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
			if waiting := waitingOn(tx, card); len(waiting) > 0 && record.StepOf(card.ID) == record.StepOf(q.card.ID) && tx.Before(card.Deadline) &&
				g.CheckAnswerer(tx, card, answer.Actor) == nil {
				g.turnDown(tx, q.memory, waiting, decision)
				refresh(tx, card)
			}
		}
	}
	stopping := answer.Stop && !q.memory.Sealed
	if stopping {
		stop(tx, run, q.memory, answer.Actor)
	}
	if !late {
		return aside, nil
	}
	// This is worded last, since a stop may have cancelled what was queued.
	refusal := q.tooLate()
	aside = record.Aside{Text: refusal.Text, By: refusal.By, After: refusal.After}
	if stopping {
		aside.After += ". The run is stopped"
	}
	if decision.Reason != "" && !repeated {
		aside.After += ". Your reason will still reach the agent, at its next step or in its next run"
		tellLateReason(tx, q, decision)
	}
	return aside, nil
}

// standsForOwner reports whether someone who may answer a card is an owner, or a backup whose time has come.
// An approver has no rights beyond the card.
func (g *Gate) standsForOwner(card *record.Card, actor record.Actor) bool {
	withoutApprovers := *card
	withoutApprovers.Approvers = nil
	people, _ := view.Audience(g.settings, g.catalog, &withoutApprovers)
	return actor.Among(people)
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
