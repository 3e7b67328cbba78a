package cli

import (
	"cmp"
	"fmt"
	"net"
	"net/url"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/caller"
	"github.com/assent-bot/assent/cmd/internal/connect"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/calendar"
	"github.com/assent-bot/assent/internal/text"
)

func init() { register(connectCommand) }

func connectCommand(sh *shell) *cobra.Command {
	var options connect.Options
	var deadline span
	cmd := &cobra.Command{
		Use: "connect AGENT claude|codex|gemini|mcp", GroupID: setUp, Args: takes("AGENT", "the client"),
		ValidArgsFunction: func(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
			if len(args) == 1 {
				return connect.Clients, cobra.ShellCompDirectiveNoFileComp
			}
			return sh.completeAgent(cmd, args, typed)
		},
		Short: "Print the settings that connect a client to an outside agent",
		Long: "Print a shell script that starts Claude Code, Codex or Gemini CLI with Assent's hook, its timeouts raised,\n" +
			"and the flags without which it skips hooks. For any other MCP client, print the entry for the agent's MCP route.\n" +
			"Either reads the token from ASSENT_TOKEN, and so is safe to commit, unless you pass --with-token.",
		Example: "  assent connect ci claude --with-token > ~/claude-ci.sh\n  assent connect ci codex --url https://assent.example > codex.sh\n  assent connect ci mcp",
		RunE: func(_ *cobra.Command, args []string) error {
			if !slices.Contains(connect.Clients, args[1]) {
				return usagef("there are no settings for %q; name %s", args[1], text.Join(connect.Clients, "or"))
			}
			if time.Duration(deadline) > connect.LongestDeadline {
				return usagef("--deadline can be %s at most", calendar.FormatDuration(connect.LongestDeadline))
			}
			settings, err := sh.settings()
			if err != nil {
				return err
			}
			if options.Agent, err = config.OpenCatalog(settings).Agent(args[0]); err != nil {
				return err
			}
			if !options.Agent.Outside {
				return fmt.Errorf("%s runs in Assent, so no client can connect as it; `assent init --outside %s` writes an outside agent", args[0], args[1])
			}
			if options.URL, err = caller.CleanURL(cmp.Or(options.URL, connect.LocalURL(settings.HTTP))); err != nil {
				return usagef("--url %v", err)
			}
			options.Deadline = cmp.Or(time.Duration(deadline), connect.Deadline(options.Agent))
			printed, err := connect.Settings(args[1], options)
			if err != nil {
				return err
			}
			sh.printf("%s", printed)
			sh.noteConnection(args[1], options, deadline > 0)
			return nil
		},
	}
	cmd.Flags().StringVar(&options.URL, "url", "", "Assent's address as the client reaches it (default: http.listen, for a client on this machine)")
	cmd.Flags().BoolVar(&options.WithToken, "with-token", false, "write the agent's token into the settings")
	cmd.Flags().BoolVar(&options.Report, "report", false, "post the model's final answer to the owners")
	cmd.Flags().Var(&deadline, "deadline", "how long the client waits for an answer (default: just over the agent's ask_timeout)")
	cmd.Flags().Lookup("deadline").DefValue = ""
	return cmd
}

// noteConnection says what would surprise someone who uses these settings.
func (sh *shell) noteConnection(client string, options connect.Options, deadlineGiven bool) {
	listener, _ := url.Parse(options.URL) // it has been checked
	if host := listener.Hostname(); listener.Scheme == "http" && host != "localhost" && !net.ParseIP(host).IsLoopback() {
		sh.notef("Over http://, anyone on the way can read the token and forge a yes. Serve TLS, and pass an https:// address.")
	}
	if options.Agent.OwnerHours != "" && !deadlineGiven {
		sh.notef("Outside owner_hours an ask stays open, but the client gives up after %s. Pass --deadline to wait longer.", calendar.FormatDuration(options.Deadline))
	}
	if client == "mcp" && len(options.Agent.Servers) == 0 {
		sh.notef("The route offers no tools until you add servers to %s.", options.Agent.Path)
	}
}
