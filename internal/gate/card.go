package gate

import (
	"fmt"
	"slices"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

const (
	singleCards = 5  // more like asks than this fold into a batch
	batchSize   = 20 // what a card can list
	// A quick call's card is redrawn once, with its outcome, since Slack allows few edits a minute.
	redrawDelay = 600 * time.Millisecond
)

// ask is a waiting call that needs a card.
type ask struct {
	*record.Call
	hold time.Duration
}

// group puts asks on cards. Only calls of one tool that ask for one reason ever share one.
func group(asks []ask) [][]ask {
	type likeness struct{ tool, rule, escalated, people string }
	var order []likeness
	alike := map[likeness][]ask{}
	for _, a := range asks {
		key := likeness{tool: a.Tool, escalated: a.Escalated, people: fmt.Sprint(a.Verdict.Approvals, a.Verdict.Approvers)}
		// Calls that would have asked anyway keep to their own rule's cards.
		if a.Escalated == "" || a.Verdict.Action == string(config.Ask) || a.Verdict.Action == string(config.AlwaysAsk) {
			key.rule = a.Verdict.Asker()
		}
		if alike[key] == nil {
			order = append(order, key)
		}
		alike[key] = append(alike[key], a)
	}
	var cards [][]ask
	for _, key := range order {
		size := 1
		if count := len(alike[key]); count > singleCards || key.escalated != "" {
			needed := (count + batchSize - 1) / batchSize
			size = (count + needed - 1) / needed
		}
		cards = slices.AppendSeq(cards, slices.Chunk(alike[key], size))
	}
	return cards
}

// raise makes the cards for asks. They stay hidden while previews are fetched, so that they still go out together.
func raise(tx *store.Tx, a *agent, memory *record.Memory, asks []ask, hidden bool) {
	groups, now := group(asks), tx.Now()
	for i, items := range groups {
		card := &record.Card{
			ID: record.CardID(items[0].ID, items[0].Asked+1), Agent: a.Name, Index: i + 1, Of: len(groups),
			Silent: memory.Silent, Hidden: hidden, AskedAt: now, Deadline: a.hours.Add(now, a.AskTimeout),
			Owners: a.Owners, Channel: a.Channel, GrantTTL: a.GrantTTL, Hold: items[0].hold,
		}
		// A yes on the terminal would not count, so such a card goes to Slack.
		card.Approvers, card.Silent = items[0].Verdict.Approvers, card.Silent && !items[0].Verdict.Joint()
		awaitBackups(tx, a, card)
		for _, item := range items {
			item.Card, item.Asked = card.ID, item.Asked+1
			card.Calls = append(card.Calls, item.ID)
			logEvent(tx, record.EventAsked, item.Call, "", item.Escalated)
			store.Asked(a.Name, item.Tool).Add(tx, item.ID, now)
		}
		store.Asked(a.Name, items[0].Tool).RemoveBefore(tx, now.Add(-history))
		store.Card(card.ID).Put(tx, card)
		tx.SetTimer(expireJob(card), card.Deadline)
		memory.Cards = append(memory.Cards, card.ID)
		if card.Hold == 0 {
			memory.Raised++
			store.Stats(a.Name).Add(tx, view.OpenAskRow(card.ID, items[0].Tool), now)
		}
		if !hidden {
			show(tx, card)
		}
	}
	var steps []string
	for _, item := range asks {
		if !memory.Silent {
			steps = appendNew(steps, record.StepOf(item.ID))
		}
	}
	for _, step := range steps {
		setReminders(tx, a, step)
	}
}

func show(tx *store.Tx, card *record.Card) {
	store.Asks("").Add(tx, card.ID, card.AskedAt)
	store.Asks(card.Agent).Add(tx, card.ID, card.AskedAt)
	if !card.Silent {
		tx.Post(record.CardSubject, card.ID)
	}
}

// waitingOn returns the calls that a card can still decide.
func waitingOn(tx *store.Tx, card *record.Card) []*record.Call {
	return slices.DeleteFunc(store.GetAll(tx, store.Call, card.Calls), func(call *record.Call) bool {
		return call.State != record.Waiting || call.Card != card.ID
	})
}

// refresh closes a card that has nothing left to decide, and has it drawn again.
func refresh(tx *store.Tx, card *record.Card) {
	if !card.Closed && len(waitingOn(tx, card)) == 0 {
		card.Closed = true
		store.Card(card.ID).Put(tx, card)
		store.Asks("").Remove(tx, card.ID)
		store.Asks(card.Agent).Remove(tx, card.ID)
		tx.StopTimer(expireJob(card))
		tx.StopTimer(backupJob(card))
		if card.Hold > 0 {
			tx.StopTimer(releaseJob(card))
		} else if calls := store.GetAll(tx, store.Call, card.Calls); len(calls) > 0 {
			store.Stats(card.Agent).Remove(tx, view.OpenAskRow(card.ID, calls[0].Tool))
			store.Stats(card.Agent).Add(tx, view.AskRow(card.ID, calls), card.AskedAt)
		}
	}
	refreshReminders(tx, card)
	aboutToRun := func(call *record.Call) bool { return call.State == record.Ready }
	switch {
	case card.Silent:
	case card.Closed && slices.ContainsFunc(store.GetAll(tx, store.Call, card.Calls), aboutToRun):
		tx.SetTimer(touchJob(record.CardSubject, card.ID), tx.Now().Add(redrawDelay))
	default:
		tx.Redraw(record.CardSubject, card.ID)
	}
}

func redrawCardOf(tx *store.Tx, memory *record.Memory, call *record.Call) {
	if call.Card != "" && (!memory.Silent || call.Verdict.Joint()) {
		tx.StopTimer(touchJob(record.CardSubject, call.Card))
		tx.Redraw(record.CardSubject, call.Card)
	}
}

// redrawSoon has a call's card say that it is now running, or queued again, unless its outcome comes first.
func redrawSoon(tx *store.Tx, memory *record.Memory, call *record.Call) {
	if call.Card != "" && !memory.Silent {
		tx.SetTimer(touchJob(record.CardSubject, call.Card), tx.Now().Add(redrawDelay))
	}
}

func touchJob(subject record.Subject, id string) record.Job {
	return record.Job{Kind: record.TouchJob, ID: subject.Message(id)}
}
