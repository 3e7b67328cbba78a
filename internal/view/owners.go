package view

import (
	"slices"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

// Audience returns who may answer a card, and the channel that it goes to. The agent's last sound file decides.
// Where this process has loaded none, because the file is broken or gone, what was stored on the card does.
func Audience(settings *config.Settings, catalog *config.Catalog, card *record.Card) (people []string, channel string) {
	people, channel = card.Owners, card.Channel
	if agent := catalog.LastGood(card.Agent); agent != nil {
		people, channel = agent.Owners, agent.Channel
	}
	return slices.Concat(people, Guests(settings, catalog, card)), channel
}

// Guests returns those beside the owners who may answer a card: its rule's approvers and, in their time, the backups.
func Guests(settings *config.Settings, catalog *config.Catalog, card *record.Card) []string {
	guests, agent := slices.Concat(card.Approvers, card.Backups), catalog.LastGood(card.Agent)
	if agent == nil {
		return guests
	}
	return slices.DeleteFunc(guests, func(entry string) bool {
		backup := agent.Backup != nil && slices.Contains(agent.Backup.To, entry) && slices.Contains(card.Backups, entry)
		approver := slices.Contains(card.Approvers, entry) && slices.Contains(Approvers(settings, agent), entry)
		return slices.Contains(agent.Owners, entry) || !backup && !approver
	})
}

// Approvers lists every entry that a rule of the agent, or of the settings, names as an approver.
func Approvers(settings *config.Settings, agent *config.Agent) []string {
	var entries []string
	for _, rules := range [][]config.Rule{agent.Rules, settings.Rules} {
		for i := range rules {
			entries = append(entries, rules[i].Approvers...)
		}
	}
	return entries
}

// CheckOwner refuses anyone who is not among an agent's owners.
func CheckOwner(agent string, owners []string, actor record.Actor) error {
	if !actor.Among(owners) {
		return record.Refuse(record.NotAllowed, "Only the owners of %s can do that. Nothing was changed", agent)
	}
	return nil
}

// Common returns a card whose audience is those who may answer every one of these, for a message that lists them all.
func Common(cards []*record.Card) *record.Card {
	common := &record.Card{}
	for i, card := range cards {
		if i == 0 {
			*common = *card
		}
		common.Approvers = slices.DeleteFunc(slices.Clone(common.Approvers), func(entry string) bool { return !slices.Contains(card.Approvers, entry) })
		common.Backups = slices.DeleteFunc(slices.Clone(common.Backups), func(entry string) bool { return !slices.Contains(card.Backups, entry) })
	}
	return common
}
