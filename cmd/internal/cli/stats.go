package cli

import (
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(statsCommand) }

const barWidth = 30

func statsCommand(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "stats [AGENT]", GroupID: looking, Args: takes("[AGENT]"), ValidArgsFunction: sh.completeAgent,
		Short: "Show whether asks are being read, by agent, tool and owner",
		Long: "Show whether asks are being read, by agent, tool and owner. An ask is one card.\n" +
			"Slack does not say when a card is seen, so an answer is timed from the card's delivery\nor that person's previous answer, whichever is later.",
		Example: "  assent stats\n  assent stats bea --since 7d",
	}
	since := sinceFlag(cmd, 30)
	return listing(sh, cmd, func(tx *store.Tx, a *app.App, args []string) (view.Stats, error) {
		agents, err := agentsNamed(a.Catalog, args)
		return view.LoadStats(tx, agents, tx.Now().Add(-time.Duration(*since))), err
	}, func(stats view.Stats) {
		sh.printf("Since %s\n", clock(stats.Since))
		sh.showFigures("Agent", stats.Agents)
		sh.showFigures("Tool", stats.Tools)
		sh.showFigures("Owner", stats.Owners)
	})
}

func (sh *shell) showFigures(kind string, all []view.Figures) {
	for _, figures := range all {
		sh.printf("\n%s %s\n  %s\n", kind, view.OneLine(figures.Name), figures.Summary())
		tallest := 0
		for _, bucket := range figures.Histogram {
			tallest = max(tallest, bucket.Count)
		}
		for _, bucket := range figures.Histogram {
			if tallest > 0 {
				sh.printf("  %-9s %4d %s\n", bucket.Label, bucket.Count, strings.Repeat("#", (bucket.Count*barWidth+tallest-1)/tallest))
			}
		}
		for _, warning := range figures.Warnings {
			sh.printf("  WARNING: %s\n", warning)
		}
	}
}
