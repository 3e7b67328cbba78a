package faults

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/redisserver"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

var (
	runCount = flag.Int("runs", 70, "how many runs the fault harness makes, 70 at least")
	seed     = flag.Uint64("seed", 1, "the fault harness's seed")
)

const (
	runsPerFault = 5
	mostLive     = 100
	pastTheLease = 13 * time.Second
)

// What must happen at least once for the harness to have shown anything.
const (
	kills         = "replicas killed"
	freezes       = "replicas frozen past their lease"
	drains        = "replicas drained"
	redisRestarts = "Redis restarts"
	redisLosses   = "Redis replies lost"
	slackLimits   = "Slack 429s"
	slackLosses   = "Slack replies lost"
	socketDrops   = "Slack sockets dropped"
	toolDeaths    = "tool servers dead"
	racingTaps    = "taps raced"
	repeatedTaps  = "taps repeated"
	strangersTaps = "taps by a stranger"
	grantUses     = "calls under a grant"
)

var required = []string{kills, freezes, drains, redisRestarts, redisLosses, slackLimits, slackLosses, socketDrops, toolDeaths,
	racingTaps, repeatedTaps, strangersTaps, grantUses, callsThat(record.Done), callsThat(record.Declined), callsThat(record.Expired), callsThat(record.Refused)}

func callsThat(state record.State) string { return "calls " + string(state) }

type harness struct {
	*rig.Rig
	random *rand.Rand
	redis  *redisserver.Server
	proxy  *redistest.Proxy
	runs   []*plannedRun
	calls  map[string]*planned
	tally  tally

	replicas [3]*process
	frozen   atomic.Pointer[process]
	thawing  sync.WaitGroup
}

func TestNothingIsLostOrRunTwiceUnderFaults(t *testing.T) {
	t.Parallel()
	h := newHarness(t)
	owners, rest := h.wakeOwners()
	defer rest()
	defer h.report()

	h.wreakHavoc()
	h.await("every run to end", func() bool { return h.live() == 0 })
	rest()
	h.thawing.Wait()
	h.settle()

	before := len(h.Calls(""))
	h.tapStrays(owners)
	if after := len(h.Calls("")); after != before {
		t.Errorf("tapping the stray cards ran %d calls", after-before)
	}
	h.judge(owners)
}

func newHarness(t *testing.T) *harness {
	h := &harness{random: rand.New(rand.NewPCG(*seed, 0)), redis: redistest.Real(t), calls: map[string]*planned{}}
	h.proxy = redistest.NewProxy(t, h.redis)
	h.Rig = rig.New(t, rig.Options{RedisURL: h.proxy.URL(), Slack: slacksim.Options{Seed: int64(*seed), PingEvery: time.Second}})
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute+time.Duration(*runCount)*time.Second)
	t.Cleanup(cancel)
	h.Ctx = ctx

	keys := "servers: {office: " + strings.Replace(h.Office(), "{", "{concurrency: 4, ", 1) + "}\n" + agentKeys
	h.Named(patient, keys)
	h.Named(hasty, keys+"ask_timeout: "+hastyTimeout.String())
	h.runs = plan(h.random, *runCount)
	for _, run := range h.runs {
		for _, call := range slices.Concat(run.steps...) {
			h.calls[call.mark] = call
		}
	}
	for i := range h.replicas {
		h.replicas[i] = serve(h.Rig)
	}
	return h
}

// wreakHavoc begins the runs a few at a time, with a fault after each few, while Redis keeps losing replies.
func (h *harness) wreakHavoc() {
	losing := rand.New(rand.NewPCG(*seed, 1))
	h.proxy.LoseReplies(func(request []byte) bool {
		return losing.IntN(400) == 0 || redistest.IsCommit(request) && losing.IntN(30) == 0
	})
	var deck []func(victim int)
	for batch := range slices.Chunk(h.runs, runsPerFault) {
		if len(deck) == 0 {
			deck = []func(int){h.kill, h.freeze, h.drain, h.restartRedis, h.limitSlack, h.loseSlackReplies, h.dropSockets}
			h.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
		}
		h.await("room for more runs", func() bool { return h.live() < mostLive })
		for _, run := range batch {
			run.id = h.Play(run.agent, run.script(h.Rig))
		}
		pause(h.Ctx, time.Duration(h.random.IntN(600))*time.Millisecond)
		victim := h.random.IntN(len(h.replicas))
		if h.replicas[victim] == h.frozen.Load() {
			victim = (victim + 1) % len(h.replicas)
		}
		deck[0](victim)
		deck = deck[1:]
	}
	h.proxy.LoseReplies(nil)
}

func (h *harness) kill(victim int) { h.replace(victim, syscall.SIGKILL, -1, kills) }

func (h *harness) drain(victim int) { h.replace(victim, syscall.SIGTERM, 0, drains) }

func (h *harness) replace(victim int, signal syscall.Signal, wantCode int, kind string) {
	old := h.replicas[victim]
	code := old.end(signal)
	if h.tally.addIf(kind, code == wantCode); code != wantCode {
		h.T.Errorf("after the signal %q a replica ended with %d:\n%s", signal, code, old.log())
	}
	h.replicas[victim] = serve(h.Rig)
}

// freeze stops one replica at a time, so that the others can go on.
func (h *harness) freeze(victim int) {
	replica := h.replicas[victim]
	if !h.frozen.CompareAndSwap(nil, replica) {
		return
	}
	stopped := replica.signal(syscall.SIGSTOP)
	h.thawing.Go(func() {
		outlasted := pause(h.Ctx, pastTheLease)
		h.tally.addIf(freezes, replica.signal(syscall.SIGCONT) && stopped && outlasted)
		h.frozen.Store(nil)
	})
}

func (h *harness) restartRedis(int) {
	h.redis.Kill()
	pause(h.Ctx, time.Duration(h.random.IntN(1000))*time.Millisecond)
	h.Must(h.redis.Restart(h.Ctx))
	h.tally.add(redisRestarts, 1)
}

func (h *harness) limitSlack(int) {
	h.failSlack(slackLimits, slacksim.Fault{RetryAfter: time.Second}, 1)
}

func (h *harness) loseSlackReplies(int) { h.failSlack(slackLosses, slacksim.Fault{LoseReply: true}, 3) }

// failSlack has the next posts and the next edits fail, and returns once one has.
func (h *harness) failSlack(kind string, fault slacksim.Fault, times int) {
	left, before := map[string]int{"chat.postMessage": times, "chat.update": times}, h.tally.count(kind)
	h.Slack.SetFaults(func(method string) *slacksim.Fault {
		if left[method]--; left[method] < 0 {
			return nil
		}
		h.tally.add(kind, 1)
		return &fault
	})
	h.await("Slack to fail", func() bool { return h.tally.count(kind) > before || h.live() == 0 })
}

func (h *harness) dropSockets(int) {
	h.tally.add(socketDrops, h.Slack.Connections())
	h.Slack.DropSockets()
}

func (h *harness) live() int {
	return rig.Read(h.Rig, store.LiveRuns(patient).Count) + rig.Read(h.Rig, store.LiveRuns(hasty).Count)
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
	serve(h.Rig)
	h.awaitMessages()
}

func (h *harness) report() {
	h.tally.add(redisLosses, h.proxy.Lost())
	lines := fmt.Sprintf("%d runs with seed %d:", len(h.runs), *seed)
	h.tally.mutex.Lock()
	defer h.tally.mutex.Unlock()
	for _, kind := range slices.Sorted(maps.Keys(h.tally.counts)) {
		lines += fmt.Sprintf("\n%6d %s", h.tally.counts[kind], kind)
	}
	h.T.Log(lines)
	for _, kind := range required {
		if h.tally.counts[kind] == 0 {
			h.T.Errorf("there were no %s", kind)
		}
	}
}

// tally counts what really happened.
type tally struct {
	mutex  sync.Mutex
	counts map[string]int
}

func (t *tally) add(kind string, n int) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.counts == nil {
		t.counts = map[string]int{}
	}
	t.counts[kind] += n
}

func (t *tally) addIf(kind string, happened bool) {
	if happened {
		t.add(kind, 1)
	}
}

func (t *tally) count(kind string) int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.counts[kind]
}
