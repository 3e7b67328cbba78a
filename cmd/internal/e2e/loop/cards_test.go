package loop

import (
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

func TestATapPastTheDeadlineIsTooLateBeforeTheTimerFires(t *testing.T) {
	o := serving(t, "")
	run := o.Start(rig.Step{write("a.txt")})
	card := o.Card("a.txt")
	timer := record.Job{Kind: record.ExpireJob, ID: card.Value("approve")}
	o.commit(func(tx *store.Tx) { tx.StopTimer(timer) })
	o.Advance(30 * time.Minute)
	o.Tap(card, "approve_grant")
	o.whispered(rig.Owner, "expired; nothing ran")

	o.commit(func(tx *store.Tx) { tx.SetTimer(timer, tx.Now()) })
	o.unwritten(run, "a.txt", record.Expired, "")
	if left := append(o.keys(":grant:"), o.keys(":approvals:")...); len(left) > 0 {
		t.Errorf("the tap left %q", left)
	}
}

func TestATapAfterRedisWasWipedRunsNothing(t *testing.T) {
	o := serving(t, "")
	o.Start(rig.Step{write("a.txt")})
	card := o.Card("a.txt")
	o.Must(o.redis().FlushAll(o.Ctx).Err())
	o.Tap(card, "approve")
	o.whispered(rig.Owner, "no longer valid; nothing ran")

	// There is no decision or ledger left to check. The daemon carries on, and only the new call runs.
	run := o.Start(rig.Step{write("b.txt")})
	o.Tap(o.Card("b.txt"), "approve")
	o.Ended(run)
	o.written("b.txt")
	o.Must(o.Absent("a.txt")())
}

func TestRacingAnswersMakeOneDecision(t *testing.T) {
	o := serving(t, "propose_after: 0")
	o.Serve()
	var approved []string
	for round := range 6 {
		name := fmt.Sprint(round, ".txt")
		run := o.Start(rig.Step{write(name)})
		card := o.Card(name)
		modal, err := o.Slack.As(rig.Second).Open(o.Ctx, card, "decline")
		o.Must(err)
		whispers := func() []slacksim.Message { return append(o.Slack.Private(rig.Owner), o.Slack.Private(rig.Second)...) }
		before := len(whispers())
		var racing sync.WaitGroup
		for _, answer := range []func() error{
			func() error { return o.Slack.As(rig.Owner).Tap(o.Ctx, card, "approve", slacksim.Twice()) },
			func() error { return o.Slack.As(rig.Second).Tap(o.Ctx, card, "approve") },
			func() error { _, err := o.Slack.As(rig.Second).Submit(o.Ctx, modal, slacksim.Form{}); return err },
		} {
			racing.Go(func() {
				if err := answer(); err != nil {
					t.Error(err)
				}
			})
		}
		racing.Wait()
		o.Ended(run)

		decisions := slices.DeleteFunc(listed[record.Event](o, "log", run), func(e record.Event) bool { return e.Kind != record.EventDecided })
		if len(decisions) != 1 {
			t.Fatalf("the decisions are %+v", decisions)
		}
		verdict := "already approved by <@" + decisions[0].By + ">"
		if decisions[0].State == record.Declined {
			verdict = "already declined by <@" + rig.Second + ">"
			o.unwritten(run, name, record.Declined, rig.Second)
		} else {
			approved = append(approved, name)
			o.modalShows(rig.Second, verdict)
		}
		o.Until("a loser to be told "+verdict, func() bool {
			all := whispers()
			return len(all) > before && slices.ContainsFunc(all, func(m slacksim.Message) bool { return strings.Contains(m.Shown(), verdict) })
		})
	}
	o.written(approved...)
}

func TestAnAgentWithNoOwnersDoesNotLoad(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true}, "")
	for _, owners := range []string{"", "owners: []\n"} {
		o.Write("bea", "model: local/scripted\nprompt: Work.\n"+owners)
		o.refuses("owners", "validate")
		o.refuses("bea.yaml", "trigger", "bea")
	}
}

func TestAFormerOwnerCannotSubmitAModalOpenedEarlier(t *testing.T) {
	o := serving(t, "")
	run := o.Start(rig.Step{write("a.txt")})
	submit := o.openDecline(rig.Second, o.Card("a.txt"))
	o.Agent("owners: [" + rig.Owner + "]")
	submit("do as I say")
	o.modalShows(rig.Second, "Only the owners of bea")
	o.waiting(run, 1)
	o.Advance(pastTheDeadline)
	o.unwritten(run, "a.txt", record.Expired, "")
	o.lacks(fmt.Sprint(o.Heard(run), o.nextOpening()), "do as I say")
	if o.count("Only the owners") > 0 {
		t.Error("the refusal was public")
	}
}

func TestWithNoChannelEachOwnerIsAskedDirectly(t *testing.T) {
	o := serving(t, "# no channel")
	run := o.Start(rig.Step{write("a.txt")})
	direct := func(user, text string) slacksim.Message {
		return o.Await("a direct message to "+user, func(m slacksim.Message) bool {
			return m.Channel == slacksim.ChannelID(user) && strings.Contains(m.Shown(), text)
		})
	}
	owners, seconds := direct(rig.Owner, "a.txt"), direct(rig.Second, "a.txt")
	o.Must(o.Slack.As(rig.Second).Tap(o.Ctx, seconds, "approve"))
	for _, card := range []slacksim.Message{owners, seconds} {
		if o.Becomes(card, "Approved by <@"+rig.Second+">. It ran.").Has("approve") {
			t.Error("a decided card keeps its button")
		}
	}
	direct(rig.Owner, "run "+run)
	direct(rig.Second, "run "+run)
	o.written("a.txt")
	if messages := o.Slack.Messages(); len(messages) != 4 {
		t.Errorf("there are %d messages, want a card and a closing for each owner", len(messages))
	}
}

func TestSecretsReachTheToolAndNobodyElse(t *testing.T) {
	const declared = "key-from-the-model-41c7"
	o := serving(t, "token: ${OFFICE_TOKEN}\ntools:\n  office.send: {secret: [api_key]}")
	args := map[string]string{"to": "ana@partner.example", "body": "the token is " + officeToken, "api_key": declared}
	for i := range 77 {
		args[fmt.Sprint("extra_", i)] = strings.Repeat("v", 200)
	}
	encoded, err := json.Marshal(args)
	o.Must(err)
	both := officeToken + " " + declared
	run := o.Play("bea", func(c modelsim.Conversation) modelsim.Reply {
		if c.Step > 0 {
			return modelsim.Reply{Text: "I used " + both}
		}
		// The read fails with an error that repeats its path.
		return modelsim.Reply{Calls: rig.Step{rig.Call("send", string(encoded)), rig.Call("read", fmt.Sprintf(`{"path":%q}`, both)), write("a.txt")}}
	})
	mail, read := o.Card("office.send"), o.Card("office.read")
	details, err := o.Slack.As(rig.Owner).Open(o.Ctx, mail, "more", slacksim.Choose("Details"))
	o.Must(err)
	seen := []string{mail.Shown(), read.Shown(), details.Shown(), o.say("asks"), o.say("asks", "--json")}
	o.has(details.Shown(), "the token is")

	o.Tap(mail, "approve_grant")
	o.Tap(read, "approve")
	o.Decline(o.Card("a.txt"), "not with "+both)
	o.closing(run)
	o.Becomes(read, "FAILED")
	if calls := o.Calls("send"); len(calls) != 1 || string(calls[0].Args) != string(encoded) {
		t.Errorf("the tool did not get its arguments whole, in one call of %d", len(calls))
	}
	for _, message := range o.Slack.Messages() {
		seen = append(seen, message.Text, string(message.Blocks))
	}
	for _, command := range [][]string{{"log", run}, {"runs"}, {"grants"}, {"verify", run}} {
		seen = append(seen, o.say(command...), o.say(append(command, "--json")...))
	}
	for _, text := range append(seen, o.Log()) {
		o.lacks(text, officeToken, declared)
	}
}

func TestAnApprovalAtMinute29GivesTheToolItsOwnTime(t *testing.T) {
	o := prepare(t, rig.Options{}, "")
	o.Agent("servers:\n  office: " + o.officeWith("timeout: 1m"))
	o.Serve()
	run := o.Start(rig.Step{rig.Call("wait", `{"name":"go"}`), write("a.txt")})
	slow, other := o.Card("office.wait"), o.Card("a.txt")
	o.Advance(29 * time.Minute)
	o.Tap(slow, "approve")
	o.received("wait", 1)
	o.Advance(time.Minute)
	o.Becomes(other, "Expired") // the same deadline has passed for both
	o.put("go", "")
	o.told(run, "go is there", "expired")
}

// officeWith is the office server's entry with more keys.
func (o office) officeWith(keys string) string { return "{" + keys + ", " + o.Office()[1:] }

func TestAnAskThatRanOutDuringAnOutageExpiresOnce(t *testing.T) {
	o := prepare(t, rig.Options{}, "")
	daemon := o.Serve()
	run := o.Start(rig.Step{write("a.txt")}, rig.Step{search})
	card := o.Card("a.txt")
	o.Advance(25 * time.Minute)
	daemon.Stop()
	o.Advance(15 * time.Minute)
	o.Serve()
	o.Serve()
	o.Becomes(card, "Expired")
	o.told(run, "expired", found)
	o.unwritten(run, "a.txt", record.Expired, "")
	if events := slices.DeleteFunc(listed[view.Event](o, "log", run), func(e view.Event) bool { return e.State != record.Expired }); len(events) != 1 {
		t.Errorf("it expired %d times", len(events))
	}
}
