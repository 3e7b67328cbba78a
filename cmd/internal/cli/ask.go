package cli

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"time"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/caller"
	"github.com/assent-bot/assent/internal/outside/wire"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(askCommand) }

func askCommand(sh *shell) *cobra.Command {
	var path string
	var deadline span
	ask := wire.Ask{Client: "assent ask"}
	cmd := &cobra.Command{
		Use: "ask TOOL [JSON]", GroupID: running, Args: takes("TOOL", "[JSON]"),
		Short: "Ask for approval from a script, and wait for the answer",
		Long: "Ask an outside agent's rules and owners about one call. JSON is its arguments, or - to read them from the input.\n" +
			"A yes prints the arguments to use, which an owner may have edited, and exits 0. Anything else says why and exits 1.",
		Example: `  assent ask deploy '{"to": "production"}' > approved.json` + "\n" + `  assent ask db.migrate --session job-42 --connection connection.yaml`,
		RunE: func(cmd *cobra.Command, args []string) (err error) {
			ask.Tool = args[0]
			if ask.Args, err = sh.callArguments(args[1:]); err != nil {
				return err
			}
			connection, err := caller.Load(path)
			if err != nil {
				return err
			}
			ctx, stop := caller.WhileAwaited(cmd.Context(), sh.out)
			defer stop()
			if deadline > 0 {
				ctx, stop = context.WithTimeoutCause(ctx, time.Duration(deadline), fmt.Errorf("nobody answered within %s", &deadline))
				defer stop()
			}
			answer, err := connection.Ask(ctx, ask, nil)
			if err != nil {
				return err
			}
			return sh.showAnswer(answer)
		},
	}
	connectionFlag(cmd, &path)
	cmd.Flags().StringVar(&ask.Session, "session", "", "asks with the same session are one run (default: a run of its own)")
	cmd.Flags().StringVar(&ask.ID, "id", "", "your name for this ask; a script that runs again picks it up, and gets no second yes")
	cmd.Flags().Var(&deadline, "deadline", "withdraw the ask if it has no answer by then (default: wait until it expires)")
	cmd.Flags().Lookup("deadline").DefValue = ""
	return cmd
}

func connectionFlag(cmd *cobra.Command, path *string) {
	cmd.Flags().StringVar(path, "connection", "", "a YAML or JSON file with url, agent and token (default: ASSENT_URL, ASSENT_AGENT and ASSENT_TOKEN)")
	_ = cmd.MarkFlagFilename("connection") // fails only for a flag that does not exist
}

// callArguments reads the JSON object that args holds or points to. With none, it is empty.
func (sh *shell) callArguments(args []string) (json.RawMessage, error) {
	if len(args) == 0 {
		return json.RawMessage("{}"), nil
	}
	data := []byte(args[0])
	if args[0] == "-" {
		var err error
		if data, err = io.ReadAll(io.LimitReader(sh.in, wire.MaxBody)); err != nil {
			return nil, err
		}
	}
	if len(data) >= wire.MaxBody {
		return nil, fmt.Errorf("the arguments are over the limit of %d KiB", wire.MaxArgs>>10)
	}
	data = bytes.TrimSpace(bytes.TrimPrefix(data, []byte("\ufeff")))
	if !json.Valid(data) || data[0] != '{' {
		return nil, errors.New(`the arguments must be one JSON object, such as '{"to": "production"}'`)
	}
	return data, nil
}

// showAnswer keeps the output for the approved arguments, so that a script never takes a reason for them.
func (sh *shell) showAnswer(answer wire.Answer) error {
	if answer.Decision != wire.Allow {
		sh.notef("%s", view.Visible(answer.Reason))
	} else if answer.Edited {
		sh.notef("An owner edited the arguments.")
	}
	for _, note := range answer.Notes {
		sh.notef("%s", view.Visible(note))
	}
	if answer.Decision != wire.Allow {
		return exitCode(1)
	}
	_, err := fmt.Fprintf(sh.out, "%s\n", answer.Args)
	return err
}
