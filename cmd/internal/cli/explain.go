package cli

import (
	"context"
	"time"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(explainCommand) }

const explainPatience = 2 * time.Second

func explainCommand(sh *shell) *cobra.Command {
	var where gate.Where
	cmd := &cobra.Command{
		Use: "explain AGENT TOOL JSON", GroupID: policy, Args: takes("AGENT", "TOOL", "JSON"), ValidArgsFunction: sh.completeAgent,
		Short: "Say what the rules do with one call, and why",
		Long: "Say what the rules do with one call, and why each earlier rule did not match. No tool server is started.\n" +
			"If Redis can be reached, the tool's schema from the last run, the grants and the accepted rules count too.",
		Example: `  assent explain bea mail.send '{"to": "ana@acme.example"}'`,
		RunE: func(cmd *cobra.Command, args []string) error {
			explanation, err := sh.explain(cmd, args[0], args[1], args[2], where)
			if err != nil {
				return err
			}
			return emit(sh, explanation, sh.showExplanation)
		},
	}
	cmd.Flags().StringVar(&where.Run, "run", "", "judge it as this run's next call, so that seen_in can look at the run's results")
	cmd.Flags().StringVar(&where.Folder, "folder", "", "the folder of an outside agent's call, which a grant pins")
	sh.jsonFlag(cmd)
	return cmd
}

func (sh *shell) explain(cmd *cobra.Command, agent, tool, args string, where gate.Where) (explanation view.Explanation, err error) {
	settings, err := sh.settings()
	if err != nil {
		return explanation, err
	}
	// The file comes first, so that a mistake in the call never waits for Redis.
	if explanation, err = gate.New(nil, settings, config.OpenCatalog(settings)).Explain(nil, agent, tool, args); err != nil {
		return explanation, err
	}
	if usesPrivateRedis(settings) && absent(settings.DataDir) {
		return explanation, nil
	}
	ctx := cmd.Context()
	if !usesPrivateRedis(settings) {
		var cancel context.CancelFunc
		ctx, cancel = context.WithTimeout(ctx, explainPatience)
		defer cancel()
	}
	a, err := app.Open(ctx, settings, app.Options{})
	if err != nil {
		sh.notef("Redis cannot be reached, so this is from the file alone.")
		return explanation, nil
	}
	defer a.Close()
	err = a.Store.View(cmd.Context(), func(tx *store.Tx) (err error) {
		explanation, err = a.Gate.ExplainAt(tx, agent, tool, args, where)
		return err
	})
	return explanation, err
}

func (sh *shell) showExplanation(e view.Explanation) {
	if e.Invalid != "" {
		sh.printf("refused: %s\nWith that mended, the rules would say:\n", view.OneLine(e.Invalid))
	}
	sh.printf("%s: %s\n", e.Action, view.OneLine(e.Why))
	if e.Line > 0 {
		sh.printf("The deciding rule is at %s:%d\n", e.File, e.Line)
	}
	if e.Approvals > 1 && len(e.Approvers) > 0 {
		sh.printf("It needs %d approvals, from %s.\n", e.Approvals, view.OneLine(text.List(e.Approvers)))
	} else if e.Approvals > 1 {
		sh.printf("It needs %d approvals.\n", e.Approvals)
	}
	if len(e.Misses) > 0 {
		sh.printf("Earlier rules:\n")
	}
	for _, miss := range e.Misses {
		sh.printf("  line %d: %s\n", miss.Line, view.OneLine(miss.Why))
	}
	if e.CoveredBy != "" {
		sh.printf("No card would be raised: it is covered by %s.\n", view.OneLine(e.CoveredBy))
	}
	if e.LimitsUnknown {
		sh.printf("It asks instead if earlier calls have used up its limits, which the file alone cannot tell.\n")
	}
	if !e.SchemaKnown && !e.CallerRuns {
		sh.printf("No recent run of %s had this tool, so its schema and defaults were not taken into account.\n", e.Agent)
	}
}
