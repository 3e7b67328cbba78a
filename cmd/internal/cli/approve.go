package cli

import (
	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

func init() { register(approveCommand) }

func approveCommand(sh *shell) *cobra.Command {
	var grant bool
	cmd := &cobra.Command{
		Use: "approve ID", GroupID: asking, Args: takes("ID"),
		Short:   "Approve an ask, or one call of a batch",
		Example: "  assent approve k3m7x2ab5qzd.1.2-1\n  assent approve k3m7x2ab5qzd.1.2-1 --grant",
		RunE: sh.changing(func(tx *store.Tx, a *app.App, args []string) (string, error) {
			answer, said := record.Answer{ID: args[0], Actor: operator(), Choice: record.Approve}, "Approved."
			if grant {
				answer.Choice, said = record.ApproveGrant, "Approved, and granted for later calls. `assent grants` shows the scope."
			}
			_, err := decide(tx, a, answer)
			return said, err
		}),
	}
	cmd.Flags().BoolVar(&grant, "grant", false, "also let the same scope through for the agent's grant_ttl")
	return cmd
}

// decide words an unknown id for someone who typed it, where a card would only have gone stale.
func decide(tx *store.Tx, a *app.App, answer record.Answer) (record.Aside, error) {
	aside, err := a.Gate.Decide(tx, answer)
	if record.IsRefusal(err, record.NotFound) {
		err = record.Refuse(record.NotFound, "There is no ask %q, so nothing ran; `assent asks` lists them", answer.ID)
	}
	return aside, err
}
