package store

import (
	"errors"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

const notes List[string] = "notes"

func TestRivalUpdatesAreAllKept(t *testing.T) {
	onEach(t, func(f *fixture) {
		stores := []*Store{f.Store, f.open(f.server.URL(), longTerm)}
		together(4, func(i int) {
			for range 10 {
				if err := stores[i%2].Update(f.ctx, doing(increment)); err != nil {
					f.Error(err)
				}
			}
		})
		if got := f.count(); got != 40 {
			f.Errorf("counted %d of 40", got)
		}
	})
}

func TestAConflictWritesNothingAndRunsAgain(t *testing.T) {
	onEach(t, func(f *fixture) {
		for _, seen := range []string{"absent", "present"} {
			attempts := 0
			f.commit(func(tx *Tx) {
				notes.Append(tx, fmt.Sprint(seen, *counter.OrNew(tx)))
				if attempts++; attempts == 1 {
					f.commit(increment)
				}
			})
		}
		if got := read(f, notes.All); !slices.Equal(got, []string{"absent1", "present2"}) {
			f.Errorf("wrote %q", got)
		}
	})
}

func TestAChangeThatFailsCommitsNothing(t *testing.T) {
	onEach(t, func(f *fixture) {
		refusal := errors.New("no")
		err := f.Update(f.ctx, func(tx *Tx) error { increment(tx); return refusal })
		if !errors.Is(err, refusal) || f.count() != 0 {
			f.Errorf("got %v, and a count of %d", err, f.count())
		}
	})
}

func TestALimitHoldsUnderRaces(t *testing.T) {
	onEach(t, func(f *fixture) {
		together(12, func(i int) {
			if err := f.Update(f.ctx, doing(func(tx *Tx) {
				if LiveRuns("bea").Fewer(tx, 3) {
					LiveRuns("bea").Add(tx, strconv.Itoa(i))
				}
			})); err != nil {
				f.Error(err)
			}
		})
		if got := read(f, LiveRuns("bea").Count); got != 3 {
			f.Errorf("%d got in, with a limit of 3", got)
		}
	})
}

func TestRedisHasTheLastWordOnADeadline(t *testing.T) {
	onEach(t, func(f *fixture) {
		deadline := f.Now()
		f.clock.set(deadline.Add(-time.Hour))
		var saw []bool
		f.commit(func(tx *Tx) {
			inTime := tx.Before(deadline)
			if saw = append(saw, inTime); inTime {
				increment(tx)
			}
		})
		if !slices.Equal(saw, []bool{true, false}) || f.count() != 0 {
			f.Errorf("a lagging clock saw %v, and counted %d", saw, f.count())
		}
	})
}

func TestTheJoinQueuesOneStepHoweverCallsRace(t *testing.T) {
	onEach(t, func(f *fixture) {
		const calls = 6
		for round := 1; round <= 10; round++ {
			f.commit(func(tx *Tx) {
				for i := range calls {
					OpenCalls("run").Add(tx, strconv.Itoa(i))
				}
			})
			together(2*calls, func(i int) { // each is delivered twice
				if err := f.Update(f.ctx, doing(func(tx *Tx) { OpenCalls("run").Join(tx, strconv.Itoa(i%calls), step("run")) })); err != nil {
					f.Error(err)
				}
			})
			if got := f.backlog(record.Steps); got != round {
				f.Fatalf("%d steps are queued after %d rounds", got, round)
			}
		}
	})
}

func TestACommitWhoseReplyIsLostIsAppliedOnce(t *testing.T) {
	onEach(t, func(f *fixture) {
		s, proxy := f.proxied()
		f.must(s.Update(f.ctx, doing(increment))) // loads the script
		var observed atomic.Int64
		s.Observe(func(record.Event) { observed.Add(1) })
		proxy.LoseReplies(func(request []byte) bool { return redistest.IsCommit(request) && proxy.Lost() < 3 })
		f.must(s.Update(f.ctx, doing(func(tx *Tx) {
			increment(tx)
			tx.Queue(step("run"))
			tx.Log(record.Event{Run: "run"})
		})))
		events := read(f, func(tx *Tx) int { return len(tx.Ledger("run")) })
		if got := []int{proxy.Lost(), f.count(), f.backlog(record.Steps), events, int(observed.Load())}; !slices.Equal(got, []int{3, 2, 1, 1, 1}) {
			f.Errorf("lost replies, the count, jobs, events and observed events are %v", got)
		}
	})
}

func TestOpeningOutlastsALostReply(t *testing.T) {
	onEach(t, func(f *fixture) {
		proxy := redistest.NewProxy(f, f.server)
		proxy.LoseReplies(func([]byte) bool { return proxy.Lost() < 2 })
		if f.must(f.open(proxy.URL(), longTerm).Ping(f.ctx)); proxy.Lost() != 2 {
			f.Errorf("%d replies were lost", proxy.Lost())
		}
	})
}

func TestTheLedgerNumbersEachRunsEventsWithoutGaps(t *testing.T) {
	onEach(t, func(f *fixture) {
		const writers, each = 7, 30 // past one page
		together(writers, func(int) {
			if err := f.Update(f.ctx, doing(func(tx *Tx) {
				for range each {
					tx.Log(record.Event{Run: "long"})
				}
				tx.Log(record.Event{Run: "short"})
			})); err != nil {
				f.Error(err)
			}
		})
		for run, want := range map[string]int{"long": writers * each, "short": writers, "none": 0} {
			events := read(f, func(tx *Tx) []record.Event { return tx.Ledger(run) })
			if count := read(f, func(tx *Tx) int { return tx.LedgerCount(run) }); len(events) != want || count != want {
				f.Errorf("%s has %d events of %d, want %d", run, len(events), count, want)
			}
			for i, event := range events {
				if event.N != i+1 {
					f.Fatalf("event %d of %s is numbered %d", i+1, run, event.N)
				}
			}
		}
	})
}

func TestANewerFormatIsNeitherReadNorRewritten(t *testing.T) {
	onEach(t, func(f *fixture) {
		newer := fmt.Sprintf("%d revision 7", record.Format+1)
		f.must(f.client.Set(f.ctx, f.prefix+string(counter), newer, 0).Err())
		f.must(f.client.RPush(f.ctx, f.prefix+string(notes), fmt.Sprintf(`%d "note"`, record.Format+1)).Err())
		for name, change := range map[string]func(*Tx){
			"a change":   increment,
			"a put":      func(tx *Tx) { counter.Exists(tx); counter.Put(tx, new(1)) },
			"a deletion": func(tx *Tx) { counter.Exists(tx); counter.Delete(tx) },
			"a list":     func(tx *Tx) { notes.All(tx); notes.Delete(tx) },
		} {
			if err := f.Update(f.ctx, doing(change)); !errors.Is(err, ErrNewerFormat) {
				f.Errorf("%s gave %v", name, err)
			}
		}
		if got := f.client.Get(f.ctx, f.prefix+string(counter)).Val(); got != newer || read(f, notes.Count) != 1 {
			f.Errorf("the record became %q", got)
		}
	})
}

func TestAKeyOfTheWrongTypeStopsACommitBeforeItsFirstWrite(t *testing.T) {
	onEach(t, func(f *fixture) {
		for _, name := range []string{ledgerKey("run"), ledgerCountKey("run"), marks, queueKey(record.Redraws), timers} {
			f.must(f.client.SAdd(f.ctx, f.prefix+name, "foreign").Err())
			err := f.Update(f.ctx, doing(func(tx *Tx) {
				notes.Append(tx, "first half")
				tx.Redraw(record.CardSubject, "card")
				tx.SetTimer(step("run"), tx.Now())
				tx.Log(record.Event{Run: "run"})
			}))
			if written := read(f, notes.Count); err == nil || errors.Is(err, ErrUnavailable) || !strings.Contains(err.Error(), name) || written != 0 {
				f.Errorf("with a set at %q, got %v after %d writes", name, err, written)
			}
			f.must(f.client.Del(f.ctx, f.prefix+name).Err())
		}
	})
}

func TestAScriptThatBreaksHalfwayIsNotSentAgain(t *testing.T) {
	onEach(t, func(f *fixture) {
		f.must(f.client.HSet(f.ctx, f.prefix+string(Errors("run")), "tool", "not a number").Err())
		err := f.Update(f.ctx, doing(func(tx *Tx) {
			notes.Append(tx, "first half")
			Errors("run").Add(tx, "tool")
		}))
		if written := read(f, notes.Count); err == nil || errors.Is(err, ErrUnavailable) || written != 1 {
			f.Errorf("got %v, after %d writes", err, written)
		}
	})
}

func TestARequestCountsOnceAndAnAlertIsRaisedOnce(t *testing.T) {
	onEach(t, func(f *fixture) {
		for range 2 {
			f.commit(func(tx *Tx) {
				if tx.Once("request") {
					increment(tx)
				}
				tx.Alert("fault", []string{"U0ADMIN"}, "Something broke.")
			})
		}
		if f.count() != 1 || f.backlog(record.Posts) != 1 {
			f.Errorf("counted %d, with %d posts", f.count(), f.backlog(record.Posts))
		}
	})
}

func TestPagingMissesNothingAmongEqualScores(t *testing.T) {
	onEach(t, func(f *fixture) {
		at := func(i int) time.Time { return time.UnixMilli(1_800_000_000_000 + int64(min(i, 50)+i/500)) } // 450 share one
		var members []string
		for i := range 650 {
			members = append(members, fmt.Sprintf("%03d", i))
		}
		f.commit(func(tx *Tx) {
			for i, member := range members {
				Runs("").Add(tx, member, at(i))
			}
		})
		backward := slices.Clone(members)
		slices.Reverse(backward)
		for span, want := range map[Span][]string{
			{}:                              members,
			{NewestFirst: true}:             backward,
			{Limit: 401}:                    members[:401],
			{NewestFirst: true, Limit: 200}: backward[:200],
			{From: at(10), To: at(50)}:      members[10:500],
			{From: at(10), To: at(50), NewestFirst: true}: backward[150:640],
		} {
			if got := read(f, func(tx *Tx) []string { return Runs("").All(tx, span) }); !slices.Equal(got, want) {
				f.Errorf("%+v gave %d members, not the %d wanted in order", span, len(got), len(want))
			}
		}
	})
}

func TestAReplicaIsLiveUntilItLeavesOrFallsSilent(t *testing.T) {
	onEach(t, func(f *fixture) {
		leaving, silent := f.open(f.server.URL(), longTerm), f.open(f.server.URL(), longTerm)
		beat := func(s *Store) {
			f.must(s.Heartbeat(f.ctx, func() *record.Replica { return &record.Replica{ID: s.Self()} }, false))
		}
		beat(silent)
		f.advance(presence + time.Second)
		beat(leaving)
		beat(f.Store)
		f.must(leaving.Leave(f.ctx))
		f.ForgetConsumers(f.ctx)
		if live := read(f, (*Tx).LiveReplicas); !slices.Equal(live, []string{f.Self()}) || read(f, Replica(f.Self()).Peek) == nil {
			f.Errorf("%q are live", live)
		}
	})
}

func TestABadAddressIsExplainedWithoutItsPassword(t *testing.T) {
	_, err := Open(t.Context(), config.Redis{URL: "redis://:hunter2@127.0.0.1:port"}, Options{})
	if err == nil || strings.Contains(err.Error(), "hunter2") || !strings.Contains(err.Error(), "redis.url") {
		t.Errorf("got %v", err)
	}
}
