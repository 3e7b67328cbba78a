package probe

import (
	"context"

	"github.com/assent-bot/assent/config"
)

// One runs a single scenario, and returns why it did not hold.
func One(ctx context.Context, index int, agent *config.Agent, settings *config.Settings) (string, error) {
	a, err := scenarios[index].try(ctx, agent, settings)
	if err != nil {
		return "", err
	}
	return scenarios[index].judge(a), a.fault
}
