// Package agents is the runner as other programs see it. The runner itself is in internal/runner, where it can grow without promising more.
package agents

import (
	"context"
	"log/slog"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/grants"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/runner"
	"github.com/assent-bot/assent/internal/store"
)

// Runner begins runs and works on them.
type Runner struct{ promised }

// New returns a Runner. It starts no tool server until one is needed.
func New(s *store.Store, g *grants.Gate, settings *config.Settings, catalog *config.Catalog, log *slog.Logger) *Runner {
	return &Runner{runner.New(s, gate.In(g), settings, catalog, log)}
}

type promised interface {
	runner.Wrapper
	Begin(tx *store.Tx, run *record.Run) error
	CheckModel(ctx context.Context, fullName string) error
	Close()
	Revert(tx *store.Tx, notice string, actor record.Actor) (string, error)
	SetPaused(tx *store.Tx, name string, paused bool, actor record.Actor) error
	Stop(tx *store.Tx, run string, actor record.Actor) error
	Tools(ctx context.Context, agent *config.Agent) ([]record.Tool, error)
	Trim(ctx context.Context) error
	Work(ctx context.Context)
}
