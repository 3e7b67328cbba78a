// Package redistest gives each test a Redis of its own.
package redistest

import (
	"errors"
	"testing"

	"github.com/assent-bot/assent/internal/redisserver"
	"github.com/assent-bot/assent/internal/testkit/need"
)

// URL is the address of a Scratch server.
func URL(t testing.TB) string {
	t.Helper()
	return Scratch(t).URL()
}

// Scratch starts an empty server that stops with the test. It is a real one, unless none is installed.
func Scratch(t testing.TB) *redisserver.Server {
	t.Helper()
	server, err := redisserver.Scratch(t.Context(), t.TempDir())
	if errors.Is(err, redisserver.ErrNotInstalled) {
		need.StandIn(t, "miniredis keeps nothing and differs from Redis in places; "+err.Error())
		server, err = redisserver.Memory()
	}
	return untilCleanup(t, server, err)
}

// Real starts a durable server that the test can kill and restart, or skips the test.
func Real(t testing.TB) *redisserver.Server {
	t.Helper()
	need.Program(t, "redis-server", "valkey-server")
	server, err := redisserver.Start(t.Context(), redisserver.Options{Dir: t.TempDir()})
	return untilCleanup(t, server, err)
}

func untilCleanup(t testing.TB, server *redisserver.Server, err error) *redisserver.Server {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := server.Close(); err != nil {
			t.Error(err)
		}
	})
	return server
}
