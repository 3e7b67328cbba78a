package cli

import (
	"path/filepath"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(replayCommand) }

func replayCommand(sh *shell) *cobra.Command {
	var file string
	cmd := &cobra.Command{
		Use: "replay AGENT", GroupID: policy, Args: takes("AGENT"), ValidArgsFunction: sh.completeAgent,
		Short: "List the past calls that a changed file would judge differently",
		Long: "List the past calls that --file would judge differently from the agent's file.\n" +
			"Without --file, list those that the agent's file now judges differently than they were. Nothing is run.",
		Example: "  assent replay bea --file /tmp/bea.yaml",
	}
	cmd.Flags().StringVar(&file, "file", "", "a changed copy of the agent's file")
	_ = cmd.MarkFlagFilename("file", "yaml", "yml") // fails only for a flag that does not exist
	since := sinceFlag(cmd, 30)
	return listing(sh, cmd, func(tx *store.Tx, a *app.App, args []string) (view.Replay, error) {
		if _, err := agentsNamed(a.Catalog, args); err != nil {
			return view.Replay{}, err
		}
		var current *config.Agent
		changed, err := a.Catalog.Agent(args[0])
		if file != "" {
			current = changed
			changed, err = config.LoadAgent(file, a.Settings)
		}
		if err != nil {
			return view.Replay{}, err
		}
		if current != nil && current.Digest == changed.Digest { // edited in place, so only the record knows what was
			current = nil
		}
		return a.Gate.Replay(tx, args[0], current, changed, tx.Now().Add(-time.Duration(*since))), nil
	}, func(replay view.Replay) {
		sh.printf("%d of %s would be judged differently.\n", len(replay.Changes), text.Count(replay.Calls, "past call"))
		if replay.Skipped > 0 {
			sh.printf("Left out: %s under a seen_in rule, whose runs' results are no longer kept.\n", text.Count(replay.Skipped, "call"))
		}
		if len(replay.Changes) == 0 {
			return
		}
		table(sh, "AT\tWAS\tNOW\tLINE\tIT ENDED\tCALL", "", replay.Changes, func(c view.Change) []string {
			line := "lane"
			if c.Line > 0 {
				line = strconv.Itoa(c.Line)
			}
			if c.File != "" {
				line = filepath.Base(c.File) + ":" + line
			}
			return []string{clock(c.At), c.Was, c.Now, line, string(c.State), c.Title}
		})
	})
}
