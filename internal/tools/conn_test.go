package tools

import (
	"context"
	"encoding/json"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/testkit/need"
)

func TestArgumentsArriveAsTheyWereWritten(t *testing.T) {
	const args = `{"order":9007199254740993,"amount":1.10,"z":1e400,"a":"<é> & \u00e9"}`
	overBoth(t, func(_ *testing.T, r *rig) {
		r.want(Done, "refund", args)
		if got := r.wantCalls(1)[0].Args; string(got) != args {
			r.Fatalf("the server got %s", got)
		}
	})
}

func TestAToolErrorIsFailedAndKeepsTheConnection(t *testing.T) {
	overBoth(t, func(t *testing.T, r *rig) {
		first := r.acquire()
		first.Release()
		if result := r.want(Failed, "fail", ""); result.Text != "the tool failed, as asked" {
			t.Fatalf("got %q", result.Text)
		}
		if r.acquire().session != first.session {
			t.Fatal("the connection was replaced")
		}
	})
}

func TestWhatCannotBeSentIsUnsent(t *testing.T) {
	r := overStdio(t)
	r.server.Only = []string{"search"}
	r.want(Unsent, "send", `{"to":"a@acme.example"}`)
	r.server.Only, r.server.Except = nil, []string{"send"}
	r.want(Unsent, "send", `{"to":"a@acme.example"}`)
	r.want(Unsent, "absent", `{}`)
	r.want(Unsent, "search", `{"query":`)
	conn := r.acquire()
	stopped, stop := context.WithCancel(t.Context())
	stop()
	for _, result := range []Result{conn.Call(t.Context(), "search", nil, 0), conn.Call(stopped, "sim.search", nil, 0)} {
		if result.Outcome != Unsent {
			t.Errorf("got %+v", result)
		}
	}
	r.wantCalls(0)
}

func TestADroppedCallIsUnknownAndNeverSentAgain(t *testing.T) {
	overBoth(t, func(t *testing.T, r *rig) {
		r.want(Done, "search", `{}`) // so that the next call goes over a connection that was used before
		r.want(Unknown, "crash", `{}`)
		r.want(Done, "search", `{}`)
		if calls := r.wantCalls(3); calls[1].Tool != "crash" || calls[2].Tool != "search" {
			t.Fatalf("the server got %v", calls)
		}
	})
}

func TestATimeoutIsUnknownAndSparesOtherCalls(t *testing.T) {
	overBoth(t, func(t *testing.T, r *rig) {
		r.server.Concurrency = 2
		patient := r.startWaiting(t.Context())
		hasty := r.acquire()
		result := r.outlast(hasty, "sim.wait", json.RawMessage(`{"name":"go"}`))
		hasty.Release()
		if result.Outcome != Unknown || !strings.Contains(result.Text, "no answer within") {
			t.Fatalf("got %+v", result)
		}
		if r.acquire().session == hasty.session {
			t.Fatal("a later call got the same connection")
		}
		r.endWaiting()
		if result := <-patient; result.Outcome != Done {
			t.Fatalf("the other call got %+v", result)
		}
	})
}

func TestTheTimeoutCountsFromTheCall(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		s := newSession(t.Context(), config.Server{Timeout: time.Minute})
		time.Sleep(29 * time.Minute)
		began := time.Now()
		_, err := s.request(t.Context(), time.Minute, func(ctx context.Context) error {
			<-ctx.Done()
			return ctx.Err()
		})
		if waited := time.Since(began); err == nil || waited != time.Minute {
			t.Fatalf("got %v after %s", err, waited)
		}
	})
}

func TestClosingThePoolEndsCallsAsUnknown(t *testing.T) {
	overBoth(t, func(t *testing.T, r *rig) {
		waiting := r.startWaiting(t.Context())
		go r.pool.Close()
		if result := <-waiting; result.Outcome != Unknown {
			t.Fatalf("got %+v", result)
		}
		r.endWaiting()
		if _, err := r.pool.Acquire(t.Context(), Target{Name: "sim", Server: r.server}); err == nil {
			t.Fatal("a closed pool gave a connection")
		}
	})
}

func TestCallersWaitForASlot(t *testing.T) {
	r := overStdio(t)
	held := r.acquire()
	brief, cancel := context.WithTimeout(t.Context(), 20*time.Millisecond)
	defer cancel()
	if _, err := r.pool.Acquire(brief, Target{Name: "other", Server: r.server}); !errors.Is(err, context.DeadlineExceeded) {
		t.Fatalf("got %v while the only slot was held", err)
	}
	if len(r.names()) == 0 {
		t.Fatal("listing needs no slot, yet gave no tools")
	}
	held.Release()
	held.Release()
	r.want(Done, "search", `{}`)
}

func TestSlotsGoInTheOrderAskedFor(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		pool := NewPool(Options{})
		defer pool.Close()
		h := pool.holdToList(Target{Server: config.Server{Command: "unused"}})
		check(t, h.takeSlot(t.Context(), "bea"))
		served := make(chan int)
		for place := range 20 {
			go func() {
				if h.takeSlot(t.Context(), "bea") == nil {
					served <- place
				}
			}()
			synctest.Wait()
		}
		for place := range 20 {
			h.slots.Release("bea")
			if got := <-served; got != place {
				t.Errorf("caller %d was served in place %d", got, place)
			}
		}
	})
}

func TestALongResultIsCutAndAHugeOneIsUnknown(t *testing.T) {
	overBoth(t, func(t *testing.T, r *rig) {
		result := r.want(Done, "big", `{"bytes":1000000}`)
		if len(result.Text) > maxResult+200 || !strings.Contains(result.Text, "900000 of this result's 1000000 bytes") || result.JSON != nil {
			t.Fatalf("got %d bytes, ending in %q", len(result.Text), result.Text[len(result.Text)-200:])
		}
		r.want(Unknown, "big", `{"bytes":17000000}`)
		r.want(Done, "big", `{"bytes":1}`)
	})
}

func TestTheOfficialFilesystemServer(t *testing.T) {
	r := newRig(t, config.Server{Command: need.Program(t, "mcp-server-filesystem"), Args: []string{"."}})
	conn := r.acquire()
	read, _ := conn.Tool("sim.read_text_file")
	write, _ := conn.Tool("sim.write_file")
	conn.Release()
	if !read.Claims.ReadOnly || read.Claims.Destructive || !write.Claims.Destructive || write.Claims.OpenWorld {
		t.Errorf("claims: read %+v, write %+v", read.Claims, write.Claims)
	}

	r.want(Done, "write_file", `{"path":"a.txt","content":"héllo"}`)
	r.want(Done, "move_file", `{"source":"a.txt","destination":"b.txt"}`)
	if content, err := os.ReadFile(filepath.Join(r.options.Dir, "b.txt")); string(content) != "héllo" {
		t.Fatalf("the disk has %q, %v", content, err)
	}
	if result := r.want(Done, "read_text_file", `{"path":"b.txt"}`); result.Text != "héllo" || string(result.JSON) != `{"content":"héllo"}` {
		t.Fatalf("got %q and %s", result.Text, result.JSON)
	}
	r.want(Failed, "read_text_file", `{"path":"a.txt"}`)
}

func BenchmarkCall(b *testing.B) {
	for name, over := range map[string]func(testing.TB) *rig{"stdio": overStdio, "http": overHTTP} {
		b.Run(name, func(b *testing.B) {
			r := over(b)
			r.names()
			b.ReportAllocs()
			for b.Loop() {
				r.want(Done, "send", `{"to":"ana@partner.example","subject":"Re: March invoice","body":"Here it is."}`)
			}
		})
	}
}

func BenchmarkList(b *testing.B) {
	r := overStdio(b)
	r.names()
	b.ReportAllocs()
	for b.Loop() {
		_, err := r.pool.List(b.Context(), Target{Name: "sim", Server: r.server})
		check(b, err)
	}
}
