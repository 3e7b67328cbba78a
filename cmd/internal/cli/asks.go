package cli

import (
	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(asksCommand) }

func asksCommand(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "asks [AGENT]", GroupID: asking, Args: takes("[AGENT]"), ValidArgsFunction: sh.completeAgent,
		Short:   "Show the asks that are waiting, oldest first",
		Example: "  assent asks\n  assent asks bea --json",
	}
	limit := limitFlag(cmd, 100)
	return listing(sh, cmd, func(tx *store.Tx, a *app.App, args []string) ([]view.Card, error) {
		agent, err := agentFilter(tx, a.Catalog, args)
		asks := view.Asks(tx, a.Catalog, agent, int(limit.most))
		limit.note(sh, len(asks))
		return asks, err
	}, func(asks []view.Card) {
		for _, card := range asks {
			sh.printf("Ask %s\n%s\n", card.ID, card.Plain())
		}
		if len(asks) == 0 {
			sh.printf("Nothing is waiting.\n")
			return
		}
		sh.printf("Answer with: assent approve ID [--grant], or assent decline ID [--reason TEXT]\n")
	})
}
