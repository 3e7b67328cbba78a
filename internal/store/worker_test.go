package store

import (
	"context"
	"errors"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/internal/record"
)

func TestReplicasShareJobsAndCommitEachOnce(t *testing.T) {
	onEach(t, func(f *fixture) {
		var want []string
		for i := range 60 {
			want = append(want, strconv.Itoa(100+i))
			f.queue(step(want[i]))
		}
		for range 3 {
			s := f.open(f.server.URL(), longTerm)
			f.background(func(ctx context.Context) {
				s.Work(ctx, Worker{Queue: record.Steps, Slots: 2, Handle: func(ctx context.Context, lease *Lease) error {
					return lease.Finish(ctx, doing(func(tx *Tx) { notes.Append(tx, lease.Job.ID) }))
				}})
			})
		}
		f.untilEmpty(record.Steps)
		if got := slices.Sorted(slices.Values(read(f, notes.All))); !slices.Equal(got, want) {
			f.Errorf("did %q", got)
		}
	})
}

func TestAFrozenHoldersJobIsTakenOverAndItsCommitRefused(t *testing.T) {
	onEach(t, func(f *fixture) {
		frozen, proxy := f.proxied() // so it never renews
		first, _ := f.take(frozen, record.Steps)
		f.queue(step("run"))
		stale := next(f, first)
		f.must(stale.Update(f.ctx, doing(increment)))
		proxy.Cut()

		second, _ := f.take(f.open(f.server.URL(), shortTerm), record.Steps)
		fresh := next(f, second)
		proxy.Mend()
		if err := stale.Finish(f.ctx, doing(increment)); !errors.Is(err, ErrLeaseLost) {
			f.Errorf("the old holder's commit gave %v", err)
		}
		stale.renewed.Store(new(time.Now().Add(-longTerm)))
		f.until("the old holder to learn of it", func() bool { return errors.Is(stale.Confirm(f.ctx), ErrLeaseLost) })
		next(f, stale.ctx.Done())
		f.must(fresh.Finish(f.ctx, doing(increment)))
		if f.count() != 2 || f.backlog(record.Steps) != 0 {
			f.Errorf("counted %d, with %d jobs left", f.count(), f.backlog(record.Steps))
		}
	})
}

func TestALeaseEndsWithItsTermEvenIfTheSameReplicaHoldsTheNext(t *testing.T) {
	onEach(t, func(f *fixture) {
		jobs, _ := f.take(f.Store, record.Steps)
		f.queue(step("run"))
		held := next(f, jobs)
		f.must(f.client.XClaim(f.ctx, &redis.XClaimArgs{Stream: held.stream, Group: group, Consumer: f.self, Messages: []string{held.entry}}).Err())
		if err := held.Finish(f.ctx, doing(increment)); !errors.Is(err, ErrLeaseLost) {
			f.Errorf("got %v", err)
		}
	})
}

func TestRenewingKeepsALeaseAndItsTerm(t *testing.T) {
	onEach(t, func(f *fixture) {
		jobs, _ := f.take(f.open(f.server.URL(), shortTerm), record.Steps)
		f.queue(step("run"))
		held := next(f, jobs)
		taken := *held.renewed.Load()
		f.until("two terms of renewals", func() bool { return held.renewed.Load().Sub(taken) > 2*shortTerm })
		f.until("the entry to be fresh", func() bool {
			pending := f.client.XPendingExt(f.ctx, &redis.XPendingExtArgs{Stream: held.stream, Group: group, Start: "-", End: "+", Count: 1}).Val()
			return len(pending) == 1 && pending[0].Idle < shortTerm
		})
		f.must(held.Finish(f.ctx, doing(increment)))
	})
}

func TestTheConstantsAllowATakeoverWithinFifteenSeconds(t *testing.T) {
	// The holder dies just after renewing, and the lease lapses just after a look that a blocked read then delays.
	if worst := defaultTerm + defaultTerm/claimsPerTerm + blockFor; worst > 15*time.Second {
		t.Errorf("a takeover can take %s", worst)
	}
}

func TestMarksCoalesceAndOneMadeMeanwhileRunsAgain(t *testing.T) {
	onEach(t, func(f *fixture) {
		redraw := func(tx *Tx) { tx.Redraw(record.CardSubject, "card") }
		f.commit(func(tx *Tx) { tx.Post(record.CardSubject, "card") })
		posts, _ := f.take(f.Store, record.Posts)
		post := next(f, posts)
		for range 5 {
			f.commit(redraw)
		}
		if got := f.backlog(record.Redraws); got != 0 {
			f.Fatalf("%d redraws could pass the post", got)
		}
		f.must(post.Finish(f.ctx, doing(increment)))
		if got := f.backlog(record.Redraws); got != 1 {
			f.Fatalf("five marks made %d redraws", got)
		}
		redraws, _ := f.take(f.Store, record.Redraws)
		next(f, redraws).result <- nil
		f.untilEmpty(record.Redraws)
		f.commit(redraw)
		if job := next(f, redraws).Job; job.ID != post.Job.ID {
			f.Errorf("a later mark queued %+v", job)
		}
	})
}

func TestDroppedJobsLeaveNoMark(t *testing.T) {
	onEach(t, func(f *fixture) {
		post := func(tx *Tx) { tx.Post(record.CardSubject, "card") }
		f.commit(post)
		f.commit(func(tx *Tx) { tx.DropJobs(record.Posts, tx.Now().Add(time.Hour)) })
		dropped := f.backlog(record.Posts) == 0
		if f.commit(post); !dropped || f.backlog(record.Posts) != 1 {
			f.Errorf("dropped: %t, then %d posts", dropped, f.backlog(record.Posts))
		}
	})
}

func TestJobsWithOneOrderKeyRunInOrderAndHoldUpNoOthers(t *testing.T) {
	onEach(t, func(f *fixture) {
		for _, job := range []record.Job{{ID: "first", OrderKey: "run"}, {ID: "second", OrderKey: "run"}, {ID: "other"}} {
			job.Kind = record.StepJob
			f.queue(job)
		}
		jobs, _ := f.take(f.Store, record.Steps)
		one, two := next(f, jobs), next(f, jobs)
		if one.Job.ID == "second" || two.Job.ID == "second" || len(jobs) > 0 {
			f.Fatal("the second did not wait")
		}
		one.result <- nil
		two.result <- nil
		if got := next(f, jobs).Job.ID; got != "second" {
			f.Errorf("then came %q", got)
		}
	})
}

func TestTimersFireOnceWhenDueUnlessStoppedOrMoved(t *testing.T) {
	onEach(t, func(f *fixture) {
		const due = pageSize + 50
		f.commit(func(tx *Tx) {
			for i := range due + 2 {
				tx.SetTimer(step(strconv.Itoa(i)), tx.Now().Add(time.Hour))
			}
			tx.StopTimer(step("0"))
			tx.SetTimer(step("1"), tx.Now().Add(3*time.Hour))
			tx.SetTimer(record.Job{Kind: record.ExpireJob}, tx.Now())
		})
		f.background(f.RunTimers)
		f.background(f.open(f.server.URL(), longTerm).RunTimers)
		f.until("the first timer", func() bool { return f.backlog(record.Chores) == 1 })
		if got := f.backlog(record.Steps); got != 0 {
			f.Fatalf("%d timers fired early", got)
		}
		f.advance(2 * time.Hour)
		f.until("only the moved timer to be left", func() bool { return read(f, Index(timers).Count) == 1 })
		if got := f.backlog(record.Steps); got != due {
			f.Errorf("%d of %d timers fired", got, due)
		}
	})
}

func TestAJobThatIsPutOffComesBackWithoutAFailure(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.background(f.RunTimers)
		jobs, _ := f.take(f.Store, record.Steps)
		f.queue(step("run"))
		next(f, jobs).result <- Later{Wait: time.Hour, Arg: "kept"}
		f.untilEmpty(record.Steps)
		f.advance(time.Hour)
		again := next(f, jobs)
		again.result <- ErrNewerFormat
		f.untilEmpty(record.Steps)
		f.advance(time.Hour)
		if job := next(f, jobs).Job; job.Arg != "kept" || job.Failures != 0 {
			f.Errorf("it came back as %+v", job)
		}
	})
}

func TestAJobThatKeepsFailingIsSetAsideAndBlocksNoOthers(t *testing.T) {
	onEach(t, func(f *fixture) {
		var tries atomic.Int64
		f.background(f.RunTimers)
		f.background(func(ctx context.Context) {
			f.Work(ctx, Worker{Queue: record.Steps, Slots: 1, Admins: []string{"U0ADMIN"},
				GiveUp: func(tx *Tx, job record.Job, _ string) { notes.Append(tx, "tidied "+job.ID) },
				Handle: func(ctx context.Context, lease *Lease) error {
					if lease.Job.ID == "good" {
						return lease.Finish(ctx, doing(increment))
					}
					if tries.Add(1) == 1 {
						panic("a bug")
					}
					return errors.New("still broken")
				}})
		})
		f.queue(step("bad"))
		f.queue(step("good"))
		f.until("the job behind it", func() bool { return f.count() == 1 })
		f.until("it to be set aside", func() bool { f.advance(time.Minute); return read(f, SetAside.Count) == 1 })
		aside, alert := read(f, SetAside.All)[0], read(f, Alert(record.Hash("set aside step")).OrNew)
		if tries.Load() != maxFailures || aside.Job.ID != "bad" || !strings.Contains(alert.Text, "still broken") || f.backlog(record.Posts) != 1 {
			f.Errorf("after %d tries: %+v, and the alert %+v", tries.Load(), aside, alert)
		}
		if got := read(f, notes.All); !slices.Equal(got, []string{"tidied bad"}) || f.backlog(record.Steps) != 0 {
			f.Errorf("left %q and %d jobs", got, f.backlog(record.Steps))
		}
	})
}

func TestAJobThatKillsReplicasOrCannotBeReadIsSetAsideUntried(t *testing.T) {
	onEach(t, func(f *fixture) {
		stream := f.prefix + queueKey(record.Steps)
		f.queue(step("killer"))
		f.must(f.client.XGroupCreate(f.ctx, stream, group, "0").Err())
		entry := f.client.XReadGroup(f.ctx, &redis.XReadGroupArgs{Group: group, Consumer: "dead", Streams: []string{stream, ">"}}).Val()[0].Messages[0]
		f.must(f.client.Do(f.ctx, "XCLAIM", stream, group, "dead", 0, entry.ID, "RETRYCOUNT", maxDeliveries).Err())
		f.must(f.client.XAdd(f.ctx, &redis.XAddArgs{Stream: stream, Values: []string{"job", "garbled"}}).Err())

		jobs, _ := f.take(f.open(f.server.URL(), shortTerm), record.Steps)
		f.until("both to be set aside", func() bool { return read(f, SetAside.Count) == 2 || len(jobs) > 0 })
		var why string
		for _, aside := range read(f, SetAside.All) {
			why += aside.Why
		}
		if len(jobs) > 0 || !strings.Contains(why, "garbled") || !strings.Contains(why, "died") {
			f.Errorf("%d were tried, and the reasons are %q", len(jobs), why)
		}
	})
}

func TestStoppingFinishesTheJobInHandAndLeavesTheRest(t *testing.T) {
	onEach(t, func(f *fixture) {
		jobs, stop := f.take(f.Store, record.Steps)
		f.queue(step("in hand"))
		held := next(f, jobs)
		go stop()
		next(f, held.Draining().Done())
		f.queue(step("late"))
		f.must(held.Finish(held.ctx, doing(increment)))
		held.result <- nil
		stop()
		others, _ := f.take(f.open(f.server.URL(), longTerm), record.Steps)
		if got := next(f, others).Job.ID; got != "late" || len(jobs) > 0 {
			f.Errorf("another replica got %q", got)
		}
	})
}

func TestAWipedRedisRefusesOldWorkAndTakesNew(t *testing.T) {
	onEach(t, func(f *fixture) {
		jobs, _ := f.take(f.Store, record.Steps)
		f.queue(step("old"))
		old := next(f, jobs)
		f.must(f.client.FlushAll(f.ctx).Err())
		f.must(f.client.ScriptFlush(f.ctx).Err())
		if err := old.Finish(f.ctx, doing(increment)); !errors.Is(err, ErrLeaseLost) {
			f.Errorf("the old job's commit gave %v", err)
		}
		old.result <- ErrLeaseLost
		f.until("the job to be let go", func() bool { return old.ctx.Err() != nil })
		f.queue(step("new"))
		f.must(next(f, jobs).Finish(f.ctx, doing(increment)))
		if f.count() != 1 {
			f.Errorf("counted %d", f.count())
		}
	})
}
