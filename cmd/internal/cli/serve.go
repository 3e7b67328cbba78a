package cli

import (
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
)

func init() { register(serveCommand) }

func serveCommand(sh *shell) *cobra.Command {
	var level slog.Level
	cmd := &cobra.Command{
		Use: "serve", GroupID: running, Args: takes(),
		Short:   "Run the daemon",
		Long:    "Fire the agents' schedules, carry out their runs, and ask their owners in Slack.\nLogs are text on a terminal and JSON otherwise. SIGTERM finishes the work in hand first.",
		Example: "  assent serve\n  ASSENT_HTTP_LISTEN=127.0.0.1:8643 assent serve   # a second replica",
		RunE: func(cmd *cobra.Command, _ []string) error {
			options := &slog.HandlerOptions{Level: level}
			var log slog.Handler = slog.NewJSONHandler(sh.errs, options)
			if isTerminal(sh.errs) {
				log = slog.NewTextHandler(sh.errs, options)
			}
			a, err := sh.open(cmd, app.Options{Log: log})
			if err != nil {
				return err
			}
			defer a.Close()
			return a.Serve(cmd.Context(), nil)
		},
	}
	cmd.Flags().TextVar(&level, "log-level", slog.LevelInfo, "the least `level` to log: debug, info, warn or error")
	return cmd
}
