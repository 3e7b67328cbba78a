package speed

import (
	"bufio"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/store"
)

// BenchmarkAudit exports 100,000 calls with the real binary. Half are of one long run, and half of runs of five.
func BenchmarkAudit(b *testing.B) {
	const calls = 100_000
	w := newBench(b, modelsim.Steps())
	w.agent("bea", "")
	for done := 0; done < calls; done += 500 {
		w.must(w.store.Update(b.Context(), func(tx *store.Tx) error {
			for n := done; n < done+500; n++ {
				storeApproved(tx, fmt.Sprintf("run%09d", max(0, n-calls/2)/5), n)
			}
			return nil
		}))
	}
	binary := filepath.Join(w.dir, "assent")
	w.must(exec.Command("go", "build", "-o", binary, "github.com/assent-bot/assent/cmd/assent").Run())
	var peakKiB int
	for b.Loop() {
		audit := exec.Command(binary, "audit", "--csv")
		audit.Dir = w.dir
		out, err := audit.StdoutPipe()
		w.must(err)
		w.must(audit.Start())
		rows := -1
		for lines := bufio.NewScanner(out); lines.Scan(); rows++ {
			if rows == calls-1000 { // more than a pipe holds is left, so the process is still there
				status, err := os.ReadFile(fmt.Sprintf("/proc/%d/status", audit.Process.Pid))
				w.must(err)
				_, peak, _ := strings.Cut(string(status), "VmHWM:")
				_, err = fmt.Sscan(peak, &peakKiB)
				w.must(err)
			}
		}
		if w.must(audit.Wait()); rows != calls {
			b.Fatalf("%d rows, want %d", rows, calls)
		}
	}
	b.ReportMetric(float64(peakKiB)/1024, "peak-MiB")
}

func storeApproved(tx *store.Tx, run string, n int) {
	call := &record.Call{
		ID: record.CallID(run, n+1, 1), Agent: "bea", Tool: "office.refund", At: tx.Now(), State: record.Done,
		Args: fmt.Sprintf(`{"order":%d,"amount":4800}`, n), Effect: record.Effect{Title: fmt.Sprintf("refund 48.00 on order %d", n)},
		Decision: &record.Decision{By: owner, Name: "owner", At: tx.Now(), Choice: record.Approve}, Permit: &record.Permit{Kind: record.ByOwner},
	}
	store.Call(call.ID).Put(tx, call)
	if store.Run(run).Get(tx) == nil {
		store.Run(run).Put(tx, &record.Run{ID: run, Agent: "bea", State: record.RunDone, Ended: tx.Now()})
		store.Runs("").Add(tx, run, tx.Now())
	}
	for _, kind := range []record.EventKind{record.EventRequested, record.EventJudged, record.EventAsked, record.EventDecided, record.EventStarted, record.EventFinished} {
		tx.Log(record.Event{Kind: kind, Run: run, Call: call.ID, Tool: call.Tool})
	}
}
