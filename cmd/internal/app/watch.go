package app

import (
	"context"
	"errors"
	"maps"
	"os"
	"slices"
	"sync/atomic"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

const (
	reloadEvery    = 500 * time.Millisecond
	heartbeatEvery = 2 * time.Second
	compareEvery   = 5 * time.Second
	// An editor's half-written save is no reason to alert anyone.
	brokenGrace = 30 * time.Second
)

// breakage is a file that does not load.
type breakage struct {
	faults string
	since  time.Time
	told   bool
}

// watcher follows the agent files, and keeps the other replicas informed of them.
type watcher struct {
	*App
	files       map[string]string
	broken      map[string]*breakage
	unannounced atomic.Bool
	unreviewed  bool
	differing   []string
	outdated    []string
	refused     bool
}

// watch applies changes to the agent files until ctx ends. Reading them never waits for Redis.
func (a *App) watch(ctx context.Context) {
	w := &watcher{App: a, broken: map[string]*breakage{}}
	together(ctx,
		func(ctx context.Context) { every(ctx, reloadEvery, func() { a.Catalog.Reload() }) },
		func(ctx context.Context) { every(ctx, reloadEvery, func() { w.follow(ctx) }) },
		func(ctx context.Context) { every(ctx, heartbeatEvery, func() { w.beat(ctx) }) },
		func(ctx context.Context) { every(ctx, compareEvery, func() { w.compare(ctx) }) })
}

func (a *App) digests() map[string]string {
	digests := map[string]string{}
	for _, agent := range a.Catalog.Agents() {
		digests[agent.Name] = agent.Digest
	}
	return digests
}

func (w *watcher) follow(ctx context.Context) {
	if files := w.digests(); w.files == nil || !maps.Equal(files, w.files) {
		w.masker.Store(w.Gate.Masker())
		for name, digest := range files {
			if w.files != nil && w.files[name] != digest {
				w.Log.Info("an agent's file was loaded", "agent", name)
			}
		}
		w.files, w.unreviewed = files, true
		w.unannounced.Store(true)
	}
	if w.unreviewed {
		w.unreviewed = w.Gate.ReviewProposals(ctx) != nil
	}
	w.report(ctx, "settling accepted rules", w.Gate.Settle(ctx))
	w.reportBroken(ctx)
}

func (w *watcher) reportBroken(ctx context.Context) {
	broken := w.Catalog.Broken()
	maps.DeleteFunc(w.broken, func(name string, known *breakage) bool {
		return broken[name] == nil || broken[name].Error() != known.faults
	})
	for name, err := range broken {
		known := w.broken[name]
		if known == nil {
			known = &breakage{faults: err.Error(), since: w.Store.Now()}
			w.broken[name] = known
			w.Log.Error("an agent's file is broken; it starts nothing until it is mended", "agent", name, "faults", known.faults)
		}
		if known.told || w.Store.Now().Sub(known.since) < brokenGrace {
			continue
		}
		to := w.Settings.Admins
		if agent := w.Catalog.LastGood(name); agent != nil {
			to = slices.Concat(to, agent.Owners)
		}
		known.told = w.Store.Update(ctx, func(tx *store.Tx) error {
			tx.Alert(known.faults, to, "The file of "+name+" is broken, so it starts nothing until it is mended.\n"+known.faults)
			return nil
		}) == nil
	}
}

func (w *watcher) beat(ctx context.Context) {
	changed := w.unannounced.Swap(false)
	err := w.Store.Heartbeat(ctx, func() *record.Replica {
		host, _ := os.Hostname() // only a label
		return &record.Replica{ID: w.Store.Self(), Host: host, Slack: w.Settings.Slack.BotToken != "", Files: w.digests(), Format: record.Format}
	}, changed)
	if err != nil && changed {
		w.unannounced.Store(true)
	}
	w.report(ctx, "sending a heartbeat", err)
	w.reportRefusal(ctx, err)
}

// reportRefusal tells of a Redis that answers but takes no writes, which does not count as an outage anywhere else.
func (w *watcher) reportRefusal(ctx context.Context, beat error) {
	if beat == nil && w.refused {
		w.refused = false
		w.Log.Info("Redis takes writes again")
	}
	if beat != nil && !w.refused && w.Store.Ping(ctx) == nil {
		if err := w.Store.Writable(ctx); err != nil && ctx.Err() == nil {
			w.refused = true
			w.Log.Error("Redis takes no writes; work waits until it does", "error", err)
		}
	}
}

// compare looks at the other replicas, for files that differ and for releases that are too old.
func (w *watcher) compare(ctx context.Context) {
	replicas, err := store.Read(ctx, w.Store, view.Replicas)
	if err != nil {
		return
	}
	differing, outdated := view.DifferingFiles(replicas), view.OutdatedHosts(replicas)
	if len(differing) > 0 && !slices.Equal(differing, w.differing) {
		w.Log.Warn("replicas have different copies of some agent files, and each judges by its own", "agents", differing)
	}
	if len(outdated) > 0 && !slices.Equal(outdated, w.outdated) {
		w.Log.Error("a replica of an older release is running; stop it, since it takes taps and no hold is released until then", "hosts", outdated)
	}
	if len(outdated)+len(w.outdated) > 0 { // once more after it has gone, since it took taps until then
		w.report(ctx, "restarting holds", w.Store.Update(ctx, func(tx *store.Tx) error {
			tx.DoubtListeners()
			return nil
		}))
	}
	w.differing, w.outdated = differing, outdated
}

// report logs a background failure, unless it is an outage, which the store has already logged.
func (a *App) report(ctx context.Context, doing string, err error) {
	if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrUnavailable) {
		a.Log.Error(doing+" failed", "error", err)
	}
}
