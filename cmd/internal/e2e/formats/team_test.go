package formats

import (
	"os"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// The first release knows nothing of limits or second approvers. It is given a file that it can read, in which one yes would do.
func TestAReplicaOfFormatOneReleasesNoCallThatNeedsTwoPeopleOrIsPastALimit(t *testing.T) {
	o := withOlder(t)
	o.Agent(`rules:
  - {tool: office.write, when: {path: joint}, action: always_ask, approvals: 2}
  - {tool: office.write, action: allow, limits: [{max: 1, per: 1d}]}`)
	today, err := os.ReadFile(o.AgentPath("bea"))
	o.Must(err)
	within, past, joint := rig.Call("write", `{"path":"within","content":"new"}`), rig.Call("write", `{"path":"past","content":"new"}`), rig.Call("write", `{"path":"joint","content":"new"}`)
	replica := o.Serve()
	run := o.Start(rig.Step{within, past, joint})
	cards := map[int]string{2: "path: past", 3: "path: joint"}
	o.Card(cards[2])
	o.Tap(o.Card(cards[3]), "approve")
	o.Showing("Agreed so far")
	o.Until("the first call to end", func() bool { return rig.Read(o.Rig, store.Call(record.CallID(run, 1, 1)).OrNew).State == record.Done })
	replica.Stop()
	o.Must(o.Slack.AwaitConnections(o.Ctx, 0))

	o.Agent("rules: [{tool: office.write, action: allow}]")
	kill := o.serve()
	o.Must(o.Slack.AwaitConnections(o.Ctx, 1))
	for position, showing := range cards {
		o.Tap(o.Card(showing), "approve")
		if out, err := o.command(o.Ctx, "approve", record.CallID(run, 1, position)).CombinedOutput(); err == nil {
			t.Errorf("the older approve went through: %s", out)
		}
	}
	if out, err := o.command(o.Ctx, "trigger", "bea").CombinedOutput(); err == nil {
		t.Errorf("the older trigger began a run that no limit would count: %s", out)
	}
	o.Showing("could not store that")
	o.turnedAway()
	kill()

	o.Write("bea", string(today))
	o.CLI("stop", run)
	o.Serve()
	o.Denied(rig.Denial{Run: run, Call: past, State: record.Cancelled, Resource: o.Absent("past")})
	o.Denied(rig.Denial{Run: run, Call: joint, State: record.Cancelled, Resource: o.Absent("joint")})
}
