package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(revertCommand) }

func revertCommand(sh *shell) *cobra.Command {
	return &cobra.Command{
		Use: "revert RUN [TOOL]", GroupID: asking, Args: takes("RUN", "[TOOL]"),
		Short:   "Undo what one tool did under notify in a run",
		Example: "  assent revert k3m7x2ab5qzd\n  assent revert k3m7x2ab5qzd files.move_file",
		RunE: sh.changing(func(tx *store.Tx, a *app.App, args []string) (string, error) {
			if _, err := findRun(tx, args[0]); err != nil {
				return "", err
			}
			var tools []string
			for _, notice := range store.PeekAll(tx, store.Notice, view.Notices(tx, args[0])) {
				if len(args) == 1 || notice.Tool == args[1] {
					tools = append(tools, notice.Tool)
				}
			}
			if len(tools) == 0 {
				return "", record.Refuse(record.NotFound, "That run made no such call that can be reverted")
			}
			if len(tools) > 1 {
				return "", usagef("name the tool: %s", strings.Join(tools, " or "))
			}
			id, err := a.Runner.Revert(tx, record.NoticeID(args[0], tools[0]), operator())
			return "The revert is queued for serve. See how it goes with: assent log " + id, err
		}),
	}
}
