package faults

import (
	"fmt"
	"maps"
	"slices"
	"sync"

	"github.com/assent-bot/assent/internal/record"
)

// What must happen at least once for the harness to have shown anything.
const (
	kills         = "replicas killed"
	freezes       = "replicas frozen past their lease"
	drains        = "replicas drained"
	cuts          = "replicas cut off from Redis past their lease"
	brokenFiles   = "agent files broken"
	modelHangs    = "model requests hung"
	redisRestarts = "Redis restarts"
	redisLosses   = "Redis replies lost"
	slackLimits   = "Slack 429s"
	slackLosses   = "Slack replies lost"
	socketDrops   = "Slack sockets dropped"
	toolDeaths    = "tool servers dead"
	racingTaps    = "taps raced"
	repeatedTaps  = "taps repeated"
	strangersTaps = "taps by a stranger"
	timelyCancels = "holds cancelled in time"
	releases      = "holds that ran"
	edits         = "edits that ran"
	undos         = "undos that ran"
	retriedUndos  = "undos tried again after a failure"
	grantUses     = "calls under a grant"
	ruleUses      = "calls under an accepted rule"
	grantRevokes  = "grants revoked"
	ruleRevokes   = "accepted rules revoked"
)

var required = []string{
	kills, freezes, drains, cuts, brokenFiles, modelHangs, redisRestarts, redisLosses, slackLimits, slackLosses, socketDrops, toolDeaths,
	racingTaps, repeatedTaps, strangersTaps, timelyCancels, releases, edits, undos, retriedUndos, grantUses, ruleUses, grantRevokes, ruleRevokes,
	limitedRuns, limitedStops, jointRuns, halfStops,
	callsThat(record.Done), callsThat(record.Declined), callsThat(record.Expired), callsThat(record.Refused),
}

func callsThat(state record.State) string { return "calls " + string(state) }

func (h *harness) report() {
	for _, replica := range h.replicas {
		h.tally.add(redisLosses, replica.proxy.Lost())
	}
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
