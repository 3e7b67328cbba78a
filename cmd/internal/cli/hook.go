package cli

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/hook"
	"github.com/assent-bot/assent/internal/text"
)

func init() { register(hookCommand) }

func hookCommand(sh *shell) *cobra.Command {
	var options hook.Options
	var deadline span
	// Wrong usage exits with 2, which stops the call. The deny also tells the model why.
	misused := func(cmd *cobra.Command, err error) error {
		if client, ok := hook.Named(cmd.Flags().Arg(0)); ok && err != nil {
			return errors.Join(err, client.Refuse(sh.out, fmt.Errorf("the hook is set up wrongly: %w", err)))
		}
		return err
	}
	cmd := &cobra.Command{
		Use: "hook claude|codex|gemini", GroupID: running, ValidArgs: hook.Names(),
		Args:  func(cmd *cobra.Command, args []string) error { return misused(cmd, takes("the client")(cmd, args)) },
		Short: "Gate one tool call of a coding agent, as its hook",
		Long: "Read one event of a coding agent from the input. Before a tool call, ask Assent and print the decision as that client expects it.\n" +
			"After a call, report its result. At a session's end, end its run. Any fault is a no.\n" +
			"`assent connect` prints the settings that make a client run this.",
		Example: "  assent hook claude --connection connection.yaml --deadline 31m",
		RunE: func(cmd *cobra.Command, args []string) error {
			client, ok := hook.Named(args[0])
			if !ok {
				return usagef("there is no hook for %q; name %s", args[0], text.Join(hook.Names(), "or"))
			}
			options.Deadline = time.Duration(deadline)
			err := client.Run(cmd.Context(), options, sh.in, sh.out)
			if errors.Is(err, hook.ErrNoDecision) {
				sh.notef("assent: %v", err)
				return exitCode(2)
			}
			return err
		},
	}
	cmd.SetFlagErrorFunc(misused)
	connectionFlag(cmd, &options.Connection)
	cmd.Flags().Var(&deadline, "deadline", "deny a call that has no answer by then; keep it under the client's timeout for the hook (default: 9m30s, and 45s for gemini)")
	cmd.Flags().Lookup("deadline").DefValue = ""
	cmd.Flags().StringVar(&options.MCPServer, "mcp-server", "", "the client's name for this agent's MCP route, whose calls are judged there and pass the hook")
	return cmd
}
