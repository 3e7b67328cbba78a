package gate

import (
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// CheckOwner refuses anyone but the agent's owners.
func (g *Gate) CheckOwner(name string, actor record.Actor) error {
	var owners []string
	if a := g.lastGood(name); a != nil {
		owners = a.Owners
	}
	return view.CheckOwner(name, owners, actor)
}

func (g *Gate) checkAdmin(actor record.Actor) error {
	if !actor.Among(g.settings.Admins) {
		return record.Refuse(record.NotAllowed, "Only an admin can do that. Nothing was changed")
	}
	return nil
}

// CheckAnswerer refuses anyone who may not answer a card. While it is open, its approvers are those whom the rules name now.
func (g *Gate) CheckAnswerer(tx *store.Tx, card *record.Card, actor record.Actor) error {
	a, judged := g.lastGood(card.Agent), *card
	if a != nil && !card.Closed {
		judged.Approvers = nil
	}
	people, _ := view.Audience(g.settings, g.catalog, &judged)
	err := view.CheckOwner(card.Agent, people, actor)
	switch {
	case err == nil || a == nil || card.Hold > 0:
	case actor.Among(a.approversNow(tx, card)):
		return nil
	case a.Backup != nil && actor.Among(a.Backup.To):
		return record.Refuse(record.NotAllowed, "A backup can answer an ask of %s only once it has waited for %s. Nothing was changed", card.Agent, view.Span(a.Backup.After))
	}
	return err
}
