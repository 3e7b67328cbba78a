package cli

import (
	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(memoCommand) }

func memoCommand(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "memo AGENT", GroupID: looking, Args: takes("AGENT"), ValidArgsFunction: sh.completeAgent,
		Short:   "Print or clear what an agent has written down for its later runs",
		Example: "  assent memo watcher\n  assent memo clear watcher",
	}
	cmd.AddCommand(&cobra.Command{
		Use: "clear AGENT", Args: takes("AGENT"), ValidArgsFunction: sh.completeAgent,
		Short: "Make an agent forget its memo", Example: "  assent memo clear watcher",
		RunE: sh.changing(func(tx *store.Tx, a *app.App, args []string) (string, error) {
			if err := checkMemoOf(tx, a, args); err != nil {
				return "", err
			}
			return "Cleared. A run that is live now saves no memo.", a.Gate.ClearMemo(tx, args[0], operator())
		}),
	})
	return listing(sh, cmd, func(tx *store.Tx, a *app.App, args []string) ([]record.MemoVersion, error) {
		return a.Gate.Memo(tx, args[0]), checkMemoOf(tx, a, args)
	}, func(versions []record.MemoVersion) {
		if len(versions) == 0 {
			sh.printf("There is no memo. An agent with `memory: true` has one once a run has written it and ended.\n")
		}
		for _, version := range versions {
			sh.printf("From run %s, %s:\n| %s\n", version.Run, clock(version.At), view.Indent(version.Text, "| "))
		}
	})
}

// checkMemoOf accepts an agent whose file is gone while its memo is still there.
func checkMemoOf(tx *store.Tx, a *app.App, args []string) error {
	if store.Memo(args[0]).Exists(tx) {
		return nil
	}
	_, err := agentsNamed(a.Catalog, args)
	return err
}
