package loop

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

func TestABriefGoesWithTheLastRunThatUsesIt(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true, Settings: "retention: 2h"}, "")
	o.Serve()
	const keys = "max_live_runs: 2\nask_timeout: 12h\nprompt: Version "
	for version := range 3 {
		o.Agent(fmt.Sprint(keys, version))
		o.Ended(o.Start(rig.Step{search}))
	}
	waiting := o.Start(rig.Step{write("a.txt")})
	ask := o.waiting(waiting, 1)[0]
	o.Advance(3 * time.Hour)
	o.Must(o.App.Runner.Trim(o.Ctx))
	if briefs := o.keys("}:brief:"); len(briefs) != 1 {
		t.Fatalf("%d briefs are kept for one waiting run", len(briefs))
	}
	o.say("approve", ask.ID)
	o.told(waiting, "wrote a.txt")

	o.Advance(3 * time.Hour)
	o.Must(o.App.Runner.Trim(o.Ctx))
	if left := slices.Concat(o.keys("}:brief"), o.keys("}:stats:"), o.keys(waiting)); len(left) > 0 {
		t.Errorf("these are left: %q", left)
	}
	o.told(o.Start(rig.Step{search}), found) // the daemon still has the brief in mind, and must store it again
	if briefs := o.keys("}:brief:"); len(briefs) != 1 {
		t.Errorf("a new run has %d briefs", len(briefs))
	}
}

func TestTranscriptRetentionDropsTheConversationAndKeepsTheDecisions(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true, Settings: "transcript_retention: 1h"}, "max_live_runs: 2\nask_timeout: 12h")
	o.Serve()
	ended, live := o.Start(rig.Step{search, write("a.txt")}), o.Start(rig.Step{search}, rig.Step{write("b.txt")})
	o.say("approve", o.waiting(ended, 1)[0].ID)
	o.Ended(ended)
	ask, ledger := o.waiting(live, 1)[0], o.say("log", ended)

	o.Advance(2 * time.Hour)
	o.Must(o.App.Runner.Trim(o.Ctx))
	if left := slices.Concat(o.keys("turns:"+ended), o.keys("outputs:"+ended)); len(left) > 0 {
		t.Errorf("these are left: %q", left)
	}
	if call := rig.Read(o.Rig, store.Call(record.CallID(ended, 1, 2)).OrNew); call.Decision == nil || call.Result != "" || o.say("log", ended) != ledger {
		t.Errorf("the ledger changed, or the call is now %+v", call)
	}
	o.say("verify", ended)
	o.say("approve", ask.ID)
	o.told(live, found, "wrote b.txt")
}

func TestNoKeyHoldsAResultPastTranscriptRetention(t *testing.T) {
	const private = "Initech is behind on its bills"
	o := prepare(t, rig.Options{NoSlack: true, Settings: "transcript_retention: 1h"},
		"tools:\n  office.read: {reversibility: read, reach: private}\n  office.refund: {preview: {tool: office.read, args: {path: orders.json}}}")
	o.Must(os.WriteFile(filepath.Join(o.Files, "orders.json"), []byte(`{"order":4711,"note":"`+private+`"}`), 0o600))
	o.Serve()
	run := o.Start(rig.Step{rig.Call("read", `{"path":"orders.json"}`)}, rig.Step{rig.Call("refund", `{"order":4711}`)})
	ask := o.waiting(run, 1)[0]
	o.Until("the preview", func() bool {
		return rig.Read(o.Rig, store.Call(record.CallID(run, 2, 1)).OrNew).Preview.State != record.Ready
	})
	o.say("approve", ask.ID)
	o.Ended(run)
	client := o.redis()
	holding := func() []string {
		return slices.DeleteFunc(o.keys(""), func(key string) bool {
			// Each command fails, and gives nothing, for a key of another type.
			held := fmt.Sprint(client.Get(o.Ctx, key).Val(), client.HGetAll(o.Ctx, key).Val(), client.LRange(o.Ctx, key, 0, -1).Val(),
				client.ZRange(o.Ctx, key, 0, -1).Val(), client.XRange(o.Ctx, key, "-", "+").Val())
			return !strings.Contains(held, private)
		})
	}
	if before := holding(); len(before) < 3 {
		t.Fatalf("only %q hold the result", before)
	}

	o.Advance(2 * time.Hour)
	o.Must(o.App.Runner.Trim(o.Ctx))
	if left := holding(); len(left) > 0 {
		t.Errorf("these still hold it: %q", left)
	}
	o.say("verify", run)
}
