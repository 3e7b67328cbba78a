package runner

import (
	"encoding/json"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// A Meter is told what each of a model's answers used and cost, whether or not its step is then stored.
type Meter func(agent string, usage record.Usage, cost record.Money)

// SetMeter sets the Meter. Call it before Work.
func (r *Runner) SetMeter(meter Meter) { r.meter = meter }

func (r *Runner) measure(agent *config.Agent, usage record.Usage) {
	if r.meter != nil {
		r.meter(agent.Name, usage, costOf(usage, agent.Price))
	}
}

// item is some tokens of one kind, with their price per million.
type item struct {
	tokens int64
	price  json.Number
}

func itemize(usage record.Usage, price *config.Price) []item {
	if price == nil {
		return nil
	}
	return []item{{int64(usage.Input - usage.Cached), price.Input}, {int64(usage.Cached), price.CachedInput}, {int64(usage.Output), price.Output}}
}

func costOf(usage record.Usage, price *config.Price) (cost record.Money) {
	for _, item := range itemize(usage, price) {
		cost = cost.Plus(record.Cost(item.tokens, item.price))
	}
	return cost
}

// charge adds a step's tokens and their cost to its run, to the agent's day and to its stats.
func charge(tx *store.Tx, agent *config.Agent, run *record.Run, usage record.Usage) {
	store.Stats(run.Agent).Remove(tx, record.RunRow(run))
	run.StepTokens, run.StepCost = usage.Counted(), costOf(usage, agent.Price)
	run.Usage, run.Cost = run.Usage.Plus(usage), run.Cost.Plus(run.StepCost)
	store.Stats(run.Agent).Add(tx, record.RunRow(run), run.Began)
	for _, item := range itemize(usage, agent.Price) {
		if item.tokens > 0 {
			view.Today(tx, agent).Add(tx, item.tokens, item.price)
		}
	}
}

// spentToday reads the day's cost only where something depends on it. The agent may be nil.
func spentToday(tx *store.Tx, agent *config.Agent) record.Money {
	if agent == nil || agent.MaxCost.Day == "" {
		return ""
	}
	return view.Today(tx, agent).Total(tx)
}

// costLimit names the max_cost that a run's next step would pass, or is empty. A step seldom costs less than the one before it.
func (r *Runner) costLimit(agent *config.Agent, run *record.Run, today record.Money) string {
	passes := func(spent, most record.Money) bool {
		return most != "" && (spent.Compare(most) >= 0 || spent.Plus(run.StepCost).Compare(most) > 0)
	}
	switch perRun, perDay := record.Money(agent.MaxCost.Run), record.Money(agent.MaxCost.Day); {
	case passes(run.Cost, perRun):
		return "max_cost of " + perRun.String() + " for a run"
	case passes(today, perDay) && !r.dry():
		return "max_cost of " + perDay.String() + " for a day"
	}
	return ""
}

// checkCost refuses a new run once the agent has spent what it may in a day.
func checkCost(tx *store.Tx, agent *config.Agent) error {
	most, spent := record.Money(agent.MaxCost.Day), spentToday(tx, agent)
	if most == "" || spent.Compare(most) < 0 {
		return nil
	}
	return record.Refuse(record.OverCost, "%s has spent %s today, and its max_cost for a day is %s. It starts no run before midnight (%s), unless you raise that",
		agent.Name, spent, most, agent.Location)
}
