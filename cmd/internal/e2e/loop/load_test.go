package loop

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/store"
)

// hungModel is a script that answers once release is called, and counts the requests that wait meanwhile.
func (o office) hungModel() (script modelsim.Script, waiting *atomic.Int64, release func()) {
	released, waiting := make(chan struct{}), new(atomic.Int64)
	return func(modelsim.Conversation) modelsim.Reply {
		waiting.Add(1)
		select {
		case <-released:
		case <-o.Ctx.Done():
		}
		return modelsim.Reply{Text: "Finished."}
	}, waiting, func() { close(released) }
}

// approvesAWrite takes a run of bea through a step, a card, a tap and a call.
func (o office) approvesAWrite() {
	o.T.Helper()
	run := o.Start(rig.Step{write("quiet.txt")})
	o.Tap(o.Card("quiet.txt"), "approve")
	o.told(run, "wrote quiet.txt")
	o.written("quiet.txt")
}

func TestOneAgentsHungStepsHoldUpNoOther(t *testing.T) {
	const runs = 140 // more than a provider has slots
	o := prepare(t, rig.Options{}, "")
	o.Named("noisy", fmt.Sprint("report: problems\nmax_live_runs: ", runs))
	script, waiting, release := o.hungModel()
	defer release()
	for range runs {
		o.Play("noisy", script)
	}
	o.Serve()
	o.Until("the noisy agent to fill its share", func() bool { return waiting.Load() >= 32 })
	o.approvesAWrite()
	if hung := waiting.Load(); hung != 32 {
		t.Errorf("one agent has %d requests out", hung)
	}
}

func TestOneAgentsSlowServerHoldsUpNoOther(t *testing.T) {
	const runs = 6
	o := prepare(t, rig.Options{}, "")
	slowServer := strings.Replace(o.Office(), "{", "{concurrency: 2, ", 1)
	o.Named("noisy", fmt.Sprintf("max_live_runs: %d\nservers:\n  office: %s\nrules:\n  - {tool: office.wait, action: allow}", runs, slowServer))
	var flood rig.Step
	for i := range 200 {
		flood = append(flood, rig.Call("wait", fmt.Sprintf(`{"name":"go","n":%d}`, i)))
	}
	o.Serve()
	var ids []string
	for range runs {
		ids = append(ids, o.Play("noisy", modelsim.Steps(flood)))
	}
	o.Until("every call to be queued", func() bool {
		return rig.Read(o.Rig, func(tx *store.Tx) int { return tx.Backlog(record.Calls) }) == runs*len(flood)
	})
	o.approvesAWrite()
	for _, id := range ids {
		o.say("stop", id)
	}
	o.put("go", "")
}

func TestEqualCallsTakeTurnsThoughTheirServerHasRoom(t *testing.T) {
	const equal = 100
	o := prepare(t, rig.Options{NoSlack: true}, "")
	o.Agent("servers:\n  office: " + strings.Replace(o.Office(), "{", "{concurrency: 8, ", 1) + "\nrules:\n  - {tool: office.*, action: allow}")
	o.Serve()
	run := o.Start(append(slices.Repeat(rig.Step{rig.Call("wait", `{"name":"go"}`)}, equal), search))
	o.received("search", 1)
	o.received("wait", 1)
	queued := rig.Read(o.Rig, func(tx *store.Tx) int { return tx.Backlog(record.Calls) })
	if sent := len(o.Calls("wait")); sent != 1 || queued > 3 {
		t.Errorf("%d equal calls are in flight, and %d jobs are queued", sent, queued)
	}
	o.put("go", "")
	if told := o.Finish(run); len(told) != equal+1 || len(o.Calls("wait")) != equal {
		t.Errorf("the model was told of %d calls, and the server received %d", len(told), len(o.Calls("wait")))
	}
}

func TestPastTheLimitOfQueuedWorkANewRunIsRefused(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true}, "max_live_runs: 5")
	o.Named("idle", "")
	queue := func(jobs int) {
		for range jobs / 2000 {
			o.commit(func(tx *store.Tx) {
				for range 2000 {
					tx.Queue(record.Job{Kind: record.CallJob, ID: "none"})
				}
			})
		}
	}
	o.Start()
	queue(20_000)
	o.refuses("starts no new run until fewer than 20,000", "trigger", "bea")
	o.say("trigger", "idle") // the agents with live runs are refused first

	o.Named("late", "")
	queue(30_000)
	o.refuses("50,002 steps and calls queued", "trigger", "late")
}

func TestTheOwnersHearOfAModelThatHangs(t *testing.T) {
	o := serving(t, "")
	script, waiting, release := o.hungModel()
	run := o.Play("bea", script)
	o.Until("the model to be asked", func() bool { return waiting.Load() == 1 })
	o.Advance(5 * time.Minute)
	o.has(o.Showing("has waited 5m for its model").Shown(), run, "local/scripted")
	release()
	o.ends(run, record.RunDone)
}

func TestTheOwnersHearOnceOfSlotsSkippedBehindAnAsk(t *testing.T) {
	o := prepare(t, rig.Options{}, "schedule: '*/5 * * * *'\nowners: [U0OWNER]")
	o.Otherwise(modelsim.Steps(rig.Step{write("a.txt")}))
	o.scheduled()
	o.Advance(5 * time.Minute)
	card := o.Card("a.txt")
	for skipped := 1; skipped <= 2; skipped++ {
		o.Advance(5 * time.Minute)
		o.Until("the slot to be skipped", func() bool { return rig.Read(o.Rig, store.Skips("bea").Count) == skipped })
	}
	o.has(o.Showing("was skipped").Shown(), "00:10 UTC", "an ask is waiting")
	o.Tap(card, "approve")
	o.closing(o.nthRun(1).ID)
	if told := o.count("was skipped"); told != 1 {
		t.Errorf("the owner was told %d times", told)
	}
}

func TestARunEndsThoughItsExpiryJobIsSetAside(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true}, "")
	o.Serve()
	run := o.Start(rig.Step{write("a.txt")})
	card := o.waiting(run, 1)[0].ID
	o.Must(o.redis().Set(o.Ctx, o.keys("}:card:" + card)[0], "2 revision {damaged", 0).Err())
	o.Until("the job to be set aside", func() bool {
		o.Advance(time.Minute)
		return rig.Read(o.Rig, store.SetAside.Count) > 0
	})
	o.told(run, "NOT RUN")
	o.unwritten(run, "a.txt", record.Expired, "")
}

func TestAFullQueueIsA429(t *testing.T) {
	const token = "a-token-0123456789abcdef"
	o := prepare(t, rig.Options{NoSlack: true}, "max_live_runs: 5\ntoken: "+token)
	daemon := o.Serve()
	o.waiting(o.Start(rig.Step{write("a.txt")}), 1)
	// No worker reads new entries from this stream, so they stay.
	o.Must(o.redis().Eval(o.Ctx, "for i = 1, 20000 do redis.call('XADD', KEYS[1], '*', 'job', '{}') end return 0", []string{"{assent}:taken:steps"}).Err())
	request, _ := http.NewRequestWithContext(o.Ctx, http.MethodPost, daemon.URL+"/v1/agents/bea/runs", nil)
	request.Header.Set("Authorization", "Bearer "+token)
	response, err := http.DefaultClient.Do(request)
	o.Must(err)
	defer response.Body.Close()
	if response.StatusCode != http.StatusTooManyRequests || response.Header.Get("Retry-After") == "" || len(o.runs()) != 1 {
		t.Errorf("got %s, and there are %d runs", response.Status, len(o.runs()))
	}
}
