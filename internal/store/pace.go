package store

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

// KEYS[1] holds when the bucket will be full again. ARGV is the interval, the burst and the time, in milliseconds.
var paceScript = redis.NewScript(`
local interval, now = tonumber(ARGV[1]), tonumber(ARGV[3])
local full = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now) + interval
redis.call('SET', KEYS[1], string.format('%d', full), 'PX', string.format('%d', full - now))
return math.max(0, full - now - interval * ARGV[2])`)

// Book reserves the next turn at a rate that all replicas share, and returns how long to wait for it.
func (s *Store) Book(ctx context.Context, name string, interval time.Duration, burst int) (time.Duration, error) {
	wait, err := paceScript.Run(ctx, s.client, []string{s.prefix + paceKey(name)},
		max(1, interval.Milliseconds()), burst, s.Now().UnixMilli()).Int64()
	return time.Duration(wait) * time.Millisecond, s.fault(ctx, err)
}
