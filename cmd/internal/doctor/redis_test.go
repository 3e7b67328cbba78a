package doctor

import (
	"strings"
	"testing"

	"github.com/assent-bot/assent/internal/view"
)

func TestAServerThatRefusesConfigIsNeverToldToUseIt(t *testing.T) {
	facts := redisFacts{"aof_enabled": "0", "maxmemory_policy": "volatile-lru", "maxmemory": "1000", "connected_slaves": "0"}
	for _, check := range []view.Check{facts.persistence(), facts.eviction(), facts.replication()} {
		if strings.Contains(check.Fix, "CONFIG SET") || strings.Contains(check.Fix, "redis.conf") || !strings.Contains(check.Fix, "host") {
			t.Errorf("%s: %s", check.Subject, check.Fix)
		}
	}
	if check := facts.persistence(); check.Health != view.Unhealthy || !strings.Contains(check.Fix, "replica") {
		t.Errorf("with nothing to keep its writes: %+v", check)
	}
	facts["connected_slaves"] = "1"
	if check := facts.persistence(); check.Health != view.Doubtful {
		t.Errorf("once the advice is followed: %+v", check)
	}
	facts["appendfsync"] = "everysec"
	if check := facts.persistence(); !strings.Contains(check.Fix, "CONFIG SET") {
		t.Errorf("where CONFIG works: %+v", check)
	}
}
