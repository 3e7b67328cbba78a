package redisserver

import (
	"context"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/gofrs/flock"
)

const (
	stopLimit = 30 * time.Second
	// A server that dies sooner than steadyAfter waits twice as long for each restart, between these bounds.
	steadyAfter   = time.Minute
	shortestPause = 250 * time.Millisecond
	longestPause  = 30 * time.Second
)

// private is one process's share of the server in dir. Three file locks keep the processes in
// step, and the kernel releases each when its holder dies: turn.lock is held to join, start or
// stop; users.lock is shared by all who use the server; server.lock is held by the server itself.
type private struct {
	dir         string
	at          endpoint
	turn, users *flock.Flock
}

// Private joins the server that keeps its data under dataDir, starting it if none runs.
// The server is restarted if it dies, and stops when the last process that uses it calls Close.
// ctx bounds only the start.
func Private(ctx context.Context, dataDir string, log *slog.Logger) (*Server, error) {
	dir, err := privateDir(dataDir)
	if err != nil {
		return nil, fmt.Errorf("preparing data_dir %q: %w", dataDir, withDisk(err, dataDir))
	}
	at, release, err := socketIn(dir)
	if err != nil {
		return nil, err
	}
	p := &private{
		dir: dir, at: at,
		turn:  flock.New(filepath.Join(dir, "turn.lock")),
		users: flock.New(filepath.Join(dir, "users.lock")),
	}
	if err := p.inTurn(ctx, p.join); err != nil {
		_ = p.users.Close()
		release()
		return nil, fmt.Errorf("starting the private Redis in %q: %w", dir, withDisk(err, dir))
	}

	watching, stopWatching := context.WithCancel(context.WithoutCancel(ctx))
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		p.keepAlive(watching, log)
	}()
	return newServer(at, func() error {
		defer release()
		stopWatching()
		<-stopped
		return p.close()
	}), nil
}

func privateDir(dataDir string) (string, error) {
	dir, err := filepath.Abs(filepath.Join(dataDir, "redis"))
	if err != nil {
		return "", err
	}
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return "", err
	}
	return dir, os.Chmod(dir, 0o700)
}

func (p *private) inTurn(ctx context.Context, do func(context.Context) error) error {
	if _, err := p.turn.TryLockContext(ctx, pollEvery); err != nil {
		return fmt.Errorf("waiting for %q: %w", p.turn.Path(), err)
	}
	defer p.turn.Close()
	return do(ctx)
}

func (p *private) join(ctx context.Context) error {
	if err := p.users.RLock(); err != nil {
		return err
	}
	return p.ensure(ctx)
}

// ensure returns once a server answers. It starts one only while none holds server.lock:
// silence does not prove a server dead, and two of them would ruin the append-only file.
func (p *private) ensure(ctx context.Context) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	err := poll(ctx, func() (bool, error) {
		lock, err := p.serverLock()
		if err != nil {
			return false, err
		}
		if lock == nil {
			return p.at.ready(ctx), nil
		}
		defer lock.Close()
		return true, p.start(ctx, lock)
	})
	if errors.Is(err, context.DeadlineExceeded) {
		return fmt.Errorf("the server runs but does not answer (its process id is in redis.pid): %w", err)
	}
	return err
}

// serverLock takes server.lock, or returns nil if a server holds it.
func (p *private) serverLock() (*os.File, error) {
	return tryLock(filepath.Join(p.dir, "server.lock"))
}

func (p *private) start(ctx context.Context, lock *os.File) error {
	cmd, err := command(p.dir, slices.Concat(socketOnly, durable, []string{"--pidfile", "redis.pid", "--loglevel", "warning"}))
	if err != nil {
		return err
	}
	cmd.ExtraFiles = []*os.File{lock}
	detach(cmd)
	server, err := launch(cmd)
	if err != nil {
		return err
	}
	if err := server.await(ctx, p.at.ready); err != nil {
		server.kill()
		return err
	}
	return nil
}

func (p *private) keepAlive(ctx context.Context, log *slog.Logger) {
	for pause := time.Duration(0); ; pause = min(max(2*pause, shortestPause), longestPause) {
		since := time.Now()
		p.awaitHangUp(ctx)
		if ctx.Err() != nil {
			return
		}
		if time.Since(since) > steadyAfter {
			pause = 0
		}
		if shortage := CheckDisk(p.dir); shortage != nil {
			log.Error("the private Redis went away; free some disk space, or move data_dir. Starting it again", "after", pause, "cause", shortage)
		} else {
			log.Warn("the private Redis went away; starting it again", "after", pause, "dir", p.dir, "log", filepath.Join(p.dir, logName))
		}
		select {
		case <-ctx.Done():
			return
		case <-time.After(pause):
		}
		if err := p.inTurn(ctx, p.ensure); err != nil && ctx.Err() == nil {
			log.Error("restarting the private Redis", "dir", p.dir, "error", err)
		}
	}
}

// awaitHangUp holds an idle connection, which ends with the server whoever started it.
func (p *private) awaitHangUp(ctx context.Context) {
	conn, err := p.at.dial(ctx)
	if err != nil {
		return
	}
	defer conn.Close()
	defer context.AfterFunc(ctx, func() { conn.Close() })()
	_, _ = io.Copy(io.Discard, conn)
}

func (p *private) close() error {
	defer p.users.Close()
	ctx, cancel := context.WithTimeout(context.Background(), stopLimit)
	defer cancel()
	if err := p.inTurn(ctx, p.leave); err != nil {
		return fmt.Errorf("stopping the private Redis in %q: %w", p.dir, err)
	}
	return nil
}

func (p *private) leave(ctx context.Context) error {
	if err := p.users.Unlock(); err != nil {
		return err
	}
	if last, err := p.users.TryLock(); !last {
		return err
	}
	defer p.users.Close()
	return poll(ctx, func() (bool, error) {
		_, _ = p.at.send(ctx, "SHUTDOWN") // a server that obeys hangs up without a reply
		lock, err := p.serverLock()
		if lock == nil {
			return false, err
		}
		return true, lock.Close()
	})
}
