package bot

import (
	"cmp"
	"context"
	"slices"
	"sync"
	"time"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

const (
	listed      = cards.MostOnHome + 1 // the one more tells Home that a list goes on
	week        = 7 * 24 * time.Hour
	scannedAsks = 1000
)

func (b *Bot) publishHome(ctx context.Context, user string, banner *cards.Message) {
	from := b.sender(ctx, user)
	desk, err := store.Read(ctx, b.store, from.desk)
	if err != nil {
		b.log.Error("a Home tab could not be read", "user", user, "error", err)
		desk, banner = cards.Desk{Incomplete: true}, new(cards.Text("Assent cannot reach its store, so nothing can be shown or decided. Open this tab again in a moment", ""))
	} else if from.unsure {
		desk.Incomplete = true
		banner = cmp.Or(banner, new(cards.Text("Slack could not say just now who is who, so some of what you own may be missing. Open this tab again in a moment", "")))
	}
	desk.Banner = banner
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), apiTimeout)
	defer cancel()
	if _, err := b.send(ctx, "views.publish", viewRequest[slack.HomeTabViewRequest]{User: user, View: cards.Home(desk)}); err != nil {
		b.log.Warn("a Home tab could not be published", "user", user, "error", err)
	}
}

// owned names the sender's agents.
func (s *sender) owned() []string {
	soon, cancel := context.WithTimeout(s.ctx, answerLookUp)
	defer cancel()
	s.people.resolve(soon, everyone(s.settings, s.catalog.Agents())) // side by side, not one agent's after another's
	actor := s.actor()
	return slices.DeleteFunc(slices.Clone(s.catalog.Names()), func(name string) bool { return s.gate.CheckOwner(name, actor) != nil })
}

// gather collects up to listed items from the agents, in their order.
func gather[T any](agents []string, of func(agent string) []T) []T {
	var items []T
	for _, agent := range agents {
		items = append(items, of(agent)...)
		if len(items) >= listed {
			return items[:listed]
		}
	}
	return items
}

// asks returns the cards that the sender may answer and that end soonest. It looks among the oldest open cards,
// since a card says who owns it even when its agent's file does not. Past those, it looks by the agents that they own.
func (s *sender) asks(tx *store.Tx, owned []string) []view.Card {
	ids := store.Asks("").All(tx, store.Span{Limit: scannedAsks})
	if len(ids) == scannedAsks {
		for _, agent := range owned {
			ids = append(ids, store.Asks(agent).All(tx, store.Span{Limit: listed})...)
		}
		slices.Sort(ids)
		ids = slices.Compact(ids)
	}
	loadMessages := sync.OnceFunc(func() {
		store.PeekAll(tx, func(id string) store.Key[record.Message] { return store.Message(record.CardSubject.Message(id)) }, ids)
	})
	open := slices.DeleteFunc(store.PeekAll(tx, store.Card, ids), func(card *record.Card) bool {
		owners, _ := view.Audience(s.catalog, card)
		return !tx.Now().Before(card.Deadline) || !s.actorWith(answerLookUp, func() *record.Message {
			loadMessages()
			return store.Message(record.CardSubject.Message(card.ID)).Peek(tx)
		}).Among(owners)
	})
	end := func(card *record.Card) time.Time { return cmp.Or(card.ReleaseAt, card.Deadline) }
	slices.SortStableFunc(open, func(x, y *record.Card) int { return end(x).Compare(end(y)) })
	open = open[:min(len(open), listed)]

	var calls []string
	for _, card := range open {
		calls = append(calls, card.Calls...)
	}
	store.PeekAll(tx, store.Call, calls)
	var asks []view.Card
	for _, card := range open {
		if shown := view.LoadCard(tx, s.catalog, card.ID); shown != nil && shown.Open {
			asks = append(asks, *shown)
		}
	}
	return asks
}

func (b *Bot) agentsOf(tx *store.Tx, agents []string) []view.Agent {
	return gather(agents, func(agent string) []view.Agent { return []view.Agent{view.AgentOf(tx, b.catalog, agent)} })
}

func grantsOf(tx *store.Tx, agents []string) []view.Grant {
	return gather(agents, func(agent string) []view.Grant { return view.Grants(tx, agent, listed) })
}

func weekOf(tx *store.Tx, agents []string) []view.Figures {
	return view.LoadStats(tx, agents[:min(len(agents), listed)], tx.Now().Add(-week)).Agents
}

// desk collects what one person owns or administers, and nothing else.
func (s *sender) desk(tx *store.Tx) cards.Desk {
	owned := s.owned()
	store.PeekAll(tx, store.Agent, owned) // in one round trip
	desk := cards.Desk{
		Owned: len(owned), Admin: s.actor().Among(s.settings.Admins),
		Asks: s.asks(tx, owned), Agents: s.agentsOf(tx, owned), Grants: grantsOf(tx, owned),
		Notes: gather(owned, func(agent string) []view.Note { return s.gate.Notes(tx, agent) }),
	}
	if desk.Admin {
		owned = s.catalog.Names()
		store.PeekAll(tx, store.Learning, owned)
		desk.Proposals = view.Proposals(tx, listed)
		desk.Rules = gather(owned, func(agent string) []view.Rule { return s.gate.Rules(tx, agent) })
	}
	desk.Week = weekOf(tx, owned)
	return desk
}
