package gate

import (
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// question is a card, and those of its calls that an answer is about.
type question struct {
	tx      *store.Tx
	card    *record.Card
	memory  *record.Memory
	calls   []*record.Call
	waiting []*record.Call // empty once the deadline has passed
}

// question looks up a card or one call of it, for one of its owners.
func (g *Gate) question(tx *store.Tx, id string, actor record.Actor) (*question, error) {
	run, cardID := record.RunOf(id), id
	tx.Load(store.Card(id), store.Call(record.FirstCall(id)), store.Memory(run), store.Message(record.CardSubject.Message(id)))
	if !record.IsCardID(id) {
		cardID = store.Call(id).OrNew(tx).Card
	}
	q := &question{tx: tx, card: store.Card(cardID).Get(tx), memory: store.Memory(run).Get(tx)}
	if q.card == nil || q.memory == nil {
		return nil, record.Refuse(record.NotFound, "This ask is no longer valid; nothing ran because of your answer")
	}
	if err := g.CheckAnswerer(tx, q.card, actor); err != nil {
		return nil, err
	}
	q.calls = store.GetAll(tx, store.Call, q.card.Calls)
	if cardID != id {
		q.calls = []*record.Call{store.Call(id).Get(tx)}
	}
	for _, call := range q.calls {
		if call.State == record.Waiting && call.Card == cardID && tx.Before(q.card.Deadline) {
			q.waiting = append(q.waiting, call)
		}
	}
	return q, nil
}

// CheckOpen says whether actor could answer a card now, and if not, why.
func (g *Gate) CheckOpen(tx *store.Tx, id string, actor record.Actor) error {
	q, err := g.question(tx, id, actor)
	if err != nil {
		return err
	}
	return q.closed()
}

// Decide takes a person's answer.
func (g *Gate) Decide(tx *store.Tx, answer record.Answer) (none record.Aside, err error) {
	q, err := g.question(tx, answer.ID, answer.Actor)
	if err != nil {
		return none, err
	}
	answer.Reason = strings.TrimSpace(answer.Reason)
	if length := len([]rune(answer.Reason)); length > maxReason {
		return none, record.Refuse(record.NotPossible, "The reason has %d characters; shorten it to %d", length, maxReason)
	}
	switch answer.Choice {
	case record.Approve, record.ApproveGrant:
		return none, g.approve(tx, q, answer)
	case record.Decline, record.Cancel:
		return g.decline(tx, q, answer)
	}
	return none, record.Refuse(record.NotPossible, "%q is not an answer, so nothing was decided", answer.Choice)
}

const maxReason = 3000

func (g *Gate) approve(tx *store.Tx, q *question, answer record.Answer) error {
	if err := q.closed(); err != nil {
		return err
	}
	a, err := g.agentOrRefuse(q.card.Agent)
	if err != nil {
		return err
	}
	if answer.Choice == record.ApproveGrant && (len(q.card.Calls) > 1 || !q.waiting[0].Grantable) {
		return record.Refuse(record.NotPossible, "This ask cannot be granted for later calls; approve it once instead")
	}
	decision := q.decision(tx, answer)
	took := decision.Took
	var approved, unticked []*record.Call
	for _, call := range q.waiting {
		if answer.Ticked != nil && !slices.Contains(answer.Ticked, call.ID) {
			unticked = append(unticked, call)
			continue
		}
		enough, err := a.agree(tx, q.card, call, answer.Actor)
		if err != nil {
			return err
		}
		if !enough {
			continue
		}
		approved = append(approved, call)
		call.Decision = new(decision)
		decision.Took = 0
		release(tx, a, call, record.ByOwner, decision.By)
		if answer.Choice == record.ApproveGrant {
			a.grant(tx, call, q.card.GrantTTL)
		}
	}
	if len(unticked) == 0 && len(approved) > 0 && !approved[0].Verdict.Joint() {
		countApproval(tx, a, approved, took)
	}
	decision.Choice = record.Decline
	g.turnDown(tx, q.memory, unticked, decision)
	refresh(tx, q.card)
	return nil
}

// decision times an answer from the card's delivery or the person's previous answer, whichever is later.
func (q *question) decision(tx *store.Tx, answer record.Answer) record.Decision {
	since := q.card.AskedAt
	if message := store.Message(record.CardSubject.Message(q.card.ID)).Peek(tx); message != nil && message.DeliveredAt.After(since) {
		since = message.DeliveredAt
	}
	if previous := store.LastAnswer.Time(tx, answer.Actor.ID); previous.After(since) {
		since = previous
	}
	store.LastAnswer.SetTime(tx, answer.Actor.ID, tx.Now())
	return record.Decision{
		By: answer.Actor.ID, Name: answer.Actor.Name, At: tx.Now(), Choice: answer.Choice, Reason: answer.Reason, Took: max(tx.Now().Sub(since), time.Millisecond),
	}
}
