package bot

import (
	"context"
	"slices"
	"time"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

const (
	listed    = cards.MostOnHome + 1 // the one more tells Home that a list goes on
	week      = 7 * 24 * time.Hour
	statsRuns = 500 // of each agent, the latest
)

func (b *Bot) publishHome(ctx context.Context, user string, banner *cards.Message) {
	desk, err := store.Read(ctx, b.store, func(tx *store.Tx) cards.Desk { return b.desk(tx, b.actor(ctx, user)) })
	if err != nil {
		b.log.Error("a Home tab could not be read", "user", user, "error", err)
		desk, banner = cards.Desk{Unreadable: true}, new(cards.Text("Assent cannot reach its store, so nothing can be shown or decided. Open this tab again in a moment", ""))
	}
	desk.Banner = banner
	ctx = context.WithoutCancel(ctx)
	err = b.call(ctx, "views.publish", func() error {
		_, err := b.api.PublishViewContext(ctx, slack.PublishViewContextRequest{UserID: user, View: cards.Home(desk)})
		return err
	})
	if err != nil {
		b.log.Warn("a Home tab could not be published", "user", user, "error", err)
	}
}

func (b *Bot) owned(actor record.Actor) []string {
	return slices.DeleteFunc(slices.Clone(b.catalog.Names()), func(name string) bool { return b.gate.CheckOwner(name, actor) != nil })
}

// gather collects up to listed items from the agents, in their order.
func gather[T any](agents []string, of func(agent string) []T) []T {
	var items []T
	for _, agent := range agents {
		if items = append(items, of(agent)...); len(items) >= listed {
			return items[:listed]
		}
	}
	return items
}

// asksOf returns the asks that will expire soonest, whichever agent raised them.
func (b *Bot) asksOf(tx *store.Tx, agents []string) []view.Card {
	var asks []view.Card
	for _, agent := range agents {
		asks = append(asks, view.Asks(tx, b.catalog, agent, listed)...)
	}
	slices.SortStableFunc(asks, func(x, y view.Card) int { return x.Deadline.Compare(y.Deadline) })
	return asks[:min(len(asks), listed)]
}

func (b *Bot) agentsOf(tx *store.Tx, agents []string) []view.Agent {
	return gather(agents, func(agent string) []view.Agent { return []view.Agent{view.AgentOf(tx, b.catalog, agent)} })
}

func grantsOf(tx *store.Tx, agents []string) []view.Grant {
	return gather(agents, func(agent string) []view.Grant { return view.Grants(tx, agent, listed) })
}

func weekOf(tx *store.Tx, agents []string) []view.Figures {
	return view.LoadStats(tx, agents[:min(len(agents), listed)], tx.Now().Add(-week), statsRuns).Agents
}

// desk collects what one person owns or administers, and nothing else.
func (b *Bot) desk(tx *store.Tx, actor record.Actor) cards.Desk {
	owned := b.owned(actor)
	desk := cards.Desk{
		Owned: len(owned), Admin: actor.Among(b.settings.Admins),
		Asks: b.asksOf(tx, owned), Agents: b.agentsOf(tx, owned), Grants: grantsOf(tx, owned),
		Notes: gather(owned, func(agent string) []view.Note { return b.gate.Notes(tx, agent) }),
	}
	if desk.Admin {
		owned = b.catalog.Names()
		desk.Proposals = view.Proposals(tx, listed)
		desk.Rules = gather(owned, func(agent string) []view.Rule { return b.gate.Rules(tx, agent) })
	}
	desk.Week = weekOf(tx, owned)
	return desk
}
