package speed

import (
	"bufio"
	"cmp"
	"context"
	"encoding/json"
	"flag"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"runtime/pprof"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assent-bot/assent/cmd/internal/cli"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/redisserver"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

var profile = flag.String("daemonprofile", "", "write the daemon's CPU profile to this file")

const (
	profileVariable = "SPEED_PROFILE"
	owner           = "U0OWNER"
	token           = "speed-token-0123456789"
	atOnce          = 32
)

func TestMain(m *testing.M) {
	toolsim.RunIfChild()
	if path := os.Getenv(profileVariable); path != "" {
		os.Exit(profiled(path))
	}
	os.Exit(m.Run())
}

func profiled(path string) int {
	file, err := os.Create(path)
	if err != nil || pprof.StartCPUProfile(file) != nil {
		return 1
	}
	defer pprof.StopCPUProfile()
	return cli.Main()
}

// bench is one daemon with its Redis. Slack, the model and the owner are played by the benchmark's own process.
type bench struct {
	*testing.B
	dir    string
	url    string
	daemon *exec.Cmd
	redis  *redisserver.Server
	store  *store.Store
	slack  *slacksim.Server
	client *http.Client
	runs   sync.Map // id to *watchedRun
	stuck  int      // jobs that are meant never to end

	unwatched atomic.Bool // nobody receives its cards
}

// watchedRun is what Slack has been sent of one run.
type watchedRun struct {
	cards  chan slacksim.Message
	closed chan struct{}
}

func newBench(b *testing.B, script modelsim.Script) *bench {
	w := &bench{B: b, dir: b.TempDir(), redis: redistest.Real(b), client: &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: atOnce}}}
	var err error
	w.slack, err = slacksim.Start(slacksim.Options{})
	w.must(err)
	b.Cleanup(w.slack.Close)
	w.slack.Watch(w.see)
	model, err := modelsim.Start(script)
	w.must(err)
	b.Cleanup(model.Close)
	w.store, err = store.Open(b.Context(), config.Redis{URL: w.redis.URL(), Namespace: "assent"}, store.Options{})
	w.must(err)
	b.Cleanup(func() { _ = w.store.Close() })

	free, err := net.Listen("tcp", "127.0.0.1:0")
	w.must(err)
	w.must(free.Close())
	w.url = "http://" + free.Addr().String()
	provider := model.Provider(config.Chat)
	w.must(os.Mkdir(filepath.Join(w.dir, "agents"), 0o755))
	w.write("assent.yaml", fmt.Sprintf("redis: {url: %q}\nhttp: {listen: %q}\nslack: {api_url: %q, posts_per_second: 0, bot_token: %s, app_token: %s}\n"+
		"providers:\n  local: {api: chat, base_url: %q, api_key: %q}\n",
		w.redis.URL(), free.Addr(), w.slack.APIURL(), slacksim.BotToken, slacksim.AppToken, provider.BaseURL, provider.APIKey))
	return w
}

func (w *bench) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *bench) write(name, text string) {
	w.must(os.WriteFile(filepath.Join(w.dir, name), []byte(text), 0o600))
}

// agent writes an agent with one free tool and two that ask. It proposes no rules, since every ask is approved.
func (w *bench) agent(name, keys string) {
	command, args := toolsim.Command(toolsim.Options{Record: filepath.Join(w.dir, "calls.jsonl"), Dir: w.dir})
	quoted, _ := json.Marshal(args)
	w.write("agents/"+name+".yaml", fmt.Sprintf(`model: local/scripted
prompt: You are a support agent.
owners: [%s]
channel: C0APPROVALS
token: %s
max_live_runs: 100000
propose_after: 0
servers:
  office: {command: %q, args: %s, only: [search, refund, send], concurrency: 32}
rules:
  - {tool: office.search, action: allow}
%s
`, owner, token, command, quoted, keys))
}

// serve starts the real binary, or this one under the profiler.
func (w *bench) serve() {
	binary, env := filepath.Join(w.dir, "assent"), []string{"PATH=" + os.Getenv("PATH")}
	if *profile != "" {
		binary, env = os.Args[0], append(env, profileVariable+"="+*profile)
	} else if out, err := exec.Command("go", "build", "-o", binary, "github.com/assent-bot/assent/cmd/assent").CombinedOutput(); err != nil {
		w.Fatalf("%v: %s", err, out)
	}
	binary, err := filepath.Abs(binary)
	w.must(err)
	log, err := os.Create(filepath.Join(w.dir, "serve.log"))
	w.must(err)
	defer log.Close()
	w.daemon = exec.Command(binary, "serve")
	w.daemon.Dir, w.daemon.Env, w.daemon.Stderr = w.dir, env, log
	w.daemon.SysProcAttr = &syscall.SysProcAttr{Pdeathsig: syscall.SIGKILL}
	w.must(w.daemon.Start())
	w.Cleanup(func() {
		_ = w.daemon.Process.Signal(syscall.SIGTERM)
		_ = w.daemon.Wait()
	})
	w.must(w.slack.AwaitConnections(w.Context(), 1))
}

func (w *bench) run(id string) *watchedRun {
	run, _ := w.runs.LoadOrStore(id, &watchedRun{cards: make(chan slacksim.Message, 16), closed: make(chan struct{}, 1)})
	return run.(*watchedRun)
}

func (w *bench) see(message slacksim.Message) {
	subject, id := record.SplitMessage(message.Value("details"))
	switch {
	case message.Edits > 0 || w.unwatched.Load():
	case message.Has("approve"):
		w.run(record.RunOf(message.Value("approve"))).cards <- message
	case subject == record.ClosingSubject:
		w.run(id).closed <- struct{}{}
	}
}

// start begins a run through the daemon's own route.
func (w *bench) start(ctx context.Context, input string) (string, error) {
	return w.startOf(ctx, "bea", input)
}

func (w *bench) startOf(ctx context.Context, agent, input string) (string, error) {
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, w.url+"/v1/agents/"+agent+"/runs", strings.NewReader(`{"input":"`+input+`"}`))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := w.client.Do(request)
	if err != nil {
		return "", err
	}
	defer response.Body.Close()
	var reply struct{ ID, Error string }
	if err := json.NewDecoder(response.Body).Decode(&reply); err != nil || reply.ID == "" {
		return "", fmt.Errorf("starting a run: %s: %w", reply.Error, cmp.Or(err, io.ErrUnexpectedEOF))
	}
	return reply.ID, nil
}

func receive[T any](ctx context.Context, from chan T) (value T, err error) {
	select {
	case value = <-from:
		return value, nil
	case <-time.After(time.Minute):
		return value, context.DeadlineExceeded
	case <-ctx.Done():
		return value, ctx.Err()
	}
}

// many does a job n times, atOnce at a time, and settles.
func (w *bench) many(n int, job func(ctx context.Context, i int) error) {
	w.Helper()
	var next atomic.Int64
	workers, ctx := errgroup.WithContext(w.Context())
	for range atOnce {
		workers.Go(func() error {
			for i := int(next.Add(1)) - 1; i < n; i = int(next.Add(1)) - 1 {
				if err := job(ctx, i); err != nil {
					return err
				}
			}
			return nil
		})
	}
	w.must(workers.Wait())
	w.settle()
}

// settle waits until the daemon has nothing left to do.
func (w *bench) settle() {
	w.until(func(tx *store.Tx) bool { return tx.Backlog(record.Queues...) == w.stuck })
}

func (w *bench) until(holds func(*store.Tx) bool) {
	for deadline := time.Now().Add(3 * time.Minute); time.Now().Before(deadline); {
		time.Sleep(5 * time.Millisecond)
		done, err := store.Read(w.Context(), w.store, holds)
		if w.must(err); done {
			return
		}
	}
	w.Fatal("the daemon did not get there")
}

// cost is milliseconds of CPU for each item, in the daemon and in Redis, and items a second.
type cost struct{ daemon, redis, rate float64 }

func (w *bench) measure(items int, work func()) cost {
	daemon, redis, began := w.cpu(w.daemon.Process.Pid), w.cpu(w.redis.PID()), time.Now()
	work()
	n := float64(items)
	return cost{(w.cpu(w.daemon.Process.Pid) - daemon) / n, (w.cpu(w.redis.PID()) - redis) / n, n / time.Since(began).Seconds()}
}

// cpu is a process's user and system time in milliseconds, with that of the children it has reaped.
func (w *bench) cpu(pid int) (millis float64) {
	stat, err := os.ReadFile(fmt.Sprintf("/proc/%d/stat", pid))
	w.must(err)
	_, after, _ := strings.Cut(string(stat), ") ")
	for _, field := range strings.Fields(after)[11:15] {
		ticks, _ := strconv.ParseFloat(field, 64)
		millis += 10 * ticks
	}
	return millis
}

// metric reads one of the daemon's own gauges.
func (w *bench) metric(name string) float64 {
	response, err := w.client.Get(w.url + "/metrics")
	w.must(err)
	defer response.Body.Close()
	for lines := bufio.NewScanner(response.Body); lines.Scan(); {
		if text, ok := strings.CutPrefix(lines.Text(), name+" "); ok {
			value, err := strconv.ParseFloat(text, 64)
			w.must(err)
			return value
		}
	}
	w.Fatalf("there is no metric %s", name)
	return 0
}

func (w *bench) residentMiB() float64 { return w.metric("process_resident_memory_bytes") / (1 << 20) }

func (w *bench) calls() []toolsim.Call {
	calls, err := toolsim.Read(filepath.Join(w.dir, "calls.jsonl"))
	w.must(err)
	return calls
}
