package store

import (
	"context"
	"log/slog"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/redisserver"
	"github.com/assent-bot/assent/internal/testkit/need"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

const (
	shortTerm = 500 * time.Millisecond
	longTerm  = time.Hour
)

// fixture is one server, and a Store on it whose leases do not lapse.
type fixture struct {
	*testing.T
	*Store
	ctx    context.Context
	server *redisserver.Server
	ahead  atomic.Int64
}

// onEach runs a test on a real server and on the in-memory stand-in.
func onEach(t *testing.T, test func(*fixture)) {
	t.Parallel()
	t.Run("real", func(t *testing.T) {
		t.Parallel()
		need.Program(t, "redis-server", "valkey-server")
		server, err := redisserver.Scratch(t.Context(), t.TempDir())
		test(newFixture(t, server, err))
	})
	t.Run("miniredis", func(t *testing.T) {
		t.Parallel()
		server, err := redisserver.Memory()
		test(newFixture(t, server, err))
	})
}

// onDurable is for what only a real server does.
func onDurable(t *testing.T, config ...string) *fixture {
	t.Helper()
	need.Program(t, "redis-server", "valkey-server")
	server, err := redisserver.Start(t.Context(), redisserver.Options{Dir: t.TempDir(), Config: config})
	return newFixture(t, server, err)
}

func newFixture(t *testing.T, server *redisserver.Server, err error) *fixture {
	t.Helper()
	ctx, cancel := context.WithTimeout(context.Background(), 90*time.Second)
	t.Cleanup(cancel)
	f := &fixture{T: t, ctx: ctx, server: server}
	f.must(err)
	t.Cleanup(func() { f.must(server.Close()) })
	f.Store = f.open(server.URL(), longTerm)
	return f
}

// open is another process's Store.
func (f *fixture) open(url string, term time.Duration) *Store {
	f.Helper()
	s, err := Open(f.ctx, config.Redis{URL: url, Namespace: "test"}, Options{
		Log: slog.New(slog.DiscardHandler), LeaseTerm: term, Ahead: func() time.Duration { return time.Duration(f.ahead.Load()) },
	})
	f.must(err)
	f.Cleanup(func() { s.Close() })
	return s
}

func (f *fixture) proxied() (*Store, *redistest.Proxy) {
	proxy := redistest.NewProxy(f, f.server)
	return f.open(proxy.URL(), longTerm), proxy
}

func (f *fixture) must(err error) {
	f.Helper()
	if err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) advance(d time.Duration) { f.ahead.Add(int64(d)) }

func doing(change func(*Tx)) func(*Tx) error {
	return func(tx *Tx) error { change(tx); return nil }
}

func (f *fixture) commit(change func(*Tx)) { f.Helper(); f.must(f.Update(f.ctx, doing(change))) }

func (f *fixture) queue(job record.Job) { f.Helper(); f.commit(func(tx *Tx) { tx.Queue(job) }) }

func read[T any](f *fixture, from func(*Tx) T) T {
	f.Helper()
	found, err := Read(f.ctx, f.Store, from)
	f.must(err)
	return found
}

func (f *fixture) backlog(queue record.Queue) int {
	f.Helper()
	return read(f, func(tx *Tx) int { return tx.Backlog(queue) })
}

func (f *fixture) until(what string, holds func() bool) {
	f.Helper()
	for !holds() {
		if !sleep(f.ctx, 5*time.Millisecond) {
			f.Fatalf("gave up waiting for %s", what)
		}
	}
}

func (f *fixture) untilEmpty(queue record.Queue) {
	f.Helper()
	f.until("an empty queue", func() bool { return f.backlog(queue) == 0 })
}

func next[T any](f *fixture, from <-chan T) (value T) {
	f.Helper()
	select {
	case value = <-from:
	case <-f.ctx.Done():
		f.Fatal("gave up waiting")
	}
	return value
}

// send gives up when the test ends, since nobody reads after that and cleanup waits for the sender.
func send[T any](f *fixture, to chan<- T, value T) {
	select {
	case to <- value:
	case <-f.Context().Done():
	}
}

// background runs a loop until the test ends or stop is called.
func (f *fixture) background(loop func(context.Context)) (stop func()) {
	ctx, cancel := context.WithCancel(f.ctx)
	var running sync.WaitGroup
	running.Go(func() { loop(ctx) })
	stop = func() { cancel(); running.Wait() }
	f.Cleanup(stop)
	return stop
}

// delivery is a job in a handler that waits for the test to give its result.
type delivery struct {
	*Lease
	ctx    context.Context
	result chan<- error
}

func (f *fixture) take(s *Store, queue record.Queue) (deliveries <-chan delivery, stop func()) {
	taken := make(chan delivery, 64)
	return taken, f.background(func(ctx context.Context) {
		s.Work(ctx, Worker{Queue: queue, Slots: 8, Handle: func(ctx context.Context, lease *Lease) error {
			result := make(chan error, 1)
			send(f, taken, delivery{lease, ctx, result})
			select {
			case err := <-result:
				return err
			case <-f.Context().Done():
				return nil
			}
		}})
	})
}

const counter Key[int] = "counter"

func increment(tx *Tx) {
	n := counter.OrNew(tx)
	*n++
	counter.Put(tx, n)
}

func (f *fixture) count() int { f.Helper(); return *read(f, counter.OrNew) }

func step(id string) record.Job { return record.Job{Kind: record.StepJob, ID: id} }

func together(n int, do func(int)) {
	var all sync.WaitGroup
	for i := range n {
		all.Go(func() { do(i) })
	}
	all.Wait()
}
