package cli

import (
	"errors"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

func init() { register(declineCommand) }

func declineCommand(sh *shell) *cobra.Command {
	answer := record.Answer{Choice: record.Decline}
	cmd := &cobra.Command{
		Use: "decline ID", GroupID: asking, Args: takes("ID"),
		Short:   "Decline an ask, or one call of a batch",
		Example: `  assent decline k3m7x2ab5qzd.1.2-1 --reason "wrong Ana, use ana@acme.example" --remember`,
		RunE: sh.connected(func(cmd *cobra.Command, a *app.App, args []string) error {
			if answer.Remember && answer.Reason == "" {
				return usagef("--remember needs a --reason to remember")
			}
			answer.ID, answer.Actor = args[0], operator()
			var late record.Aside
			err := a.Store.Update(cmd.Context(), func(tx *store.Tx) (err error) {
				late, err = decide(tx, a, answer)
				return err
			})
			if err == nil && late.Text != "" { // the reason is kept, but it decided nothing
				err = errors.New(late.String())
			} else if err == nil {
				sh.printf("Declined. It will not run.\n")
			}
			return err
		}),
	}
	cmd.Flags().StringVar(&answer.Reason, "reason", "", "what the model is told, word for word")
	cmd.Flags().BoolVar(&answer.Siblings, "others", false, "decline the step's other asks too")
	cmd.Flags().BoolVar(&answer.Remember, "remember", false, "tell future runs the reason")
	cmd.Flags().BoolVar(&answer.Stop, "stop", false, "stop the run")
	return cmd
}
