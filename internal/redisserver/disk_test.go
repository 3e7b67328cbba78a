package redisserver

import (
	"context"
	"log/slog"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/gofrs/flock"

	"github.com/assent-bot/assent/internal/testkit/need"
)

type logLines chan string

func (l logLines) Write(line []byte) (int, error) {
	l <- string(line)
	return len(line), nil
}

// It is not parallel, because it stands in for the disk.
func TestAServerThatKeepsDyingOnAFullDiskIsRestartedEverLaterAndTheLogNamesTheDisk(t *testing.T) {
	need.Program(t, "redis-server", "valkey-server")
	actual := freeSpace
	freeSpace = func(string) (uint64, bool) { return 0, true }
	t.Cleanup(func() { freeSpace = actual })
	lines := make(logLines, 100)
	dir := t.TempDir()
	server, err := Private(t.Context(), dir, slog.New(slog.NewTextHandler(lines, nil)))
	check(t, err)
	t.Cleanup(func() { check(t, server.Close()) })

	for _, pause := range []string{"after=0s", "after=250ms", "after=500ms"} {
		check(t, poll(t.Context(), func() (bool, error) { return server.at.ready(context.Background()), nil }))
		// A server can answer before its starter has heard it. Killed then, it would count as a failed start.
		turn := flock.New(filepath.Join(dir, "redis", "turn.lock"))
		check(t, turn.Lock())
		check(t, turn.Close())
		check(t, syscall.Kill(pidOf(t, server), syscall.SIGKILL))
		if line := <-lines; !strings.Contains(line, pause) || !strings.Contains(line, "is full (0 KiB free)") {
			t.Fatalf("want %s and the disk, but the log says: %s", pause, line)
		}
	}
}
