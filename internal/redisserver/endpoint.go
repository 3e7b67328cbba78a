package redisserver

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net"
	"os"
	"path/filepath"
	"strings"
	"time"

	"github.com/gofrs/flock"
)

const (
	socketName    = "redis.sock"
	maxSocketPath = 103 // macOS has room for 104 bytes, counting the final NUL
	replyLimit    = 5 * time.Second
	pollEvery     = 5 * time.Millisecond
)

// endpoint is where a server listens.
type endpoint struct{ network, address string }

func (e endpoint) dial(ctx context.Context) (net.Conn, error) {
	return new(net.Dialer).DialContext(ctx, e.network, e.address)
}

// send sends one inline command and returns the reply, which must be a status or a string.
func (e endpoint) send(ctx context.Context, command string) (string, error) {
	ctx, cancel := context.WithTimeout(ctx, replyLimit)
	defer cancel()
	conn, err := e.dial(ctx)
	if err != nil {
		return "", err
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	if _, err := io.WriteString(conn, command+"\r\n"); err != nil {
		return "", err
	}
	reader := bufio.NewReader(conn)
	line, err := reader.ReadString('\n')
	if err != nil {
		return "", err
	}
	var size int64
	if _, err := fmt.Sscanf(line, "$%d", &size); err != nil {
		return strings.TrimSpace(line), nil // a reply with no length is a status
	}
	text, err := io.ReadAll(io.LimitReader(reader, size))
	return string(text), err
}

// ready reports whether the server answers. One that is still loading its data answers with an error.
func (e endpoint) ready(ctx context.Context) bool {
	reply, err := e.send(ctx, "PING")
	return err == nil && reply == "+PONG"
}

// socketIn returns an address for the socket in dir, which must be absolute. Where that path is
// too long for a socket, the address goes through a link in a temporary folder, until release.
func socketIn(dir string) (at endpoint, release func(), err error) {
	if path := filepath.Join(dir, socketName); len(path) <= maxSocketPath {
		return endpoint{"unix", path}, func() {}, nil
	}
	parent := os.TempDir()
	if len(parent) > maxSocketPath-len("/assent-4294967295/to/"+socketName) {
		parent = "/tmp"
	}
	short, err := os.MkdirTemp(parent, "assent-")
	if err != nil {
		return endpoint{}, nil, fmt.Errorf("making a short path to %q: %w", dir, err)
	}
	// systemd-tmpfiles does not sweep a folder that is locked.
	keep := flock.New(short, flock.SetFlag(os.O_RDONLY))
	_, _ = keep.TryRLock()
	release = func() {
		_ = keep.Close()
		_ = os.RemoveAll(short)
	}
	link := filepath.Join(short, "to")
	if err := os.Symlink(dir, link); err != nil {
		release()
		return endpoint{}, nil, fmt.Errorf("making a short path to %q: %w", dir, err)
	}
	return endpoint{"unix", filepath.Join(link, socketName)}, release, nil
}

// poll asks done until it says yes, fails, or ctx ends.
func poll(ctx context.Context, done func() (bool, error)) error {
	for {
		if ok, err := done(); ok || err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(pollEvery):
		}
	}
}
