package store

import (
	"context"
	"fmt"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/internal/record"
)

// KEYS is each queue of format 1, followed by the queue that replaces it.
// A replica of format 1 starts a call only under a lease in its own queue, and queues work only into a stream.
// A string in each stream's place therefore shuts it out, whether it is running now or is started later.
var upgradeScript = redis.NewScript(`
for i = 1, #KEYS, 2 do
  local found = redis.call('TYPE', KEYS[i]).ok
  if found == 'stream' then
    for _, entry in ipairs(redis.call('XRANGE', KEYS[i], '-', '+')) do
      redis.call('XADD', KEYS[i + 1], '*', unpack(entry[2]))
    end
  end
  if found ~= 'string' then redis.call('SET', KEYS[i], 'upgraded to format 2; run a newer Assent') end
end
return 0`)

// ensureUpgraded upgrades the namespace before this process's first write. Commands that only read leave it as it is.
func (s *Store) ensureUpgraded(ctx context.Context) error {
	if s.upgraded.Load() {
		return nil
	}
	return s.upgrade(ctx)
}

// upgrade moves the jobs of format 1 to today's queues. Every other record of that format is read as it is.
func (s *Store) upgrade(ctx context.Context) error {
	var keys []string
	for _, queue := range record.Queues {
		keys = append(keys, s.prefix+formerQueueKey(queue), s.prefix+queueKey(queue))
	}
	if err := s.persist(ctx, func() error { return upgradeScript.Run(ctx, s.client, keys).Err() }); err != nil {
		return fmt.Errorf("upgrading the namespace to format %d: %w", record.Format, err)
	}
	s.upgraded.Store(true)
	return nil
}
