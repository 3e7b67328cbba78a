package view

import (
	"fmt"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// Spending is a model's tokens by kind, and what they cost at the agent's price.
type Spending struct {
	Input  int          `json:"input_tokens"` // without the cached ones
	Cached int          `json:"cached_input_tokens"`
	Output int          `json:"output_tokens"`
	Cost   record.Money `json:"cost,omitempty"`
}

// Plus adds tokens and their cost.
func (s Spending) Plus(usage record.Usage, cost record.Money) Spending {
	return Spending{s.Input + usage.Input - usage.Cached, s.Cached + usage.Cached, s.Output + usage.Output, s.Cost.Plus(cost)}
}

// Spent writes "1,320 tokens (200 in, 1,000 cached, 120 out), cost 0.0017". It is empty if there were none.
func (s Spending) Spent() string {
	total := s.Input + s.Cached + s.Output
	if total == 0 {
		return ""
	}
	cached, cost := "", ""
	if s.Cached > 0 {
		cached = text.Number(s.Cached) + " cached, "
	}
	if s.Cost != "" {
		cost = ", cost " + s.Cost.String()
	}
	return fmt.Sprintf("%s (%s in, %s%s out)%s", text.Count(total, "token"), text.Number(s.Input), cached, text.Number(s.Output), cost)
}

// Today is what an agent has spent since midnight in its time zone.
func Today(tx *store.Tx, agent *config.Agent) store.Tab {
	return store.Spent(agent.Name, tx.Now().In(agent.Location))
}
