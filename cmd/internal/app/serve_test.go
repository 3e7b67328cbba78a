package app

import (
	"testing"
	"time"

	"github.com/assent-bot/assent/internal/store"
)

func TestTheLimitsOnStoppingFitThirtySeconds(t *testing.T) {
	const toolServers = 5 * time.Second // to end, and then to obey SIGTERM
	if worst := stopWithin + leaveWithin + toolServers; stopWithin <= store.DrainFor || worst > 30*time.Second {
		t.Errorf("stopping can take %s, of which the jobs get %s", worst, store.DrainFor)
	}
}
