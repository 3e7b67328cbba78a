package cli

import (
	"strconv"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(runsCommand) }

func runsCommand(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "runs [AGENT]", GroupID: looking, Args: takes("[AGENT]"), ValidArgsFunction: sh.completeAgent,
		Short:   "List runs, newest first",
		Example: "  assent runs\n  assent runs bea --limit 100 --json",
	}
	limit := limitFlag(cmd, 20)
	return listing(sh, cmd, func(tx *store.Tx, a *app.App, args []string) ([]view.Run, error) {
		agent, err := agentFilter(tx, a.Catalog, args)
		runs := view.Runs(tx, agent, store.Span{NewestFirst: true, Limit: int(limit.most)})
		limit.note(sh, len(runs))
		return runs, err
	}, func(runs []view.Run) {
		table(sh, "ID\tAGENT\tBEGAN\tFROM\tSTATE\tCALLS\tTOKENS\tWHY", "There has been no run.", runs, func(r view.Run) []string {
			return []string{r.ID, r.Agent, clock(r.Began), string(r.Origin), string(r.State), strconv.Itoa(r.Calls), strconv.Itoa(r.Tokens), text.Cut(r.Why, 80)}
		})
	})
}

func findRun(tx *store.Tx, id string) (*record.Run, error) {
	if run := store.Run(id).Peek(tx); run != nil {
		return run, nil
	}
	return nil, record.Refuse(record.NotFound, "There is no run %q; `assent runs` lists them", id)
}
