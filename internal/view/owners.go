package view

import (
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

// Audience returns who may answer a card, and the channel that it goes to. The agent's last sound file decides.
// Where this process has loaded none, because the file is broken or gone, what was stored on the card does.
func Audience(catalog *config.Catalog, card *record.Card) (owners []string, channel string) {
	if agent := catalog.LastGood(card.Agent); agent != nil {
		return agent.Owners, agent.Channel
	}
	return card.Owners, card.Channel
}

// CheckOwner refuses anyone who is not among an agent's owners.
func CheckOwner(agent string, owners []string, actor record.Actor) error {
	if !actor.Among(owners) {
		return record.Refuse(record.NotAllowed, "Only the owners of %s can do that. Nothing was changed", agent)
	}
	return nil
}
