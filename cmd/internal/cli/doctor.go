package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/doctor"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(doctorCommand) }

func doctorCommand(sh *shell) *cobra.Command {
	var options doctor.Options
	var connection string
	cmd := &cobra.Command{
		Use: "doctor", GroupID: setUp, Args: takes(),
		Short: "Check every connection, and say how to mend what fails",
		Long: "Check Redis, Slack, each channel, owner and admin, each model, each MCP server and the rules that name its tools.\n" +
			"It starts the servers but calls no tool, spends no tokens and messages nobody. A failure exits 1; a warning does not.\n" +
			"With --live it also sends each agent's first request, with its prompt and tools, to its model. That spends tokens.\n" +
			"On an outside agent's machine, with --connection or with ASSENT_URL and no agent files, it checks only that connection.",
		Example: "  assent doctor\n  assent doctor --live\n  assent doctor --json\n  assent doctor --connection connection.yaml",
		RunE: func(cmd *cobra.Command, _ []string) error {
			checks, tally := []view.Check{}, map[view.Health]int{}
			report := func(check view.Check) {
				checks = append(checks, check)
				tally[check.Health]++
				if !sh.json {
					sh.showCheck(check)
				}
			}
			if connection != "" || doctor.HasConnection() && sh.noInstallation() {
				report(doctor.Connection(cmd.Context(), connection))
			} else {
				doctor.Run(cmd.Context(), sh.configPath, options, report)
			}
			if err := cmd.Context().Err(); err != nil {
				return err
			}
			err := emit(sh, checks, func([]view.Check) {
				sh.printf("\n%d ok, %d failed, %s, %d unchecked.\n",
					tally[view.Healthy], tally[view.Unhealthy], text.Count(tally[view.Doubtful], "warning"), tally[view.Unchecked])
			})
			if err == nil && tally[view.Unhealthy] > 0 {
				return exitCode(1)
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&options.Live, "live", false, "send one real request for each agent, and run none of the calls in the reply")
	connectionFlag(cmd, &connection)
	sh.jsonFlag(cmd)
	return cmd
}

func (sh *shell) noInstallation() bool {
	settings, err := sh.settings()
	return err == nil && absent(settings.AgentsDir)
}

func (sh *shell) showCheck(check view.Check) {
	const indent = "\n           "
	label := string(check.Health)
	if check.Health == view.Unhealthy {
		label = strings.ToUpper(label)
	}
	sh.printf("%-10s %s: %s", label, check.Subject, strings.ReplaceAll(view.Visible(strings.TrimSpace(check.Detail)), "\n", indent))
	if check.Fix != "" {
		sh.printf("%s%s", indent, check.Fix)
	}
	sh.printf("\n")
}
