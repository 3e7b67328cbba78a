package redistest

import (
	"bytes"
	"context"
	"net"
	"net/url"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/assent-bot/assent/internal/redisserver"
)

// Proxy stands between a client and a server, and fails as a network would.
type Proxy struct {
	listener net.Listener
	target   *url.URL
	lost     atomic.Int64

	mutex sync.Mutex
	lose  func(request []byte) bool
	line  context.Context // ends when the line is cut
	cut   context.CancelFunc
}

// NewProxy passes loopback connections on to server until the test ends.
func NewProxy(t testing.TB, server *redisserver.Server) *Proxy {
	t.Helper()
	target, err := url.Parse(server.URL())
	if err != nil {
		t.Fatal(err)
	}
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	p := &Proxy{listener: listener, target: target}
	p.Mend()
	t.Cleanup(func() {
		listener.Close()
		p.Cut()
	})
	go p.accept()
	return p
}

// URL reaches the server through the proxy.
func (p *Proxy) URL() string {
	return (&url.URL{Scheme: "redis", User: p.target.User, Host: p.listener.Addr().String(), Path: "/0"}).String()
}

// LoseReplies hangs up in place of the reply to each request that choose picks, once the server has carried it out.
// choose is called for one request at a time. Nil loses none.
func (p *Proxy) LoseReplies(choose func(request []byte) bool) {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.lose = choose
}

// BeforeCommits calls look ahead of each commit, and holds up every request meanwhile. It replaces LoseReplies.
func (p *Proxy) BeforeCommits(look func()) {
	p.LoseReplies(func(request []byte) bool {
		if IsCommit(request) {
			look()
		}
		return false
	})
}

// Lost counts the replies that were lost.
func (p *Proxy) Lost() int { return int(p.lost.Load()) }

// IsCommit tells a commit from the store's other requests.
func IsCommit(request []byte) bool {
	return bytes.Contains(request, []byte("eval")) && bytes.Contains(request, []byte("}:commit:"))
}

// Cut drops every connection, and any new one until Mend.
func (p *Proxy) Cut() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.cut()
}

// Mend undoes Cut.
func (p *Proxy) Mend() {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	p.line, p.cut = context.WithCancel(context.Background())
}

func (p *Proxy) accept() {
	for {
		client, err := p.listener.Accept()
		if err != nil {
			return
		}
		go p.carry(client)
	}
}

func (p *Proxy) carry(client net.Conn) {
	defer client.Close()
	network, address := "tcp", p.target.Host
	if p.target.Scheme == "unix" {
		network, address = "unix", p.target.Path
	}
	p.mutex.Lock()
	line := p.line
	p.mutex.Unlock()
	server, err := new(net.Dialer).DialContext(line, network, address)
	if err != nil {
		return
	}
	defer server.Close()

	var doomed atomic.Bool
	defer context.AfterFunc(line, func() { server.Close() })()
	go func() {
		defer server.Close()
		pump(server, client, func(request []byte) bool {
			p.mutex.Lock()
			defer p.mutex.Unlock()
			if p.lose != nil && p.lose(request) {
				doomed.Store(true)
			}
			return line.Err() == nil
		})
	}()
	pump(client, server, func([]byte) bool {
		if doomed.Load() {
			p.lost.Add(1)
			return false
		}
		return true
	})
}

// pump copies until either end closes or pass says no.
func pump(to, from net.Conn, pass func([]byte) bool) {
	buffer := make([]byte, 32<<10)
	for {
		n, err := from.Read(buffer)
		if err != nil || !pass(buffer[:n]) {
			return
		}
		if _, err := to.Write(buffer[:n]); err != nil {
			return
		}
	}
}
