package app

import (
	"context"
	"errors"
	"log/slog"
	"net/http"
	"time"

	"github.com/assent-bot/assent/bot"
	"github.com/assent-bot/assent/internal/mcproute"
	"github.com/assent-bot/assent/internal/outside"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

const (
	largestBody = 128 << 10
	probeLimit  = 2 * time.Second
)

// newServer builds the listener. The daemon stops being ready when running ends.
func (a *App) newServer(running context.Context, slack *bot.Bot, figures *metrics) *http.Server {
	routes := http.NewServeMux()
	routes.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		outside.Reply(w, http.StatusOK, map[string]string{"status": "ok"})
	})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) { a.ready(running, slack, w, r) })
	routes.Handle("GET /metrics", figures.handler())
	guard := outside.NewGuard(a.Catalog, a.limits)
	routes.Handle("POST /v1/agents/{agent}/runs", guard.Any(http.HandlerFunc(a.startRun)))
	for pattern, handler := range a.Outside.Routes(guard) {
		routes.Handle(pattern, handler)
	}
	routes.Handle("/v1/agents/{agent}/mcp", guard.Outside(&mcproute.Route{
		Store: a.Store, Gate: a.Gate, Runner: a.Runner, Driver: a.Outside, Catalog: a.Catalog, Running: running,
	}))
	if slack != nil {
		routes.Handle("POST /slack", slack)
	}
	return &http.Server{
		Handler: routes, ErrorLog: slog.NewLogLogger(a.Log.Handler(), slog.LevelWarn), MaxHeaderBytes: 32 << 10,
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 10 * time.Second, WriteTimeout: 20 * time.Second, IdleTimeout: time.Minute,
	}
}

func (a *App) ready(running context.Context, slack *bot.Bot, w http.ResponseWriter, r *http.Request) {
	ctx, cancel := context.WithTimeout(r.Context(), probeLimit)
	defer cancel()
	status, body := http.StatusOK, map[string]string{"status": "ok", "redis": "ok", "slack": "ok"}
	fail := func(part, why string) {
		status, body["status"], body[part] = http.StatusServiceUnavailable, "not ready", why
	}
	if a.Store.Ping(ctx) != nil {
		fail("redis", "unreachable")
	} else if a.Store.Writable(ctx) != nil {
		fail("redis", "takes no writes")
	}
	if slack == nil {
		body["slack"] = "not configured"
	} else if err := slack.Ready(); err != nil {
		fail("slack", err.Error())
	}
	if running.Err() != nil {
		fail("status", "stopping")
	}
	outside.Reply(w, status, body)
}

func (a *App) startRun(w http.ResponseWriter, r *http.Request) {
	name := outside.AgentOf(r).Name
	var body struct {
		Input string `json:"input"`
	}
	err := outside.Decode(http.MaxBytesReader(w, r.Body, largestBody), &body)
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		outside.Refuse(w, http.StatusRequestEntityTooLarge, "the body is over 128 KiB")
		return
	} else if err != nil {
		outside.Refuse(w, http.StatusBadRequest, `the body must be empty or {"input": "TEXT"}: `+err.Error())
		return
	}
	run := &record.Run{Agent: name, Origin: record.FromWebhook, Input: body.Input}
	switch err := a.Store.Update(r.Context(), func(tx *store.Tx) error { return a.Runner.Begin(tx, run) }); {
	case err == nil:
		outside.Reply(w, http.StatusAccepted, map[string]string{"id": run.ID})
	case record.IsRefusal(err, record.AtLimit), record.IsRefusal(err, record.OverCost), record.IsRefusal(err, record.NotAllowed):
		outside.Refuse(w, http.StatusConflict, err.Error())
	case record.IsRefusal(err, record.Busy):
		w.Header().Set("Retry-After", "30")
		outside.Refuse(w, http.StatusTooManyRequests, err.Error())
	case record.IsRefusal(err, record.OnPause):
		outside.Refuse(w, http.StatusConflict, name+" is paused")
	case record.IsRefusal(err, record.NotPossible):
		outside.Refuse(w, http.StatusRequestEntityTooLarge, err.Error())
	case record.IsRefusal(err, record.NotFound):
		outside.Refuse(w, http.StatusServiceUnavailable, "the agent's file is broken")
	default:
		a.Log.Error("a run could not be started", "agent", name, "error", err)
		outside.Refuse(w, http.StatusServiceUnavailable, "the store did not confirm the run")
	}
}
