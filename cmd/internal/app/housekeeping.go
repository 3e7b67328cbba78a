package app

import (
	"context"
	"slices"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

const unsentFor = 7 * 24 * time.Hour

// keepHouse removes what has aged out, until ctx ends. Every replica does so, and none minds the others.
func (a *App) keepHouse(ctx context.Context) {
	every(ctx, min(10*time.Minute, a.Settings.Retention), func() {
		a.report(ctx, "trimming old runs", a.Runner.Trim(ctx))
		a.report(ctx, "reviewing proposals", a.Gate.ReviewProposals(ctx))
		a.report(ctx, "dropping unsent messages", a.dropUnsent(ctx))
		a.Store.ForgetConsumers(ctx)
	})
}

// dropUnsent keeps messages from piling up where no replica has Slack.
func (a *App) dropUnsent(ctx context.Context) (err error) {
	for more := a.Settings.Slack.BotToken == ""; more && err == nil; {
		err = a.Store.Update(ctx, func(tx *store.Tx) error {
			before := tx.Now().Add(-unsentFor)
			more = !slices.ContainsFunc(view.Replicas(tx), func(replica *record.Replica) bool { return replica.Slack }) &&
				(tx.DropJobs(record.Posts, before) || tx.DropJobs(record.Redraws, before))
			return nil
		})
	}
	return err
}
