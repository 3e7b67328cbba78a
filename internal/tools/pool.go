// Package tools connects to MCP servers, lists their tools, and sends each call at most once.
package tools

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

const defaultIdle = 5 * time.Minute

var errClosed = errors.New("assent is shutting down")

// Options configure a Pool.
type Options struct {
	Dir  string        // the working folder of child processes that name no cwd
	Idle time.Duration // how long an unused connection stays open; 5 minutes if zero
	Log  *slog.Logger
	// Live returns those of runs that have not ended. When in doubt it returns them all. If nil, no run ends.
	Live func(ctx context.Context, runs []string) []string
	// Hidden returns the gate's own files and folders, which no sandbox may see. They need not exist.
	Hidden func() []string
	Login  LoginFunc // nil if no server has a login
}

// Target is one agent's use of a server.
type Target struct {
	Agent  string
	Run    string // empty outside a run, as for doctor
	Name   string // the server's, in the agent's file
	Server config.Server

	login Login // the pool looks it up
}

// Listing is what a server offers.
type Listing struct {
	Tools        []record.Tool
	TaskOnly     []string // the full names of tools that are left out because they only run as MCP tasks
	Instructions string   // the server's own, for the model
	// Definitions holds each tool as the server wrote it, by the server's own name for it. It is shared.
	Definitions map[string]json.RawMessage
}

// Pool holds one connection for each distinct server, whichever agents name it, and one for each
// run of a stateful server.
type Pool struct {
	options Options
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu       sync.Mutex // also guards what hosts and sessions mark as shared
	hosts    map[hostKey]*host
	sweeping bool
}

// NewPool returns a pool that starts each server when it is first needed.
func NewPool(options Options) *Pool {
	options.Idle = cmp.Or(options.Idle, defaultIdle)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	if options.Live == nil {
		options.Live = func(_ context.Context, runs []string) []string { return runs }
	}
	life, end := context.WithCancel(context.Background())
	return &Pool{options: options, life: life, end: end, hosts: map[hostKey]*host{}}
}

// Close ends every connection and returns once every child is gone. Calls in flight end Unknown.
func (p *Pool) Close() {
	p.mu.Lock()
	p.end()
	p.mu.Unlock()
	p.running.Wait()
}

// List returns the tools of a server that its entry admits, named NAME.TOOL and sorted.
// Their schemas and claims are shared and must not be changed.
func (p *Pool) List(ctx context.Context, target Target) (_ Listing, err error) {
	if target.login, err = p.options.Login.find(ctx, target); err != nil {
		return Listing{}, fmt.Errorf("listing the tools of server %q: %w", target.Name, err)
	}
	h := p.holdToList(target)
	defer h.release()
	s, tools, err := h.use(ctx, target, (*session).tools)
	if err != nil {
		return Listing{}, fmt.Errorf("listing the tools of server %q: %w", target.Name, advise(ctx, target.login, err))
	}
	h.leave(s)
	return tools.listing(target.Name, target.Server.Admits), nil
}

// Acquire waits for one of the server's slots, for which agents take turns, and returns a connection
// that is alive as far as can be known. Nothing has been sent if it fails. The caller must call Release.
func (p *Pool) Acquire(ctx context.Context, target Target) (*Conn, error) {
	return p.acquire(ctx, target, (*host).takeSlot)
}

// AcquireIfFree is Acquire that fails at once if the server has no free slot.
func (p *Pool) AcquireIfFree(ctx context.Context, target Target) (*Conn, error) {
	return p.acquire(ctx, target, func(h *host, _ context.Context, agent string) error {
		if !h.slots.TryAcquire(agent) {
			return errors.New("it is busy")
		}
		return nil
	})
}

func (p *Pool) acquire(ctx context.Context, target Target, takeSlot func(*host, context.Context, string) error) (_ *Conn, err error) {
	if target.login, err = p.options.Login.find(ctx, target); err != nil {
		return nil, fmt.Errorf("connecting to server %q: %w", target.Name, err)
	}
	h, err := p.holdToCall(target)
	if err != nil {
		return nil, fmt.Errorf("starting server %q: %w", target.Name, err)
	}
	if err := takeSlot(h, ctx, target.Agent); err != nil {
		h.release()
		return nil, fmt.Errorf("waiting for server %q: %w", target.Name, err)
	}
	s, tools, err := h.use(ctx, target, (*session).verify)
	if err != nil {
		h.slots.Release(target.Agent)
		h.release()
		return nil, fmt.Errorf("connecting to server %q: %w", target.Name, advise(ctx, target.login, err))
	}
	return &Conn{host: h, session: s, tools: tools, target: target}, nil
}

// TryAcquire is Acquire without any waiting or I/O. It returns nil unless a slot is free and the
// session is open and needs no check, which an HTTP or sandboxed server's always does.
func (p *Pool) TryAcquire(target Target) *Conn {
	entry := entryOf(target)
	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.find(target, entry)
	if h == nil || h.current == nil || stateful(target.Server) && h.key.run == "" {
		return nil
	}
	s := h.current
	if s.remote() || s.server.Sandbox != nil || !isClosed(s.opened) || s.dead() {
		return nil
	}
	tools := s.catalog.Load()
	if !s.upToDate(tools) || !h.slots.TryAcquire(target.Agent) {
		return nil
	}
	s.users++
	h.hold(target.Run)
	return &Conn{host: h, session: s, tools: tools, target: target}
}

// until returns a context that also ends when life does.
func until(ctx, life context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	stop := context.AfterFunc(life, cancel)
	return ctx, func() {
		stop()
		cancel()
	}
}
