package loop

import (
	"fmt"
	"syscall"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
)

func prepareStateful(t *testing.T) office {
	o := prepare(t, rig.Options{}, "")
	o.Agent("max_live_runs: 2\nservers:\n  office: " + o.officeWith("stateful: true"))
	return o
}

func (o office) awaitExit(pid int) {
	o.T.Helper()
	o.Until("the server's process to end", func() bool { return syscall.Kill(pid, 0) != nil })
}

// kill ends a server's process.
func (o office) kill(pid int) {
	o.T.Helper()
	o.Must(syscall.Kill(pid, syscall.SIGKILL))
	o.awaitExit(pid)
}

func TestEachRunsCallsStayOnItsOwnProcessAcrossReplicas(t *testing.T) {
	o := prepareStateful(t)
	o.Serve()
	o.Serve()
	names := []string{"first", "second"}
	var runs []string
	for _, name := range names {
		look := rig.Call("search", fmt.Sprintf(`{"query":%q,"path":%q}`, name, name))
		runs = append(runs, o.Start(rig.Step{look, look, look}, rig.Step{look}, rig.Step{write(name)}, rig.Step{look, look}))
	}
	for _, name := range names {
		o.Tap(o.Card(name), "approve")
	}
	for _, run := range runs {
		o.Finish(run)
	}
	o.written(names...)
	served, calls := map[int]string{}, o.Calls("")
	for i, name := range o.Ran("", "path") {
		if other, seen := served[calls[i].PID]; seen && other != name {
			t.Errorf("one process served both runs")
		}
		served[calls[i].PID] = name
	}
	if len(served) != len(names) || len(calls) != 14 {
		t.Errorf("%d calls went to these processes: %v", len(calls), served)
	}
	for pid := range served {
		o.awaitExit(pid)
	}
}

func TestACallApprovedAgainstALostSessionIsNeverSent(t *testing.T) {
	for name, lose := range map[string]func(office, *rig.Replica){
		"the process dies": func(o office, _ *rig.Replica) { o.kill(o.Calls("search")[0].PID) },
		"the daemon restarts": func(o office, daemon *rig.Replica) {
			daemon.Stop()
			o.Serve()
		},
	} {
		t.Run(name, func(t *testing.T) {
			o := prepareStateful(t)
			daemon := o.Serve()
			run := o.Start(rig.Step{search}, rig.Step{write("a.txt")}, rig.Step{search})
			card := o.Card("a.txt")
			lose(o, daemon)
			o.Tap(card, "approve")
			o.has(o.Becomes(card, "It did not run").Shown(), "was lost")
			o.has(o.told(run, found, "NOT RUN", found)[1], "session with the server office was lost")
			o.unwritten(run, "a.txt", record.Cancelled, rig.Owner)
		})
	}
}
