package bot

import (
	"context"
	"slices"
	"sync"
	"time"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

const (
	listed      = cards.MostOnHome + 1 // the one more tells a page that its list goes on
	week        = 7 * 24 * time.Hour
	scannedAsks = 1000
)

var homeLists = []cards.List{cards.Asks, cards.Agents, cards.Limits, cards.Grants, cards.Notes, cards.Proposals, cards.Rules, cards.Stats}

// desk fills in some lists with what one person owns or administers, and nothing else.
func (s *sender) desk(tx *store.Tx, desk cards.Desk, lists ...cards.List) cards.Desk {
	owned := s.owned()
	store.PeekAll(tx, store.Agent, owned) // in one round trip
	desk.Owned, desk.Admin = len(owned), s.actor().Among(s.settings.Admins)
	watched := owned
	if desk.Admin {
		watched = s.catalog.Names()
	}
	asked := desk.From
	desk.From = cards.Offsets{}
	for _, list := range lists {
		from := asked[list]
		switch upTo := from + listed; {
		case list == cards.Asks:
			desk.Asks = s.openCards(tx, pageAt(s.asks(tx, owned, upTo), &from))
		case list == cards.Agents:
			for _, name := range pageAt(owned, &from) {
				desk.Agents = append(desk.Agents, view.AgentOf(tx, s.catalog, name))
			}
		case list == cards.Limits:
			desk.Limits = pageAt(gather(owned, func(agent string) []view.Limit { return s.gate.Limits(tx, agent) }), &from)
		case list == cards.Grants:
			grants := gather(owned, func(agent string) []view.Grant { return s.gate.Grants(tx, agent, upTo) })
			desk.Grants = pageAt(newestFirst(grants, func(grant view.Grant) time.Time { return grant.At }), &from)
		case list == cards.Notes:
			notes := gather(owned, func(agent string) []view.Note { return s.gate.Notes(tx, agent) })
			slices.Reverse(notes) // for those of one moment
			desk.Notes = pageAt(newestFirst(notes, func(note view.Note) time.Time { return note.At }), &from)
		case list == cards.Proposals && desk.Admin:
			for _, proposal := range store.PeekAll(tx, store.Proposal, pageAt(store.OpenProposals.All(tx, store.Span{NewestFirst: true, Limit: upTo}), &from)) {
				desk.Proposals = append(desk.Proposals, view.ProposalOf(proposal))
			}
		case list == cards.Rules && desk.Admin:
			store.PeekAll(tx, store.Learning, watched)
			rules := gather(watched, func(agent string) []view.Rule { return s.gate.Rules(tx, agent) })
			desk.Rules = pageAt(newestFirst(rules, func(rule view.Rule) time.Time { return rule.At }), &from)
		case list == cards.Stats:
			desk.Week = view.LoadStats(tx, pageAt(watched, &from), tx.Now().Add(-week)).Agents
		}
		if from > 0 {
			desk.From[list] = from
		}
	}
	return desk
}

// owned names the sender's agents.
func (s *sender) owned() []string {
	soon, cancel := context.WithTimeout(s.ctx, answerLookUp)
	defer cancel()
	s.people.resolve(soon, everyone(s.settings, s.catalog.Agents())) // side by side, not one agent's after another's
	actor := s.actor()
	return slices.DeleteFunc(slices.Clone(s.catalog.Names()), func(name string) bool { return s.gate.CheckOwner(name, actor) != nil })
}

// pageAt returns the page that starts at from. If the list has become shorter than that, it moves from back to the last page.
func pageAt[T any](items []T, from *int) []T {
	if *from >= len(items) {
		*from = max(0, len(items)-cards.MostOnHome)
	}
	return items[*from:min(len(items), *from+listed)]
}

func gather[T any](agents []string, of func(agent string) []T) []T {
	var items []T
	for _, agent := range agents {
		items = append(items, of(agent)...)
	}
	return items
}

func newestFirst[T any](items []T, at func(T) time.Time) []T {
	slices.SortStableFunc(items, func(x, y T) int { return at(y).Compare(at(x)) })
	return items
}

// asks returns the cards that the sender may answer, the soonest to end first. It looks among the oldest open cards,
// since a card says who owns it even when its agent's file does not. Past those, it looks at up to most of each agent that they own.
func (s *sender) asks(tx *store.Tx, owned []string, most int) []*record.Card {
	ids := store.Asks("").All(tx, store.Span{Limit: scannedAsks})
	if len(ids) == scannedAsks {
		ids = append(ids, gather(owned, func(agent string) []string { return store.Asks(agent).All(tx, store.Span{Limit: most}) })...)
		slices.Sort(ids)
		ids = slices.Compact(ids)
	}
	loadMessages := sync.OnceFunc(func() {
		store.PeekAll(tx, func(id string) store.Key[record.Message] { return store.Message(record.CardSubject.Message(id)) }, ids)
	})
	open := slices.DeleteFunc(store.PeekAll(tx, store.Card, ids), func(card *record.Card) bool {
		owners, _ := view.Audience(s.settings, s.catalog, card)
		return !tx.Now().Before(card.Deadline) || !s.actorWith(answerLookUp, func() *record.Message {
			loadMessages()
			return store.Message(record.CardSubject.Message(card.ID)).Peek(tx)
		}).Among(owners)
	})
	end := func(card *record.Card) time.Time {
		switch {
		case card.Hold == 0:
			return card.Deadline
		case card.ReleaseAt.IsZero(): // its notice is on its way
			return tx.Now().Add(card.Hold)
		}
		return card.ReleaseAt
	}
	slices.SortStableFunc(open, func(x, y *record.Card) int { return end(x).Compare(end(y)) })
	return open
}

func (b *Bot) openCards(tx *store.Tx, stored []*record.Card) []view.Card {
	var calls []string
	for _, card := range stored {
		calls = append(calls, card.Calls...)
	}
	store.PeekAll(tx, store.Call, calls)
	var asks []view.Card
	for _, card := range stored {
		if shown := view.LoadCard(tx, b.catalog, card.ID); shown != nil && shown.Open {
			asks = append(asks, *shown)
		}
	}
	return asks
}

// entryDetails returns the whole of a grant or a note for its agent's owners, or of a learned rule for the admins.
func (s *sender) entryDetails(tx *store.Tx, subject record.Subject, agent, id string) (details string, found bool, err error) {
	switch subject {
	case cards.GrantSubject:
		if grant := store.Grant(id).Peek(tx); grant != nil {
			return view.GrantOf(grant).Details(), true, s.gate.CheckOwner(grant.Agent, s.actor())
		}
	case cards.NoteSubject:
		for _, note := range s.gate.Notes(tx, agent) {
			if note.ID == id {
				return note.Details(), true, s.gate.CheckOwner(agent, s.actor())
			}
		}
	case cards.RuleSubject:
		for _, rule := range s.gate.Rules(tx, agent) {
			if rule.ID == id && s.actor().Among(s.settings.Admins) {
				return rule.Details(), true, nil
			}
		}
	}
	return "", false, nil
}
