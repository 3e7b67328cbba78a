package doctor

import (
	"context"
	"maps"
	"slices"

	"github.com/assent-bot/assent/internal/view"
)

func (d *doctor) checkModels(ctx context.Context) {
	models := map[string]bool{}
	for _, agent := range d.catalog.Agents() {
		models[agent.Model] = true
	}
	for _, model := range slices.Sorted(maps.Keys(models)) {
		if err := d.runner.CheckModel(ctx, model); err != nil {
			d.say("Model "+model, view.Unhealthy, err.Error(), "") // it holds the fix
		} else {
			d.say("Model "+model, view.Healthy, "the provider answers, and refuses neither the key nor the name", "")
		}
	}
}
