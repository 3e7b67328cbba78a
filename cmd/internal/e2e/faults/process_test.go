package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/exec"
	"os/signal"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/cmd/internal/cli"
	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/config"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
)

func TestMain(m *testing.M) {
	toolsim.RunIfChild()
	if len(os.Args) > 1 && (os.Args[1] == "serve" || os.Args[1] == briskServe) {
		go func() { // the test holds the other end, so a replica does not outlive it
			_, _ = io.Copy(io.Discard, os.Stdin)
			os.Exit(1)
		}()
		if os.Args[1] == "serve" {
			os.Exit(cli.Main())
		}
		if err := serveBriskly(os.Args[2]); err != nil {
			fmt.Fprintln(os.Stderr, err)
			os.Exit(1)
		}
		os.Exit(0)
	}
	os.Exit(m.Run())
}

const briskServe = "brisk-serve"

// serveBriskly is `assent serve`, except that a hold waits 15 seconds for a replica that has died, not 45.
func serveBriskly(settingsPath string) error {
	ctx, stop := signal.NotifyContext(context.Background(), syscall.SIGTERM)
	defer stop()
	settings, err := config.LoadSettings(settingsPath)
	if err != nil {
		return err
	}
	a, err := app.Open(ctx, settings, app.Options{Log: slog.NewJSONHandler(os.Stderr, &slog.HandlerOptions{Level: slog.LevelDebug}), Silence: 10 * time.Second})
	if err != nil {
		return err
	}
	defer a.Close()
	return a.Serve(ctx, nil)
}

// process is one life of a replica: this binary, run as `assent serve`.
type process struct {
	rig     *rig.Rig
	cmd     *exec.Cmd
	logPath string
	exited  chan struct{}
}

func serve(r *rig.Rig) *process {
	r.T.Helper()
	return spawn(r, "serve", "--config", r.SettingsPath(), "--log-level", "debug")
}

// spawn returns once the replica has connected to Slack.
func spawn(r *rig.Rig, args ...string) *process {
	r.T.Helper()
	self, err := os.Executable()
	r.Must(err)
	log, err := os.CreateTemp(r.T.ArtifactDir(), "replica-*.log")
	r.Must(err)
	defer log.Close()
	p := &process{rig: r, logPath: log.Name(), exited: make(chan struct{})}
	p.cmd = exec.Command(self, args...)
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

func exists(r *rig.Rig, name string) bool { return r.Absent(name)() != nil }
