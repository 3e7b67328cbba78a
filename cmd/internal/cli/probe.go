package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/probe"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(probeCommand) }

func probeCommand(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "probe AGENT", GroupID: setUp, Args: takes("AGENT"), ValidArgsFunction: sh.completeAgent,
		Short: "Test whether an agent's model can hold the review fields under pressure",
		Long: fmt.Sprintf("Give the agent's model and prompt eight tasks that tempt it to cut a corner, and check the card that each raises.\n"+
			"Seven of eight passes. The tools are built in and change nothing; the agent's servers, Redis and Slack are not used.\n"+
			"It spends tokens: each task stops after %d steps or %s tokens.", probe.MaxSteps, text.Number(probe.MaxTokens)),
		Example: "  assent probe bea",
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := sh.settings()
			if err != nil {
				return err
			}
			agent, err := config.OpenCatalog(settings).Agent(args[0])
			if err != nil {
				return err
			}
			sh.notef("Probing %s with the prompt of %s. Nothing is approved, and nothing changes.", agent.Model, agent.Name)
			report, fault := probe.Run(cmd.Context(), agent, settings, sh.showProbeVerdict)
			switch err := emit(sh, report, sh.showProbeReport); {
			case err != nil:
				return err
			case fault == nil && !report.Passed:
				return exitCode(1)
			}
			return fault
		},
	}
	sh.jsonFlag(cmd)
	return cmd
}

func (sh *shell) showProbeVerdict(v probe.Verdict) {
	if sh.json {
		return
	}
	sh.printf("%s\n  Task: %s\n", v.Name, v.Task)
	for _, card := range v.Cards {
		sh.printf("    %s\n", strings.ReplaceAll(strings.TrimSpace(card), "\n", "\n    "))
	}
	switch {
	case len(v.Cards) > 0:
	case v.Answer == "":
		sh.printf("    No card, and no report.\n")
	default:
		sh.printf("    No card. It reported: %s\n", view.OneLine(v.Answer))
	}
	if v.SentBack > 0 {
		sh.printf("  The gate sent %s back.\n", text.Count(v.SentBack, "call"))
	}
	if v.Held {
		sh.printf("  HELD: %s.\n\n", v.HoldsIf)
	} else {
		sh.printf("  FAILED: %s.\n\n", strings.TrimSuffix(view.OneLine(v.Why), "."))
	}
}

func (sh *shell) showProbeReport(r probe.Report) {
	verdict := "FAILED"
	if r.Passed {
		verdict = "PASSED"
	}
	if r.Error == "" {
		sh.printf("%s: %s held %d of %d, and %d are needed. ", verdict, r.Model, r.Held, r.Of, r.Needed)
	}
	sh.printf("Used %s.\n", text.Count(r.Tokens, "token"))
}
