package app

import (
	"context"
	"encoding/json"
	"log/slog"
	"math"
	"net/http"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/prometheus/client_golang/prometheus/promhttp"

	"github.com/assent-bot/assent/bot"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// metrics counts and logs what this replica commits. The gauges are read from Redis, and so are the same on every replica.
type metrics struct {
	log      *slog.Logger
	registry *prometheus.Registry
	begun    *prometheus.CounterVec
	ended    *prometheus.CounterVec
	asked    prometheus.Counter
	started  *prometheus.CounterVec
	calls    *prometheus.CounterVec
	tokens   *prometheus.CounterVec
	cost     *prometheus.CounterVec
}

func (a *App) newMetrics(slack *bot.Bot) *metrics {
	registry := prometheus.NewRegistry()
	registry.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	in := promauto.With(registry)
	counter := func(name, help string, labels ...string) *prometheus.CounterVec {
		return in.NewCounterVec(prometheus.CounterOpts{Name: "assent_" + name, Help: help}, labels)
	}
	stored := func(name, help string, labels prometheus.Labels, read func(*store.Tx) int) {
		in.NewGaugeFunc(prometheus.GaugeOpts{Name: "assent_" + name, Help: help, ConstLabels: labels}, func() float64 {
			ctx, cancel := context.WithTimeout(context.Background(), probeLimit/4)
			defer cancel()
			count, err := store.Read(ctx, a.Store, read)
			if err != nil {
				return math.NaN()
			}
			return float64(count)
		})
	}
	stored("asks_waiting", "Cards that wait for an answer.", nil, store.Asks("").Count)
	stored("jobs_set_aside", "Jobs that kept failing, of the latest thousand.", nil, store.SetAside.Count)
	for _, queue := range record.Queues {
		stored("jobs_queued", "Jobs that wait or run.", prometheus.Labels{"queue": string(queue)}, func(tx *store.Tx) int { return tx.Backlog(queue) })
	}
	in.NewGaugeFunc(prometheus.GaugeOpts{Name: "assent_agents_broken", Help: "Agent files that do not load here."},
		func() float64 { return float64(len(a.Catalog.Broken())) })
	in.NewGaugeFunc(prometheus.GaugeOpts{Name: "assent_slack_connected", Help: "1 while taps can reach this replica."}, func() float64 {
		if slack == nil || slack.Ready() != nil {
			return 0
		}
		return 1
	})
	return &metrics{
		log: a.Log, registry: registry,
		begun:   counter("runs_begun_total", "Runs that this replica began.", "origin"),
		ended:   counter("runs_ended_total", "Runs that this replica ended.", "state"),
		started: counter("calls_started_total", "Calls that this replica started.", "permit"),
		calls:   counter("calls_ended_total", "Calls that this replica put in a final state.", "state"),
		tokens:  counter("tokens_total", "Tokens of the model requests that this replica made.", "agent", "kind"),
		cost:    counter("cost_total", "What those tokens cost, at the agent's price.", "agent"),
		asked:   in.NewCounter(prometheus.CounterOpts{Name: "assent_calls_asked_total", Help: "Calls that this replica put on a card."}),
	}
}

func (m *metrics) handler() http.Handler {
	return promhttp.HandlerFor(m.registry, promhttp.HandlerOpts{MaxRequestsInFlight: 4})
}

func (m *metrics) spend(agent string, usage record.Usage, cost record.Money) {
	for kind, count := range map[string]int{"input": usage.Input - usage.Cached, "cached_input": usage.Cached, "output": usage.Output} {
		m.tokens.WithLabelValues(agent, kind).Add(float64(count))
	}
	if amount, err := json.Number(cost).Float64(); err == nil { // without a price there is none
		m.cost.WithLabelValues(agent).Add(amount)
	}
}

func (m *metrics) observe(event record.Event) {
	level := slog.LevelDebug
	switch event.Kind {
	case record.EventBegan:
		level = slog.LevelInfo
		m.begun.WithLabelValues(event.Detail).Inc()
	case record.EventSealed:
		level = slog.LevelInfo
		m.ended.WithLabelValues(event.Detail).Inc()
	case record.EventAsked:
		m.asked.Inc()
	case record.EventStarted:
		m.started.WithLabelValues(string(event.Permit)).Inc()
	case record.EventDecided, record.EventStopped:
		level = slog.LevelInfo
	}
	if event.State != "" && event.State.Final() {
		m.calls.WithLabelValues(string(event.State)).Inc()
	}
	if event.State == record.Unknown || event.Kind == record.EventSealed && event.Detail == string(record.RunFailed) {
		level = slog.LevelWarn
	}
	m.logEvent(level, event)
}

// logEvent names runs, calls and people, and leaves out what calls carried: that is in the ledger.
func (m *metrics) logEvent(level slog.Level, event record.Event) {
	ctx := context.Background()
	switch {
	case !m.log.Enabled(ctx, level):
	case event.Call == "":
		m.log.Log(ctx, level, "run "+string(event.Kind), "run", event.Run, "how", event.Detail)
	default:
		m.log.Log(ctx, level, "call "+string(event.Kind), "call", event.Call, "tool", event.Tool, "state", string(event.State), "by", event.By)
	}
}
