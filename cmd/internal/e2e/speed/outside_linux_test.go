package speed

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"sync"
	"testing"
	"time"

	"github.com/assent-bot/assent/internal/outside/wire"
	"github.com/assent-bot/assent/internal/store"
)

func servingOutside(b *testing.B) *bench {
	w := newBench(b, cycle)
	w.write("agents/ci.yaml", fmt.Sprintf("outside: true\nowners: [%s]\nchannel: C0APPROVALS\ntoken: %s\nrules: [{tool: Read, action: allow}]\n", owner, token))
	w.unwatched.Store(true)
	w.serve()
	b.ReportMetric(0, "ns/op")
	return w
}

// postOutside makes a request that must get 200, and waits out the limit on their rate.
func (w *bench) postOutside(ctx context.Context, path string, body any) (answer wire.Answer, err error) {
	data, _ := json.Marshal(body)
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, w.url+"/v1/agents/ci"+path, bytes.NewReader(data))
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := w.client.Do(request)
	if err != nil {
		return answer, err
	}
	defer response.Body.Close()
	switch response.StatusCode {
	case http.StatusOK:
		err = json.NewDecoder(response.Body).Decode(&answer)
		return answer, err
	case http.StatusTooManyRequests:
		time.Sleep(time.Second)
		return w.postOutside(ctx, path, body)
	}
	return answer, fmt.Errorf("%s: %s", path, response.Status)
}

// BenchmarkOutsideSession compares the CPU of an allowed ask around a session's 20th call and from its 2,000th on.
func BenchmarkOutsideSession(b *testing.B) {
	const sessions, each = 50, 20
	for _, results := range []string{"reported", "unreported"} {
		b.Run(results, func(b *testing.B) {
			w := servingOutside(b)
			calls := func(session string, from, count int) {
				for i := from; i < from+count; i++ {
					ask := wire.Ask{Tool: "Read", Args: fmt.Appendf(nil, `{"path":"file-%d.go"}`, i), ID: fmt.Sprint(i), Session: session, Folder: "/srv/app"}
					answer, err := w.postOutside(b.Context(), "/asks", ask)
					if w.must(err); answer.Decision != wire.Allow {
						b.Fatalf("the answer is %+v", answer)
					}
					if results == "reported" {
						_, err = w.postOutside(b.Context(), "/calls/"+answer.Call+"/result", wire.Result{OK: new(true), Text: "package main"})
						w.must(err)
					}
				}
			}
			inEach := func(from, count int) {
				for session := range sessions {
					calls(fmt.Sprint(session), from, count)
				}
			}
			calls("long", 0, 2000)
			inEach(0, each/2)
			early := w.measure(sessions*each, func() { inEach(each/2, each) })
			commits := w.commits()
			late := w.measure(sessions*each, func() { calls("long", 2000, sessions*each) })
			b.ReportMetric(early.daemon+early.redis, "ms-cpu/20th")
			b.ReportMetric(late.daemon+late.redis, "ms-cpu/2000th")
			b.ReportMetric((w.commits()-commits)/(sessions*each), "commits/call")
		})
	}
}

// BenchmarkCallersWaiting holds 1,000 requests open, in 50 sessions, and reports what they add to the daemon and to Redis's work.
func BenchmarkCallersWaiting(b *testing.B) {
	const callers, watchFor = 1000, 10 * time.Second
	w := servingOutside(b)
	commandRate := func() float64 {
		before := w.redisFigure("stats", "total_commands_processed")
		time.Sleep(watchFor)
		return (w.redisFigure("stats", "total_commands_processed") - before) / watchFor.Seconds()
	}
	b.ReportMetric(commandRate(), "redis-commands/s-idle")
	resident, held := w.residentMiB(), w.heldBytes()

	var waiting sync.WaitGroup
	ctx, hangUp := context.WithCancel(b.Context())
	defer waiting.Wait()
	defer hangUp()
	for i := range callers {
		ask := wire.Ask{Tool: "Bash", Args: fmt.Appendf(nil, `{"command":"git push origin fix-%d"}`, i), ID: fmt.Sprint(i), Session: fmt.Sprint(i % 50)}
		waiting.Go(func() {
			if answer, err := w.postOutside(ctx, "/asks", ask); ctx.Err() == nil {
				b.Errorf("a caller stopped waiting: %+v, %v", answer, err)
			}
		})
	}
	w.until(func(tx *store.Tx) bool { return store.Asks("ci").Count(tx) == callers })
	w.settle()
	b.ReportMetric(commandRate(), "redis-commands/s-waiting")
	b.ReportMetric((w.residentMiB()-resident)*1024/callers, "KiB-resident/caller")
	b.ReportMetric((w.heldBytes()-held)/1024/callers, "KiB-held/caller")
}

// heldBytes is the daemon's heap and stacks without garbage. Reading the metrics makes garbage, and so brings on a collection.
func (w *bench) heldBytes() float64 {
	const collections = "go_gc_duration_seconds_count"
	before := w.metric(collections)
	w.until(func(*store.Tx) bool { return w.metric(collections) > before })
	return w.metric("go_memstats_heap_alloc_bytes") + w.metric("go_memstats_stack_inuse_bytes")
}
