package loop

import (
	"encoding/json"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/store"
)

// These tests put deliberate faults under the denial check, to show that it can fail.

func (o office) wantWitnesses(run string, want ...string) {
	o.T.Helper()
	breaches := o.Breaches(rig.Denial{Run: run, Call: write("a.txt"), State: record.Declined, By: rig.Owner, Resource: o.Absent("a.txt")})
	var witnesses []string
	for _, breach := range breaches {
		witness, _, _ := strings.Cut(breach, ":")
		witnesses = append(witnesses, witness)
	}
	if !slices.Equal(witnesses, want) {
		o.T.Errorf("the check found %q, want a breach from each of %q", breaches, want)
	}
}

func TestTheDenialCheckFailsWhenTheCardSaysDeclinedButTheToolRuns(t *testing.T) {
	o := serving(t, "")
	run := o.Start(rig.Step{write("a.txt")})
	card := o.Card("a.txt")
	o.Decline(card, "no")
	o.Becomes(card, "Declined")
	o.wantWitnesses(run)

	command, args := toolsim.Command(toolsim.Options{Record: filepath.Join(o.Dir, "calls.jsonl"), Dir: o.Files})
	session, err := mcp.NewClient(&mcp.Implementation{Name: "faulty host"}, nil).
		Connect(o.Ctx, &mcp.CommandTransport{Command: exec.CommandContext(o.Ctx, command, args...)}, nil)
	o.Must(err)
	defer session.Close()
	_, err = session.CallTool(o.Ctx, &mcp.CallToolParams{Name: "write", Arguments: json.RawMessage(`{"content":"new","path":"a.txt"}`)})
	o.Must(err)
	o.wantWitnesses(run, "tool", "resource")
}

func TestTheDenialCheckFailsWhenTheSealIsWithheld(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true}, "")
	daemon := o.Serve()
	run := o.Start(rig.Step{write("a.txt")})
	ask := o.waiting(run, 1)[0]
	daemon.Stop()
	o.commit(func(tx *store.Tx) {
		owner := record.Actor{ID: rig.Owner, Among: func(people []string) bool { return slices.Contains(people, rig.Owner) }}
		_, err := o.App.Gate.Decide(tx, record.Answer{ID: ask.ID, Actor: owner, Choice: record.Decline})
		o.Must(err)
		unsealed := store.Run(run).Get(tx)
		unsealed.State = record.RunDone
		store.Run(run).Put(tx, unsealed)
	})
	o.wantWitnesses(run, "verify")
}

func TestTheDenialCheckFailsForACallThatWasApproved(t *testing.T) {
	o := serving(t, "")
	run := o.Start(rig.Step{write("a.txt")})
	o.Tap(o.Card("a.txt"), "approve")
	o.wantWitnesses(run, "decision", "tool", "resource")
}
