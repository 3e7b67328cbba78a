package cli

import (
	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

func init() { register(triggerCommand) }

func triggerCommand(sh *shell) *cobra.Command {
	var input string
	cmd := &cobra.Command{
		Use: "trigger AGENT", GroupID: running, Args: takes("AGENT"), ValidArgsFunction: sh.completeAgent,
		Short:   "Queue a run for serve, and print its id",
		Example: `  assent trigger bea --input "ticket 4711"`,
		RunE: sh.connected(func(cmd *cobra.Command, a *app.App, args []string) error {
			run := &record.Run{Agent: args[0], Origin: record.FromTrigger, By: operator().ID, Input: input}
			var served bool
			err := a.Store.Update(cmd.Context(), func(tx *store.Tx) error {
				served = len(tx.LiveReplicas()) > 0
				return a.Runner.Begin(tx, run)
			})
			if err != nil {
				return err
			}
			if sh.printf("%s\n", run.ID); !served {
				sh.notef("No serve is running, so the run waits until one is.")
			}
			return nil
		}),
	}
	cmd.Flags().StringVar(&input, "input", "", "text for the run's opening message")
	return cmd
}
