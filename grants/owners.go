package grants

import (
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// CheckOwner refuses anyone but the agent's owners.
func (g *Gate) CheckOwner(name string, actor record.Actor) error {
	var owners []string
	if a := g.lastGood(name); a != nil {
		owners = a.Owners
	}
	if !actor.Among(owners) {
		return record.Refuse(record.NotAllowed, "Only the owners of %s can do that. Nothing was changed", name)
	}
	return nil
}

func (g *Gate) checkAdmin(actor record.Actor) error {
	if !actor.Among(g.settings.Admins) {
		return record.Refuse(record.NotAllowed, "Only an admin can do that. Nothing was changed")
	}
	return nil
}

// checkAnswerer refuses anyone who may not answer a card.
func (g *Gate) checkAnswerer(_ *store.Tx, card *record.Card, actor record.Actor) error {
	return g.CheckOwner(card.Agent, actor)
}
