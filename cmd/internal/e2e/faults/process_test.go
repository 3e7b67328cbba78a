package faults

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/cli"
	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
)

func TestMain(m *testing.M) {
	toolsim.RunIfChild()
	if len(os.Args) > 1 && os.Args[1] == "serve" {
		go func() { // the test holds the other end, so a replica does not outlive it
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(1)
		}()
		os.Exit(cli.Main())
	}
	os.Exit(m.Run())
}

// process is one life of a replica: this binary, run as `assent serve`.
type process struct {
	rig     *rig.Rig
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

// serve returns once the replica has connected to Slack.
func serve(r *rig.Rig) *process {
	r.T.Helper()
	self, err := os.Executable()
	r.Must(err)
	log, err := os.CreateTemp(r.Dir, "replica-*.log")
	r.Must(err)
	defer log.Close()
	p := &process{rig: r, logPath: log.Name(), exited: make(chan struct{})}
	p.cmd = exec.Command(self, "serve", "--config", r.SettingsPath(), "--log-level", "debug")
	p.cmd.Env, p.cmd.Stdout, p.cmd.Stderr = []string{"PATH=" + os.Getenv("PATH")}, log, log
	_, err = p.cmd.StdinPipe()
	r.Must(err)
	r.Must(p.cmd.Start())
	go func() {
		_ = p.cmd.Wait()
		close(p.exited)
	}()
	r.T.Cleanup(func() {
		p.end(syscall.SIGKILL)
		p.checkLog()
	})
	p.awaitLog("connected to Slack")
	return p
}

func (p *process) log() []byte {
	text, err := os.ReadFile(p.logPath)
	p.rig.Must(err)
	return text
}

func (p *process) awaitLog(text string) {
	p.rig.T.Helper()
	p.rig.Until("a replica to log "+text, func() bool {
		gone := p.gone()
		found := bytes.Contains(p.log(), []byte(text))
		if gone && !found {
			p.rig.T.Fatalf("a replica ended with %s:\n%s", p.cmd.ProcessState, p.log())
		}
		return found
	})
}

func (p *process) gone() bool {
	select {
	case <-p.exited:
		return true
	default:
		return false
	}
}

// signal reports whether the process was there to get it.
func (p *process) signal(signal syscall.Signal) bool { return p.cmd.Process.Signal(signal) == nil }

// end signals the process, and returns its exit code: -1 if the signal killed it.
func (p *process) end(signal syscall.Signal) int {
	p.signal(signal)
	<-p.exited
	return p.cmd.ProcessState.ExitCode()
}

// checkLog wants JSON without secrets, which also rules out a crash and a report from the race detector.
func (p *process) checkLog() {
	for line := range bytes.Lines(p.log()) {
		text := string(line)
		if strings.HasSuffix(text, "\n") && !json.Valid(line) || strings.Contains(text, "panicked") ||
			strings.Contains(text, slacksim.BotToken) || strings.Contains(text, slacksim.AppToken) {
			p.rig.T.Errorf("%s has the line %s", filepath.Base(p.logPath), line)
		}
	}
}

func touch(r *rig.Rig, name string) error {
	return os.WriteFile(filepath.Join(r.Files, name), nil, 0o600)
}
