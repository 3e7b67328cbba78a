package doctor

import (
	"context"
	"maps"
	"slices"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// checkModels checks each model once, without spending tokens, and returns which of them passed.
func (d *doctor) checkModels(ctx context.Context) map[string]bool {
	passed := map[string]bool{}
	for _, agent := range d.catalog.Agents() {
		if !agent.Outside {
			passed[agent.Model] = false
		}
	}
	for _, model := range slices.Sorted(maps.Keys(passed)) {
		if err := d.runner.CheckModel(ctx, model); err != nil {
			d.say("Model "+model, view.Unhealthy, err.Error(), "") // it holds the fix
			continue
		}
		passed[model] = true
		d.say("Model "+model, view.Healthy, "the provider answers, and refuses neither the key nor the name", "")
	}
	return passed
}

// checkFirstRequest finds what a provider refuses only in a real request: a header, a tool's schema, an option or the size.
func (d *doctor) checkFirstRequest(ctx context.Context, agent *config.Agent, ready bool) {
	subject := "First request of " + agent.Name
	if !ready {
		d.say(subject, view.Unchecked, "it needs the model and every server", "")
		return
	}
	tokens, err := d.runner.TryModel(ctx, agent)
	if err != nil {
		d.say(subject, view.Unhealthy, err.Error(), "") // it holds the fix
		return
	}
	d.say(subject, view.Healthy, agent.Model+" answered a request with the prompt and the tools, and used "+text.Count(tokens, "token"), "")
}
