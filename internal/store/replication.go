package store

import (
	"context"
	"strconv"
	"strings"
)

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
