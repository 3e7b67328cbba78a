package faults

import (
	"context"
	"flag"
	"math/rand/v2"
	"slices"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/redisserver"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

var (
	runCount = flag.Int("runs", 70, "how many runs the fault harness makes, 70 at least")
	seed     = flag.Uint64("seed", 1, "the fault harness's seed")
)

const runsPerFault = 5

// stormSizes is how many faults come before each lull, in turn. Any fault starts a hold again, so holds end only in a lull,
// and only a fault on its own shows whether it alone can lose a Cancel.
var stormSizes = []int{14, 1, 20, 2, 20, 1}

type harness struct {
	*rig.Rig
	random   *rand.Rand
	redis    *redisserver.Server
	replicas [3]*replica
	runs     []*plannedRun
	calls    map[string]*planned
	people   *people
	tally    tally

	hangs   atomic.Int64 // how many more requests to the model will hang
	mending sync.WaitGroup
}

func TestNothingIsLostOrRunTwiceUnderFaults(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	defer h.report()
	defer h.people.dismiss()

	h.wreakHavoc()
	h.await("the owners to finish", h.people.finished)
	h.people.dismiss()
	h.mending.Wait()
	h.settle()

	before := len(h.Calls(""))
	h.tapStrays()
	if after := len(h.Calls("")); after != before {
		t.Errorf("tapping the stray cards ran %d calls", after-before)
	}
	h.judge()
}

func newHarness(t *testing.T) *harness {
	h := &harness{random: rand.New(rand.NewPCG(*seed, 0)), redis: redistest.Real(t), calls: map[string]*planned{}}
	h.Rig = rig.New(t, rig.Options{RedisURL: h.redis.URL(), Slack: slacksim.Options{Seed: int64(*seed), PingEvery: time.Second}})
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute+time.Duration(*runCount)*2*time.Second)
	t.Cleanup(cancel)
	h.Ctx = ctx

	h.runs = plan(h.random, *runCount)
	for _, run := range h.runs {
		for _, call := range slices.Concat(run.steps...) {
			h.calls[call.mark] = call
		}
	}
	h.writeAgents()
	for i := range h.replicas {
		h.replicas[i] = h.newReplica()
	}
	h.people = newPeople(h)
	return h
}

// wreakHavoc begins the runs a few at a time, with a fault after each few. After each storm it waits for every run's end.
func (h *harness) wreakHavoc() {
	var deck []func()
	for storm, left := 0, h.runs; len(left) > 0; storm++ {
		runs := left[:min(len(left), runsPerFault*stormSizes[storm%len(stormSizes)])]
		left = left[len(runs):]
		h.loseRedisReplies(len(runs) > 2*runsPerFault)
		for batch := range slices.Chunk(runs, runsPerFault) {
			if len(deck) == 0 {
				deck = h.faults()
			}
			for _, run := range batch {
				run.id = h.Play(run.agent, h.script(run))
			}
			pause(h.Ctx, time.Duration(h.random.IntN(600))*time.Millisecond)
			deck[0]()
			deck = deck[1:]
		}
		h.loseRedisReplies(false)
		h.await("every run to end", func() bool { return h.live() == 0 })
	}
}

func (h *harness) live() (count int) {
	for _, agent := range []string{patient, hasty, orderly} {
		count += rig.Read(h.Rig, store.LiveRuns(agent).Count)
	}
	return count
}

// await is Until at a pace that leaves Redis to the replicas.
func (h *harness) await(what string, holds func() bool) {
	h.T.Helper()
	for !holds() {
		if !pause(h.Ctx, 50*time.Millisecond) {
			h.T.Fatalf("gave up waiting for %s", what)
		}
	}
}

// settle drains the replicas, so that none has anything left to send, and has a fresh one do what they left.
func (h *harness) settle() {
	h.Slack.SetFaults(nil)
	for _, replica := range h.replicas {
		if code := replica.end(syscall.SIGTERM); code != 0 {
			h.T.Errorf("a replica ended with %d:\n%s", code, replica.log())
		}
	}
	h.Must(h.Slack.AwaitConnections(h.Ctx, 0))
	h.start(h.replicas[0])
	h.awaitMessages()
}

func pause(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
