package app

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net"
	"net/http"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assent-bot/assent/bot"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/scheduler"
)

// Supervisors allow 30 seconds for stopping. These limits leave a few of them for the tool servers to end.
const (
	stopWithin  = store.DrainFor + 3*time.Second
	leaveWithin = time.Second
)

// Serve runs the daemon until ctx ends, and then drains. It calls listening, if that is not nil, with the listener's address.
func (a *App) Serve(ctx context.Context, listening func(net.Addr)) error {
	secure, err := newTLS(a.Settings.HTTP, a.Log)
	if err != nil {
		return err
	}
	listener, err := new(net.ListenConfig).Listen(ctx, "tcp", a.Settings.HTTP.Listen)
	if err != nil {
		return fmt.Errorf("%w; if another Assent is running, give this one another http.listen", err)
	}
	if secure != nil {
		listener = tls.NewListener(listener, secure)
	}
	var slack *bot.Bot
	if a.Settings.Slack.BotToken != "" {
		slack = bot.New(a.parts)
	} else {
		a.Log.Info("no Slack tokens are set, so asks are answered with `assent asks`, `approve` and `decline`")
	}
	figures := a.newMetrics(slack)
	a.Store.Observe(figures.observe)
	a.Runner.SetMeter(figures.spend)

	parts, ctx := errgroup.WithContext(ctx)
	server := a.newServer(ctx, slack, figures)
	parts.Go(func() error {
		if err := server.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
			return err
		}
		return nil
	})
	if slack != nil {
		parts.Go(func() error { return slack.Run(ctx) })
	}
	a.Log.Info("serving", "listen", listener.Addr().String(), "tls", secure != nil, "agents", len(a.Catalog.Agents()), "replica", a.Store.Self())
	if listening != nil {
		listening(listener.Addr())
	}
	returned := make(chan struct{})
	defer close(returned)
	defer context.AfterFunc(ctx, func() { a.limitStopping(returned) })()
	together(ctx, a.Work, a.watch, a.keepHouse, a.Outside.Run, scheduler.New(a.Store, a.Catalog, a.Runner.Begin, a.Log).Run)

	closing, cancel := context.WithTimeout(context.WithoutCancel(ctx), leaveWithin)
	defer cancel()
	_ = a.Store.Leave(closing) // or else the heartbeat lapses
	if server.Shutdown(closing) != nil {
		_ = server.Close()
	}
	return parts.Wait()
}

// limitStopping hangs up on Redis if stopping takes too long, which ends every wait for it. Other replicas take over what is left.
func (a *App) limitStopping(stopped <-chan struct{}) {
	a.Log.Info("stopping, once the work in hand is done")
	select {
	case <-stopped:
	case <-time.After(stopWithin):
		a.Log.Warn("stopping without Redis, which does not answer")
		_ = a.Store.Close() // nothing is buffered
	}
}

// Work takes steps, sends calls and fires timers until ctx ends. It is the daemon without its schedules, listener and Slack.
func (a *App) Work(ctx context.Context) { together(ctx, a.Store.RunTimers, a.Gate.Work, a.Runner.Work) }

func together(ctx context.Context, loops ...func(context.Context)) {
	var running sync.WaitGroup
	for _, loop := range loops {
		running.Go(func() { loop(ctx) })
	}
	running.Wait()
}

// every calls do now, and then at each interval until ctx ends.
func every(ctx context.Context, interval time.Duration, do func()) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for ctx.Err() == nil {
		do()
		select {
		case <-ticker.C:
		case <-ctx.Done():
		}
	}
}
