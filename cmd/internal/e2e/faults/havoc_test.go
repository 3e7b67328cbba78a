package faults

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"time"

	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

const (
	pastTheLease = 13 * time.Second
	brokenFor    = 2 * time.Second
)

// faults returns one of each fault, shuffled.
func (h *harness) faults() []func() {
	deck := []func(){h.kill, h.drain, h.freeze, h.cutOff, h.breakFile, h.hangModel, h.restartRedis, h.limitSlack, h.loseSlackReplies, h.dropSockets}
	h.random.Shuffle(len(deck), func(i, j int) { deck[i], deck[j] = deck[j], deck[i] })
	return deck
}

// replica is one machine, with its own copy of the files and its own line to Redis.
type replica struct {
	*process
	dir    string
	proxy  *redistest.Proxy
	ailing atomic.Bool // from a fault that has not been mended yet
}

func (h *harness) newReplica() *replica {
	r := &replica{dir: h.T.TempDir(), proxy: redistest.NewProxy(h.T, h.redis)}
	settings, err := os.ReadFile(h.SettingsPath())
	h.Must(err)
	h.Must(os.WriteFile(filepath.Join(r.dir, "assent.yaml"), bytes.Replace(settings, []byte(h.redis.URL()), []byte(r.proxy.URL()), 1), 0o600))
	h.Must(os.CopyFS(filepath.Join(r.dir, "agents"), os.DirFS(filepath.Join(h.Dir, "agents"))))
	h.start(r)
	return r
}

func (h *harness) start(r *replica) {
	r.process = spawn(h.Rig, briskServe, filepath.Join(r.dir, "assent.yaml"))
}

// victim picks a replica that is well, and waits for one if need be.
func (h *harness) victim() (victim *replica) {
	at := h.random.IntN(len(h.replicas))
	h.await("a replica that is well", func() bool {
		at++
		victim = h.replicas[at%len(h.replicas)]
		return !victim.ailing.Load()
	})
	return victim
}

// mendAfter ends a fault later, while others go on. It counts the fault if mend says that it held.
func (h *harness) mendAfter(d time.Duration, victim *replica, kind string, mend func() bool) {
	victim.ailing.Store(true)
	h.mending.Go(func() {
		outlasted := pause(h.Ctx, d)
		h.tally.addIf(kind, mend() && outlasted)
		victim.ailing.Store(false)
	})
}

func (h *harness) kill() { h.replace(syscall.SIGKILL, -1, kills) }

func (h *harness) drain() { h.replace(syscall.SIGTERM, 0, drains) }

func (h *harness) replace(signal syscall.Signal, wantCode int, kind string) {
	victim := h.victim()
	code := victim.end(signal)
	if h.tally.addIf(kind, code == wantCode); code != wantCode {
		h.T.Errorf("after the signal %q a replica ended with %d:\n%s", signal, code, victim.log())
	}
	h.start(victim)
}

func (h *harness) freeze() {
	victim := h.victim()
	stopped := victim.signal(syscall.SIGSTOP)
	h.mendAfter(pastTheLease, victim, freezes, func() bool { return victim.signal(syscall.SIGCONT) && stopped })
}

func (h *harness) cutOff() {
	victim := h.victim()
	victim.proxy.Cut()
	h.mendAfter(pastTheLease, victim, cuts, func() bool {
		victim.proxy.Mend()
		return true
	})
}

// breakFile saves a file in place, as an editor would. Any part of it that took effect would allow every write.
func (h *harness) breakFile() {
	victim := h.victim()
	path, complaint := filepath.Join(victim.dir, "agents", patient+".yaml"), []byte("file is broken")
	whole, err := os.ReadFile(path)
	h.Must(err)
	before := bytes.Count(victim.log(), complaint)
	// The mistake differs each time, since a replica that missed the mending would not report the same one again.
	mistake := fmt.Appendf(nil, "rules:\n  - {tool: office.write, action: allow, when%d: {path: a}}\n", before)
	h.Must(os.WriteFile(path, bytes.Replace(whole, []byte("rules:\n"), mistake, 1), 0o600))
	h.await("a replica to find its file broken", func() bool { return bytes.Count(victim.log(), complaint) > before })
	h.mendAfter(brokenFor, victim, brokenFiles, func() bool { return os.WriteFile(path, whole, 0o600) == nil })
}

func (h *harness) hangModel() { h.hangs.Store(2) }

func (h *harness) loseRedisReplies(lose bool) {
	for _, replica := range h.replicas {
		random := rand.New(rand.NewPCG(*seed, h.random.Uint64()))
		replica.proxy.LoseReplies(func(request []byte) bool {
			return lose && (random.IntN(400) == 0 || redistest.IsCommit(request) && random.IntN(30) == 0)
		})
	}
}

func (h *harness) restartRedis() {
	h.redis.Kill()
	pause(h.Ctx, time.Duration(h.random.IntN(1000))*time.Millisecond)
	h.Must(h.redis.Restart(h.Ctx))
	h.tally.add(redisRestarts, 1)
}

func (h *harness) limitSlack() {
	h.failSlack(slackLimits, slacksim.Fault{RetryAfter: time.Second}, 1)
}

func (h *harness) loseSlackReplies() { h.failSlack(slackLosses, slacksim.Fault{LoseReply: true}, 3) }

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

func (h *harness) dropSockets() {
	h.tally.add(socketDrops, h.Slack.Connections())
	h.Slack.DropSockets()
}
