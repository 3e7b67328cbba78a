package redisserver

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
)

const (
	configName = "redis.conf"
	portTries  = 3
)

// Options describe a server for a test.
type Options struct {
	Dir      string   // holds the data, the configuration and the log; one folder per server
	Args     []string // added to the command line at every start, such as "--maxmemory", "1mb"
	Sentinel bool     // run a Sentinel, whose "sentinel monitor" line goes in Config
	// Config holds lines of redis.conf, such as "replicaof 127.0.0.1 6379". A failover
	// rewrites that file, so a role given here does not come back at Restart.
	Config []string
}

// child is a server that belongs to this process alone, and on Linux dies with it.
type child struct {
	dir  string
	args []string
	at   endpoint

	mu      sync.Mutex
	process *process
}

// Start runs a server on a free loopback port. It syncs every write to its append-only file.
// ctx bounds only the start.
func Start(ctx context.Context, options Options) (server *Server, err error) {
	if options.Dir == "" {
		return nil, errors.New("starting Redis: Options.Dir is empty")
	}
	if err := os.MkdirAll(options.Dir, 0o700); err != nil {
		return nil, err
	}
	config := strings.Join(options.Config, "\n") + "\n"
	if err := os.WriteFile(filepath.Join(options.Dir, configName), []byte(config), 0o600); err != nil {
		return nil, err
	}
	// Another process can take the port between our finding it and the server binding it.
	for range portTries {
		if server, err = startOnFreePort(ctx, options); err == nil {
			break
		}
	}
	return server, err
}

func startOnFreePort(ctx context.Context, options Options) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, err
	}
	address := listener.Addr().String()
	listener.Close()
	host, port, _ := strings.Cut(address, ":")

	role := append([]string{"--repl-diskless-sync-delay", "0"}, durable...)
	if options.Sentinel {
		role = []string{"--sentinel"}
	}
	args := slices.Concat([]string{configName}, role, []string{"--bind", host, "--port", port}, options.Args)
	return startChild(ctx, &child{dir: options.Dir, args: args, at: endpoint{"tcp", address}}, func() {})
}

// Scratch runs a server on a Unix socket in dir that keeps nothing, which is the quickest kind.
func Scratch(ctx context.Context, dir string) (*Server, error) {
	dir, err := filepath.Abs(dir)
	if err != nil {
		return nil, err
	}
	at, release, err := socketIn(dir)
	if err != nil {
		return nil, err
	}
	return startChild(ctx, &child{dir: dir, args: slices.Concat(socketOnly, []string{"--save", ""}), at: at}, release)
}

func startChild(ctx context.Context, c *child, release func()) (*Server, error) {
	if err := c.restart(ctx); err != nil {
		release()
		return nil, err
	}
	server := newServer(c.at, func() error {
		c.kill()
		release()
		return nil
	})
	server.child = c
	return server, nil
}

func (c *child) restart(ctx context.Context) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.process != nil {
		c.process.kill()
	}
	cmd, err := command(c.dir, c.args)
	if err != nil {
		return err
	}
	dieWithParent(cmd)
	started, err := launch(cmd)
	if err != nil {
		return fmt.Errorf("starting Redis: %w", err)
	}
	c.process = started
	if err := started.await(ctx, c.ready); err != nil {
		started.kill()
		return fmt.Errorf("starting Redis: %w", err)
	}
	return nil
}

// ready checks the process id too, so that another test's server on this port is not taken for ours.
func (c *child) ready(ctx context.Context) bool {
	info, err := c.at.send(ctx, "INFO server")
	return err == nil && strings.Contains(info, fmt.Sprintf("process_id:%d\r", c.process.cmd.Process.Pid)) && c.at.ready(ctx)
}

func (c *child) kill() {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.process.kill()
}

// PID is the process id of a server from Start or Scratch.
func (s *Server) PID() int {
	s.child.mu.Lock()
	defer s.child.mu.Unlock()
	return s.child.process.cmd.Process.Pid
}

// Kill ends a server from Start or Scratch with SIGKILL, and returns once it is gone.
func (s *Server) Kill() { s.child.kill() }

// Restart kills a server from Start or Scratch if it still runs, starts it again with the same
// address and folder, and returns once it has loaded its data.
func (s *Server) Restart(ctx context.Context) error { return s.child.restart(ctx) }
