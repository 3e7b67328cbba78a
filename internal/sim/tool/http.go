package toolsim

import (
	"context"
	"net"
	"net/http"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// peerHeader tells a tool which connection its call came on.
const peerHeader = "Toolsim-Peer"

// HTTP serves the tools over streamable HTTP on loopback, with sessions.
type HTTP struct {
	options Options
	guard   func(http.Handler) http.Handler
	address string
	handler atomic.Pointer[mcp.StreamableHTTPHandler]
	conns   sync.Map // remote address to net.Conn

	mu    sync.Mutex
	tools *mcp.Server
	stop  func() // nil while stopped
}

// StartHTTP starts a server on a free port. End it with Stop.
func StartHTTP(options Options) (*HTTP, error) {
	return StartHTTPBehind(options, func(tools http.Handler) http.Handler { return tools })
}

// StartHTTPBehind is StartHTTP with a guard that sees each request first.
func StartHTTPBehind(options Options, guard func(http.Handler) http.Handler) (*HTTP, error) {
	h := &HTTP{options: options, guard: guard}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	h.address = listener.Addr().String()
	h.serve(listener)
	return h, nil
}

// URL is what goes in an agent file.
func (h *HTTP) URL() string { return "http://" + h.address + "/mcp" }

// ForgetSessions answers 404 from now on to every session so far, and tells no client.
func (h *HTTP) ForgetSessions() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.resetSessions()
}

// Stop closes the port and drops every connection and session.
func (h *HTTP) Stop() {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stop != nil {
		h.stop()
		h.stop = nil
	}
}

// Resume listens again on the same port.
func (h *HTTP) Resume() error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.stop != nil {
		return nil
	}
	listener, err := net.Listen("tcp", h.address)
	if err != nil {
		return err
	}
	h.serve(listener)
	return nil
}

func (h *HTTP) serve(listener net.Listener) {
	life, end := context.WithCancel(context.Background())
	tools := newServer(life, h.options, h.dropConnection)
	h.tools = tools
	h.resetSessions()
	web := &http.Server{ConnState: h.track, Handler: h.guard(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		r.Header.Set(peerHeader, r.RemoteAddr)
		h.handler.Load().ServeHTTP(w, r)
	}))}
	go func() { _ = web.Serve(listener) }()
	h.stop = func() {
		_ = web.Close()
		_ = listener.Close() // Serve may not have taken it yet
		end()
		for session := range tools.Sessions() {
			go session.Close() // it waits for running calls, and Stop may come from one
		}
	}
}

func (h *HTTP) resetSessions() {
	tools := h.tools
	h.handler.Store(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, nil))
}

func (h *HTTP) track(conn net.Conn, state http.ConnState) {
	switch state {
	case http.StateNew:
		h.conns.Store(conn.RemoteAddr().String(), conn)
	case http.StateClosed:
		h.conns.CompareAndDelete(conn.RemoteAddr().String(), conn)
	}
}

func (h *HTTP) dropConnection(request *mcp.CallToolRequest) {
	if conn, ok := h.conns.Load(request.Extra.Header.Get(peerHeader)); ok {
		conn.(net.Conn).Close()
	}
}
