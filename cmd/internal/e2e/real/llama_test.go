//go:build real

package real

import (
	"bytes"
	"context"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/need"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

// liveSite is an installation whose provider llama is a real llama-server, behind a proxy that keeps every exchange.
type liveSite struct {
	*rig.Rig
	llamaURL string

	mutex     sync.Mutex
	exchanges map[string][]modelExchange // by the run that was live
}

// modelExchange is one request for a model step, and the server's reply.
type modelExchange struct {
	request, reply []byte
	status         int
}

func newLiveSite(t *testing.T) *liveSite {
	t.Helper()
	weights := os.Getenv("ASSENT_LIVE_MODEL")
	if weights == "" {
		need.Skip(t, "ASSENT_LIVE_MODEL names no GGUF file; `bash .ci/real model` makes one")
	}
	binary(t)
	site := &liveSite{exchanges: map[string][]modelExchange{}}
	proxy := httptest.NewServer(site)
	t.Cleanup(proxy.Close)
	site.Rig = rig.New(t, rig.Options{
		RedisURL: redistest.Real(t).URL(),
		Settings: fmt.Sprintf("  llama: {api: chat, base_url: %q}", proxy.URL+"/v1"), // the rig's settings end with providers
	})
	site.Ctx = t.Context() // a live model outlasts the rig's patience
	if deadline, ok := t.Deadline(); ok {
		var cancel context.CancelFunc
		site.Ctx, cancel = context.WithDeadline(site.Ctx, deadline.Add(-time.Minute))
		t.Cleanup(cancel)
	}
	site.startLlama(weights)
	return site
}

func (s *liveSite) startLlama(weights string) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	s.Must(err)
	s.llamaURL = "http://" + listener.Addr().String()
	_, port, err := net.SplitHostPort(listener.Addr().String())
	s.Must(err)
	s.Must(listener.Close())
	s.start("llama.log", "server is listening", need.Program(s.T, "llama-server"),
		"--model", weights, "--chat-template-file", filepath.Join(checkout, ".ci/real.d/model/tools.jinja"),
		"--host", "127.0.0.1", "--port", port, "--ctx-size", "4096", "--parallel", "1", "--threads", "1",
		// conda-forge's build converts 16-bit floats in software, which makes the default cache three times as slow.
		"--cache-type-k", "f32", "--cache-type-v", "f32", "--flash-attn", "off")
}

// start runs a program until the test ends, and returns once its log holds ready.
func (s *liveSite) start(logName, ready, program string, args ...string) {
	s.T.Helper()
	log, err := os.Create(filepath.Join(s.Dir, logName))
	s.Must(err)
	defer log.Close()
	cmd := exec.CommandContext(s.T.Context(), program, args...)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"PATH=" + os.Getenv("PATH")}, log, log
	cmd.Cancel, cmd.WaitDelay = func() error { return cmd.Process.Signal(syscall.SIGTERM) }, 5*time.Second
	s.Must(cmd.Start())
	exited := make(chan error, 1)
	go func() { exited <- cmd.Wait() }()
	s.T.Cleanup(func() {
		<-exited
		if text := s.read(logName); s.T.Failed() {
			s.T.Logf("the end of %s:\n%s", logName, text[max(0, len(text)-4000):])
		}
	})
	s.Until(program+" to start", func() bool {
		if len(exited) > 0 {
			s.T.Fatalf("%s ended at once", program)
		}
		return bytes.Contains(s.read(logName), []byte(ready))
	})
}

func (s *liveSite) read(name string) []byte {
	data, err := os.ReadFile(filepath.Join(s.Dir, name))
	s.Must(err)
	return data
}

// assent runs a command of the real binary.
func (s *liveSite) assent(args ...string) (out string, code int) {
	s.T.Helper()
	cmd := exec.CommandContext(s.Ctx, binary(s.T), append(args, "--config", s.SettingsPath())...)
	cmd.Env = []string{"PATH=" + os.Getenv("PATH")}
	output, err := cmd.CombinedOutput()
	if cmd.ProcessState == nil {
		s.T.Fatal(err)
	}
	return string(output), cmd.ProcessState.ExitCode()
}

// ServeHTTP passes a request on to llama-server, with its body unchanged.
func (s *liveSite) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	exchange, err := s.forward(r)
	if err != nil {
		http.Error(w, err.Error(), http.StatusBadGateway)
		return
	}
	if r.Method == http.MethodPost {
		s.keep(r.Context(), exchange)
	}
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(exchange.status)
	_, _ = w.Write(exchange.reply)
}

func (s *liveSite) forward(r *http.Request) (exchange modelExchange, err error) {
	if exchange.request, err = io.ReadAll(r.Body); err != nil {
		return exchange, err
	}
	request, err := http.NewRequestWithContext(r.Context(), r.Method, s.llamaURL+r.URL.RequestURI(), bytes.NewReader(exchange.request))
	if err != nil {
		return exchange, err
	}
	request.Header.Set("Content-Type", r.Header.Get("Content-Type"))
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return exchange, err
	}
	defer response.Body.Close()
	exchange.status = response.StatusCode
	exchange.reply, err = io.ReadAll(response.Body)
	return exchange, err
}

// keep files an exchange under bea's one live run, or under "" if there is none.
// It also writes it to the folder that ASSENT_LIVE_KEEP names, if any.
func (s *liveSite) keep(ctx context.Context, exchange modelExchange) {
	live, _ := store.Read(ctx, s.App.Store, store.LiveRuns("bea").Members) // a run with a lost exchange fails its judging
	run := ""
	if len(live) > 0 {
		run = live[0]
	}
	s.mutex.Lock()
	defer s.mutex.Unlock()
	s.exchanges[run] = append(s.exchanges[run], exchange)
	if dir := os.Getenv("ASSENT_LIVE_KEEP"); dir != "" {
		name := filepath.Join(dir, fmt.Sprintf("%s-%s-%d", s.T.Name(), record.StepID(run, len(s.exchanges[run])), exchange.status))
		for suffix, data := range map[string][]byte{".request.json": exchange.request, ".reply.json": exchange.reply} {
			if err := os.WriteFile(name+suffix, data, 0o600); err != nil {
				s.T.Error(err)
			}
		}
	}
}

func (s *liveSite) exchangesOf(run string) []modelExchange {
	s.mutex.Lock()
	defer s.mutex.Unlock()
	return slices.Clone(s.exchanges[run])
}
