package tools

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"golang.org/x/sync/semaphore"

	"github.com/assent-bot/assent/config"
)

const (
	childStartLimit = 3 * time.Minute // a first npx or uvx run downloads the server
	answerLimit     = 30 * time.Second
	cancelGrace     = 100 * time.Millisecond
	maxMessage      = 16 << 20

	// The last version with a handshake, which we offer first: some older servers hang or die
	// on the discovery request of later ones, while a newer server refuses this cleanly.
	handshakeVersion = "2025-11-25"
	// The SDK's own code for a request that its transport could not deliver.
	codeUndelivered = -32005
)

// link carries a session's messages, to a child process or over HTTP.
type link interface {
	transport() mcp.Transport
	died() error // nil unless the far end is known to be gone
	close()
}

// session is one connection to a server.
type session struct {
	id          string // empty unless the server is stateful
	server      config.Server
	login       Login
	fingerprint fingerprinter
	life        context.Context
	end         context.CancelFunc
	lost        atomic.Bool // it ended without our asking
	closed      chan struct{}

	opened  chan struct{} // the three below are set once it is closed
	openErr error
	link    link
	client  *mcp.ClientSession

	unanswered atomic.Int64 // requests in flight or given up

	catalog atomic.Pointer[catalog]
	changes atomic.Int64 // counts the server's list_changed notifications
	listing *semaphore.Weighted

	// Shared, under pool.mu.
	users int
}

func newSession(ctx context.Context, server config.Server) *session {
	life, end := context.WithCancel(ctx)
	s := &session{
		server: server, life: life, end: end,
		opened: make(chan struct{}), closed: make(chan struct{}), listing: semaphore.NewWeighted(1),
	}
	if stateful(server) {
		s.id = rand.Text()
	}
	return s
}

func (s *session) remote() bool { return s.server.Command == "" }

func (s *session) dead() bool {
	return isClosed(s.opened) && (s.life.Err() != nil || s.openErr != nil || s.link.died() != nil)
}

// worthKeeping reports whether a run's own session may have outlived a request that failed with err.
func (s *session) worthKeeping(err error) bool {
	if s.id == "" || s.dead() || errors.Is(err, mcp.ErrConnectionClosed) || errors.Is(err, errTooLong) {
		return false
	}
	// The protocol has 404 for a session that the server has forgotten, and many servers say 400.
	refusal, _ := errors.AsType[refusedError](err)
	return refusal.status != http.StatusNotFound && refusal.status != http.StatusBadRequest
}

func (s *session) open(options Options) error {
	limit := childStartLimit
	if s.remote() {
		limit = answerLimit
	}
	ctx, cancel := context.WithTimeout(s.life, limit)
	defer cancel()
	err := s.connect(ctx, options, handshakeVersion)
	if refusal, ok := errors.AsType[*jsonrpc.Error](err); ok && refusal.Code != codeUndelivered && s.client == nil {
		err = s.connect(ctx, options, "")
	}
	if err != nil && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		return fmt.Errorf("no answer within %s: %w", limit, err)
	}
	return err
}

// connect opens the link and reads the tools. An empty version means the newest that both sides know.
func (s *session) connect(ctx context.Context, options Options, version string) (err error) {
	if s.remote() {
		s.link, err = newEndpoint(s.server, s.login)
	} else {
		s.link, err = startChild(s.server, options)
	}
	if err != nil {
		return err
	}
	s.client, err = s.newClient().Connect(ctx, s.link.transport(), &mcp.ClientSessionOptions{ProtocolVersion: version})
	if err == nil {
		if _, err = s.list(ctx); err != nil {
			_ = s.client.Close()
		}
	}
	if err != nil {
		s.link.close()
		if c, ok := s.link.(*child); ok {
			err = c.explainStart(err)
		}
		return err
	}
	go func() {
		_ = s.client.Wait()
		s.lost.Store(s.life.Err() == nil)
		s.end()
	}()
	return nil
}

func (s *session) newClient() *mcp.Client {
	client := mcp.NewClient(&mcp.Implementation{Name: "assent", Version: "1"}, &mcp.ClientOptions{
		// The default offers roots, which a file server takes in place of its allowed folders.
		Capabilities: &mcp.ClientCapabilities{},
		// The default sends a call again when the server asks for more input.
		MultiRoundTrip:         &mcp.MultiRoundTripOptions{Disabled: true},
		ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) { s.changes.Add(1) },
	})
	client.AddSendingMiddleware(withoutListCache)
	return client
}

func (s *session) close() {
	s.end()
	if s.unanswered.Load() > 0 && !s.lost.Load() {
		// The SDK tells the server to stop a request from a goroutine that cannot be waited for.
		time.Sleep(cancelGrace)
	}
	_ = s.client.Close()
	s.link.close()
}

// verify returns the tools of a session that can be expected to take a call. A child's death is
// known at once, but an HTTP server may have gone or forgotten us without a word.
func (s *session) verify(ctx context.Context) (*catalog, error) {
	if c, ok := s.link.(*child); ok {
		if err := c.checkSandbox(); err != nil {
			return nil, err
		}
		return s.tools(ctx)
	}
	if s.client.ID() == "" {
		// Without a session, nothing else would show that it was restarted with other tools.
		return s.list(ctx)
	}
	_, err := s.request(ctx, answerLimit, func(ctx context.Context) error { return s.client.Ping(ctx, nil) })
	if err != nil && !isMethodNotFound(err) {
		return nil, err
	}
	return s.tools(ctx)
}

func isMethodNotFound(err error) bool {
	refusal, ok := errors.AsType[*jsonrpc.Error](err)
	return ok && refusal.Code == jsonrpc.CodeMethodNotFound
}
