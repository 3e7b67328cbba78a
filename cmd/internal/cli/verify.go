package cli

import (
	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(verifyCommand) }

const notEstablished = exitCode(3)

func verifyCommand(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "verify RUN", GroupID: looking, Args: takes("RUN"),
		Short: "Check from the ledger that no call started without permission, or twice",
		Long: "Check from the ledger that no call of a run started without permission, or twice.\n" +
			"A call that needs several approvals must have had them from as many different people.\n" +
			"Exits 0 if that is proven, 1 if it is violated, and 3 if it cannot be established:\n" +
			"the run has not ended, the ledger has a gap or no seal, or it cannot be read.",
		Example: "  assent verify k3m7x2ab5qzd",
		RunE: func(cmd *cobra.Command, args []string) error {
			proof, err := sh.prove(cmd, args[0])
			if err != nil { // exit 1 would claim a violation
				proof = view.Proof{Run: args[0], Verdict: view.NotEstablished, Findings: []string{sh.mask(err.Error())}}
			}
			if err := emit(sh, proof, sh.showProof); err != nil {
				return err
			}
			switch proof.Verdict {
			case view.Proven:
				return nil
			case view.Violated:
				return exitCode(1)
			}
			return notEstablished
		},
	}
	sh.jsonFlag(cmd)
	return cmd
}

func (sh *shell) prove(cmd *cobra.Command, run string) (view.Proof, error) {
	a, err := sh.open(cmd, app.Options{})
	if err != nil {
		return view.Proof{}, err
	}
	defer a.Close()
	return store.Read(cmd.Context(), a.Store, func(tx *store.Tx) view.Proof { return view.Verify(tx, run) })
}

func (sh *shell) showProof(proof view.Proof) {
	sh.printf("%s: %s, %s, %d started", view.Capital(string(proof.Verdict)), text.Count(proof.Events, "event"), text.Count(proof.Calls, "call"), proof.Started)
	if proof.Unknown > 0 {
		sh.printf(", %d with an unknown outcome", proof.Unknown)
	}
	if sh.printf(".\n"); proof.Verdict == view.Proven {
		sh.printf("No call started without permission, and none twice.\n")
	}
	for _, finding := range proof.Findings {
		sh.printf("  %s\n", finding)
	}
}
