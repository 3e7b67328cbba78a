package store

import (
	"context"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/internal/record"
)

// SetTimer queues job at a time, in place of any timer for the same job.
func (tx *Tx) SetTimer(job record.Job, at time.Time) {
	tx.write("ZADD", tx.typed(timers, "zset"), at.UnixMilli(), tx.timer(job))
}

// StopTimer removes job's timer.
func (tx *Tx) StopTimer(job record.Job) { tx.write("ZREM", tx.typed(timers, "zset"), tx.timer(job)) }

func (tx *Tx) timer(job record.Job) []byte { return tx.encode(string(job.Kind.Queue())+" ", job) }

// KEYS[1] is the timers, each "QUEUE JOB". ARGV is the queues' prefix, the clock's shift and the most to move.
var forwardScript = redis.NewScript(`
local time = redis.call('TIME')
local now = string.format('%d', time[1] * 1000 + math.floor(time[2] / 1000) + ARGV[2])
local due = redis.call('ZRANGEBYSCORE', KEYS[1], '-inf', now, 'LIMIT', 0, ARGV[3])
for _, timer in ipairs(due) do
  local space = string.find(timer, ' ', 1, true)
  redis.call('XADD', ARGV[1] .. string.sub(timer, 1, space - 1), '*', 'job', string.sub(timer, space + 1))
  redis.call('ZREM', KEYS[1], timer)
end
return {#due == tonumber(ARGV[3]) and 'more' or 'done', time[1], time[2]}`)

const timerTick = 100 * time.Millisecond

// RunTimers moves due timers to their queues until ctx ends. Every replica does so.
func (s *Store) RunTimers(ctx context.Context) {
	for down := false; ; {
		sent := time.Now()
		reply, err := forwardScript.Run(ctx, s.client, []string{s.prefix + timers},
			s.prefix+queueKey(""), s.clock.shift().Milliseconds(), pageSize).StringSlice()
		switch err = s.fault(ctx, err); {
		case ctx.Err() != nil:
			return
		case err != nil && !down:
			s.log.Error("Redis is unreachable; work waits until it is back", "error", err)
		case err == nil && down:
			s.log.Info("Redis is back")
		}
		down = err != nil
		if !down {
			s.clock.setFromScript(sent, reply[1], reply[2])
		}
		if (down || reply[0] == "done") && !sleep(ctx, timerTick) {
			return
		}
	}
}
