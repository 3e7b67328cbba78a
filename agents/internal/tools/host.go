package tools

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"time"

	"golang.org/x/sync/semaphore"

	"github.com/assent-bot/assent/config"
)

// After failuresBeforePause failed starts in a row, callers get the last error for failurePause.
const (
	failuresBeforePause = 2
	failurePause        = 2 * time.Second
)

// host is one configured server through all its sessions.
type host struct {
	pool   *Pool
	server config.Server
	slots  *semaphore.Weighted

	// Shared, under pool.mu.
	current  *session
	failures int
	failedAt time.Time
	failure  error
}

func (h *host) takeSlot(ctx context.Context) error {
	if h.slots.TryAcquire(1) { // it does not jump the queue
		return nil
	}
	ctx, cancel := until(ctx, h.pool.life)
	defer cancel()
	return h.slots.Acquire(ctx, 1)
}

// use returns an open session and its tools; the caller must leave it. A session that was
// already open must pass check, and is replaced if it does not.
func (h *host) use(ctx context.Context, name string, check func(*session, context.Context) (*catalog, error)) (*session, *catalog, error) {
	for replaced := false; ; replaced = true {
		s, wasOpen, err := h.enter(ctx, name)
		if err != nil {
			return nil, nil, err
		}
		if !wasOpen {
			check = (*session).tools
		}
		tools, err := check(s, ctx)
		if err == nil {
			return s, tools, nil
		}
		if ctx.Err() == nil {
			h.retire(s)
		}
		h.leave(s)
		if replaced || ctx.Err() != nil {
			return nil, nil, err
		}
	}
}

// enter joins the current session and waits for it to open. A start carries on if ctx ends,
// since others may be waiting for it too.
func (h *host) enter(ctx context.Context, name string) (s *session, wasOpen bool, err error) {
	if err := ctx.Err(); err != nil {
		return nil, false, err
	}
	if s, err = h.join(name); err != nil {
		return nil, false, err
	}
	wasOpen = isClosed(s.opened)
	select {
	case <-s.opened:
		err = s.openErr
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		h.leave(s)
		return nil, false, err
	}
	return s, wasOpen, nil
}

func (h *host) join(name string) (*session, error) {
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	if h.pool.life.Err() != nil {
		return nil, errClosed
	}
	if h.current == nil || h.current.dead() {
		if h.failures >= failuresBeforePause && time.Since(h.failedAt) < failurePause {
			return nil, h.failure
		}
		s := newSession(h.pool.life, h.server)
		h.current = s
		h.pool.running.Go(func() { h.run(s, h.pool.options.Log.With("server", name)) })
	}
	h.current.users++
	return h.current, nil
}

// leave reports whether the session is now closing, because its last user has left a retired one.
func (h *host) leave(s *session) (closing bool) {
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	if s.users--; s.users > 0 {
		return false
	}
	s.lastUsed = time.Now()
	if h.current != s {
		s.end()
	}
	return h.current != s
}

// retire sends later callers to a new session, and lets calls in flight on this one finish.
func (h *host) retire(s *session) {
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	if h.current == s {
		h.current = nil
	}
}

// run owns a session from its start to its end.
func (h *host) run(s *session, log *slog.Logger) {
	defer close(s.closed)
	defer s.end()
	s.openErr = s.open(h.pool.options.Dir)
	h.noteStart(s.openErr)
	close(s.opened)
	if s.openErr != nil {
		log.Debug("a tool server did not start", "error", s.openErr)
		return
	}
	log.Debug("connected to a tool server")
	for wait := h.pool.options.Idle; wait > 0; {
		select {
		case <-s.life.Done():
			wait = 0
		case <-time.After(wait):
			wait = h.retireIfIdle(s)
		}
	}
	s.close()
	if s.lost.Load() {
		log.Warn("lost a tool server; it will be connected again when needed", "error", cmp.Or(s.link.died(), io.EOF))
	}
}

func (h *host) noteStart(err error) {
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	if err == nil {
		h.failures = 0
		return
	}
	h.current, h.failure, h.failedAt = nil, err, time.Now()
	h.failures++
}

// retireIfIdle returns how long it is until the session could be idle, or zero if it was.
func (h *host) retireIfIdle(s *session) time.Duration {
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	if s.users > 0 {
		return h.pool.options.Idle
	}
	left := max(h.pool.options.Idle-time.Since(s.lastUsed), 0)
	if left == 0 && h.current == s {
		h.current = nil
	}
	return left
}

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
