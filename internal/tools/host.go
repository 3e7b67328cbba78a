package tools

import (
	"cmp"
	"context"
	"io"
	"log/slog"
	"time"

	"github.com/assent-bot/assent/internal/fair"
)

// After failuresBeforePause failed starts in a row, callers get the last error for failurePause.
const (
	failuresBeforePause = 2
	failurePause        = 2 * time.Second
)

// host is one configured server through all its sessions.
type host struct {
	pool  *Pool
	entry string
	slots *fair.Slots

	// Shared, under pool.mu.
	key       hostKey
	agent     string          // whose run has it to itself
	holders   int             // callers that wait for it or use it
	idleSince time.Time       // counts only while there are no holders
	runs      map[string]bool // those that called it and are not known to have ended
	liveRuns  int             // how many were live when last asked
	current   *session
	failures  int
	failedAt  time.Time
	failure   error
}

func (h *host) takeSlot(ctx context.Context, agent string) error {
	if h.slots.TryAcquire(agent) { // it does not jump the queue
		return nil
	}
	ctx, cancel := until(ctx, h.pool.life)
	defer cancel()
	return h.slots.Acquire(ctx, agent)
}

// use returns an open session and its tools; the caller must leave it. A session that was
// already open must pass check, and is replaced if it does not, unless it may still hold a run's state.
func (h *host) use(ctx context.Context, target Target, check func(*session, context.Context) (*catalog, error)) (*session, *catalog, error) {
	for replaced := false; ; replaced = true {
		s, wasOpen, err := h.enter(ctx, target)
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
		keep := ctx.Err() != nil || s.worthKeeping(err)
		if !keep {
			h.retire(s)
		}
		h.leave(s)
		if replaced || keep {
			return nil, nil, err
		}
	}
}

// enter joins the current session and waits for it to open. A start carries on if ctx ends,
// since others may be waiting for it too.
func (h *host) enter(ctx context.Context, target Target) (s *session, wasOpen bool, err error) {
	if err := ctx.Err(); err != nil {
		return nil, false, err
	}
	if s, err = h.join(target); err != nil {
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

func (h *host) join(target Target) (*session, error) {
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	if h.pool.life.Err() != nil {
		return nil, errClosed
	}
	if h.current == nil || h.current.dead() {
		if h.failures >= failuresBeforePause && time.Since(h.failedAt) < failurePause {
			return nil, h.failure
		}
		s := newSession(h.pool.life, target.Server)
		s.login, s.fingerprint = target.login, fingerprinterOf(target, h.pool.options.Dir)
		h.current = s
		h.pool.running.Go(func() { h.run(s, h.pool.options.Log.With("server", target.Name)) })
	}
	h.current.users++
	return h.current, nil
}

// leave reports whether the session is now closing, because its last user has left a retired one.
func (h *host) leave(s *session) (closing bool) {
	h.pool.mu.Lock()
	defer h.pool.mu.Unlock()
	s.users--
	if s.users > 0 || h.current == s {
		return false
	}
	s.end()
	return true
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
	s.openErr = s.open(h.pool.options)
	h.noteStart(s.openErr)
	close(s.opened)
	if s.openErr != nil {
		log.Debug("a tool server did not start", "error", s.openErr)
		return
	}
	log.Debug("connected to a tool server")
	<-s.life.Done()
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

func isClosed(signal <-chan struct{}) bool {
	select {
	case <-signal:
		return true
	default:
		return false
	}
}
