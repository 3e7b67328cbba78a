package tools

import (
	"encoding/json"
	"errors"
	"io"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/assent-bot/assent/config"
)

// after runs a shell script, in the pool's folder, before the server.
func (r *rig) after(script string) *rig {
	r.server.Args = append([]string{"-c", script + `; exec "$@"`, "sh", r.server.Command}, r.server.Args...)
	r.server.Command = "sh"
	return r
}

func (r *rig) starts() int {
	lines, _ := os.ReadFile(filepath.Join(r.options.Dir, "starts"))
	return strings.Count(string(lines), "\n")
}

func gone(pid int) bool { return errors.Is(syscall.Kill(pid, 0), syscall.ESRCH) }

func TestAChildGetsItsOwnVariablesAndNoSecrets(t *testing.T) {
	t.Setenv("SLACK_BOT_TOKEN", "xoxb-secret")
	t.Setenv("ASSENT_REDIS_URL", "redis://:secret@127.0.0.1")
	r := overStdio(t)
	r.server.Env["Mail_Token"], r.server.Env["HOME"] = "its own", "/elsewhere"
	env := r.want(Done, "env", "").Text
	if strings.Contains(env, "secret") {
		t.Errorf("a secret got through:\n%s", env)
	}
	for _, want := range []string{"Mail_Token=its own", "HOME=/elsewhere", "PATH=" + os.Getenv("PATH")} {
		if !strings.Contains(env, want) {
			t.Errorf("%q is missing", want)
		}
	}
}

func TestManyCallersAndAgentsStartOneChild(t *testing.T) {
	r := overStdio(t).after("echo >> starts")
	var callers sync.WaitGroup
	for i := range 20 {
		server := r.server
		server.Timeout, server.Only = time.Duration(i), []string{"search"}
		callers.Go(func() {
			if tools, err := r.pool.List(t.Context(), Target{Name: "mail", Server: server}); len(tools.Tools) != 1 {
				t.Errorf("got %v, %v", tools, err)
			}
		})
	}
	callers.Wait()
	r.want(Done, "search", `{}`)
	if r.starts() != 1 {
		t.Fatalf("it was started %d times", r.starts())
	}
}

func TestAChildThatDiedWhileIdleIsStartedAgain(t *testing.T) {
	r := overStdio(t)
	conn := r.acquire()
	conn.Release()
	check(t, conn.session.link.(*child).cmd.Process.Kill())
	<-conn.session.closed
	r.want(Done, "search", `{}`)
	r.wantCalls(1)
}

func TestAnIdleChildIsStoppedButNotABusyOne(t *testing.T) {
	r := overStdio(t)
	r.pool = NewPool(Options{Idle: time.Millisecond})
	waiting := r.startWaiting(t.Context())
	r.endWaiting()
	if result := <-waiting; result.Outcome != Done {
		t.Fatalf("got %+v", result)
	}
	eventually(t, "the child is gone", func() bool { return gone(r.calls()[0].PID) })
	r.want(Done, "search", `{}`)
}

func TestAChildIsEndedWithItsWholeGroup(t *testing.T) {
	r := overStdio(t).after("trap '' TERM; sleep 600 > held & true")
	held := filepath.Join(r.options.Dir, "held")
	check(t, syscall.Mkfifo(held, 0o600))
	r.names()
	fifo, err := os.Open(held)
	check(t, err)
	defer fifo.Close()
	r.pool.Close()
	_, err = io.ReadAll(fifo) // it ends only when the grandchild does
	check(t, err)
}

func TestAChildThatStoppedReadingCannotOutlastTheTimeout(t *testing.T) {
	r := overStdio(t)
	conn := r.acquire()
	process := conn.session.link.(*child).cmd.Process
	check(t, process.Signal(syscall.SIGSTOP))
	args := json.RawMessage(`{"query":"` + strings.Repeat("x", 1<<20) + `"}`)
	if result := conn.Call(t.Context(), "sim.search", args, 200*time.Millisecond); result.Outcome != Unknown {
		t.Fatalf("got %+v", result)
	}
	conn.Release()
	r.want(Done, "search", `{}`)
	if !gone(process.Pid) {
		t.Fatal("the next call ran beside the one that was given up")
	}
}

func TestABannerOnStandardOutputIsPassedOver(t *testing.T) {
	overStdio(t).after(`echo 'Server v1 ready'; echo '{"level":"info"}'; echo`).want(Done, "search", `{}`)
}

func TestAFailingStartSaysWhyAndThenFailsFast(t *testing.T) {
	r := overStdio(t).after("echo >> starts; seq 5000 >&2; echo 'MAIL_TOKEN is not set' >&2; exit 7")
	for range 10 {
		_, err := r.pool.Acquire(t.Context(), Target{Name: "sim", Server: r.server})
		if err == nil || !strings.Contains(err.Error(), "MAIL_TOKEN is not set") ||
			!strings.Contains(err.Error(), "exit status 7") || len(err.Error()) > 2*tailSize {
			t.Fatalf("got %v", err)
		}
	}
	if r.starts() >= 10 {
		t.Fatalf("it was started %d times", r.starts())
	}
	eventually(t, "it is tried again", func() bool {
		_, _ = r.pool.List(t.Context(), Target{Name: "sim", Server: r.server})
		return r.starts() > failuresBeforePause
	})
}

func TestAMissingCommandIsNamed(t *testing.T) {
	r := newRig(t, config.Server{Command: "no-such-server"})
	if _, err := r.pool.List(t.Context(), Target{Name: "sim", Server: r.server}); err == nil || !strings.Contains(err.Error(), `"no-such-server"`) {
		t.Fatalf("got %v", err)
	}
}
