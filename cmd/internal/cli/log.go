package cli

import (
	"cmp"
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
		Short:   "Print a run's ledger, or with --full its whole story",
		Example: "  assent log k3m7x2ab5qzd\n  assent log k3m7x2ab5qzd --full | less\n  assent log k3m7x2ab5qzd --json > ledger.json",
	}
	full := cmd.Flags().Bool("full", false, "show what the model was told, what it said and what came back, with secrets masked")
	sh.jsonFlag(cmd)
	cmd.RunE = sh.connected(func(cmd *cobra.Command, a *app.App, args []string) error {
		var story *view.Story
		var events []view.Event
		var closing *view.Closing
		err := a.Store.View(cmd.Context(), func(tx *store.Tx) error {
			run, err := findRun(tx, args[0])
			switch {
			case err != nil:
				return err
			case *full:
				story = a.Runner.Story(tx, run.ID)
				return nil
			case run.State != record.RunLive:
				closing = view.LoadClosing(tx, run.ID)
			}
			events = view.Log(tx, run.ID)
			return nil
		})
		switch {
		case err != nil:
			return err
		case *full:
			return emit(sh, story, func(story *view.Story) { sh.printf("%s", story.Details()) })
		}
		return emit(sh, events, func(events []view.Event) { sh.printLedger(events, closing) })
	})
	return cmd
}

// printLedger ends with the closing message, if the run has one yet.
func (sh *shell) printLedger(events []view.Event, closing *view.Closing) {
	table(sh, "N\tAT\tEVENT\tCALL\tTOOL\tSTATE\tBY\tDETAIL", "The ledger is empty.", events, func(e view.Event) []string {
		return []string{strconv.Itoa(e.N), e.At.Local().Format("15:04:05.000"), string(e.Kind), strings.TrimPrefix(e.Call, e.Run+"."),
			e.Tool, string(e.State), cmp.Or(e.By, string(e.Permit)), text.Cut(e.Detail, 100)}
	})
	if closing != nil {
		sh.printf("\n%s", closing.Details())
	}
}
