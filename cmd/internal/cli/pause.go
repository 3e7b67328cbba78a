package cli

import (
	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/store"
)

func init() { register(pauseCommand, resumeCommand) }

func pauseCommand(sh *shell) *cobra.Command {
	return &cobra.Command{
		Use: "pause AGENT", GroupID: running, Args: takes("AGENT"), ValidArgsFunction: sh.completeAgent,
		Short: "Start no new runs of an agent", Example: "  assent pause bea",
		RunE: sh.setPaused(true, "Paused. A live run goes on; `assent stop RUN` ends it."),
	}
}

func resumeCommand(sh *shell) *cobra.Command {
	return &cobra.Command{
		Use: "resume AGENT", GroupID: running, Args: takes("AGENT"), ValidArgsFunction: sh.completeAgent,
		Short: "Let a paused agent start runs again", Example: "  assent resume bea",
		RunE: sh.setPaused(false, "Resumed."),
	}
}

func (sh *shell) setPaused(paused bool, said string) func(*cobra.Command, []string) error {
	return sh.changing(func(tx *store.Tx, a *app.App, args []string) (string, error) {
		if _, err := agentsNamed(a.Catalog, args); err != nil {
			return "", err
		}
		return said, a.Runner.SetPaused(tx, args[0], paused, operator())
	})
}
