package store

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/internal/record"
)

const presence = 15 * time.Second

// Heartbeat says that this process is alive. The description is stored when changed is set or it has gone missing.
func (s *Store) Heartbeat(ctx context.Context, describe func() *record.Replica, changed bool) error {
	s.countReplicas(ctx)
	return s.Update(ctx, func(tx *Tx) error {
		key := Replica(s.self)
		stored := fetch(tx, func(p redis.Pipeliner) reply[int64] { return p.Exists(ctx, tx.key(string(key))).Result })
		if changed || stored == 0 {
			key.Get(tx)
			key.PutFor(tx, describe(), time.Hour)
		}
		heartbeats.Add(tx, s.self, tx.now)
		heartbeats.RemoveBefore(tx, tx.now.Add(-time.Hour))
		return nil
	})
}

// Leave withdraws this process from the live replicas.
func (s *Store) Leave(ctx context.Context) error {
	return s.Update(ctx, func(tx *Tx) error {
		heartbeats.Remove(tx, s.self)
		Replica(s.self).Delete(tx)
		return nil
	})
}

// LiveReplicas lists the daemons that have been heard from lately.
func (tx *Tx) LiveReplicas() []string { return heartbeats.All(tx, Span{From: tx.now.Add(-presence)}) }
