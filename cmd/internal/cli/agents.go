package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(agentsCommand) }

const shownSkips = 3

func agentsCommand(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "agents [AGENT]", GroupID: running, Args: takes("[AGENT]"), ValidArgsFunction: sh.completeAgent,
		Short:   "List the agents, their next and last runs, and slots that began no run",
		Example: "  assent agents",
	}
	return listing(sh, cmd, func(tx *store.Tx, a *app.App, args []string) ([]view.Agent, error) {
		names, err := agentsNamed(a.Catalog, args)
		agents := []view.Agent{}
		for _, name := range names {
			agents = append(agents, view.AgentOf(tx, a.Catalog, name))
		}
		return agents, err
	}, func(agents []view.Agent) {
		table(sh, "AGENT\tSTATE\tSCHEDULE\tNEXT RUN\tLAST RUN", "There is no agent. `assent init` writes one.", agents, agentRow)
		for _, agent := range agents {
			for _, skip := range agent.Skipped[max(0, len(agent.Skipped)-shownSkips):] {
				sh.printf("%s: %s %s, the last at %s\n", agent.Name, text.Count(skip.Count, "slot"), skip.Why, clock(skip.Last))
			}
			if agent.Broken != "" {
				sh.printf("%s\n", sh.mask(agent.Broken))
			}
		}
	})
}

func agentRow(agent view.Agent) []string {
	state, schedule, last := "idle", "on demand", ""
	switch {
	case agent.Broken != "":
		state, schedule = "broken", ""
	case agent.PausedBy != "":
		state = "paused"
	case len(agent.Live) > 0:
		state = fmt.Sprintf("%d live", len(agent.Live))
	}
	if agent.Outside {
		schedule = "runs elsewhere"
	} else if len(agent.Schedule) > 0 {
		schedule = strings.Join(agent.Schedule, "; ") + " (" + agent.Timezone + ")"
	}
	if run := agent.LastRun; run != nil {
		last = clock(run.Began) + ", " + string(run.State)
	}
	return []string{agent.Name, state, schedule, clock(agent.NextRun), last}
}
