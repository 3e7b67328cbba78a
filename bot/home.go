package bot

import (
	"context"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/store"
)

// publishHome draws a person's Home tab from its first pages, under a banner if there is one.
func (b *Bot) publishHome(ctx context.Context, user string, banner *cards.Message) {
	b.sender(ctx, user).showHome(ctx, cards.Desk{Banner: banner})
}

// showHome fills a desk that says which pages to show and where a banner goes, and draws it.
func (s *sender) showHome(ctx context.Context, blank cards.Desk) {
	desk, err := store.Read(ctx, s.store, func(tx *store.Tx) cards.Desk { return s.desk(tx, blank, homeLists...) })
	if err != nil {
		s.log.Error("a Home tab could not be read", "user", s.id, "error", err)
		desk = cards.Desk{Incomplete: true, Banner: new(cards.Text("Assent cannot reach its store, so nothing can be shown or decided. Open this tab again in a moment", ""))}
	} else if s.unsure {
		desk.Incomplete = true
		if desk.Banner == nil {
			desk.Banner, desk.Tapped = new(cards.Text("Slack could not say just now who is who, so some of what you own may be missing. Open this tab again in a moment", "")), cards.Spot{}
		}
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), apiTimeout)
	defer cancel()
	if _, err := s.send(ctx, "views.publish", viewRequest[slack.HomeTabViewRequest]{User: s.id, View: cards.Home(desk)}); err != nil {
		s.log.Warn("a Home tab could not be published", "user", s.id, "error", err)
	}
}

func (t *tap) fromHome() bool { return t.in.View.Type == slack.VTHomeTab }

func (t *tap) turnsPage() bool { return t.action == cards.ListNext || t.action == cards.ListPrevious }

// spot is where in a list the tap was.
func (t *tap) spot() cards.Spot {
	var shown []string
	for _, block := range t.in.View.Blocks {
		shown = append(shown, block.ID)
	}
	return cards.SpotOf(t.in.Actions[0].Block, shown)
}

// redrawHome draws Home at the pages that it was on, with any reply beside what was tapped.
func (t *tap) redrawHome(ctx context.Context, reply *cards.Message) {
	offsets := t.in.View.Metadata
	if t.turnsPage() {
		offsets += " " + t.value
	}
	t.Bot.sender(ctx, t.id).showHome(ctx, cards.Desk{From: cards.ParseOffsets(offsets), Banner: reply, Tapped: t.spot()})
}

// redrawListing does the same for a list of /assent. It reports false if the tap was on none, or if it could not be drawn.
func (t *tap) redrawListing(ctx context.Context, reply *cards.Message) bool {
	spot := t.spot()
	blank := cards.Desk{From: cards.Offsets{spot.List: spot.From}, Banner: reply, Tapped: spot}
	if t.turnsPage() {
		blank.From = cards.ParseOffsets(t.value)
		for list := range blank.From {
			spot.List = list
		}
	} else if reply == nil {
		return false
	}
	if spot.List == "" || !t.in.Container.Ephemeral {
		return false
	}
	desk, err := store.Read(ctx, t.store, func(tx *store.Tx) cards.Desk { return t.Bot.sender(ctx, t.id).desk(tx, blank, spot.List) })
	return err == nil && t.respond(ctx, t.in.ResponseURL, cards.Listing(desk, spot.List), true) == nil
}
