package tools

import (
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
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
	if result := r.outlast(conn, "sim.search", args); result.Outcome != Unknown {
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

func TestABannerWithNoNewlineIsPassedOver(t *testing.T) {
	for _, banner := range []string{`Server {v1} "ready`, `{"level":"info"}`, `\357\273\277`} {
		overStdio(t).after(`printf '`+banner+`'`).want(Done, "search", `{}`)
	}
}

func TestAServerBehindALauncherDiesWithTheDaemon(t *testing.T) {
	if dir := os.Getenv("DAEMON_IN"); dir != "" {
		r := overStdio(t).after("trap '' TERM HUP; exec 3> held; sleep 600 & true")
		r.server.Cwd = dir
		r.names()
		check(t, syscall.Kill(os.Getpid(), syscall.SIGKILL))
	}
	dir := t.TempDir()
	check(t, syscall.Mkfifo(filepath.Join(dir, "held"), 0o600))
	fifo, err := os.OpenFile(filepath.Join(dir, "held"), os.O_RDONLY|syscall.O_NONBLOCK, 0)
	check(t, err)
	defer fifo.Close()
	daemon := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
	daemon.Env = append(os.Environ(), "DAEMON_IN="+dir, "TMPDIR="+dir)
	if said, err := daemon.CombinedOutput(); err == nil || daemon.ProcessState.Exited() {
		t.Fatalf("the daemon was not killed: %v, %s", err, said)
	}
	check(t, fifo.SetReadDeadline(time.Now().Add(time.Minute)))
	_, err = io.ReadAll(fifo) // it ends only when the grandchild does
	check(t, err)
}

func TestAChildStartsInItsCwd(t *testing.T) {
	r := overStdio(t)
	r.server.Cwd = t.TempDir()
	script := fmt.Sprintf("#!/bin/sh\necho > here\nexec %q \"$@\"\n", r.server.Command)
	check(t, os.WriteFile(filepath.Join(r.server.Cwd, "server"), []byte(script), 0o700))
	r.server.Command = "./server"
	r.names()
	if !exists(filepath.Join(r.server.Cwd, "here")) {
		t.Fatal("it started elsewhere")
	}
}

func TestACallThatNeverLeftIsUnsent(t *testing.T) {
	r := overStdio(t)
	conn := r.acquire()
	check(t, conn.session.link.(*child).cmd.Process.Signal(syscall.SIGSTOP)) // so that it does not end with its input
	check(t, conn.session.link.(*child).pipes.stdin.Close())
	if result := conn.Call(t.Context(), "sim.send", nil, 0); result.Outcome != Unsent {
		t.Fatalf("got %+v", result)
	}
	check(t, conn.session.link.(*child).cmd.Process.Kill())
	conn.Release()
	r.want(Done, "search", `{}`)
	r.wantCalls(1)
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

func TestACommandThatCannotStartGetsItsFix(t *testing.T) {
	for fix, server := range map[string]config.Server{
		"install it":         {Command: "no-such-server"},
		"other words to":     {Command: "npx -y server"},
		"make it executable": {Command: os.DevNull},
		"change cwd":         {Command: "sh", Cwd: "/no/such/folder"},
		"speaks MCP":         {Command: "echo"},
	} {
		newRig(t, server).wantError(`server "sim"`, strconv.Quote(server.Command), fix)
	}
}
