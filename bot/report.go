package bot

import (
	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// reportDrawing is a run's answer in its agent's report_channel. If that channel refuses it, the owners get it.
func (b *Bot) reportDrawing(tx *store.Tx, id string) *drawing {
	run := store.Run(id).Peek(tx)
	if run == nil {
		return nil
	}
	shown := view.RunOf(run)
	d := b.forOwners(run.Agent, tx.Now().Sub(run.Ended) < stale, func([]string) cards.Message { return cards.Report(shown) })
	d.channel = run.ReportTo
	return d
}
