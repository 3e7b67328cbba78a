package cli

import (
	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

func init() { register(stopCommand) }

func stopCommand(sh *shell) *cobra.Command {
	return &cobra.Command{
		Use: "stop RUN", GroupID: running, Args: takes("RUN"),
		Short: "Cancel a run's waiting and ready calls, and end it", Example: "  assent stop k3m7x2ab5qzd",
		RunE: sh.changing(func(tx *store.Tx, a *app.App, args []string) (string, error) {
			if err := a.Runner.Stop(tx, args[0], operator()); err != nil || store.Run(args[0]).OrNew(tx).State != record.RunLive {
				return "Stopped.", err
			}
			if len(tx.LiveReplicas()) == 0 {
				return "Stopped, but a call has already started. If no `assent run` is still sending it, `assent serve` records it as unknown and ends the run.", nil
			}
			return "Stopped. A call that has already started runs to its end.", nil
		}),
	}
}
