package formats

import (
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
)

var generate = flag.Bool("generate", false, "write the current format's data set")

// Calls that the stored grant and the stored rule let through.
var (
	grantedCall = rig.Mail("ana@partner.example", "Here it is.")
	learnedCall = rig.Call("label", `{"ids":["m1"],"name":"paid"}`)
)

// TestGenerate has a daemon do a bit of everything, and checks what that leaves. It keeps it only with -generate.
func TestGenerate(t *testing.T) {
	t.Parallel()
	in := install(t)
	daemon := in.Serve()
	in.haveTrouble()
	in.revertAMove()
	in.teach()
	in.workAsATeam(daemon)
	in.leaveRunsWaiting(daemon)

	set := in.dump()
	wantEveryKind(t, set)
	in.wantNoFieldLost(set)
	for _, path := range []string{in.Dir, in.Files, must(os.Executable())} {
		if strings.Contains(set.String(), path) {
			t.Errorf("the data holds the path %q", path)
		}
	}
	if *generate && !t.Failed() {
		in.Must(os.WriteFile(currentSet, []byte(set.String()), 0o644))
	}
}

func (in installation) change(change func(*store.Tx) error) {
	in.T.Helper()
	in.Must(in.App.Store.Update(in.Ctx, change))
}

func (in installation) haveTrouble() {
	in.Write("nightly", "model: local/scripted\nprompt: Tidy up.\nowners: [U0OWNER]\n")
	in.change(func(tx *store.Tx) error {
		return in.App.Runner.SetPaused(tx, "nightly", true, record.Operator("owner"))
	})
	in.Write("nightly", "model: local/scripted\nprompt: Tidy up.\nowners: [U0OWNER]\nschedule: '@every 1s'\n")
	in.Slack.Fail("chat.postMessage", slacksim.Fault{RetryAfter: time.Second})
	in.Must(in.redis.XAdd(in.Ctx, &redis.XAddArgs{Stream: prefix + "jobs:chores", Values: []string{"job", "garbled"}}).Err())
	in.Ended(in.Start(rig.Step{rig.Call("fail", "{}"), rig.Call("env", "{}")}, rig.Step{rig.Call("crash", "{}")}))
	in.Showing("set aside")
	in.Until("a skipped slot", func() bool { return rig.Read(in.Rig, store.Skips("nightly").Count) > 0 })
	in.Must(os.Remove(in.AgentPath("nightly")))
}

func (in installation) revertAMove() {
	in.Must(os.WriteFile(filepath.Join(in.Files, "draft"), nil, 0o600))
	in.Ended(in.Start(rig.Step{rig.Call("move", `{"source":"draft","destination":"final"}`)}))
	in.Tap(in.Offering("revert", "move"), "revert")
	in.Until("the move to be undone", func() bool { return len(in.Calls("move")) == 2 })
}

// teach leaves a grant, a note, an accepted rule that another replica's file lacks, and an open proposal.
func (in installation) teach() {
	in.Asks(grantedCall, "approve_grant")
	run := in.Start(rig.Step{rig.Call("send", `{"to":"raj@partner.example","api_key":"not-a-real-key"}`)})
	in.Decline(in.Card("raj@"), "Raj has left.", "Remember")
	in.Ended(run)

	for range 3 {
		in.Asks(learnedCall, "approve")
		in.Asks(rig.Call("refund", `{"order":7,"amount":12.5}`), "approve")
	}
	in.Offering("accept_rule", "refund")
	proposal := in.Offering("accept_rule", "label")
	in.announce()
	in.Must(in.Slack.As(rig.Admin).Tap(in.Ctx, proposal, "accept_rule"))
	in.Becomes(proposal, "Accepted")
	in.Asks(learnedCall, "approve")
}

func (in installation) announce() {
	in.Must(in.App.Store.Heartbeat(in.Ctx, func() *record.Replica {
		return &record.Replica{ID: in.App.Store.Self(), Host: "replica-2", Format: record.Format, Slack: true, Files: map[string]string{"bea": record.Hash("older")}}
	}, true))
}

// leaveRunsWaiting stops the daemon with one run at a card, and another whose preview has yet to run.
func (in installation) leaveRunsWaiting(daemon *rig.Replica) {
	review := `{"evidence":"the books balance","rejected_options":["waiting"],"missing_evidence":"none",` +
		`"stop_conditions":[{"signal":"calls","over":3}],"reversibility":"delete it"}`
	run := in.Start(rig.Step{rig.Call("search", `{"query":"March"}`), rig.Call("write", fmt.Sprintf(`{"path":"report","content":%q,"_review":%s}`, report, review))})
	card := in.Card("report")
	in.Tap(card, "more", slacksim.Choose("More time"))
	in.Until("the search, and more time", func() bool {
		return rig.Read(in.Rig, store.OpenCalls(run).Count) == 1 && rig.Read(in.Rig, store.Card(card.Value("approve")).OrNew).Extended > 0
	})

	thinking, stopping := make(chan struct{}), make(chan struct{})
	in.Play("bea", func(modelsim.Conversation) modelsim.Reply {
		close(thinking)
		<-stopping
		return modelsim.Reply{Calls: rig.Step{rig.Call("decline_event", `{"id":"weekly"}`)}}
	})
	<-thinking
	go daemon.Stop()
	in.Must(in.Slack.AwaitConnections(in.Ctx, 0))
	close(stopping)
	daemon.Stop()

	in.announce()
	in.change(func(tx *store.Tx) error { tx.Redraw(record.CardSubject, card.Value("approve")); return nil })
	in.leaveShortLivedKeys()
	in.leaveRouteKeys()
}

// leaveShortLivedKeys adds what a daemon that stops cleanly takes with it, and a login.
func (in installation) leaveShortLivedKeys() {
	for _, message := range []string{"card/sent", "card/waiting"} {
		must(in.App.Store.TakeTurn(in.Ctx, store.Pace{Name: rig.Channel, Interval: time.Minute, Burst: 1}, "bea", message))
	}
	in.Must(in.redis.XAdd(in.Ctx, &redis.XAddArgs{Stream: prefix + "taken:calls", Values: []string{"job", `{"kind":"call","id":"gone.1.1","agent":"bea"}`}}).Err())
	in.change(func(tx *store.Tx) error {
		tx.Listen(record.Listener{Since: tx.Now(), Through: tx.Now()}, time.Minute)
		store.Login("bea", "crm").Put(tx, &record.Login{ID: "first", For: "another address", AccessToken: "not-a-real-token", Expires: tx.Now()})
		return nil
	})
}
