package gate

import (
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
)

// Offers returns the tools that an agent's model is shown, with the review argument on those that can ask.
func (g *Gate) Offers(file *config.Agent, tools []record.Tool) []record.Offer {
	a := g.compile(file)
	var offers []record.Offer
	for _, tool := range tools {
		if a.policy.Hidden(tool) {
			continue
		}
		offer := record.Offer{Name: tool.Name, Description: tool.Description, Schema: tool.Schema}
		if a.Review != config.ReviewOff && a.policy.CanAsk(tool) {
			offer.Schema = rule.WithReview(tool.Schema, a.Review == config.ReviewRequired)
		}
		offers = append(offers, offer)
	}
	return offers
}
