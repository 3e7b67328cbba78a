package store

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

// jobChange is a job that a commit queues, or takes out of its sequence.
type jobChange struct {
	job      record.Job
	sequence string
	over     bool
}

// Queue adds a job with the commit. For a kind that coalesces, an existing job for the same ID runs once more instead.
func (tx *Tx) Queue(job record.Job) {
	if job.Kind.Coalesces() {
		tx.write("mark", tx.typed(marks, "hash"), job.ID, tx.queueKey(job), tx.encode("", job))
		return
	}
	tx.QueueIn("", job)
}

// QueueIn is Queue for a job that must wait until those before it in a sequence have left it. An empty sequence is none.
func (tx *Tx) QueueIn(sequence string, job record.Job) {
	tx.jobs = append(tx.jobs, jobChange{job: job, sequence: sequence})
}

// Leave takes a job out of its sequence. If it was the first, the next is queued.
func (tx *Tx) Leave(sequence string, job record.Job) {
	tx.jobs = append(tx.jobs, jobChange{job: job, sequence: sequence, over: true})
}

// flushJobs waits for the commit, so that a head start sees all that the transaction has done.
func (tx *Tx) flushJobs() {
	entered := map[string]bool{}
	for i := 0; i < len(tx.jobs) && tx.err == nil; i++ { // a head start may add to them
		change := tx.jobs[i]
		job, sequence := change.job, sequenceKey(change.sequence)
		var begun *begunJob
		if !change.over && !entered[change.sequence] {
			begun = tx.offer(job)
		}
		entered[change.sequence] = change.sequence != ""
		switch {
		case change.over:
			tx.write("leave", tx.typed(sequence, "list"), tx.queueKey(job), tx.encode("", job))
		case begun != nil && change.sequence != "":
			tx.check("fewer", tx.typed(sequence, "list"), "LLEN", 1)
			tx.write("RPUSH", tx.key(sequence), tx.encode("", job))
			tx.begin(begun)
		case begun != nil:
			tx.begin(begun)
		case change.sequence != "":
			tx.write("enter", tx.typed(sequence, "list"), tx.queueKey(job), tx.encode("", job))
		default:
			tx.enqueue(job)
		}
	}
}

func (tx *Tx) enqueue(job record.Job) {
	tx.write("XADD", tx.queueKey(job), "*", "job", tx.encode("", job))
}

// Post marks a new message as due. Messages of one run go out in order.
func (tx *Tx) Post(subject record.Subject, id string) {
	tx.Queue(record.Job{Kind: record.PostJob, ID: subject.Message(id), Agent: tx.agentOf(id), OrderKey: record.RunOf(id)})
}

// Redraw marks a message as out of date.
func (tx *Tx) Redraw(subject record.Subject, id string) {
	tx.Queue(record.Job{Kind: record.RedrawJob, ID: subject.Message(id), Agent: tx.agentOf(id)})
}

// agentOf names the agent of a card or a run's other message, if the transaction has read the card or the run's memory.
func (tx *Tx) agentOf(id string) string {
	if memory := Memory(record.RunOf(id)).loaded(tx); memory != nil {
		return memory.Agent
	}
	if card := Card(id).loaded(tx); card != nil {
		return card.Agent
	}
	return ""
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

func (tx *Tx) queueKey(job record.Job) string { return tx.typed(queueKey(job.Kind.Queue()), "stream") }

// Backlog is the number of jobs that wait or run in these queues.
func (tx *Tx) Backlog(queues ...record.Queue) int {
	return fetch(tx, func(p redis.Pipeliner) reply[int] {
		var lengths []*redis.IntCmd
		for _, queue := range queues {
			lengths = append(lengths, p.XLen(tx.ctx, tx.key(queueKey(queue))), p.XLen(tx.ctx, tx.key(takenKey(queue))))
		}
		return func() (total int, err error) {
			for _, length := range lengths {
				total, err = total+int(length.Val()), cmp.Or(err, length.Err())
			}
			return total, err
		}
	})
}

// SurelyUnder reports whether Backlog is known to be under n without a read. As with Set.Fewer, the commit checks it.
func (tx *Tx) SurelyUnder(n int, queues ...record.Queue) bool {
	if !tx.optimistic {
		return false
	}
	for _, queue := range queues {
		for _, stream := range []string{queueKey(queue), takenKey(queue)} {
			tx.check("fewer", tx.key(stream), "XLEN", n/len(queues)/2)
		}
	}
	return true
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
			tx.write("HDEL", tx.typed(marks, "hash"), job.ID)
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
		for _, stream := range []string{s.prefix + queueKey(queue), s.prefix + takenKey(queue)} {
			for _, consumer := range s.client.XInfoConsumers(ctx, stream, group).Val() {
				if consumer.Idle > 24*time.Hour {
					forgetScript.Run(ctx, s.client, []string{stream}, consumer.Name)
				}
			}
		}
	}
}
