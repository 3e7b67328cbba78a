package tools

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assent-bot/assent/config"
)

// runs stands in for the store: a run is live until it is ended.
type runs struct {
	ended sync.Map
	asked atomic.Int32
}

func (s *runs) live(_ context.Context, ids []string) []string {
	s.asked.Add(1)
	return slices.DeleteFunc(ids, func(id string) bool { _, ended := s.ended.Load(id); return ended })
}

// outlast returns once several sweeps have asked about the runs.
func (s *runs) outlast(t testing.TB) {
	from := s.asked.Load()
	eventually(t, "the pool has swept", func() bool { return s.asked.Load() > from+3 })
}

// sweptOften gives the rig a pool to which every unused server is idle at once.
func (r *rig) sweptOften() *runs {
	s := &runs{}
	r.pool = NewPool(Options{Dir: r.options.Dir, Idle: time.Millisecond, Live: s.live})
	return s
}

func (r *rig) stateful() *rig {
	r.server.Stateful = new(true)
	return r
}

func (r *rig) in(run string) Target {
	return Target{Agent: "bea", Run: run, Name: "sim", Server: r.server}
}

// callIn makes a call in a run, and returns the connection that it has given back.
func (r *rig) callIn(run, tool string) *Conn {
	r.Helper()
	conn, err := r.pool.Acquire(r.Context(), r.in(run))
	check(r, err)
	defer conn.Release()
	if result := conn.Call(r.Context(), "sim."+tool, nil, time.Minute); result.Outcome != Done {
		r.Fatalf("%s ended %+v", tool, result)
	}
	return conn
}

func (r *rig) hosts() int {
	r.pool.mu.Lock()
	defer r.pool.mu.Unlock()
	return len(r.pool.hosts)
}

func TestAStatefulServerBelongsToOneRunAndEndsWithIt(t *testing.T) {
	overBoth(t, func(t *testing.T, r *rig) {
		runs := r.stateful().sweptOften()
		first, second := r.callIn("first", "search"), r.callIn("second", "search")
		if first.Session() == "" || first.Session() == second.Session() || first.session.link == second.session.link {
			t.Fatalf("the sessions are %q and %q", first.Session(), second.Session())
		}
		runs.ended.Store("second", true)
		<-second.session.closed
		runs.outlast(t)
		if again := r.callIn("first", "search"); again.Session() != first.Session() {
			t.Fatal("a live run lost its session")
		}
		runs.ended.Store("first", true)
		<-first.session.closed
		eventually(t, "the pool is empty", func() bool { return r.hosts() == 0 })
	})
}

func TestALostSessionIsNeverReplacedUnderItsID(t *testing.T) {
	for name, lose := range map[string]func(*testing.T) (*rig, func(*Conn)){
		"the process is killed": func(t *testing.T) (*rig, func(*Conn)) {
			return overStdio(t), func(c *Conn) {
				check(t, c.session.link.(*child).cmd.Process.Kill())
				<-c.session.closed
			}
		},
		"the entry is edited": func(t *testing.T) (*rig, func(*Conn)) {
			r := overStdio(t)
			return r, func(*Conn) { r.server.Env = map[string]string{"TOKEN": "rotated"} }
		},
		"the server forgets it": func(t *testing.T) (*rig, func(*Conn)) {
			r := overHTTP(t)
			return r, func(*Conn) { r.web.ForgetSessions() }
		},
	} {
		t.Run(name, func(t *testing.T) {
			r, lose := lose(t)
			before := r.stateful().callIn("run", "search")
			lose(before)
			if after := r.callIn("run", "search"); after.Session() == before.Session() {
				t.Fatal("the id stayed the same")
			}
			<-before.session.closed
		})
	}
}

func TestATimeoutKeepsARunsSession(t *testing.T) {
	overBoth(t, func(t *testing.T, r *rig) {
		conn, err := r.pool.Acquire(t.Context(), r.stateful().in("run"))
		check(t, err)
		result := r.outlast(conn, "sim.wait", json.RawMessage(`{"name":"never"}`))
		conn.Release()
		if result.Outcome != Unknown || r.callIn("run", "search").Session() != conn.Session() {
			t.Fatalf("the session was replaced after %+v", result)
		}
	})
}

func TestAPassingOutageKeepsARunsSession(t *testing.T) {
	var down atomic.Bool
	handler := handlerOf(serverWith(nil, "click"), nil)
	r := behind(t, http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		if down.Load() {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		handler.ServeHTTP(w, request)
	})).stateful()
	before := r.callIn("run", "click")
	down.Store(true)
	if _, err := r.pool.Acquire(t.Context(), r.in("run")); err == nil {
		t.Fatal("got a connection to a server that is down")
	}
	down.Store(false)
	if r.callIn("run", "click").Session() != before.Session() {
		t.Fatal("the session was replaced")
	}
}

func TestARunTakesOverTheProcessThatListedItsTools(t *testing.T) {
	r := overStdio(t).after("echo >> starts").stateful()
	r.names()
	if r.pool.TryAcquire(r.in("first")) != nil {
		t.Fatal("a run was lent a process that is not its own")
	}
	r.callIn("first", "search")
	if r.starts() != 1 {
		t.Fatalf("it was started %d times", r.starts())
	}
	r.names()
	r.callIn("second", "search")
	if calls := r.wantCalls(2); calls[0].PID == calls[1].PID {
		t.Fatal("two runs shared a process")
	}
}

func TestStatefulRunsAreBounded(t *testing.T) {
	r := overHTTP(t).stateful()
	runs := r.sweptOften()
	try := func(agent string, run int, name string) error {
		conn, err := r.pool.Acquire(t.Context(), Target{Agent: agent, Run: fmt.Sprint(agent, run), Name: name, Server: r.server})
		if err == nil {
			conn.Release()
		}
		return err
	}
	for _, agent := range []string{"bea", "cal"} {
		for run := range maxStatefulRunsPerAgent {
			check(t, try(agent, run, "sim"))
		}
		if err := try(agent, maxStatefulRunsPerAgent, "sim"); !errors.Is(err, ErrFull) {
			t.Fatalf("past an agent's share, got %v", err)
		}
	}
	if err := try("dee", 0, "sim"); !errors.Is(err, ErrFull) {
		t.Fatalf("past the replica's limit, got %v", err)
	}
	check(t, try("bea", 0, "second"))
	runs.ended.Store("cal0", true)
	eventually(t, "an ended run has made room", func() bool { return try("dee", 0, "sim") == nil })
}

func TestASharedServerStaysWhileARunThatUsedItIsLive(t *testing.T) {
	r := overStdio(t)
	runs := r.sweptOften()
	first := r.callIn("run", "search")
	runs.outlast(t)
	if again := r.callIn("run", "search"); again.session != first.session || again.Session() != "" {
		t.Fatalf("got another process, or the id %q", again.Session())
	}
	runs.ended.Store("run", true)
	<-first.session.closed
	eventually(t, "the pool is empty", func() bool { return r.hosts() == 0 })
}

func TestABusyServerForgetsEndedRuns(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(Options{Live: func(context.Context, []string) []string { return nil }})
		defer pool.Close()
		for run := range 10 * runsSlack {
			h, err := pool.holdToCall(Target{Run: fmt.Sprint(run), Server: config.Server{Command: "unused"}})
			check(t, err)
			pool.mu.Lock()
			kept := len(h.runs)
			pool.mu.Unlock()
			if kept > 2*runsSlack {
				t.Fatalf("it keeps %d runs", kept)
			}
			h.release()
			time.Sleep(sweepEvery / 10)
		}
	})
}

func TestAFloodDelaysAnotherAgentByOneCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(Options{})
		defer pool.Close()
		h := pool.holdToList(Target{Server: config.Server{Command: "unused"}})
		check(t, h.takeSlot(t.Context(), "flood"))
		served := make(chan string, 1)
		for _, agent := range append(slices.Repeat([]string{"flood"}, 20), "quiet") {
			go func() {
				if h.takeSlot(t.Context(), agent) == nil {
					served <- agent
				}
			}()
			synctest.Wait()
		}
		h.slots.Release("flood")
		if agent := <-served; agent != "quiet" {
			t.Fatalf("%s came next", agent)
		}
	})
}

func TestTryAcquireNeedsAnOpenChildAndAFreeSlot(t *testing.T) {
	overBoth(t, func(t *testing.T, r *rig) {
		if r.pool.TryAcquire(r.in("run")) != nil {
			t.Fatal("got a connection to a server that was never started")
		}
		r.names()
		conn := r.pool.TryAcquire(r.in("run"))
		if (conn == nil) != (r.web != nil) {
			t.Fatalf("got %v", conn)
		}
		if conn == nil {
			return
		}
		if r.pool.TryAcquire(r.in("run")) != nil {
			t.Fatal("the only slot was given out twice")
		}
		if result := conn.Call(t.Context(), "sim.crash", nil, 0); result.Outcome != Unknown {
			t.Fatalf("got %+v", result)
		}
		conn.Release()
		if r.pool.TryAcquire(r.in("run")) != nil {
			t.Fatal("got a connection to a dead server")
		}
	})
}
