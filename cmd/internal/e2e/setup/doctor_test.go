package setup

import (
	"encoding/json"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/redisserver"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/need"
	"github.com/assent-bot/assent/internal/testkit/redistest"
	"github.com/assent-bot/assent/internal/view"
)

type diagnosis struct {
	t      *testing.T
	checks []view.Check
}

func diagnose(t *testing.T, r *rig.Rig, wantCode int, flags ...string) diagnosis {
	t.Helper()
	out, errs, code := r.CLI(append([]string{"doctor", "--json"}, flags...)...)
	if code != wantCode {
		t.Errorf("doctor exited with %d:\n%s%s", code, out, errs)
	}
	d := diagnosis{t: t}
	must(t, json.Unmarshal([]byte(out), &d.checks))
	return d
}

func (d diagnosis) says(subject string, health view.Health, text string) {
	d.t.Helper()
	if !slices.ContainsFunc(d.checks, func(c view.Check) bool {
		return c.Subject == subject && c.Health == health && strings.Contains(c.Detail+" "+c.Fix, text)
	}) {
		d.t.Errorf("no %s check of %s says %q:\n%+v", health, subject, text, d.checks)
	}
}

func TestDoctorPassesASoundInstallationAndDisturbsNobody(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{RedisURL: redistest.Real(t).URL(), Admins: `["@leads"]`, Slack: slacksim.Options{
		Scopes: []string{"chat:write", "commands", "usergroups:read"},
		Groups: []slacksim.Group{{ID: "S0LEADS", Handle: "leads", Members: []string{rig.Admin}}},
	}})
	r.Agent("")
	d := diagnose(t, r, 0)
	d.says("Channel "+rig.Channel, view.Healthy, "")
	d.says("Admin @leads", view.Healthy, rig.Admin)
	d.says("Owner "+rig.Owner, view.Unchecked, "users:read")
	d.says("Rules of bea", view.Healthy, "")
	if seen := slices.Concat(r.Slack.Messages(), r.Slack.Private(rig.Owner), r.Slack.Private(rig.Admin)); len(seen)+r.Slack.Connections()+len(r.Calls("")) > 0 {
		t.Errorf("doctor sent %v, opened a socket or called a tool", seen)
	}
}

func TestDoctorGoesOnAfterEachFailureAndGivesItsFix(t *testing.T) {
	t.Parallel()
	redis := redistest.Real(t)
	r := rig.New(t, rig.Options{RedisURL: redis.URL(), Admins: `[nobody@example.com, "@leads"]`, Slack: slacksim.Options{
		Scopes: []string{"chat:write", "users:read", "users:read.email"},
		Users:  []slacksim.User{{ID: rig.Second, Deactivated: true}},
	}})
	r.Agent("rules:\n  - {tool: office.sned, action: block}\n  - {tool: office.send, when: {recipient: a}, action: block}")
	r.Named("cal", "model: local/"+modelsim.MissingModel+"\nservers:\n  gone: {command: no-such-program}\n  office: "+
		strings.Replace(r.Office(), "{", "{only: [serch], ", 1))
	r.Write("dan", "model: [")
	r.Slack.SetChannelError(rig.Channel, "not_in_channel")
	r.Slack.RemoveUser(rig.Owner)
	r.Slack.Fail("apps.connections.open", slacksim.Fault{Error: "invalid_auth"})
	redis.Kill()

	d := diagnose(t, r, 1)
	d.says("Agent files", view.Unhealthy, "dan.yaml")
	d.says("Redis", view.Unhealthy, "redis.url")
	d.says("Slack app token", view.Unhealthy, "connections:write")
	d.says("Slack scopes", view.Unhealthy, "lacks commands, usergroups:read")
	d.says("Channel "+rig.Channel, view.Unhealthy, "/invite")
	d.says("Owner "+rig.Owner, view.Unhealthy, "Copy member ID")
	d.says("Owner "+rig.Second, view.Unhealthy, "deactivated")
	d.says("Admin nobody@example.com", view.Unhealthy, "Slack profile")
	d.says("Admin @leads", view.Unhealthy, "reinstall")
	d.says("Model local/"+modelsim.MissingModel, view.Unhealthy, "has no model")
	d.says("Model local/scripted", view.Healthy, "")
	d.says("Rules of bea", view.Doubtful, `"office.sned"`)
	d.says("Rules of bea", view.Doubtful, `no argument "recipient"`)
	d.says("Server gone of cal", view.Unhealthy, "no-such-program")
	d.says("Server office of cal", view.Doubtful, "serch")
	d.says("Rules of cal", view.Unchecked, "")
}

func TestDoctorSaysWhatARefusedTokenLeavesUnchecked(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{HTTPMode: true})
	r.Agent("")
	r.Slack.Fail("auth.test", slacksim.Fault{Error: "token_revoked"})
	d := diagnose(t, r, 1)
	d.says("Slack bot token", view.Unhealthy, "SLACK_BOT_TOKEN")
	d.says("Slack signing secret", view.Unchecked, "")
	d.says("Slack channels and people", view.Unchecked, "")
}

func startRedis(t *testing.T, args ...string) *redisserver.Server {
	t.Helper()
	need.Program(t, "redis-server", "valkey-server")
	server, err := redisserver.Start(t.Context(), redisserver.Options{Dir: t.TempDir(), Args: args})
	must(t, err)
	t.Cleanup(func() { _ = server.Close() })
	return server
}

func TestDoctorJudgesRedisByItsOwnSettings(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		args    []string
		subject string
		health  view.Health
		code    int
	}{
		{[]string{"--appendonly", "no"}, "Redis persistence", view.Unhealthy, 1},
		{[]string{"--appendfsync", "everysec"}, "Redis persistence", view.Doubtful, 0},
		{[]string{"--rename-command", "CONFIG", ""}, "Redis persistence", view.Unchecked, 0},
		{[]string{"--maxmemory-policy", "volatile-lru", "--maxmemory", "100mb"}, "Redis eviction", view.Unhealthy, 1},
		{[]string{"--maxmemory-policy", "allkeys-lru"}, "Redis eviction", view.Doubtful, 0},
	} {
		t.Run(strings.Join(c.args, " "), func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, rig.Options{RedisURL: startRedis(t, c.args...).URL(), NoSlack: true})
			diagnose(t, r, c.code).says(c.subject, c.health, "")
		})
	}
}

func TestDoctorAdvisesOnAReplicatedRedis(t *testing.T) {
	t.Parallel()
	primary := startRedis(t, "--repl-diskless-sync-delay", "0")
	host, port, err := net.SplitHostPort(primary.Addr())
	must(t, err)
	replica := startRedis(t, "--replicaof", host, port)
	r := rig.New(t, rig.Options{RedisURL: primary.URL(), NoSlack: true})
	r.Until("the replica to connect", func() bool {
		info, _ := r.App.Store.Info(r.Ctx, "replication")
		return info["connected_slaves"] == "1"
	})
	diagnose(t, r, 0).says("Redis replication", view.Doubtful, "min-replicas-to-write 1")
	write(t, r.SettingsPath(), fmt.Sprintf("redis: {url: %q}", replica.URL()))
	diagnose(t, r, 1).says("Redis replication", view.Unhealthy, "is a replica")
}

func TestDoctorNoticesDifferingFilesAndJobsSetAside(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{RedisURL: redistest.Real(t).URL(), NoSlack: true})
	r.Agent("")
	other := t.TempDir()
	must(t, os.CopyFS(other, os.DirFS(r.Dir)))
	r.Agent("ceiling: 3")
	announced := func(n int) func() bool {
		return func() bool { return len(rig.Read(r, view.Replicas)) == n }
	}

	r.ServeFrom(filepath.Join(other, "assent.yaml"))
	r.Until("a heartbeat", announced(1))
	must(t, r.App.Store.Update(r.Ctx, func(tx *store.Tx) error {
		store.SetAside.Append(tx, record.SetAside{Job: record.Job{Kind: record.StepJob, ID: "run"}, At: tx.Now(), Why: "it panicked"})
		return nil
	}))
	d := diagnose(t, r, 0)
	d.says("Daemons", view.Doubtful, "this folder's copy of bea")
	d.says("Jobs", view.Doubtful, "it panicked")

	r.Serve()
	r.Until("a second heartbeat", announced(2))
	diagnose(t, r, 1).says("Daemons", view.Unhealthy, "different copies of bea")
}
