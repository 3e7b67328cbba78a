package store

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"
)

// Pace is a rate that all replicas share, such as that of one channel's posts.
type Pace struct {
	Name     string
	Interval time.Duration
	Burst    int
}

// waiting orders the messages that wait for a turn.
func (p Pace) waiting() Index { return Index(paceWaitingKey(p.Name)) }

// Withdraw gives up a message's place among those that wait.
func (p Pace) Withdraw(tx *Tx, message string) { p.waiting().Remove(tx, message) }

// Waiting messages are ordered by round. A message joins the round after its agent's last waiting one or, if there is none,
// the end of the current round. So agents take turns, and a turn is spent only by a message that is about to be sent.
//
// KEYS     when the bucket will be full again; the waiting messages by round; each agent's last waiting message
// ARGV     the interval, the burst and the time, in milliseconds; the agent; the message
// Returns  0 if the turn is taken, or else the milliseconds until it should come
var turnScript = redis.NewScript(`
local interval, burst, now, agent, message = tonumber(ARGV[1]), tonumber(ARGV[2]), tonumber(ARGV[3]), ARGV[4], ARGV[5]
local full = math.max(tonumber(redis.call('GET', KEYS[1]) or 0), now)
local free = burst - (full - now) / interval

local ahead = redis.call('ZRANK', KEYS[2], message)
if not ahead and (free < 1 or redis.call('EXISTS', KEYS[2]) == 1) then
  local last = redis.call('ZSCORE', KEYS[2], redis.call('HGET', KEYS[3], agent) or '')
  local first = redis.call('ZRANGE', KEYS[2], 0, 0, 'WITHSCORES')[2]
  redis.call('ZADD', KEYS[2], last and last + 1 or (first or 0) + 0.999, message)
  redis.call('HSET', KEYS[3], agent, message)
  redis.call('PEXPIRE', KEYS[2], 86400000)
  redis.call('PEXPIRE', KEYS[3], 86400000)
  ahead = redis.call('ZRANK', KEYS[2], message)
end

if ahead then
  if free < math.min(ahead + 1, 2, burst) then return math.ceil((ahead + 1 - free) * interval) end
  -- A whole turn has gone unused, so the first has nothing to send any more. If it has, it joins again.
  if free < ahead + 1 then redis.call('ZPOPMIN', KEYS[2]) end
  redis.call('ZREM', KEYS[2], message)
end
redis.call('SET', KEYS[1], string.format('%d', full + interval), 'PX', string.format('%d', full + interval - now))
return 0`)

// TakeTurn spends a turn on an agent's message and returns zero, or returns how long its turn should take to come.
// The message then keeps its place. Its turn comes sooner if those ahead of it leave theirs unused.
func (s *Store) TakeTurn(ctx context.Context, pace Pace, agent, message string) (time.Duration, error) {
	keys := []string{s.prefix + paceKey(pace.Name), s.prefix + string(pace.waiting()), s.prefix + paceLastKey(pace.Name)}
	wait, err := turnScript.Run(ctx, s.client, keys, max(1, pace.Interval.Milliseconds()), pace.Burst, s.Now().UnixMilli(), agent, message).Int64()
	return time.Duration(wait) * time.Millisecond, s.fault(ctx, err)
}
