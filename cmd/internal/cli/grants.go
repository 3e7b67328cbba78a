package cli

import (
	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(grantsCommand) }

func grantsCommand(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "grants [AGENT]", GroupID: policy, Args: takes("[AGENT]"), ValidArgsFunction: sh.completeAgent,
		Short:   "List or revoke grants",
		Example: "  assent grants\n  assent grants revoke 9f2c41d07be3a586",
	}
	cmd.AddCommand(&cobra.Command{
		Use: "revoke ID", Args: takes("ID"), Short: "End a grant now", Example: "  assent grants revoke 9f2c41d07be3a586",
		RunE: sh.changing(func(tx *store.Tx, a *app.App, args []string) (string, error) {
			after := a.Gate.AfterRevoke(tx, args[0])
			return "Revoked. " + after, a.Gate.RevokeGrant(tx, args[0], operator())
		}),
	})
	limit := limitFlag(cmd, 200)
	return listing(sh, cmd, func(tx *store.Tx, a *app.App, args []string) ([]view.Grant, error) {
		agent, err := agentFilter(tx, a.Catalog, args)
		grants := a.Gate.Grants(tx, agent, int(limit.most))
		limit.note(sh, len(grants))
		return grants, err
	}, func(grants []view.Grant) {
		table(sh, "ID\tAGENT\tTOOL\tBY\tUNTIL\tCOVERS", "There is no live grant.", grants, func(g view.Grant) []string {
			if g.Ended != "" {
				return []string{g.ID, g.Agent, g.Tool, g.By, "ended", "nothing, because " + g.Ended + "; it covered " + g.Words}
			}
			return []string{g.ID, g.Agent, g.Tool, g.By, clock(g.Until), g.Words}
		})
	})
}
