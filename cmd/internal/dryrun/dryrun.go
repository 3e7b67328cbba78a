// Package dryrun tries an agent without effects. The usual runner and gate work on a store in memory,
// which starts as a copy of what the real one knows of the agent.
package dryrun

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/redisserver"
	"github.com/assent-bot/assent/internal/runner"
	"github.com/assent-bot/assent/internal/store"
)

const lookEvery = 20 * time.Millisecond

// Trial says what to try.
type Trial struct {
	Agent string
	File  string // in place of the agent's own; may be empty
	Input string
	By    record.Actor
}

// Catalog loads the trial's one agent.
func (t Trial) Catalog(settings *config.Settings) (*config.Catalog, error) {
	catalog := config.OpenCatalog(settings)
	if t.File == "" {
		_, err := catalog.Agent(t.Agent)
		return catalog, err
	}
	if filepath.Base(t.Agent) != t.Agent {
		return nil, fmt.Errorf("%q is not an agent's name; give the name, and its file after --file", t.Agent)
	}
	data, err := os.ReadFile(t.File)
	if err != nil {
		return nil, err
	}
	// A catalog is a folder's, and a file without a name key is named after itself.
	alone := *settings
	if alone.AgentsDir, err = os.MkdirTemp("", "assent-dry-run-"); err != nil {
		return nil, err
	}
	defer os.RemoveAll(alone.AgentsDir)
	path := filepath.Join(alone.AgentsDir, t.Agent+".yaml")
	if err := os.WriteFile(path, data, 0o600); err != nil {
		return nil, err
	}
	catalog = config.OpenCatalog(&alone)
	switch _, err := catalog.Agent(t.Agent); {
	case errors.Is(err, config.ErrNoAgent):
		return nil, fmt.Errorf("%s is the file of %s, not of %s", t.File, strings.Join(catalog.Names(), ""), t.Agent)
	case err != nil:
		return nil, errors.New(strings.ReplaceAll(err.Error(), path, t.File))
	}
	return catalog, nil
}

// Site is where a trial runs.
type Site struct {
	Settings *config.Settings
	Catalog  *config.Catalog
	Real     *store.Store // nil if nothing has been stored yet
	Log      slog.Handler
}

// Run does the trial, and returns once its run has ended or ctx has.
func (s Site) Run(ctx context.Context, trial Trial) (*Report, error) {
	memory, err := redisserver.Memory()
	if err != nil {
		return nil, err
	}
	defer memory.Close()
	masker := gate.New(nil, s.Settings, s.Catalog).Masker()
	log := slog.New(mask.Handler(s.Log, func() *mask.Masker { return masker }))
	throwaway, err := store.Open(ctx, config.Redis{URL: memory.URL(), Namespace: "dry-run"}, store.Options{Log: log})
	if err != nil {
		return nil, err
	}
	defer throwaway.Close()
	logins := throwaway
	if s.Real != nil {
		logins = s.Real
		if err := s.copyAgent(ctx, trial.Agent, throwaway); err != nil {
			return nil, err
		}
	}
	t := &trying{store: throwaway, gate: gate.New(throwaway, s.Settings, s.Catalog)}
	t.runner = runner.New(throwaway, t.gate, s.Settings, s.Catalog, log)
	t.runner.MakeDry(logins)
	defer t.runner.Close()
	return t.run(ctx, trial)
}

func (s Site) copyAgent(ctx context.Context, name string, to *store.Store) error {
	agent, err := s.Catalog.Agent(name)
	if err != nil {
		return err
	}
	return s.Real.View(ctx, func(from *store.Tx) error {
		return to.Update(ctx, func(tx *store.Tx) error {
			tx.CopyAgent(from, name)
			accepted := store.Learning(name).OrNew(from).Accepted // these may have limits too
			if len(accepted) > 0 || slices.ContainsFunc(slices.Concat(agent.Rules, s.Settings.Rules), hasLimits) {
				tx.CopyCounters(from, name)
			}
			return nil
		})
	})
}

func hasLimits(rule config.Rule) bool { return len(rule.Limits) > 0 }

// trying is a trial under way.
type trying struct {
	store  *store.Store
	gate   *gate.Gate
	runner *runner.Runner
}

func (t *trying) run(interrupted context.Context, trial Trial) (*Report, error) {
	ctx, cancel := context.WithCancel(context.WithoutCancel(interrupted))
	var workers sync.WaitGroup
	defer workers.Wait()
	defer cancel()

	run := &record.Run{Agent: trial.Agent, Origin: record.FromTerminal, By: trial.By.ID, Input: trial.Input}
	err := t.store.Update(ctx, func(tx *store.Tx) error {
		// A paused agent is the one that most needs trying.
		if err := t.runner.SetPaused(tx, trial.Agent, false, trial.By); err != nil {
			return err
		}
		return t.runner.Begin(tx, run)
	})
	if err != nil {
		return nil, err
	}
	workers.Go(func() { t.runner.Work(ctx) })
	workers.Go(func() { t.store.RunTimers(ctx) })

	for ; ; time.Sleep(lookEvery) {
		var report *Report
		err := t.store.Update(ctx, func(tx *store.Tx) error {
			if report = reportOf(tx, run.ID); report != nil {
				return nil
			}
			if interrupted.Err() != nil {
				return t.runner.Stop(tx, run.ID, trial.By)
			}
			t.skipAsks(tx, run.ID)
			return nil
		})
		if report != nil || err != nil && !record.IsRefusal(err, record.TooLate) {
			return report, err
		}
	}
}

// skipAsks cancels the calls that wait for an answer, since nobody is asked.
func (t *trying) skipAsks(tx *store.Tx, run string) {
	for _, call := range store.GetAll(tx, store.Call, store.OpenCalls(run).Members(tx)) {
		if call.State == record.Waiting {
			t.gate.Abandon(tx, call.ID, runner.DryRunSkip)
		}
	}
}
