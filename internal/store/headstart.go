package store

import (
	"context"
	"maps"
	"time"

	"github.com/assent-bot/assent/internal/record"
)

// HeadStart is a job that this process begins in the very commit that queues it.
// That saves a trip through the queue and a commit. The job is leased like any other.
type HeadStart struct {
	// Begin does the job's first part in that commit. If it returns false, the job is queued as usual.
	Begin func(*Tx) bool
	// Rest does the remainder once the commit is applied, as Worker.Handle would.
	Rest func(context.Context, *Lease) error
	// Drop is called in place of Rest if Begin declined, or the commit was not seen to be applied.
	Drop func()
}

// begunJob is a head start that waits for its commit.
type begunJob struct {
	*HeadStart
	job    record.Job
	worker *worker
}

// A conflict may come from the head start itself, so later attempts go without.
const headStartAttempts = 2

// offer asks this process's worker whether it can begin a job at once.
func (tx *Tx) offer(job record.Job) *begunJob {
	s := tx.store
	w := s.offerTo.Load()
	// With replicas of Redis a start waits for them, and only a job's own commit can take that wait and its failure.
	if w == nil || w.Queue != job.Kind.Queue() || tx.attempt >= headStartAttempts || s.failsOver || s.replicas.Load() > 0 || !w.admit() {
		return nil
	}
	start := w.Offer(tx, job)
	if start == nil {
		w.running.Done()
		return nil
	}
	return &begunJob{start, job, w}
}

func (tx *Tx) begin(b *begunJob) {
	waits := tx.replicas
	tx.begun = append(tx.begun, b) // first, so that a panic drops it
	if b.Begin(tx) {
		tx.write("take", tx.typed(takenKey(b.worker.Queue), "stream"), tx.store.self, tx.encode("", b.job))
	} else {
		tx.begun = tx.begun[:len(tx.begun)-1]
		b.drop()
		tx.enqueue(b.job)
	}
	tx.replicas = waits
}

func (b *begunJob) drop() {
	b.Drop()
	b.worker.running.Done()
}

func (tx *Tx) runHeadStarts(entries []string, leased time.Time) {
	for i, b := range tx.begun {
		w := b.worker
		w.run(w.lease(tx.key(takenKey(w.Queue)), entries[i], b.job, 1, leased, maps.Clone(tx.written)), b.Rest)
		w.running.Done()
	}
	tx.begun = nil
}

func (tx *Tx) dropHeadStarts() {
	for _, b := range tx.begun {
		b.drop()
	}
}
