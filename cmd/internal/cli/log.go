package cli

import (
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(logCommand) }

func logCommand(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "log RUN", GroupID: looking, Args: takes("RUN"),
		Short:   "Print a run's ledger",
		Example: "  assent log k3m7x2ab5qzd\n  assent log k3m7x2ab5qzd --json > ledger.json",
	}
	var closing *view.Closing
	return listing(sh, cmd, func(tx *store.Tx, _ *app.App, args []string) ([]view.Event, error) {
		run, err := findRun(tx, args[0])
		if err == nil && run.State != record.RunLive {
			closing = view.LoadClosing(tx, run.ID)
		}
		return view.Log(tx, args[0]), err
	}, func(events []view.Event) {
		table(sh, "N\tAT\tEVENT\tCALL\tTOOL\tSTATE\tBY\tDETAIL", "The ledger is empty.", events, func(e view.Event) []string {
			by := e.By
			if by == "" {
				by = string(e.Permit)
			}
			return []string{strconv.Itoa(e.N), e.At.Local().Format("15:04:05.000"), string(e.Kind), strings.TrimPrefix(e.Call, e.Run+"."),
				e.Tool, string(e.State), by, text.Cut(e.Detail, 100)}
		})
		if closing != nil {
			sh.printf("\n%s", closing.Details())
		}
	})
}
