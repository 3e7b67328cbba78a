package speed

import (
	"context"
	"fmt"
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// cycle is a model step with one free call and two asks, and then a last step.
var cycle = modelsim.Steps([]modelsim.Call{
	{Tool: "office.search", Args: `{"query":"order 4711"}`},
	{Tool: "office.refund", Args: `{"order":4711,"amount":12}`},
	{Tool: "office.send", Args: `{"to":"ana@partner.example","subject":"Refund","body":"Done."}`},
})

// waiting is a run whose two cards are up, the refund's first.
type waiting struct {
	id    string
	cards [2]slacksim.Message
}

func (w *bench) toWaiting(ctx context.Context) (run waiting, err error) {
	run.id, err = w.start(ctx, "order")
	for i := 0; i < len(run.cards) && err == nil; i++ {
		run.cards[i], err = receive(ctx, w.run(run.id).cards)
	}
	if !strings.Contains(run.cards[0].Text, "office.refund") {
		run.cards[0], run.cards[1] = run.cards[1], run.cards[0]
	}
	return run, err
}

func (w *bench) finish(ctx context.Context, run waiting) error {
	for _, card := range run.cards {
		if err := w.slack.As(owner).Tap(ctx, card, "approve"); err != nil {
			return err
		}
	}
	_, err := receive(ctx, w.run(run.id).closed)
	return err
}

func (w *bench) leaveWaiting(n int) []waiting {
	runs := make([]waiting, n)
	w.many(n, func(ctx context.Context, i int) (err error) {
		runs[i], err = w.toWaiting(ctx)
		return err
	})
	return runs
}

func (w *bench) cycles(n int) cost {
	before := len(w.calls())
	spent := w.measure(n, func() {
		w.many(n, func(ctx context.Context, _ int) error {
			run, err := w.toWaiting(ctx)
			if err != nil {
				return err
			}
			return w.finish(ctx, run)
		})
	})
	if ran := len(w.calls()) - before; ran != 3*n {
		w.Fatalf("%d calls ran in %d cycles", ran, n)
	}
	return spent
}

// tapToStart finishes the runs one tap at a time, and returns the sorted milliseconds from each first tap to its tool's start.
func (w *bench) tapToStart(runs []waiting) []float64 {
	var taps []time.Time
	before := len(w.calls())
	for _, run := range runs {
		taps = append(taps, time.Now())
		for _, card := range run.cards {
			w.must(w.slack.As(owner).Tap(w.Context(), card, "approve"))
			w.settle()
		}
	}
	var millis []float64
	for _, call := range w.calls()[before:] {
		if call.Tool == "refund" {
			millis = append(millis, call.At.Sub(taps[len(millis)]).Seconds()*1000)
		}
	}
	if len(millis) != len(runs) {
		w.Fatalf("%d refunds for %d approvals", len(millis), len(runs))
	}
	slices.Sort(millis)
	return millis
}

func quantile(sorted []float64, q float64) float64 {
	return sorted[int(math.Ceil(q*float64(len(sorted))))-1]
}

func serving(b *testing.B, script modelsim.Script, keys string) *bench {
	w := newBench(b, script)
	w.agent("bea", keys)
	w.serve()
	b.ReportMetric(0, "ns/op")
	return w
}

// BenchmarkCycle leaves 1,000 runs waiting, finishes 200 of them one by one, and then does 500 cycles, 32 at once.
func BenchmarkCycle(b *testing.B) {
	w := serving(b, cycle, "")
	b.ReportMetric(w.residentMiB(), "MiB-idle")
	runs := w.leaveWaiting(1000)
	b.ReportMetric(w.residentMiB(), "MiB-1000-waiting")
	millis := w.tapToStart(runs[:200])
	b.ReportMetric(quantile(millis, 0.5), "ms-tap-p50")
	b.ReportMetric(quantile(millis, 0.99), "ms-tap-p99")
	commits := w.commits()
	spent := w.cycles(500)
	b.ReportMetric((w.commits()-commits)/500, "commits/cycle")
	b.ReportMetric(spent.daemon, "ms-cpu-assent")
	b.ReportMetric(spent.redis, "ms-cpu-redis")
	b.ReportMetric(spent.rate, "cycles/s")
}

// BenchmarkWaiting compares 1,000 waiting runs with 10,000 more, and a cycle's cost beside each.
func BenchmarkWaiting(b *testing.B) {
	w := serving(b, cycle, "")
	for _, stage := range [][2]int{{1000, 1000}, {10_000, 11_000}} {
		name := strconv.Itoa(stage[1])
		before := w.redisBytes()
		w.leaveWaiting(stage[0])
		b.ReportMetric((w.redisBytes()-before)/float64(stage[0])/1000, "KB-redis/run")
		b.ReportMetric(w.residentMiB(), "MiB-"+name)
		b.ReportMetric(w.metric("go_goroutines"), "goroutines-"+name)
		spent := w.cycles(500)
		b.ReportMetric(spent.daemon+spent.redis, "ms-cpu/cycle-"+name)
	}
}

func (w *bench) redisBytes() float64 { return w.redisFigure("memory", "used_memory") }

func (w *bench) redisFigure(section, name string) float64 {
	info, err := w.store.Info(w.Context(), section)
	w.must(err)
	figure, err := strconv.ParseFloat(info[name], 64)
	w.must(err)
	return figure
}

// BenchmarkSlot gives 1,000 agents one slot, and reports how long after it the last run began, and the last asked its model.
func BenchmarkSlot(b *testing.B) {
	const agents = 1000
	asked := make(chan time.Time, 2*agents)
	w := newBench(b, func(modelsim.Conversation) modelsim.Reply {
		asked <- time.Now()
		return modelsim.Reply{Text: "Nothing to do."}
	})
	slot := time.Now().Add(90 * time.Second).Truncate(time.Minute).UTC()
	for i := range agents {
		w.agent(fmt.Sprint("agent", i), fmt.Sprintf(`schedule: "%d %d * * *"`, slot.Minute(), slot.Hour()))
	}
	w.serve()
	time.Sleep(time.Until(slot))
	var lastAsked time.Time
	for range agents {
		var err error
		lastAsked, err = receive(b.Context(), asked)
		w.must(err)
	}
	runs, err := store.Read(b.Context(), w.store, func(tx *store.Tx) []view.Run { return view.Runs(tx, "", store.Span{}) })
	if w.must(err); len(runs) != agents {
		b.Fatalf("%d runs for %d agents", len(runs), agents)
	}
	b.ReportMetric(0, "ns/op")
	b.ReportMetric(runs[agents-1].Began.Sub(slot).Seconds(), "s-last-begun")
	b.ReportMetric(lastAsked.Sub(slot).Seconds(), "s-last-model-request")
}

// BenchmarkCallsPerStep makes 4,000 allowed calls in runs of one step, and reports the cost of a call and of verifying an event.
func BenchmarkCallsPerStep(b *testing.B) {
	const calls = 4000
	for _, size := range []int{20, 200} {
		b.Run(strconv.Itoa(size), func(b *testing.B) {
			var step []modelsim.Call
			for order := range size {
				step = append(step, modelsim.Call{Tool: "office.search", Args: fmt.Sprintf(`{"query":"order %d"}`, order)})
			}
			w := serving(b, modelsim.Steps(step), "")
			ids := make([]string, calls/size)
			spent := w.measure(calls, func() {
				w.many(len(ids), func(ctx context.Context, i int) (err error) {
					if ids[i], err = w.start(ctx, "search"); err == nil {
						_, err = receive(ctx, w.run(ids[i]).closed)
					}
					return err
				})
			})
			b.ReportMetric(spent.daemon+spent.redis, "ms-cpu/call")
			b.ReportMetric(w.verifyAll(ids), "µs/event-verified")
		})
	}
}

func (w *bench) verifyAll(ids []string) (microsPerEvent float64) {
	began, events := time.Now(), 0
	for _, id := range ids {
		proof, err := store.Read(w.Context(), w.store, func(tx *store.Tx) view.Proof { return view.Verify(tx, id) })
		if w.must(err); proof.Verdict != view.Proven {
			w.Fatalf("run %s is %s", id, proof.Verdict)
		}
		events += proof.Events
	}
	return time.Since(began).Seconds() * 1e6 / float64(events)
}
