// Package app wires Assent's parts together, and runs them as a daemon.
package app

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"sync/atomic"
	"time"

	"github.com/assent-bot/assent/agents"
	"github.com/assent-bot/assent/bot"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/grants"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/outside"
	"github.com/assent-bot/assent/internal/redisserver"
	"github.com/assent-bot/assent/internal/runner"
	"github.com/assent-bot/assent/internal/store"
)

// Options are what an App needs beside its settings.
type Options struct {
	Log slog.Handler // nil discards
	// MayForget allows an in-memory stand-in where Redis is neither configured nor installed.
	MayForget bool

	// For tests: see store.Options, bot.Parts and outside.DefaultLimits.
	LeaseTerm time.Duration
	Silence   time.Duration
	Ahead     func() time.Duration
	Limits    outside.Limits
}

// App is one process's Assent.
type App struct {
	Settings *config.Settings
	Catalog  *config.Catalog
	Store    *store.Store
	Gate     *gate.Gate
	Runner   *runner.Runner
	Outside  *outside.Driver
	Log      *slog.Logger
	// Forgetful is set when the in-memory stand-in is in use, so that nothing is kept.
	Forgetful bool

	limits  outside.Limits
	parts   bot.Parts
	private *redisserver.Server
	masker  atomic.Pointer[mask.Masker]
}

// Open loads the agent files and connects to Redis, starting the private server if no other is configured.
func Open(ctx context.Context, settings *config.Settings, options Options) (*App, error) {
	a := &App{Settings: settings, Catalog: config.OpenCatalog(settings), limits: cmp.Or(options.Limits, outside.DefaultLimits)}
	a.masker.Store(gate.New(nil, settings, a.Catalog).Masker())
	a.Log = slog.New(mask.Handler(cmp.Or(options.Log, slog.DiscardHandler), a.masker.Load))

	redis := settings.Redis
	if redis.URL == "" && redis.Sentinel.Master == "" {
		var err error
		a.private, err = redisserver.Private(ctx, settings.DataDir, a.Log)
		if errors.Is(err, redisserver.ErrNotInstalled) && options.MayForget {
			a.private, err = redisserver.Memory()
			a.Forgetful = true
		}
		if err != nil {
			return nil, err
		}
		redis.URL = a.private.URL()
	}
	var err error
	if a.Store, err = store.Open(ctx, redis, store.Options{Log: a.Log, LeaseTerm: options.LeaseTerm, Ahead: options.Ahead}); err != nil {
		a.closeRedis()
		return nil, err
	}
	a.parts = bot.Parts{Store: a.Store, Settings: settings, Catalog: a.Catalog, Log: a.Log, Silence: options.Silence}
	a.parts.Gate = grants.New(a.Store, settings, a.Catalog)
	a.parts.Runner = agents.New(a.Store, a.parts.Gate, settings, a.Catalog, a.Log)
	a.Gate, a.Runner = gate.In(a.parts.Gate), runner.In(a.parts.Runner)
	a.Outside = outside.New(a.Store, a.Gate, a.Runner, a.Catalog, a.Log)
	return a, nil
}

// Close stops the tool servers, and the private Redis unless another process uses it.
func (a *App) Close() {
	a.Runner.Close()
	_ = a.Store.Close() // nothing is buffered
	a.closeRedis()
}

func (a *App) closeRedis() {
	if a.private == nil {
		return
	}
	if err := a.private.Close(); err != nil {
		a.Log.Warn("the private Redis did not stop cleanly", "error", err)
	}
}
