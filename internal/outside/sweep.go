package outside

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/assent-bot/assent/internal/store"
)

// sweepEvery is longer than a heartbeat takes to come round, so a replica that misses two sweeps was not only behind after an outage.
const sweepEvery = 5 * time.Second

// keepSweeping withdraws the calls of callers that waited at a replica which is gone.
func (d *Driver) keepSweeping(ctx context.Context) {
	var missing []string
	for ticks := time.Tick(sweepEvery); ; {
		select {
		case <-ctx.Done():
			return
		case <-ticks:
		}
		var err error
		missing, err = d.sweep(ctx, missing)
		if err != nil && ctx.Err() == nil && !errors.Is(err, store.ErrUnavailable) {
			d.log.Error("withdrawing a lost replica's asks failed", "error", err)
		}
	}
}

// sweep clears up after the replicas that are missing and were so at the last sweep. It returns all that are missing.
func (d *Driver) sweep(ctx context.Context, before []string) ([]string, error) {
	missing, err := store.Read(ctx, d.store, func(tx *store.Tx) []string {
		tied := slices.DeleteFunc(store.TiedReplicas.All(tx, store.Span{}), func(replica string) bool { return replica == d.store.Self() })
		if len(tied) == 0 {
			return nil
		}
		live := tx.LiveReplicas()
		return slices.DeleteFunc(tied, func(replica string) bool { return slices.Contains(live, replica) })
	})
	for _, replica := range missing {
		if err == nil && slices.Contains(before, replica) {
			err = d.withdrawTied(ctx, replica)
		}
	}
	if err != nil {
		return nil, err
	}
	return missing, nil
}

func (d *Driver) withdrawTied(ctx context.Context, replica string) error {
	tied := store.Tied(replica)
	calls, err := store.Read(ctx, d.store, tied.Members)
	for i := 0; err == nil && i < len(calls); i++ {
		err = d.store.Update(ctx, func(tx *store.Tx) error {
			d.gate.Withdraw(tx, calls[i], "the replica at which its caller waited is gone")
			tied.Remove(tx, calls[i])
			return nil
		})
	}
	if err != nil {
		return err
	}
	return d.store.Update(ctx, func(tx *store.Tx) error {
		if tied.Fewer(tx, 1) {
			store.TiedReplicas.Remove(tx, replica)
		}
		return nil
	})
}
