package app

import (
	"context"
	"log/slog"
	"maps"
	"slices"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/oauth"
	"github.com/assent-bot/assent/internal/runner"
)

// OpenRunner returns a Runner that can check models and list these agents' tools, and the function that closes it.
// It connects to Redis only if one of their servers may have a login. If that fails, such a server's error says so.
func OpenRunner(ctx context.Context, settings *config.Settings, catalog *config.Catalog, of ...*config.Agent) (*runner.Runner, func()) {
	mayLogIn := func(agent *config.Agent) bool {
		return slices.ContainsFunc(slices.Collect(maps.Values(agent.Servers)), oauth.Applies)
	}
	if slices.ContainsFunc(of, mayLogIn) {
		if a, err := Open(ctx, settings, Options{}); err == nil {
			return a.Runner, a.Close
		}
	}
	runner := runner.New(nil, gate.New(nil, settings, catalog), settings, catalog, slog.New(slog.DiscardHandler))
	return runner, runner.Close
}
