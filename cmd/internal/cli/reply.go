package cli

import (
	"errors"
	"fmt"
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

func init() { register(replyCommand) }

func replyCommand(sh *shell) *cobra.Command {
	return &cobra.Command{
		Use: "reply RUN TEXT", GroupID: asking, Args: takesText("RUN"),
		Short: "Answer a run, and have the agent go on from there",
		Long: "Start a run that goes on from a run's conversation, with your words. What was declined stays declined, and a call that was already sent asks before it is sent again.\n" +
			"A run that is still live hears your words at its next step. One that `assent run` began goes on in this terminal.",
		Example: `  assent reply k3m7x2ab5qzd "Initech is a customer, not spam"`,
		RunE: func(cmd *cobra.Command, args []string) error {
			a, err := sh.open(cmd, app.Options{Log: slog.NewTextHandler(sh.errs, &slog.HandlerOptions{Level: slog.LevelWarn})})
			if err != nil {
				return err
			}
			defer a.Close()
			reply := record.Reply{Run: args[0], Actor: operator(), Text: strings.Join(args[1:], " "), Shell: true}
			var run *record.Run
			var began bool
			err = a.Store.Update(cmd.Context(), func(tx *store.Tx) (err error) {
				if _, err := findRun(tx, reply.Run); err != nil {
					return err
				}
				run, began, err = a.Runner.Reply(tx, reply)
				return err
			})
			switch _, refused := errors.AsType[*record.Refusal](err); {
			case refused && gate.CheckWords("note", reply.Text) == nil:
				return fmt.Errorf("%w.\nNo agent has read this; `assent notes add AGENT TEXT` would keep it for later runs:\n%s", err, reply.Text)
			case err != nil:
				return err
			case !began:
				sh.printf("Run %s is still live, and reads your reply at its next step. A reply answers no ask.\n", run.ID)
			case run.Origin == record.FromTerminal:
				sh.printf("Run %s of %s has begun.\n", run.ID, run.Agent)
				return sh.attend(cmd.Context(), a, run.ID)
			default:
				sh.printf("The reply is queued for serve. See how it goes with: assent log %s\n", run.ID)
			}
			return nil
		},
	}
}

// takesText checks for one named argument and then a text, which may be several words without quotes.
func takesText(name string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		return takes(name, "TEXT")(cmd, args[:min(len(args), 2)])
	}
}
