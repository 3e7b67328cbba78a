package runner

import (
	"context"
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/tools"
)

// A call that came through the MCP route is a job like any other, but starts only while its caller waits.
// Only the replica that holds the caller's connection knows that, so the job is passed on until it gets there.
// If the run's stateful server is on another replica, the caller's one vouches for it, and the result comes back through Redis.

const (
	vouchFor    = 2 * time.Second
	relayLife   = 5 * time.Minute // of a result, whose caller may be waiting for Redis
	reserveWait = 2 * time.Second // which a slow server adds to the time until a card

	// runToCome stands for a session's run before that is known. Owners hear of a lapsed login only within a run.
	runToCome = "outside"

	// ReviewInstructions explains the review argument to an outside agent's model.
	ReviewInstructions = reviewFields
	// CallerLeft is why a call is withdrawn when its request is gone.
	CallerLeft = "its caller stopped waiting"
)

// Waiter is a request on this replica that waits for one call's result.
type Waiter struct {
	ID string // for the call's record

	runner   *Runner
	present  context.Context
	reserved atomic.Pointer[tools.Conn]
	result   atomic.Pointer[json.RawMessage]
}

// NewWaiter lets a call that names the Waiter start until present ends. The caller must call Close.
func (r *Runner) NewWaiter(present context.Context) *Waiter {
	w := &Waiter{ID: record.NewID(), runner: r, present: present}
	r.callers.Store(w.ID, w)
	return w
}

// Close forgets the Waiter.
func (w *Waiter) Close() {
	w.Unreserve()
	w.runner.callers.Delete(w.ID)
}

// Reserve takes a free slot at a tool's server, so that the call can start in the commit that judges it.
// Without one, the call only takes the longer way through the queue. A stateful server's slot belongs to a run, so none is taken.
func (w *Waiter) Reserve(agent *config.Agent, tool string) {
	name, _, _ := strings.Cut(tool, ".")
	target := outsideTarget(agent, name)
	if stateful := target.Server.Stateful; stateful != nil && *stateful {
		return
	}
	ctx, cancel := context.WithTimeout(w.present, reserveWait)
	defer cancel()
	if conn, err := w.runner.pool.AcquireIfFree(ctx, target); err == nil {
		w.reserved.Store(conn)
	}
}

// Unreserve gives back a slot that the call did not take.
func (w *Waiter) Unreserve() {
	if conn := w.reserved.Swap(nil); conn != nil {
		conn.Release()
	}
}

// Result returns a final call's result as its server wrote it, or nil if the server gave none.
func (w *Waiter) Result(ctx context.Context, call *record.Call) (json.RawMessage, error) {
	if call.State != record.Done && call.State != record.Failed {
		return nil, nil
	}
	if result := w.result.Load(); result != nil {
		return *result, nil
	}
	return store.Read(ctx, w.runner.store, func(tx *store.Tx) json.RawMessage { return store.Relay(call.ID).OrNew(tx).Result })
}

// Listing asks one of an outside agent's servers what it offers.
func (r *Runner) Listing(ctx context.Context, agent *config.Agent, server string) (tools.Listing, error) {
	return r.pool.List(ctx, outsideTarget(agent, server))
}

// StillOffers reports whether a tool's server has it as it was when listed.
func (r *Runner) StillOffers(ctx context.Context, agent *config.Agent, tool record.Tool) (bool, error) {
	server, _, _ := strings.Cut(tool.Name, ".")
	listing, err := r.Listing(ctx, agent, server)
	return slices.ContainsFunc(listing.Tools, func(now record.Tool) bool { return sameTool(now, tool) }), err
}

func outsideTarget(agent *config.Agent, server string) tools.Target {
	return tools.Target{Agent: agent.Name, Run: runToCome, Name: server, Server: agent.Servers[server]}
}

func (s *sending) routed() bool { return s.call.Via == record.ViaMCP }

// findWaiter looks for the call's caller on this replica.
func (s *sending) findWaiter() {
	if known, ok := s.callers.Load(s.call.Waiter); ok {
		s.waiter = known.(*Waiter)
	}
}

// takeReserved returns the slot that the call's caller holds, or nil.
func (s *sending) takeReserved() *tools.Conn {
	if s.waiter == nil {
		return nil
	}
	conn := s.waiter.reserved.Swap(nil)
	if conn != nil {
		conn.UsedBy(s.call.Run())
	}
	return conn
}

// callerElsewhere reports whether the call's job belongs on its caller's replica, which is not this one.
func (s *sending) callerElsewhere(memory *record.Memory, relay *record.Relay) bool {
	if !s.routed() || s.waiter != nil {
		return false
	}
	return memory.Sessions[s.target.Name].Replica != s.store.Self() || !s.store.Now().Before(relay.AwaitedUntil)
}

// vouch tells the replica that has the call's session that its caller is still here.
func (s *sending) vouch(ctx context.Context, lease *store.Lease) error {
	if here := s.waiter != nil && s.waiter.present.Err() == nil; !here {
		return nil
	}
	return lease.Update(ctx, func(tx *store.Tx) error {
		relay := store.Relay(s.call.ID).OrNew(tx)
		relay.AwaitedUntil = tx.Now().Add(vouchFor)
		store.Relay(s.call.ID).PutFor(tx, relay, relayLife)
		return nil
	})
}

// awaited reports whether a call about to start has a caller, or needs none.
func (s *sending) awaited(tx *store.Tx) bool {
	switch {
	case !s.routed():
		return true
	case s.waiter != nil:
		return s.waiter.present.Err() == nil
	}
	return tx.Before(store.Relay(s.call.ID).OrNew(tx).AwaitedUntil)
}

// deliver hands a result to the call's caller, who looks for it once this commit has made the call final.
func (s *sending) deliver(tx *store.Tx) {
	switch {
	case s.waiter != nil:
		s.waiter.result.Store(new(s.result))
	case s.routed() && s.result != nil:
		store.Relay(s.call.ID).Get(tx)
		store.Relay(s.call.ID).PutFor(tx, &record.Relay{Result: s.result}, relayLife)
	}
}
