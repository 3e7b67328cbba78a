package speed

import (
	"context"
	"encoding/json"
	"fmt"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/store"
)

// withNeighbour serves bea, and beside her an agent whose runs each make 200 calls that its server never answers.
func withNeighbour(b *testing.B) *bench {
	var flood []modelsim.Call
	for i := range 200 {
		flood = append(flood, modelsim.Call{Tool: "slow.wait", Args: fmt.Sprintf(`{"name":"never","n":%d}`, i)})
	}
	w := newBench(b, func(c modelsim.Conversation) modelsim.Reply {
		if strings.Contains(c.System, "Be noisy") {
			return modelsim.Steps(flood)(c)
		}
		return cycle(c)
	})
	command, args := toolsim.Command(toolsim.Options{Record: filepath.Join(w.dir, "noisy.jsonl"), Dir: w.dir})
	quoted, _ := json.Marshal(args)
	w.write("agents/noisy.yaml", fmt.Sprintf("model: local/scripted\nprompt: Be noisy.\nowners: [%s]\ntoken: %s\nmax_live_runs: 1000\n"+
		"servers:\n  slow: {command: %q, args: %s, concurrency: 4}\nrules:\n  - {tool: slow.wait, action: allow}\n", owner, token, command, quoted))
	w.agent("bea", "")
	w.serve()
	b.ReportMetric(0, "ns/op")
	return w
}

// flood leaves so many of the noisy agent's runs with all their calls queued.
func (w *bench) flood(runs int) {
	for range runs {
		_, err := w.startOf(w.Context(), "noisy", "")
		w.must(err)
	}
	w.stuck += 200 * runs
	w.until(func(tx *store.Tx) bool { return tx.Backlog(record.Calls) == w.stuck })
}

// BenchmarkFlood times taps on an idle daemon, and again beside 10,000 calls of another agent that wait for their server.
func BenchmarkFlood(b *testing.B) {
	w := withNeighbour(b)
	runs := w.leaveWaiting(200)
	b.ReportMetric(quantile(w.tapToStart(runs[:100]), 0.5), "ms-tap-idle")
	w.flood(50)
	b.ReportMetric(quantile(w.tapToStart(runs[100:]), 0.5), "ms-tap-flood")
	w.must(w.daemon.Process.Kill()) // rather than wait for the calls that hang
}

// BenchmarkStop times a SIGTERM while calls hang and Redis is silent.
func BenchmarkStop(b *testing.B) {
	w := withNeighbour(b)
	w.flood(1)
	w.must(syscall.Kill(w.redis.PID(), syscall.SIGSTOP))
	began := time.Now()
	w.must(w.daemon.Process.Signal(syscall.SIGTERM))
	_ = w.daemon.Wait()
	b.ReportMetric(time.Since(began).Seconds(), "s-to-exit")
	w.must(syscall.Kill(w.redis.PID(), syscall.SIGCONT))
}

// BenchmarkHome counts the round trips to Redis that opening Home takes, after 60 runs and after 6,000.
func BenchmarkHome(b *testing.B) {
	w, done := serving(b, modelsim.Steps([]modelsim.Call{{Tool: "office.search", Args: `{"query":"q"}`}}), "report: problems"), 0
	for _, runs := range []int{60, 6000} {
		w.many(runs-done, func(ctx context.Context, _ int) error {
			_, err := w.start(ctx, "search")
			return err
		})
		done = runs
		before := w.redisFigure("stats", "total_reads_processed")
		w.must(w.slack.As(owner).OpenHome(w.Context()))
		b.ReportMetric(w.redisFigure("stats", "total_reads_processed")-before, "trips-"+strconv.Itoa(runs))
	}
}

// commits counts all that the daemon has sent, from its senders' numbers.
func (w *bench) commits() (total float64) {
	options, err := redis.ParseURL(w.redis.URL())
	w.must(err)
	client := redis.NewClient(options)
	defer client.Close()
	for _, key := range client.Keys(w.Context(), "*:commit:*").Val() {
		number, _, _ := strings.Cut(client.Get(w.Context(), key).Val(), " ")
		count, _ := strconv.ParseFloat(number, 64)
		total += count
	}
	return total
}
