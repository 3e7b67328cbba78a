package loop

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

func searches(steps int) (script []rig.Step) {
	for i := range steps {
		script = append(script, rig.Step{rig.Call("search", fmt.Sprintf(`{"query":"%d"}`, i))})
	}
	return script
}

func TestTokensAndTheirCostAreShownEverywhere(t *testing.T) {
	o := serving(t, "price: {input: 1, output: 1000}")
	run := o.ends(o.Start(searches(2)...), record.RunDone)
	millionths := run.Usage.Input + 1000*run.Usage.Output
	want := record.Money(fmt.Sprintf("%d.%06d", millionths/1e6, millionths%1e6))
	if run.Cost.Compare(want) != 0 || run.Usage.Output == 0 {
		t.Fatalf("%+v cost %s, want %s", run.Usage, run.Cost, want)
	}
	spent := view.Spending{}.Plus(run.Usage, want).Spent()
	o.has(spent, " in, ", " out), cost "+want.String())
	o.has(o.closing(run.ID).Shown(), spent)
	o.has(o.say("stats"), spent)
	var stats view.Stats
	o.Must(json.Unmarshal([]byte(o.say("stats", "--json")), &stats))
	if bea := stats.Agents[0]; bea.Runs != 1 || bea.Output != run.Usage.Output || bea.Cost.Compare(want) != 0 {
		t.Errorf("the stats are %+v", bea)
	}

	response, err := http.Get(o.Replicas()[0].URL + "/metrics")
	o.Must(err)
	defer response.Body.Close()
	metrics, err := io.ReadAll(response.Body)
	o.Must(err)
	o.has(string(metrics), fmt.Sprintf(`assent_tokens_total{agent="bea",kind="output"} %d`, run.Usage.Output), `assent_cost_total{agent="bea"} `)
}

func TestARunReportsAndEndsAtItsMaxCost(t *testing.T) {
	o := serving(t, "price: {input: 1000000, output: 0}")
	step := o.ends(o.Start(), record.RunDone).Usage.Input // a token costs 1, and no step is smaller than this
	o.Agent(fmt.Sprintf("price: {input: 1000000, output: 0}\nmax_cost: {run: %d}", 5*step))
	run := o.ends(o.Start(searches(12)...), record.RunFailed, fmt.Sprintf("max_cost of %d.00 for a run", 5*step))
	if calls := len(o.Calls("search")); calls < 2 || calls > 5 {
		t.Errorf("%d calls ran", calls)
	}
	results := o.Heard(run.ID).Results
	o.has(results[len(results)-1][0].Text, "last turn", "max_cost")
}

func TestPastADaysMaxCostSlotsAreSkippedUntilMidnight(t *testing.T) {
	o := prepare(t, rig.Options{}, "")
	o.Agent("schedule: '0 6,12 * * *'\ntimezone: UTC\nprice: {input: 1000000, output: 0}\nmax_cost: {day: 1}")
	o.Otherwise(modelsim.Steps())
	o.scheduled()
	o.Serve()
	o.advanceTo(6)
	o.ends(o.nthRun(1).ID, record.RunDone)
	skipped := o.advanceTo(12)
	o.has(o.Showing("was skipped").Shown(), "max_cost for a day is 1.00")
	if skips := rig.Read(o.Rig, store.Skips("bea").All); len(skips) != 1 || skips[0].Why != record.PastMaxCost || !skips[0].Last.Equal(skipped) {
		t.Errorf("the skips are %+v", skips)
	}
	err := o.App.Store.Update(o.Ctx, func(tx *store.Tx) error {
		return o.App.Runner.Begin(tx, &record.Run{Agent: "bea", Origin: record.FromTrigger})
	})
	if !record.IsRefusal(err, record.OverCost) {
		t.Errorf("a trigger gets %v", err)
	}
	o.advanceTo(6)
	o.ends(o.nthRun(2).ID, record.RunDone)
}
