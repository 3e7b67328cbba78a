package slack_test

import (
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
)

// paused waits until a Retry-After is stored, where every replica reads it.
func (o office) paused(method string) {
	o.T.Helper()
	o.Until("a pause of "+method, func() bool {
		return !rig.Read(o.Rig, func(tx *store.Tx) time.Time { return store.RetryAfter.Time(tx, method) }).IsZero()
	})
}

// askUnseen is ask for a card that cannot be posted yet.
func (o office) askUnseen(path string) string {
	run := o.Start(rig.Step{write(path)})
	o.Until("the ask", func() bool { return len(o.waiting(run)) == 1 })
	return run
}

// hurry lets time pass in steps until something holds.
func (o office) hurry(step time.Duration, what string, holds func() bool) {
	o.T.Helper()
	o.Until(what, func() bool { o.Advance(step); return holds() })
}

// idle waits until no job is queued or under way. One that was put off does not count.
func (o office) idle() {
	o.T.Helper()
	o.Until("the queues to empty", func() bool {
		return rig.Read(o.Rig, func(tx *store.Tx) (jobs int) {
			for _, queue := range record.Queues {
				jobs += tx.Backlog(queue)
			}
			return jobs
		}) == 0
	})
}

func TestPostsArePacedPerChannelAcrossReplicas(t *testing.T) {
	o := open(t, rig.Options{Pace: 1.0 / 600}, "max_live_runs: 9\nask_timeout: 24h")
	o.Serve()
	o.Named("cal", "channel: C0QUIET")
	for range 3 {
		run := o.Start(writes(4))
		o.Until("the run's asks", func() bool { return len(o.waiting(run)) == 4 })
	}
	o.Play("cal", modelsim.Steps(rig.Step{write("elsewhere.txt")}))
	o.Card("elsewhere.txt")
	for want := 10; want <= 12; want++ {
		o.Until(fmt.Sprint(want, " cards"), func() bool { return len(o.posted("Bea wants")) >= want })
		if o.idle(); len(o.posted("Bea wants")) != want {
			t.Fatalf("%d cards are posted, want %d", len(o.posted("Bea wants")), want)
		}
		o.Advance(10 * time.Minute)
	}
}

func TestRetryAfterHoldsOneMethodOnEveryReplica(t *testing.T) {
	o := open(t, rig.Options{}, "max_live_runs: 9")
	other := o.Serve()
	run, card := o.ask("a.txt")
	o.Slack.Fail("chat.postMessage", slacksim.Fault{RetryAfter: time.Hour})
	o.askUnseen("b.txt")
	o.paused("chat.postMessage")
	for _, stop := range []*rig.Replica{o.replica, other} {
		o.Serve() // one that has seen no 429 itself
		stop.Stop()
	}
	o.askUnseen("c.txt")
	o.Until("the stopped replicas' sockets to close", func() bool { return o.Slack.Connections() == 2 })
	o.Tap(card, "approve")
	o.Becomes(card, "It ran.")
	o.Ended(run)
	if o.idle(); o.Slack.Early() > 0 || o.Slack.Calls("chat.postMessage") != 2 {
		t.Errorf("%d posts were tried, %d of them during the pause", o.Slack.Calls("chat.postMessage"), o.Slack.Early())
	}
}

func TestAPostIsSentOnceRetryAfterHasPassed(t *testing.T) {
	o := open(t, rig.Options{}, "")
	o.Serve()
	o.Slack.Fail("chat.postMessage", slacksim.Fault{RetryAfter: time.Second})
	o.Start(writes(3))
	for _, path := range []string{"file-00", "file-01", "file-02"} {
		o.Card(path)
	}
	if o.idle(); len(o.Slack.Messages()) != 3 {
		t.Errorf("%d messages for three asks", len(o.Slack.Messages()))
	}
}

func TestNewCardsDoNotWaitBehindRedraws(t *testing.T) {
	o := open(t, rig.Options{}, "max_live_runs: 9")
	run, card := o.ask("a.txt")
	o.Slack.Fail("chat.update", slacksim.Fault{RetryAfter: time.Hour})
	o.Tap(card, "approve")
	o.paused("chat.update")
	o.Ended(run)
	o.ask("b.txt")
	if o.Slack.Current(card).Edits > 0 || o.Slack.Early() > 0 {
		t.Error("the first card was redrawn during the pause")
	}
}

func TestRedrawsThatPileUpBecomeOne(t *testing.T) {
	o := open(t, rig.Options{}, "")
	run, card := o.ask("a.txt")
	o.Slack.Fail("chat.update", slacksim.Fault{Status: 503, Times: -1})
	for range 5 {
		o.Tap(card, "more", slacksim.Choose("More time"))
	}
	o.Tap(card, "approve")
	o.Ended(run)
	o.idle()
	o.Slack.Heal("chat.update")
	o.hurry(time.Second, "the redraw", func() bool { return o.Slack.Current(card).Edits > 0 })
	if o.idle(); o.Slack.Current(card).Edits != 1 {
		t.Errorf("the card was edited %d times", o.Slack.Current(card).Edits)
	}
	has(t, o.Slack.Current(card).Shown(), "It ran.")
}

func TestBothCopiesOfACardWhoseReplyWasLostEndTrue(t *testing.T) {
	o := open(t, rig.Options{}, "")
	o.Slack.Fail("chat.postMessage", slacksim.Fault{LoseReply: true})
	run, _ := o.ask("a.txt")
	o.Until("the second copy", func() bool { return len(o.posted("a.txt")) == 2 })
	copies := o.posted("a.txt")
	o.Tap(copies[1], "approve")
	o.Ended(run)
	o.Tap(copies[0], "approve")
	o.told(rig.Owner, "already approved")
	for _, card := range copies {
		if o.Becomes(card, "It ran.").Has("approve") {
			t.Error("a copy kept its buttons")
		}
	}
	o.wrote("a.txt")
}

func (o office) delete(message slacksim.Message) {
	o.T.Helper()
	response, err := http.PostForm(o.Slack.APIURL()+"chat.delete", url.Values{"token": {slacksim.BotToken}, "channel": {message.Channel}, "ts": {message.TS}})
	o.Must(err)
	o.Must(response.Body.Close())
}

func TestADeletedCardComesBackOnlyWhileItIsOpen(t *testing.T) {
	o := open(t, rig.Options{}, "")
	run, card := o.ask("a.txt")
	o.delivered(card)
	o.delete(card)
	o.tapHome(rig.Owner, o.home(rig.Owner, "a.txt"), "more", slacksim.Choose("More time"))
	again := o.Await("a new copy", func(m slacksim.Message) bool { return m.Has("approve") && m.TS != card.TS })

	o.delete(again)
	o.tapHome(rig.Owner, o.home(rig.Owner, "a.txt"), "approve")
	o.Ended(run)
	o.Showing("has finished")
	if o.idle(); len(o.Slack.Messages()) != 1 {
		t.Errorf("want only the closing message, got %d", len(o.Slack.Messages()))
	}
	o.wrote("a.txt")
}

func TestACardGoesToItsOwnersWhenTheChannelRefusesIt(t *testing.T) {
	t.Parallel()
	for _, code := range []string{"not_in_channel", "channel_not_found", "is_archived", "restricted_action_read_only_channel", "team_access_not_granted"} {
		t.Run(code, func(t *testing.T) {
			o := open(t, rig.Options{}, "")
			o.Slack.SetChannelError(rig.Channel, code)
			run, _ := o.ask("a.txt")
			if alert := o.Showing(code); alert.Channel != slacksim.ChannelID(rig.Admin) || !strings.Contains(alert.Shown(), rig.Channel) {
				t.Errorf("the alert in %s says %q", alert.Channel, alert.Shown())
			}
			copies := o.posted("a.txt")
			if len(copies) != 2 || copies[0].Channel != slacksim.ChannelID(rig.Owner) || copies[1].Channel != slacksim.ChannelID(rig.Second) {
				t.Fatalf("want a copy for each owner, got %d", len(copies))
			}
			o.Tap(copies[0], "approve")
			o.Becomes(copies[1], "It ran.")
			o.Ended(run)
			o.Showing("has finished")
			if o.idle(); len(o.posted(code)) != 1 {
				t.Errorf("the admin was told %d times", len(o.posted(code)))
			}
		})
	}
}

func TestARefusalOfAnUnknownKindThatPassesLosesNoCard(t *testing.T) {
	o := open(t, rig.Options{}, "")
	refuse := func(code string) {
		for _, to := range []string{rig.Channel, rig.Owner, rig.Second} {
			o.Slack.SetChannelError(to, code)
		}
	}
	refuse("accesslimited")
	o.askUnseen("a.txt")
	o.Showing("cannot send a direct message to " + rig.Second)
	refuse("")
	o.Tap(o.Card("a.txt"), "approve")
	o.Showing("It ran.")
	o.wrote("a.txt")
}

func TestAnOutageLongerThanAJobsRetriesLosesNoCard(t *testing.T) {
	o := open(t, rig.Options{}, "ask_timeout: 24h")
	o.Slack.Fail("chat.postMessage", slacksim.Fault{Status: 503, Times: 10})
	o.Slack.Fail("chat.postMessage", slacksim.Fault{Error: "service_unavailable", Times: 10})
	run := o.askUnseen("a.txt")
	o.hurry(2*time.Second, "the card", func() bool { return len(o.posted("a.txt")) > 0 })
	o.Tap(o.Card("a.txt"), "approve")
	o.Ended(run)
	o.wrote("a.txt")
	lacks(t, o.Log(), "set aside")
}

func TestAPostThatSlackIsSlowToAnswerGoesOutOnce(t *testing.T) {
	o := open(t, rig.Options{}, "")
	o.Slack.Fail("chat.postMessage", slacksim.Fault{SlowReply: 8 * time.Second})
	_, card := o.ask("a.txt")
	o.delivered(card)
	if copies := len(o.posted("a.txt")); copies != 1 {
		t.Errorf("the card was posted %d times", copies)
	}
}

const pointer = "[ERROR] must be a valid element [json-pointer:/blocks/0/elements/1]"

func TestACardWhoseBlocksAreRefusedGoesOutPlain(t *testing.T) {
	o := open(t, rig.Options{}, "")
	for _, method := range []string{"chat.postMessage", "chat.update"} {
		o.Slack.Fail(method, slacksim.Fault{Error: "invalid_blocks", Pointer: pointer})
	}
	run, card := o.ask("a.txt")
	has(t, card.Shown(), "content: draft", "means no")
	lacks(t, string(card.Blocks), "rich_text")
	has(t, o.Log(), pointer)
	o.Tap(card, "approve")
	o.Ended(run)
	if o.Becomes(card, "It ran.").Has("approve") {
		t.Error("the card kept its buttons")
	}
	o.wrote("a.txt")
}

// flood has bea raise 30 cards, of which a slow pace lets the first ten out.
func (o office) flood() (runs []string) {
	for range 6 {
		runs = append(runs, o.Start(writes(5)))
	}
	o.Until("all the asks", func() bool { return rig.Read(o.Rig, store.Asks("bea").Count) == 30 })
	o.idle()
	return runs
}

const (
	slowTurn = 10 * time.Minute
	patient  = "max_live_runs: 9\nask_timeout: 24h\nreport: problems"
)

// within fails unless a card that shows some text is posted within a number of turns.
func (o office) within(turns int, showing string) {
	o.T.Helper()
	for range turns {
		o.idle()
		o.Advance(slowTurn)
		o.timersFired()
		o.idle()
	}
	if len(o.posted(showing)) == 0 {
		o.T.Errorf("no card shows %q after %d turns", showing, turns)
	}
}

// timersFired waits until the timers that are due have become jobs, by setting one more.
func (o office) timersFired() {
	id := record.NewID()
	o.Must(o.App.Store.Update(o.Ctx, func(tx *store.Tx) error {
		store.Alert(id).Put(tx, &record.Alert{To: []string{rig.Admin}, Text: "Mark " + id})
		tx.SetTimer(record.Job{Kind: record.TouchJob, ID: record.AlertSubject.Message(id)}, tx.Now())
		return nil
	}))
	o.Showing(id)
}

func TestOneAgentsFloodOfCardsLeavesAnotherItsTurn(t *testing.T) {
	o := open(t, rig.Options{Pace: 1 / slowTurn.Seconds()}, patient)
	o.Named("cal", patient)
	o.flood()
	run := o.Play("cal", modelsim.Steps(rig.Step{write("urgent.txt")}))
	o.Until("the ask", func() bool { return len(o.waiting(run)) == 1 })
	o.within(2, "urgent.txt")
}

func TestAStoppedRunsCardsGiveUpTheirTurns(t *testing.T) {
	o := open(t, rig.Options{Pace: 1 / slowTurn.Seconds()}, patient)
	for _, run := range o.flood() {
		o.Must(o.App.Store.Update(o.Ctx, func(tx *store.Tx) error { return o.App.Runner.Stop(tx, run, record.Operator("test")) }))
		o.Ended(run)
	}
	o.askUnseen("next.txt")
	o.within(8, "next.txt") // each stopped run may post a closing message first
}

func TestARevokedBotTokenFailsReadinessUntilItWorksAgain(t *testing.T) {
	o := open(t, rig.Options{}, "")
	o.untilReady(true)
	o.Slack.Fail("chat.postMessage", slacksim.Fault{Error: "token_revoked", Times: -1})
	o.askUnseen("a.txt")
	o.untilReady(false)
	has(t, o.Log(), "refuses the bot token", "SLACK_BOT_TOKEN")
	o.Slack.Heal("chat.postMessage")
	o.Card("a.txt")
	o.untilReady(true)
}
