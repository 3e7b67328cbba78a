package store

import (
	"context"
	"strconv"
	"strings"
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

// KEYS[1] is a stream. ARGV names consumers, each of which goes only if it holds no job.
var forgetScript = redis.NewScript(`
for _, consumer in ipairs(ARGV) do
  if #redis.call('XPENDING', KEYS[1], 'workers', '-', '+', 1, consumer) == 0 then
    redis.call('XGROUP', 'DELCONSUMER', KEYS[1], 'workers', consumer)
  end
end
return 0`)

// ForgetConsumers removes what long-gone processes left in the queues' groups. It is only tidying, so it ignores failures.
func (s *Store) ForgetConsumers(ctx context.Context) {
	for _, queue := range record.Queues {
		stream := s.prefix + queueKey(queue)
		for _, consumer := range s.client.XInfoConsumers(ctx, stream, group).Val() {
			if consumer.Idle > 24*time.Hour {
				forgetScript.Run(ctx, s.client, []string{stream}, consumer.Name)
			}
		}
	}
}

// hasReplicas asks again wherever there may be any, since after a failover the last count is another server's.
func (s *Store) hasReplicas(ctx context.Context) bool {
	if s.failsOver || s.replicas.Load() > 0 {
		s.countReplicas(ctx)
	}
	return s.replicas.Load() > 0
}

// countReplicas notes whether Redis itself has replicas for a commit to wait for.
func (s *Store) countReplicas(ctx context.Context) {
	if info, err := s.Info(ctx, "replication"); err == nil {
		var online int64
		for name, value := range info {
			if _, err := strconv.Atoi(strings.TrimPrefix(name, "slave")); err == nil && strings.Contains(value, "state=online") {
				online++
			}
		}
		s.replicas.Store(online)
	}
}

// Info returns one section of what the server says of itself.
func (s *Store) Info(ctx context.Context, section string) (map[string]string, error) {
	text, err := s.client.Info(ctx, section).Result()
	fields := map[string]string{}
	for line := range strings.Lines(text) {
		if name, value, ok := strings.Cut(strings.TrimSpace(line), ":"); ok {
			fields[name] = value
		}
	}
	return fields, err
}

// Setting returns one of the server's settings. Hosted servers often refuse to say.
func (s *Store) Setting(ctx context.Context, name string) (string, error) {
	values, err := s.client.ConfigGet(ctx, name).Result()
	return values[name], err
}
