package setup

import (
	"net"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/view"
)

func TestDoctorFailsARedisThatHasAReplicaAndRefusesWait(t *testing.T) {
	t.Parallel()
	primary := startRedis(t, "--rename-command", "WAIT", "")
	host, port, err := net.SplitHostPort(primary.Addr())
	must(t, err)
	r := rig.New(t, rig.Options{RedisURL: primary.URL(), NoSlack: true})
	diagnose(t, r, 0)
	startRedis(t, "--replicaof", host, port)
	r.Until("the replica to be online", func() bool {
		info, _ := r.App.Store.Info(r.Ctx, "replication")
		return strings.Contains(info["slave0"], "state=online")
	})
	diagnose(t, r, 1).says("Redis WAIT", view.Unhealthy, "unsent")
}

func TestDoctorWritesNothingToRedis(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{RedisURL: startRedis(t).URL(), NoSlack: true})
	r.Agent("")
	changes := func() string {
		info, err := r.App.Store.Info(r.Ctx, "persistence")
		must(t, err)
		return info["rdb_changes_since_last_save"]
	}
	before := changes()
	diagnose(t, r, 0)
	if after := changes(); before == "" || after != before {
		t.Errorf("Redis counted %q changes before doctor, and %q after", before, after)
	}
}

func TestDoctorNamesAReplicaOfAnEarlierFormat(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{RedisURL: startRedis(t).URL(), NoSlack: true})
	must(t, r.App.Store.Heartbeat(r.Ctx, func() *record.Replica { return &record.Replica{ID: r.App.Store.Self(), Host: "old-box"} }, true))
	diagnose(t, r, 1).says("Daemon versions", view.Unhealthy, "old-box")
}
