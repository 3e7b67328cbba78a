package runner

import (
	"cmp"
	"context"
	"maps"
	"net/url"
	"slices"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/oauth"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/tools"
)

// Tools lists what an agent's servers offer, starting them if need be.
func (r *Runner) Tools(ctx context.Context, agent *config.Agent) ([]record.Tool, error) {
	offered, err := r.list(ctx, agent, "")
	return offered.tools, err
}

// TaskOnlyTools names the tools that Tools leaves out because they only run as MCP tasks.
func (r *Runner) TaskOnlyTools(ctx context.Context, agent *config.Agent) ([]string, error) {
	offered, err := r.list(ctx, agent, "")
	return offered.taskOnly, err
}

// offering is what all of an agent's servers offer.
type offering struct {
	tools        []record.Tool
	taskOnly     []string
	instructions map[string]string // by server, for those that give any
}

// list asks each of an agent's servers. Outside a run, as for doctor, run is empty and nobody is alerted.
func (r *Runner) list(ctx context.Context, agent *config.Agent, run string) (offering, error) {
	all := offering{instructions: map[string]string{}}
	for _, name := range slices.Sorted(maps.Keys(agent.Servers)) {
		listing, err := r.pool.List(ctx, tools.Target{Agent: agent.Name, Run: run, Name: name, Server: agent.Servers[name]})
		if err != nil {
			return offering{}, err
		}
		all.tools, all.taskOnly = append(all.tools, listing.Tools...), append(all.taskOnly, listing.TaskOnly...)
		if listing.Instructions != "" {
			all.instructions[name] = listing.Instructions
		}
	}
	return all, nil
}

func (r *Runner) newPool() *tools.Pool {
	return tools.NewPool(tools.Options{Dir: r.settings.Dir, Log: r.log, Live: r.liveRuns, Hidden: r.ownPaths, Login: r.findLogin})
}

// ownPaths lists the files through which a server could permit its own calls.
func (r *Runner) ownPaths() []string {
	paths := r.settings.OwnPaths()
	if redis, err := url.Parse(r.settings.Redis.URL); err == nil && redis.Scheme == "unix" {
		paths = append(paths, redis.Path)
	}
	return paths
}

func (r *Runner) findLogin(ctx context.Context, target tools.Target) (tools.Login, error) {
	if !oauth.Applies(target.Server) {
		return nil, nil
	}
	owners := func() []string {
		if agent := r.catalog.LastGood(target.Agent); agent != nil && target.Run != "" && !r.dry() {
			return agent.Owners
		}
		return nil
	}
	return oauth.Find(ctx, cmp.Or(r.dryLogins, r.store), oauth.Target{Agent: target.Agent, Name: target.Name, Server: target.Server}, owners)
}

func (r *Runner) liveRuns(ctx context.Context, runs []string) []string {
	live, err := store.Read(ctx, r.store, func(tx *store.Tx) (live []string) {
		for _, run := range store.PeekAll(tx, store.Run, runs) {
			if run.State == record.RunLive {
				live = append(live, run.ID)
			}
		}
		return live
	})
	if err != nil {
		return runs
	}
	return live
}
