package faults

import (
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/redisserver"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/need"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

// midCall has a replica in the middle of a call that ends when the file "go" exists. A search follows it.
func midCall(t *testing.T) (r *rig.Rig, holder *process, run string) {
	t.Helper()
	r = rig.New(t, rig.Options{RedisURL: redistest.Real(t).URL()})
	r.Agent("rules: [{tool: office.wait, action: allow}, {tool: office.search, action: allow}]")
	holder = serve(r)
	run = r.Start(rig.Step{rig.Call("wait", `{"name":"go"}`)}, rig.Step{rig.Call("search", `{"query":"after"}`)})
	r.Until("the call to start", func() bool { return len(r.Calls("wait")) == 1 })
	return r, holder, run
}

func wantSentOnce(r *rig.Rig, run string, want record.State) {
	r.T.Helper()
	ended := r.Ended(run)
	call := rig.Read(r, store.Call(record.CallID(run, 1, 1)).OrNew)
	if ended.State != record.RunDone || call.State != want || len(r.Calls("wait")) != 1 || len(r.Calls("search")) != 1 {
		r.T.Errorf("the run is %s and its call %s, and the tool saw %v", ended.State, call.State, r.Calls(""))
	}
}

func TestADeadReplicasCallIsTakenOverAndNotSentAgain(t *testing.T) {
	t.Parallel()
	r, holder, run := midCall(t)
	serve(r)
	holder.end(syscall.SIGKILL)
	died := time.Now()
	wantSentOnce(r, run, record.Unknown)
	t.Logf("another replica had finished the run %.1f seconds after the kill", time.Since(died).Seconds())
}

func TestAReplicaThatWakesPastItsLeaseChangesNothing(t *testing.T) {
	t.Parallel()
	r, holder, run := midCall(t)
	serve(r)
	holder.signal(syscall.SIGSTOP)
	r.Ended(run)
	r.Must(touch(r, "go"))
	holder.signal(syscall.SIGCONT)
	if code := holder.end(syscall.SIGTERM); code != 0 {
		t.Errorf("it ended with %d", code)
	}
	wantSentOnce(r, run, record.Unknown)
}

func TestSIGTERMLetsARunningCallFinish(t *testing.T) {
	t.Parallel()
	r, holder, run := midCall(t)
	holder.signal(syscall.SIGTERM)
	holder.awaitLog("stopping")
	r.Must(r.Slack.AwaitConnections(r.Ctx, 0))
	r.Must(touch(r, "go"))
	<-holder.exited
	if !holder.cmd.ProcessState.Success() || len(r.Calls("search")) != 0 || len(rig.Read(r, (*store.Tx).LiveReplicas)) != 0 {
		t.Errorf("it ended with %s, took new work or did not leave:\n%s", holder.cmd.ProcessState, holder.log())
	}
	serve(r)
	wantSentOnce(r, run, record.Done)
}

// watched is a master, its replica and a Sentinel, with a daemon that finds them through the Sentinel.
type watched struct {
	*rig.Rig
	master, replica, sentinel *redisserver.Server
}

func underSentinel(t *testing.T) watched {
	t.Helper()
	need.Program(t, "redis-server", "valkey-server")
	start := func(options redisserver.Options) *redisserver.Server {
		options.Dir = t.TempDir()
		server, err := redisserver.Start(t.Context(), options)
		if err != nil {
			t.Fatal(err)
		}
		t.Cleanup(func() { server.Close() })
		return server
	}
	w := watched{master: start(redisserver.Options{})}
	master := strings.Replace(w.master.Addr(), ":", " ", 1)
	w.replica = start(redisserver.Options{Config: []string{"replicaof " + master}})
	w.sentinel = start(redisserver.Options{Sentinel: true, Config: []string{
		"sentinel monitor main " + master + " 1", "sentinel down-after-milliseconds main 60000", "sentinel failover-timeout main 5000",
	}})
	w.Rig = rig.New(t, rig.Options{Redis: `{sentinel: {master: main, addresses: ["` + w.sentinel.Addr() + `"]}}`})
	w.Agent("")
	w.Until("the replica to be online", func() bool {
		info, _ := w.App.Store.Info(w.Ctx, "replication")
		return strings.Contains(info["slave0"], "state=online")
	})
	w.Serve()
	return w
}

func TestAWaitingRunOutlivesASentinelFailover(t *testing.T) {
	t.Parallel()
	w := underSentinel(t)
	sentinel := redis.NewSentinelClient(&redis.Options{Addr: w.sentinel.Addr()})
	defer sentinel.Close()
	run := w.Start(rig.Step{rig.Mail("before@partner.example", "Hello"), rig.Mail("after@partner.example", "Hello")})
	before, after := w.Card("before@"), w.Card("after@")
	w.Until("the Sentinel to know the replica", func() bool { return len(sentinel.Replicas(w.Ctx, "main").Val()) == 1 })
	w.Tap(before, "approve")
	w.Until("the first call to start", func() bool { return len(w.Calls("send")) == 1 })

	w.master.Kill()
	w.Must(sentinel.Set(w.Ctx, "main", "down-after-milliseconds", "1000").Err()) // only now, so that a busy machine causes no failover
	w.Until("the replica to take over", func() bool { return w.App.Store.Writable(w.Ctx) == nil })
	w.Tap(before, "approve")
	w.Tap(after, "approve")
	w.Becomes(after, "It ran")
	if ended, sent := w.Ended(run), w.Ran("send", "to"); ended.State != record.RunDone || !slices.Equal(sent, []string{"before@partner.example", "after@partner.example"}) {
		t.Errorf("the run is %s, and mail went to %q", ended.State, sent)
	}
}

func TestACallIsNotSentUntilAReplicaOfRedisHasItsStart(t *testing.T) {
	t.Parallel()
	w := underSentinel(t)
	run := w.Start(rig.Step{rig.Call("write", `{"path":"report","content":"text"}`)})
	card := w.Card("report")
	w.Must(syscall.Kill(w.replica.PID(), syscall.SIGSTOP))
	w.Tap(card, "approve")
	w.Showing("no Redis replica confirmed the write")
	if len(w.Calls("")) != 0 || exists(w.Rig, "report") {
		t.Fatalf("the tool saw %v", w.Calls(""))
	}
	w.Must(syscall.Kill(w.replica.PID(), syscall.SIGCONT))
	if told := w.Finish(run); len(w.Calls("")) != 1 || !exists(w.Rig, "report") {
		t.Errorf("with the replica back, the tool saw %v, and the model was told %q", w.Calls(""), told)
	}
}
