package policy

import (
	"fmt"
	"slices"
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

const (
	deputy    = "U0DEPUTY"
	fay, fred = "U0FAY", "U0FRED"

	twoHundredADay = "rules:\n  - {tool: office.refund, action: allow, limits: [{sum: amount, max: 200, per: 1d}]}\n"
)

func refundOf(order, amount int) modelsim.Call {
	return rig.Call("refund", fmt.Sprintf(`{"order":%d,"amount":%d}`, order, amount))
}

// copyIn waits for the open card in a channel, or in a person's direct messages.
func (o office) copyIn(where, showing string) slacksim.Message {
	o.T.Helper()
	if where != rig.Channel {
		where = "D" + where
	}
	return o.Await("a card in "+where, func(m slacksim.Message) bool {
		return m.Channel == where && m.Has("approve") && strings.Contains(m.Shown(), showing)
	})
}

func (o office) approveAs(person string, card slacksim.Message) {
	o.T.Helper()
	o.Must(o.Slack.As(person).Tap(o.Ctx, card, "approve"))
}

func TestASumHoldsAcrossReplicasAndARestart(t *testing.T) {
	o := serve(t, "max_live_runs: 20\n"+twoHundredADay)
	o.Serve()
	for order := range 12 {
		o.Start(rig.Step{refundOf(order, 40)})
	}
	o.Until("each refund to run or ask", func() bool { return len(o.Calls("refund"))+rig.Read(o.Rig, store.Asks("bea").Count) == 12 })
	if ran := len(o.Calls("refund")); ran != 5 {
		t.Fatalf("%d refunds of 40 ran under a limit of 200", ran)
	}
	for _, replica := range o.Replicas() {
		replica.Stop()
	}
	o.Must(o.Slack.AwaitConnections(o.Ctx, 0))
	o.Serve()
	run := o.Start(rig.Step{refundOf(99, 1)})
	card := o.card(run)
	o.says(card.Shown(), "would pass the limit on amount", "200 of 200", "nothing left")
	o.Tap(card, "approve")
	o.Ended(run)

	o.Must(o.Slack.As(rig.Owner).OpenHome(o.Ctx))
	_, err := o.Slack.AwaitHome(o.Ctx, rig.Owner, func(home slacksim.View) bool { return strings.Contains(home.Shown(), "201 of 200") })
	o.Must(err)
}

func TestEveryKeyOfACounterExpires(t *testing.T) {
	o := serve(t, twoHundredADay)
	o.passes(refundOf(1, 40))
	o.passes(refundOf(2, 40))
	options, err := redis.ParseURL(o.App.Settings.Redis.URL)
	o.Must(err)
	client := redis.NewClient(options)
	defer client.Close()
	keys := client.Keys(o.Ctx, "*:counter*").Val()
	if len(keys) != 3 || slices.ContainsFunc(keys, func(key string) bool { return client.TTL(o.Ctx, key).Val() < 24*time.Hour }) {
		t.Errorf("of %q, one is missing, never expires or ends within its window", keys)
	}
}

func TestPastALimitNoLearnedRuleAnswers(t *testing.T) {
	o := serve(t, "propose_after: 1\nrules:\n  - {tool: office.send, action: ask, limits: [{max: 2, per: 1d}]}")
	o.asks(rig.Mail(ana, "one"), "approve")
	proposal := o.Offering("accept_rule", ana)
	o.Must(o.Slack.As(rig.Admin).Tap(o.Ctx, proposal, "accept_rule"))
	o.Until("the rule to be in the file", func() bool { return strings.Contains(o.file(), ana) })
	o.Write("bea", o.file())
	o.passes(rig.Mail(ana, "two"))
	o.stopped(rig.Mail(ana, "three"))
}

func TestAnUndoIsCountedAndCannotPassALimit(t *testing.T) {
	o := serve(t, `tools:
  office.move: {reversibility: free, reach: team, undo: {tool: office.move, args: {source: "{args.destination}", destination: "{args.source}"}}}
rules:
  - {tool: office.move, action: notify, limits: [{max: 3, per: 1d}]}`)
	o.put("a", "text")
	o.put("b", "text")
	o.Ended(o.Start(rig.Step{move("a", "a2")}, rig.Step{move("b", "b2")}))
	notice := o.Await("the notice of both moves", func(m slacksim.Message) bool { return strings.HasSuffix(m.Value("revert"), "#2") })
	o.Tap(notice, "revert")
	o.Becomes(notice, "REVERT FAILED")
	o.ran("move", "source", "a", "b", "b2")
	o.Must(o.Holds("a2", "text")())
}

func TestApproversGetACopyOfTheirOwnAndEveryCopyStaysTrue(t *testing.T) {
	o := serveWith(t, rig.Options{Slack: slacksim.Options{Groups: []slacksim.Group{{ID: "S0FINANCE", Handle: "finance", Members: []string{fay, fred}}}}},
		`rules: [{tool: office.refund, action: always_ask, approvals: 2, approvers: ["@finance"]}]`)
	run := o.Start(rig.Step{refundOf(4711, 900)})
	copies := []slacksim.Message{o.copyIn(fay, "4711"), o.copyIn(fred, "4711"), o.copyIn(rig.Channel, "4711")}
	o.says(copies[0].Shown(), "2 different people", "@finance", "Nobody has agreed")
	o.Tap(copies[2], "approve")
	o.Showing("you are not one")
	o.refused("command line", "approve", record.CallID(run, 1, 1))
	o.approveAs(fay, copies[0])
	o.approveAs(fay, copies[2])
	o.Showing("already counted")
	for _, card := range copies {
		o.Becomes(card, "Agreed so far")
	}
	o.ran("refund", "order")

	o.approveAs(fred, copies[1])
	o.Ended(run)
	for _, card := range copies {
		o.says(o.Becomes(card, "It ran").Shown(), fay, fred)
	}
	o.ran("refund", "order", "4711")
}

func TestABackupGetsTheCardLaterWithWhatADirectMessageShows(t *testing.T) {
	o := serve(t, "ask_timeout: 2h\nbackup: {after: 30m, to: ["+deputy+"]}\nrules: [{tool: office.get_event, action: allow}]")
	run := o.Start(rig.Step{rig.Call("get_event", `{"id":"event-17"}`)}, rig.Step{rig.Call("decline_event", `{"id":"event-17"}`)})
	inChannel := o.copyIn(rig.Channel, "event-17")
	o.approveAs(deputy, inChannel)
	o.Showing("once it has waited for 30m")
	if slices.ContainsFunc(o.Slack.Messages(), func(m slacksim.Message) bool { return m.Channel == "D"+deputy }) || len(o.Calls("decline_event")) > 0 {
		t.Fatal("the backup was asked, or answered, before their time")
	}

	o.Advance(30 * time.Minute)
	direct := o.copyIn(deputy, "event-17")
	const evidence = "Weekly planning"
	if o.says(direct.Shown(), evidence); strings.Contains(o.Becomes(inChannel, deputy).Shown(), evidence) {
		t.Error("the channel's copy shows what the agent read")
	}
	o.approveAs(deputy, direct)
	o.Ended(run)
	o.Becomes(direct, "It ran")
	o.Becomes(inChannel, "It ran")
	o.ran("decline_event", "id", "event-17")
}

func TestAJointCallOfATerminalRunIsAnsweredInSlack(t *testing.T) {
	o := serve(t, "rules: [{tool: office.refund, action: always_ask, approvals: 2}]")
	terminal := o.Converse("run", "bea", "--input", o.Input(modelsim.Steps(rig.Step{refundOf(4711, 900)})))
	terminal.Answer("y = yes", "y\n")
	terminal.Await("does not count")
	card := o.Card("4711")
	o.approveAs(rig.Owner, card)
	o.approveAs(rig.Second, card)
	o.Becomes(card, "It ran")
	terminal.Exit()
	o.ran("refund", "order", "4711")
}
