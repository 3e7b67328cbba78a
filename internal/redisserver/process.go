package redisserver

import (
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strings"
	"time"
)

const (
	logName    = "redis.log"
	logTail    = 1000
	startLimit = 5 * time.Minute // long enough to load a large append-only file
)

var (
	durable    = []string{"--appendonly", "yes", "--appendfsync", "always", "--maxmemory-policy", "noeviction", "--save", ""}
	socketOnly = []string{"--port", "0", "--unixsocket", socketName, "--unixsocketperm", "600"}
)

// process is one life of a Redis server.
type process struct {
	cmd    *exec.Cmd
	exited chan struct{}
}

// command prepares a server that works in dir and sees none of this process's variables.
func command(dir string, args []string) (*exec.Cmd, error) {
	path, err := Find()
	if err != nil {
		return nil, err
	}
	cmd := exec.Command(path, args...)
	cmd.Dir = dir
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	return cmd, nil
}

func launch(cmd *exec.Cmd) (*process, error) {
	log, err := os.OpenFile(filepath.Join(cmd.Dir, logName), os.O_WRONLY|os.O_CREATE|os.O_APPEND, 0o600)
	if err != nil {
		return nil, err
	}
	defer log.Close()
	cmd.Stdout, cmd.Stderr = log, log

	p := &process{cmd: cmd, exited: make(chan struct{})}
	started := make(chan error)
	go func() {
		// Linux sends the parent-death signal when the starting thread ends, so keep that thread.
		runtime.LockOSThread()
		defer runtime.UnlockOSThread()
		err := cmd.Start()
		started <- err
		if err == nil {
			_ = cmd.Wait()
			close(p.exited)
		}
	}()
	if err := <-started; err != nil {
		return nil, err
	}
	return p, nil
}

// await returns once ready says yes. If the server ends first, the error quotes its log.
func (p *process) await(ctx context.Context, ready func(context.Context) bool) error {
	ctx, cancel := context.WithTimeout(ctx, startLimit)
	defer cancel()
	return poll(ctx, func() (bool, error) {
		select {
		case <-p.exited:
			log := filepath.Join(p.cmd.Dir, logName)
			return false, fmt.Errorf("%s ended with %s; %q says: %s", p.cmd.Path, p.cmd.ProcessState, log, tail(log))
		default:
			return ready(ctx), nil
		}
	})
}

func (p *process) kill() {
	_ = p.cmd.Process.Kill()
	<-p.exited
}

func tail(path string) string {
	file, err := os.Open(path)
	if err != nil {
		return err.Error()
	}
	defer file.Close()
	_, _ = file.Seek(-logTail, io.SeekEnd) // a shorter file is read from its start
	text, _ := io.ReadAll(file)
	return strings.TrimSpace(string(text))
}
