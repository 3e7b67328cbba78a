package loop

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/store"
)

const dryAgent = `tools:
  office.search: {reversibility: read, reach: private}
  office.read: {reversibility: read, reach: private}
  office.get_event: {reversibility: read, reach: private}
  office.decline_event: {preview: {tool: office.get_event, args: {id: "{args.id}"}}}
rules:
  - {tool: office.read, action: ask}
  - {tool: office.write, action: allow}
  - {tool: office.label, action: notify, hold: 1m}
  - {tool: office.big, action: allow}
  - {tool: office.refund, when: {amount: {min: 100}}, action: block, reason: too much}
  - {tool: office.refund, action: allow, limits: [{max: 1, per: 1d}]}`

func TestADryRunSendsOnlyReadsThatNeedNoCard(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Agent(dryAgent)
	input := r.Input(modelsim.Steps(rig.Step{rig.Call("search", `{"query":"a"}`)}, rig.Step{
		rig.Call("write", `{"path":"a.txt"}`), rig.Call("read", `{"path":"a.txt"}`), rig.Call("label", `{"ids":["1"]}`), rig.Call("big", `{"bytes":1}`),
		rig.Call("decline_event", `{"id":"e1"}`), rig.Call("refund", `{"order":1,"amount":500}`), rig.Call("search", `{"query":"b"}`),
	}))
	out, errs, code := r.CLI("run", "bea", "--dry-run", "--input", input)
	expectInOrder(t, strings.Join(strings.Fields(out+errs), " "), "ran office.search", `would run office.write {"path":"a.txt"}`, "would ask office.read",
		"would hold office.label", "would run office.big", "would ask office.decline_event", "blocked office.refund", "too much", "ran office.search", "2 of 8 calls ran")
	if ran := r.Ran("", "query"); code != 0 || !slices.Equal(ran, []string{"a", "b"}) {
		t.Errorf("it exited %d, and the server got %v", code, r.Calls(""))
	}
	if left := rig.Read(r, func(tx *store.Tx) int { return store.Runs("").Count(tx) + tx.Backlog(record.Queues...) }); left > 0 || len(r.Slack.Messages()) > 0 {
		t.Errorf("it left %d runs and jobs, and %d messages", left, len(r.Slack.Messages()))
	}
}

func TestADryRunSeesWhatARealOneWouldAndChangesNoneOfIt(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Agent("memory: true\n" + dryAgent)
	replica := r.Serve()
	remember := func(memo string) modelsim.Call {
		return modelsim.Call{Tool: "assent.remember", Args: `{"text":"` + memo + `"}`}
	}
	first := r.Start(rig.Step{rig.Call("refund", `{"order":1,"amount":5}`), rig.Call("read", `{"path":"a.txt"}`), remember("the real memo")})
	r.Tap(r.Card("a.txt"), "approve_grant")
	r.Ended(first)
	r.CLI("notes", "add", "bea", "never on Fridays")
	waiting := r.Start(rig.Step{rig.Mail("ana@a.example", "hello")})
	card := r.Card("ana@a.example")
	replica.Stop()
	r.CLI("pause", "bea")

	var opening string
	steps := modelsim.Steps(rig.Step{rig.Call("read", `{"path":"a.txt"}`), rig.Call("refund", `{"order":2,"amount":5}`), remember("a dry memo")})
	out, errs, _ := r.CLI("run", "bea", "--dry-run", "--input", r.Input(func(c modelsim.Conversation) modelsim.Reply {
		opening = c.Opening
		return steps(c)
	}))
	expectInOrder(t, strings.Join(strings.Fields(out+errs), " "), "would ask office.refund", "dry run")
	expectInOrder(t, opening, "the real memo")
	expectInOrder(t, opening, "never on Fridays")
	if reads, refunds := len(r.Calls("read")), len(r.Calls("refund")); reads != 2 || refunds != 1 {
		t.Errorf("%d reads and %d refunds were sent; the grant covers the second read", reads, refunds)
	}

	r.CLI("resume", "bea")
	r.Serve()
	r.Tap(card, "approve")
	r.Ended(waiting)
	next := r.Start()
	r.Ended(next)
	expectInOrder(t, r.Heard(next).Opening, "the real memo")
	expectNone(t, r.Heard(next).Opening, "a dry memo")
}

func TestADryRunTriesAFileThatIsNotInPlace(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Agent(dryAgent)
	inPlace, err := os.ReadFile(r.AgentPath("bea"))
	r.Must(err)
	draft := filepath.Join(t.TempDir(), "bea (copy).txt")
	try := func(text string, flags ...string) (string, int) {
		r.Must(os.WriteFile(draft, []byte(text), 0o600))
		input := r.Input(modelsim.Steps(rig.Step{rig.Call("write", `{"path":"a.txt"}`)}))
		out, errs, code := r.CLI(append([]string{"run", "bea", "--file", draft, "--input", input}, flags...)...)
		return strings.Join(strings.Fields(out+errs), " "), code
	}
	for _, c := range []struct {
		text, want string
		flags      []string
		fails      bool
	}{
		{strings.Replace(string(inPlace), "write, action: allow", "write, action: ask", 1), "would ask office.write", []string{"--dry-run"}, false},
		{string(inPlace) + "shedule: x\n", draft + ":", []string{"--dry-run"}, true},
		{string(inPlace) + "name: cy\n", "is the file of cy", []string{"--dry-run"}, true},
		{string(inPlace), "--file needs --dry-run", nil, true},
	} {
		if shown, code := try(c.text, c.flags...); !strings.Contains(shown, c.want) || code != 0 != c.fails {
			t.Errorf("wanted %q, and it exited %d with: %s", c.want, code, shown)
		}
	}
	if calls := r.Calls(""); len(calls) > 0 {
		t.Errorf("the server got %v", calls)
	}
}

func TestADryRunShowsItsCostAndIsOutsideTheDaysBudget(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Agent("price: {input: 1000, output: 1000}\nmax_cost: {day: 0.001}\n" + dryAgent)
	look := rig.Step{rig.Call("search", `{"query":"a"}`)}
	out, errs, code := r.CLI("run", "bea", "--dry-run", "--input", r.Input(modelsim.Steps(look, look, look)))
	if expectInOrder(t, out+errs, "3 of 3 calls ran", ", cost "); code != 0 {
		t.Errorf("it exited %d", code)
	}
}
