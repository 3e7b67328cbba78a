package agents

import (
	"context"
	"maps"
	"slices"

	"github.com/assent-bot/assent/agents/internal/tools"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// Tools lists what an agent's servers offer, starting them if need be.
func (r *Runner) Tools(ctx context.Context, agent *config.Agent) ([]record.Tool, error) {
	var all []record.Tool
	for _, name := range slices.Sorted(maps.Keys(agent.Servers)) {
		offered, err := r.pool.List(ctx, tools.Target{Agent: agent.Name, Name: name, Server: agent.Servers[name]})
		if err != nil {
			return nil, err
		}
		all = append(all, offered.Tools...)
	}
	return all, nil
}

func (r *Runner) newPool() *tools.Pool {
	return tools.NewPool(tools.Options{Dir: r.settings.Dir, Log: r.log, Live: r.liveRuns})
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
