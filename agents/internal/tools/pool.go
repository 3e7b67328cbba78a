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

	"golang.org/x/sync/semaphore"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

const defaultIdle = 5 * time.Minute

var errClosed = errors.New("assent is shutting down")

// Options configure a Pool.
type Options struct {
	Dir  string        // the working folder of child processes
	Idle time.Duration // how long an unused connection stays open; 5 minutes if zero
	Log  *slog.Logger
	// Live returns those of runs that have not ended. When in doubt it returns them all.
	Live func(ctx context.Context, runs []string) []string
}

// Target is one agent's use of a server.
type Target struct {
	Agent  string
	Run    string // empty outside a run, as for doctor
	Name   string // the server's, in the agent's file
	Server config.Server
}

// Listing is what a server offers.
type Listing struct {
	Tools        []record.Tool
	Instructions string // the server's own, for the model
}

// Pool holds one connection for each distinct server, whichever agents name it.
type Pool struct {
	options Options
	life    context.Context
	end     context.CancelFunc
	running sync.WaitGroup

	mu    sync.Mutex // also guards what hosts and sessions mark as shared
	hosts map[string]*host
}

// NewPool returns a pool that starts each server when it is first needed.
func NewPool(options Options) *Pool {
	options.Idle = cmp.Or(options.Idle, defaultIdle)
	options.Log = cmp.Or(options.Log, slog.New(slog.DiscardHandler))
	life, end := context.WithCancel(context.Background())
	return &Pool{options: options, life: life, end: end, hosts: map[string]*host{}}
}

// Close ends every connection and returns once every child is gone. Calls in flight end Unknown.
func (p *Pool) Close() {
	p.mu.Lock()
	p.end()
	p.mu.Unlock()
	p.running.Wait()
}

// List returns the tools of a server that its only key admits, named NAME.TOOL and sorted.
// Their schemas and claims are shared and must not be changed.
func (p *Pool) List(ctx context.Context, target Target) (Listing, error) {
	name, server := target.Name, target.Server
	h := p.host(server)
	s, tools, err := h.use(ctx, name, (*session).tools)
	if err != nil {
		return Listing{}, fmt.Errorf("listing the tools of server %q: %w", name, err)
	}
	h.leave(s)
	return Listing{Tools: tools.named(name, server.Only)}, nil
}

// Acquire waits in turn for one of the server's slots, and returns a connection that is alive
// as far as can be known. Nothing has been sent if it fails. The caller must call Release.
func (p *Pool) Acquire(ctx context.Context, target Target) (*Conn, error) {
	name, server := target.Name, target.Server
	h := p.host(server)
	if err := h.takeSlot(ctx); err != nil {
		return nil, fmt.Errorf("waiting for server %q: %w", name, err)
	}
	s, tools, err := h.use(ctx, name, (*session).verify)
	if err != nil {
		h.slots.Release(1)
		return nil, fmt.Errorf("connecting to server %q: %w", name, err)
	}
	return &Conn{host: h, session: s, tools: tools, name: name, only: server.Only}, nil
}

func (p *Pool) host(server config.Server) *host {
	// What differs only in how an agent uses a server does not need a second one.
	server.Only, server.Timeout, server.TrustAnnotations = nil, 0, false
	server.Concurrency = max(server.Concurrency, 1)
	key, _ := json.Marshal(server) // strings and numbers always encode

	p.mu.Lock()
	defer p.mu.Unlock()
	h := p.hosts[string(key)]
	if h == nil {
		h = &host{pool: p, server: server, slots: semaphore.NewWeighted(int64(server.Concurrency))}
		p.hosts[string(key)] = h
	}
	return h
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
