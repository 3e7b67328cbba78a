package cli

import (
	"cmp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(revertCommand) }

func revertCommand(sh *shell) *cobra.Command {
	var picked []string
	var reason string
	cmd := &cobra.Command{
		Use: "revert RUN [TOOL]", GroupID: asking, Args: takes("RUN", "[TOOL]"),
		Short: "Undo what one tool did under notify in a run",
		Example: "  assent revert k3m7x2ab5qzd\n  assent revert k3m7x2ab5qzd files.move_file\n" +
			`  assent revert k3m7x2ab5qzd --call 2.1 --call 2.4 --reason "those two are receipts"`,
		RunE: sh.changing(func(tx *store.Tx, a *app.App, args []string) (string, error) {
			if _, err := findRun(tx, args[0]); err != nil {
				return "", err
			}
			request := record.Reversal{Actor: operator(), Reason: reason}
			tool := strings.Join(args[1:], "")
			for _, id := range picked {
				call := store.Call(args[0] + "." + strings.TrimPrefix(id, args[0]+".")).Peek(tx)
				if call == nil {
					return "", record.Refuse(record.NotFound, "That run has no call %q; `assent log %s` lists them", id, args[0])
				}
				request.Calls, tool = append(request.Calls, call.ID), cmp.Or(tool, call.Tool)
			}
			var tools []string
			for _, notice := range store.PeekAll(tx, store.Notice, view.Notices(tx, args[0])) {
				if tool == "" || notice.Tool == tool {
					tools = append(tools, notice.Tool)
				}
			}
			if len(tools) == 0 {
				return "", record.Refuse(record.NotFound, "That run made no such call that can be reverted")
			}
			if len(tools) > 1 {
				return "", usagef("name the tool: %s", strings.Join(tools, " or "))
			}
			request.Notice = record.NoticeID(args[0], tools[0])
			id, err := a.Runner.Reverse(tx, request)
			return "The revert is queued for serve. See how it goes with: assent log " + id, err
		}),
	}
	cmd.Flags().StringArrayVar(&picked, "call", nil, "undo only this `CALL`, as assent log names it; repeat it for more calls of the same tool")
	cmd.Flags().StringVar(&reason, "reason", "", "why; the agent hears it word for word")
	return cmd
}
