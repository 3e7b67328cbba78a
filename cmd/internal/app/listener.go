package app

import (
	"bytes"
	"context"
	"crypto/sha256"
	"crypto/subtle"
	"encoding/json"
	"errors"
	"io"
	"log/slog"
	"net/http"
	"strings"
	"time"

	"github.com/assent-bot/assent/bot"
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
		reply(w, http.StatusOK, map[string]string{"status": "ok"})
	})
	routes.HandleFunc("GET /readyz", func(w http.ResponseWriter, r *http.Request) { a.ready(running, slack, w, r) })
	routes.Handle("GET /metrics", figures.handler())
	routes.HandleFunc("POST /v1/agents/{agent}/runs", a.startRun)
	if slack != nil {
		routes.Handle("POST /slack", slack)
	}
	return &http.Server{
		Handler: routes, ErrorLog: slog.NewLogLogger(a.Log.Handler(), slog.LevelWarn), MaxHeaderBytes: 32 << 10,
		ReadHeaderTimeout: 5 * time.Second, ReadTimeout: 10 * time.Second, WriteTimeout: 20 * time.Second, IdleTimeout: time.Minute,
	}
}

func reply(w http.ResponseWriter, status int, body map[string]string) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client has gone
}

func refuse(w http.ResponseWriter, status int, why string) {
	reply(w, status, map[string]string{"error": why})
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
	reply(w, status, body)
}

func (a *App) startRun(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("agent")
	// An unknown agent, a closed one and a wrong token get one answer, so that names cannot be probed.
	if agent := a.Catalog.LastGood(name); agent == nil || !bears(r, agent.Token) {
		w.Header().Set("WWW-Authenticate", "Bearer")
		refuse(w, http.StatusUnauthorized, "send the agent's token as Authorization: Bearer TOKEN")
		return
	}
	input, err := readInput(http.MaxBytesReader(w, r.Body, largestBody))
	if _, tooLarge := errors.AsType[*http.MaxBytesError](err); tooLarge {
		refuse(w, http.StatusRequestEntityTooLarge, "the body is over 128 KiB")
		return
	} else if err != nil {
		refuse(w, http.StatusBadRequest, `the body must be empty or {"input": "TEXT"}: `+err.Error())
		return
	}
	run := &record.Run{Agent: name, Origin: record.FromWebhook, Input: input}
	switch err := a.Store.Update(r.Context(), func(tx *store.Tx) error { return a.Runner.Begin(tx, run) }); {
	case err == nil:
		reply(w, http.StatusAccepted, map[string]string{"id": run.ID})
	case record.IsRefusal(err, record.AtLimit):
		refuse(w, http.StatusConflict, err.Error())
	case record.IsRefusal(err, record.Busy):
		w.Header().Set("Retry-After", "30")
		refuse(w, http.StatusTooManyRequests, err.Error())
	case record.IsRefusal(err, record.OnPause):
		refuse(w, http.StatusConflict, name+" is paused")
	case record.IsRefusal(err, record.NotPossible):
		refuse(w, http.StatusRequestEntityTooLarge, err.Error())
	case record.IsRefusal(err, record.NotFound):
		refuse(w, http.StatusServiceUnavailable, "the agent's file is broken")
	default:
		a.Log.Error("a run could not be started", "agent", name, "error", err)
		refuse(w, http.StatusServiceUnavailable, "the store did not confirm the run")
	}
}

func bears(r *http.Request, token string) bool {
	scheme, sent, _ := strings.Cut(r.Header.Get("Authorization"), " ")
	want, got := sha256.Sum256([]byte(token)), sha256.Sum256([]byte(strings.TrimSpace(sent)))
	return token != "" && strings.EqualFold(scheme, "Bearer") && subtle.ConstantTimeCompare(want[:], got[:]) == 1
}

func readInput(body io.Reader) (string, error) {
	data, err := io.ReadAll(body)
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if err != nil || len(data) == 0 {
		return "", err
	}
	var request struct {
		Input string `json:"input"`
	}
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(&request); err != nil {
		return "", err
	}
	if decoder.InputOffset() < int64(len(data)) {
		return "", errors.New("something follows the object")
	}
	return request.Input, nil
}
