// Package redisserver runs Redis on this machine: the private server that Assent uses when
// no address is configured, an in-memory stand-in, and servers for tests to break.
package redisserver

import (
	"crypto/rand"
	"errors"
	"fmt"
	"net/url"
	"os/exec"
	"sync"

	"github.com/alicebob/miniredis/v2"
)

// ErrNotInstalled means that no Redis server is on PATH.
var ErrNotInstalled = errors.New("neither redis-server nor valkey-server is on PATH")

// Find returns the path of redis-server or valkey-server.
func Find() (string, error) {
	for _, name := range []string{"redis-server", "valkey-server"} {
		if path, err := exec.LookPath(name); err == nil {
			return path, nil
		}
	}
	return "", fmt.Errorf(`%w: install one with "sudo apt install redis-server", "brew install redis", `+
		`"sudo dnf install valkey" or "sudo apk add valkey"`, ErrNotInstalled)
}

// Server is a Redis that this process uses until Close.
type Server struct {
	at       endpoint
	password string
	stop     func() error
	child    *child // only from Start and Scratch
}

func newServer(at endpoint, stop func() error) *Server {
	return &Server{at: at, stop: sync.OnceValue(stop)}
}

// Memory starts miniredis, which keeps nothing once the process ends.
func Memory() (*Server, error) {
	mini := miniredis.NewMiniRedis()
	// It can only listen on TCP, where any user of this machine could otherwise approve a call.
	password := rand.Text()
	mini.RequireAuth(password)
	if err := mini.Start(); err != nil {
		return nil, fmt.Errorf("starting the in-memory store: %w", err)
	}
	mini.ClockTTL(true)
	server := newServer(endpoint{"tcp", mini.Addr()}, func() error {
		mini.Close()
		return nil
	})
	server.password = password
	return server, nil
}

// URL is the server's address in the form that redis.url takes.
func (s *Server) URL() string {
	if s.at.network == "unix" {
		return (&url.URL{Scheme: "unix", Path: s.at.address}).String()
	}
	address := url.URL{Scheme: "redis", Host: s.at.address, Path: "/0"}
	if s.password != "" {
		address.User = url.UserPassword("", s.password)
	}
	return address.String()
}

// Addr is the server's host and port, or the path of its socket.
func (s *Server) Addr() string { return s.at.address }

// Close stops the server, unless it is a private one that another process still uses.
func (s *Server) Close() error { return s.stop() }
