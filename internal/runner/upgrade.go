package runner

import (
	"context"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// fillIn gives the runs of format 1, once, what later ones get as they go: rows for stats, and a claim on their brief.
// Doing so twice, or for a later run, changes no figure.
func (r *Runner) fillIn(ctx context.Context) error {
	var runs, briefs []string
	var done bool
	err := r.store.View(ctx, func(tx *store.Tx) error {
		done = !store.Upkeep.Time(tx, store.FilledIn).IsZero()
		if !done {
			runs, briefs = store.Runs("").All(tx, store.Span{}), store.IDs(tx, store.Brief)
		}
		return nil
	})
	if err != nil || done {
		return err
	}
	if err := r.updateEach(ctx, runs, fillInRun); err != nil {
		return err
	}
	if err := r.updateEach(ctx, briefs, (*store.Tx).DropBriefIfUnused); err != nil {
		return err
	}
	return r.store.Update(ctx, func(tx *store.Tx) error {
		store.Upkeep.SetTime(tx, store.FilledIn, tx.Now())
		return nil
	})
}

func fillInRun(tx *store.Tx, id string) {
	run := store.Run(id).Get(tx)
	if run == nil || run.Origin == record.FromRevert {
		return
	}
	if run.Brief != "" {
		store.BriefUsers(run.Brief).Add(tx, id)
	}
	for _, row := range view.RowsOf(id, view.RunCalls(tx, run), store.Learning(run.Agent).OrNew(tx)) {
		store.Stats(run.Agent).Add(tx, row, run.Began)
	}
}
