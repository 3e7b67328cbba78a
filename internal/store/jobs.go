package store

import (
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

// Queue adds a job with the commit. For a kind that coalesces, an existing job for the same ID runs once more instead.
func (tx *Tx) Queue(job record.Job) {
	if job.Kind.Coalesces() {
		tx.write("mark", tx.key(marks), job.ID, tx.queueKey(job), tx.encode("", job))
		return
	}
	tx.write("XADD", tx.queueKey(job), "*", "job", tx.encode("", job))
}

// Post marks a new message as due. Messages of one run go out in order.
func (tx *Tx) Post(subject record.Subject, id string) {
	tx.Queue(record.Job{Kind: record.PostJob, ID: subject.Message(id), Line: record.RunOf(id)})
}

// Redraw marks a message as out of date.
func (tx *Tx) Redraw(subject record.Subject, id string) {
	tx.Queue(record.Job{Kind: record.RedrawJob, ID: subject.Message(id)})
}

// Alert tells people of a fault, unless one with this id was raised in the last day.
func (tx *Tx) Alert(id string, to []string, text string) {
	id = record.Hash(id)
	if len(to) == 0 || Alert(id).Get(tx) != nil {
		return
	}
	Alert(id).PutFor(tx, &record.Alert{To: to, Text: text, At: tx.now}, 24*time.Hour)
	Message(record.AlertSubject.Message(id)).Delete(tx)
	tx.Post(record.AlertSubject, id)
}

// Once reports whether this is the first commit in ten minutes to name a request, which may be delivered twice.
func (tx *Tx) Once(request string) bool {
	key := seen(record.Hash(request))
	if key.Get(tx) != nil {
		return false
	}
	key.PutFor(tx, &tx.now, 10*time.Minute)
	return true
}

// SetTimer queues job at a time, in place of any timer for the same job.
func (tx *Tx) SetTimer(job record.Job, at time.Time) {
	tx.write("ZADD", tx.key(timers), at.UnixMilli(), tx.timer(job))
}

// StopTimer removes job's timer.
func (tx *Tx) StopTimer(job record.Job) { tx.write("ZREM", tx.key(timers), tx.timer(job)) }

func (tx *Tx) timer(job record.Job) []byte { return tx.encode(string(job.Kind.Queue())+" ", job) }

func (tx *Tx) queueKey(job record.Job) string { return tx.key(queueKey(job.Kind.Queue())) }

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
		if down = err != nil; !down {
			s.clock.setFromScript(reply[1], reply[2])
		}
		if (down || reply[0] == "done") && !sleep(ctx, timerTick) {
			return
		}
	}
}

// Backlog is the number of jobs that wait or run in a queue.
func (tx *Tx) Backlog(queue record.Queue) int {
	return int(fetch(tx, func(p redis.Pipeliner) reply[int64] { return p.XLen(tx.ctx, tx.key(queueKey(queue))).Result }))
}

// DropJobs discards a page of a queue's jobs from before a time, and reports whether there were any.
// It is for queues that nobody works: messages, where no Slack is configured.
func (tx *Tx) DropJobs(queue record.Queue, before time.Time) bool {
	stream := tx.key(queueKey(queue))
	entries := fetch(tx, func(p redis.Pipeliner) reply[[]redis.XMessage] {
		return p.XRangeN(tx.ctx, stream, "-", millis(before), pageSize).Result
	})
	for _, entry := range entries {
		if job, err := jobOf(entry); err == nil && job.Kind.Coalesces() {
			tx.write("HDEL", tx.key(marks), job.ID)
		}
		tx.write("XDEL", stream, entry.ID)
	}
	return len(entries) > 0
}

func jobOf(entry redis.XMessage) (record.Job, error) {
	var job record.Job
	s, _ := entry.Values["job"].(string)
	if err := json.Unmarshal([]byte(s), &job); err != nil {
		return record.Job{}, fmt.Errorf("%w: %q", errUnreadable, text.Cut(s, 200))
	}
	return job, nil
}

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
