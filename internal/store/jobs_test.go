package store

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

func call(id string) record.Job { return record.Job{Kind: record.CallJob, ID: id} }

func TestASequenceQueuesOneJobAtATimeInOrder(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.commit(func(tx *Tx) {
			for _, id := range []string{"first", "cancelled", "last"} {
				tx.QueueIn("run", call(id))
			}
		})
		f.commit(func(tx *Tx) { tx.Leave("run", call("cancelled")) })
		jobs, _ := f.take(f.Store, record.Calls)
		first := next(f, jobs)
		first.result <- Later{} // a job that is tried again keeps its place
		again := next(f, jobs)
		if again.Job.ID != "first" || f.backlog(record.Calls) != 1 {
			f.Fatalf("%q came, and %d are queued", again.Job.ID, f.backlog(record.Calls))
		}
		f.must(again.Finish(f.ctx, doing(func(tx *Tx) { tx.Leave("run", call("first")) })))
		if got := next(f, jobs).Job.ID; got != "last" {
			f.Errorf("then came %q", got)
		}
	})
}

func TestAFloodOfJobsLeavesSlotsForAnotherAgent(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.commit(func(tx *Tx) {
			for i := range 3 * fetchSize {
				tx.Queue(record.Job{Kind: record.StepJob, ID: strconv.Itoa(i), Agent: "noisy"})
			}
			tx.Queue(record.Job{Kind: record.StepJob, ID: "behind them all", Agent: "quiet"})
		})
		jobs, _ := f.take(f.Store, record.Steps)
		var agents []string
		for range 5 { // half of the eight slots, and one
			agents = append(agents, next(f, jobs).Job.Agent)
		}
		if !slices.Contains(agents, "quiet") {
			f.Errorf("these run: %q", agents)
		}
	})
}

// eager is a worker that gives every call a head start.
type eager struct {
	begun   chan delivery // after a head start
	queued  chan delivery
	dropped atomic.Int64
}

func (f *fixture) eager(s *Store) *eager {
	e := &eager{begun: make(chan delivery, 8), queued: make(chan delivery, 8)}
	hold := func(into chan delivery) func(context.Context, *Lease) error {
		return func(ctx context.Context, lease *Lease) error {
			send(f, into, delivery{Lease: lease, ctx: ctx})
			<-f.Context().Done()
			return nil
		}
	}
	f.background(func(ctx context.Context) {
		s.Work(ctx, Worker{Queue: record.Calls, Handle: hold(e.queued), Offer: func(_ *Tx, job record.Job) *HeadStart {
			return &HeadStart{
				Begin: func(tx *Tx) bool {
					notes.Append(tx, job.ID)
					return job.ID != "declined"
				},
				Rest: hold(e.begun), Drop: func() { e.dropped.Add(1) },
			}
		}})
	})
	f.until("the worker", func() bool { return s.offerTo.Load() != nil })
	return e
}

func TestAHeadStartSharesItsCommitAndSurvivesALostReply(t *testing.T) {
	onEach(t, func(f *fixture) {
		s, proxy := f.proxied()
		worker := f.eager(s)
		f.must(s.Update(f.ctx, doing(increment))) // loads the script
		proxy.LoseReplies(func(request []byte) bool { return redistest.IsCommit(request) && proxy.Lost() < 1 })
		f.must(s.Update(f.ctx, doing(func(tx *Tx) { tx.Queue(call("early")); tx.Queue(call("declined")) })))

		begun := next(f, worker.begun)
		if queued := next(f, worker.queued); begun.Job.ID != "early" || queued.Job.ID != "declined" || worker.dropped.Load() != 1 {
			f.Fatalf("%q was begun, and %q queued", begun.Job.ID, queued.Job.ID)
		}
		f.must(begun.Finish(f.ctx, doing(increment)))
		if written := read(f, notes.All); proxy.Lost() != 1 || len(written) != 2 || f.backlog(record.Calls) != 1 {
			f.Errorf("the notes are %q, with %d jobs left", written, f.backlog(record.Calls))
		}
	})
}

func TestAHeadStartGoesOnThoughItsCommittersWorkIsCancelled(t *testing.T) {
	onEach(t, func(f *fixture) {
		s, proxy := f.proxied()
		worker := f.eager(s)
		f.must(s.Update(f.ctx, doing(increment))) // loads the script
		ctx, cancel := context.WithCancel(f.ctx)
		defer cancel()
		proxy.LoseReplies(func(request []byte) bool {
			if redistest.IsCommit(request) {
				cancel()
			}
			return redistest.IsCommit(request) && proxy.Lost() < 1
		})
		f.must(s.Update(ctx, doing(func(tx *Tx) { tx.Queue(call("early")) })))
		if begun := next(f, worker.begun); begun.ctx.Err() != nil || worker.dropped.Load() > 0 {
			f.Error("the job was dropped or cancelled")
		}
	})
}

func TestAHeadStartIsTakenOverLikeAnyJob(t *testing.T) {
	onEach(t, func(f *fixture) {
		frozen := f.open(f.server.URL(), longTerm) // so it never renews
		first := f.eager(frozen)
		f.must(frozen.Update(f.ctx, doing(func(tx *Tx) { tx.Queue(call("early")) })))
		stale := next(f, first.begun)
		next(f, f.eager(f.open(f.server.URL(), shortTerm)).queued)
		if err := stale.Finish(f.ctx, doing(increment)); !errors.Is(err, ErrLeaseLost) {
			f.Errorf("the old holder's commit gave %v", err)
		}
	})
}

func TestAHeadStartJumpsNoSequence(t *testing.T) {
	onEach(t, func(f *fixture) {
		worker := f.eager(f.Store)
		f.commit(func(tx *Tx) { tx.QueueIn("run", call("first")); tx.QueueIn("run", call("second")) })
		f.commit(func(tx *Tx) { tx.QueueIn("run", call("third")) })
		first := next(f, worker.begun)
		if begun := read(f, notes.All); !slices.Equal(begun, []string{"first"}) || worker.dropped.Load() != headStartAttempts {
			f.Fatalf("%q were begun, and %d dropped", begun, worker.dropped.Load())
		}
		f.must(first.Finish(f.ctx, doing(func(tx *Tx) { tx.Leave("run", call("first")) })))
		if got := next(f, worker.queued).Job.ID; got != "second" {
			f.Errorf("then came %q", got)
		}
	})
}

func TestAJobThatCannotReachRedisWhileOthersCanIsSetAside(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.background(f.RunTimers)
		f.background(func(ctx context.Context) {
			f.Work(ctx, Worker{Queue: record.Steps, Handle: func(context.Context, *Lease) error { return ErrUnavailable }})
		})
		f.queue(step("run"))
		f.until("it to be set aside", func() bool { f.advance(time.Minute); return read(f, SetAside.Count) == 1 })
		if why := read(f, SetAside.All)[0].Why; why != ErrUnavailable.Error() {
			f.Errorf("the reason is %q", why)
		}
	})
}
