package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(proposalsCommand) }

func proposalsCommand(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "proposals", GroupID: policy, Args: takes(),
		Short:   "List, accept or dismiss the rules that repeated approvals suggest",
		Example: "  assent proposals\n  assent proposals accept p4q7r2st5uvw.v1",
	}
	cmd.AddCommand(acceptCommand(sh), &cobra.Command{
		Use: "dismiss ID", Args: takes("ID"), Short: "Dismiss a proposal, and silence those for its tool for 30 days", Example: "  assent proposals dismiss p4q7r2st5uvw.v1",
		RunE: sh.changing(func(tx *store.Tx, a *app.App, args []string) (string, error) {
			if err := a.Gate.Dismiss(tx, args[0], operator()); err != nil {
				return "", err
			}
			id, _, _ := strings.Cut(args[0], ".")
			return "Dismissed. That silences " + view.OneLine(view.ProposalOf(store.Proposal(id).OrNew(tx)).Silences()) + ".", nil
		}),
	})
	limit := limitFlag(cmd, 100)
	return listing(sh, cmd, func(tx *store.Tx, _ *app.App, _ []string) ([]view.Proposal, error) {
		proposals := view.Proposals(tx, int(limit.most))
		limit.note(sh, len(proposals))
		return proposals, nil
	}, func(proposals []view.Proposal) {
		for _, proposal := range proposals {
			sh.printf("Proposal %s\n%s\n", proposal.ID, proposal.Details())
		}
		if len(proposals) == 0 {
			sh.printf("No proposal is open.\n")
			return
		}
		sh.printf("Answer with: assent proposals accept ID [--wider], or assent proposals dismiss ID\n")
	})
}

func acceptCommand(sh *shell) *cobra.Command {
	var wider bool
	cmd := &cobra.Command{
		Use: "accept ID", Args: takes("ID"),
		Short:   "Accept a proposal, and add its rule to the agent's file",
		Long:    "Accept a proposal, and add its rule to the agent's file.\nThe id ends in the version that you read, so a proposal that has changed since is refused.",
		Example: "  assent proposals accept p4q7r2st5uvw.v1 --wider",
		RunE: sh.connected(func(cmd *cobra.Command, a *app.App, args []string) error {
			accepted, err := a.Gate.Accept(cmd.Context(), args[0], wider, operator())
			if err != nil {
				return err
			}
			shown := view.ProposalOf(accepted)
			sh.printf("Accepted. %s\n  %s\n", shown.Ending(), strings.Join(shown.Taken.Lines, "\n  "))
			return nil
		}),
	}
	cmd.Flags().BoolVar(&wider, "wider", false, "accept the wider rule instead of the narrowest")
	return cmd
}
