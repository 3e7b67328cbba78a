package loop

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
)

var refund = rig.Call("refund", `{"order":4711}`)

const refundsFreely = "rules:\n  - {tool: office.refund, action: allow}\n  - {tool: office.search, action: allow}"

// turns plays one model turn after another, through a run and its replies. An empty one is an answer.
func turns(steps ...rig.Step) modelsim.Script {
	return func(c modelsim.Conversation) modelsim.Reply {
		if c.Step < len(steps) && len(steps[c.Step]) > 0 {
			return modelsim.Reply{Calls: steps[c.Step]}
		}
		return modelsim.Reply{Text: fmt.Sprint("Answer at turn ", c.Step)}
	}
}

// replyTo sends the reply form of a message as Owner, and returns the form's complaint, if it stayed open.
func (o office) replyTo(message slacksim.Message, words string, tick ...string) string {
	o.T.Helper()
	form, err := o.Slack.As(rig.Owner).Open(o.Ctx, message, "reply")
	o.Must(err)
	complaints, err := o.Slack.As(rig.Owner).Submit(o.Ctx, form, slacksim.Form{Text: map[string]string{"message": words}, Tick: tick})
	o.Must(err)
	return complaints["message"]
}

// continuation waits for the reply that goes on from a run.
func (o office) continuation(run string) (id string) {
	o.T.Helper()
	o.Until("a reply to run "+run, func() bool { id = rig.Read(o.Rig, store.Run(run).OrNew).ContinuedBy; return id != "" })
	return id
}

// answered replies from the shell, and returns the run that this began.
func (o office) answered(run, words string) string {
	o.T.Helper()
	said := strings.Fields(o.say("reply", run, words))
	return said[len(said)-1]
}

func eachAPI(t *testing.T, keys string, test func(office)) {
	t.Parallel()
	for _, api := range []config.API{config.Messages, config.Responses, config.Chat} {
		t.Run(string(api), func(t *testing.T) {
			o := prepare(t, rig.Options{API: api}, keys)
			o.Serve()
			test(o)
		})
	}
}

func TestAReplyGoesOnFromTheConversation(t *testing.T) {
	eachAPI(t, "report: problems\nrules:\n  - {tool: office.fail, action: allow}\n  - {tool: office.search, action: allow}", func(o office) {
		first := o.Play("bea", turns(rig.Step{search, rig.Call("fail", "{}")}, nil, rig.Step{rig.Call("search", `{"query":"Initech"}`)}))
		if complaint := o.replyTo(o.closing(first), "Initech is a customer, not spam"); complaint != "" {
			o.T.Fatal(complaint)
		}
		second := o.ends(o.continuation(first), record.RunDone).ID
		o.has(o.closing(second).Shown(), "Answer at turn 3")
		o.has(o.say("log", second), "replied", "Initech is a customer", rig.Owner)

		third := o.ends(o.answered(first, "And Globex too"), record.RunDone)
		heard := o.Heard(third.ID)
		o.has(heard.Told(), found, `2 messages match "Initech"`)
		o.has(strings.Join(heard.Notes, "\n"), `"Initech is a customer, not spam"`, `"And Globex too"`)
		if third.Continues != second || len(o.Calls("search")) != 2 {
			o.T.Errorf("the third run goes on from %s, after %d searches", third.Continues, len(o.Calls("search")))
		}
	})
}

func TestAReplyToAStoppedRunAnswersItsLastCalls(t *testing.T) {
	eachAPI(t, "", func(o office) {
		first := o.Play("bea", turns(rig.Step{search, write("a.txt")}))
		o.Decline(o.Card("a.txt"), "wrong folder", "stop")
		o.ends(first, record.RunStopped)
		second := o.ends(o.answered(first, "Carry on without it"), record.RunDone)
		o.has(o.Heard(second.ID).Told(), "NOT RUN. An owner declined", "wrong folder", "Carry on without it")
		o.unwritten(first, "a.txt", record.Declined, rig.Owner)
	})
}

func TestAReplyAfterAChangeOfPromptUsesTheNewOne(t *testing.T) {
	eachAPI(t, "", func(o office) {
		o.Model.Limit(modelsim.Limits{Context: 1 << 20}) // so that thinking may be dropped, as the real APIs allow
		first := o.Ended(o.Play("bea", turns(rig.Step{search}, nil, rig.Step{rig.Call("search", `{"query":"more"}`)}))).ID
		o.Agent("prompt: Be brief.")
		heard := o.Heard(o.ends(o.answered(first, "Again, briefly"), record.RunDone).ID)
		o.has(heard.System+heard.Told(), "Be brief.", found)
	})
}

func TestDeclinesCeilingsAndSecretsHoldInAReply(t *testing.T) {
	o := serving(t, "tools: {office.send: {secret: [api_key]}}\nrules:\n  - {tool: office.send, action: allow, ceiling: 1}")
	const key = "sk-live-31415926"
	mail := rig.Mail("bob@b.example", "the key is "+key)
	first := o.Play("bea", turns(rig.Step{write("a.txt"), rig.Call("send", `{"to":"ana@a.example","api_key":"`+key+`"}`)}, nil, rig.Step{write("a.txt"), mail}))
	o.Decline(o.Card("a.txt"), "not that file")
	second := o.answered(o.Ended(first).ID, "Go on, with "+key)

	card := o.Card("bob@b.example")
	o.has(card.Shown(), "past its ceiling of 1")
	o.Decline(card, "")
	o.unwritten(second, "a.txt", record.Refused, rig.Owner)
	o.lacks(card.Shown()+o.say("log", second), key)
	if sent := o.Ran("send", "to"); len(sent) != 1 {
		t.Errorf("mail went to %q", sent)
	}
}

func TestTryAgainNeverPaysTwiceUnasked(t *testing.T) {
	t.Parallel()
	for name, c := range map[string]struct {
		keys string
		call modelsim.Call
		says string
	}{
		"irreversible": {"tools: {office.refund: {reversibility: irreversible}}\n" + refundsFreely, refund, "already sent before this reply"},
		"undeclared":   {refundsFreely, refund, "already sent before this reply"},
		"failed":       {"tools: {office.refund: {failed_if: '.'}}\n" + refundsFreely, refund, "may have taken effect"},
		"unknown":      {"rules:\n  - {tool: office.crash, action: allow}", rig.Call("crash", "{}"), "outcome is unknown"},
	} {
		t.Run(name, func(t *testing.T) {
			o := serving(t, c.keys)
			first := o.Ended(o.Play("bea", turns(rig.Step{c.call}, nil, nil, rig.Step{c.call}))).ID
			o.Ended(o.answered(first, "Thanks"))
			again := o.answered(first, "Try again")
			o.Decline(o.Card(c.says), "")
			o.Ended(again)
			if calls := o.Calls(""); len(calls) != 1 {
				t.Errorf("the server got %d calls", len(calls))
			}
		})
	}
}

func TestTryAgainAsksIfALaterRunHasPaid(t *testing.T) {
	o := serving(t, refundsFreely)
	var down atomic.Bool
	down.Store(true)
	first := o.ends(o.Play("bea", func(c modelsim.Conversation) modelsim.Reply {
		if down.Load() {
			return modelsim.Reply{Status: http.StatusUnauthorized}
		}
		return turns(rig.Step{refund})(c)
	}), record.RunFailed).ID
	o.ends(o.answered(first, "Is it back?"), record.RunFailed)
	down.Store(false)
	o.Ended(o.Start(rig.Step{refund}))

	again := o.answered(first, "Try again")
	o.Decline(o.Card("already sent before this reply"), "")
	o.has(o.Heard(o.Ended(again).ID).Opening, `"Is it back?"`, `"Try again"`)
	if paid := len(o.Calls("refund")); paid != 1 {
		t.Errorf("it paid %d times", paid)
	}
}

func TestTryAgainAsksIfALaterRunIsAboutToPay(t *testing.T) {
	o := serving(t, "max_live_runs: 2\nrules:\n  - {tool: office.refund, action: notify, hold: 10m}")
	first := o.Ended(o.Play("bea", turns(nil, rig.Step{refund}))).ID
	o.Start(rig.Step{refund})
	o.Offering("cancel", "refund")

	again := o.answered(first, "Try again")
	o.Decline(o.Card("or was about to be"), "")
	o.Ended(again)
	if paid := len(o.Calls("refund")); paid != 0 {
		t.Errorf("it paid %d times", paid)
	}
}

func TestASecondReplyKnowsOfARunThatPaidAfterTheFirst(t *testing.T) {
	o := serving(t, "max_live_runs: 2\n"+refundsFreely)
	first := o.Ended(o.Play("bea", turns(nil, nil, rig.Step{refund}))).ID
	other := o.Start(rig.Step{write("a.txt")}, rig.Step{refund})
	card := o.Card("a.txt")
	o.Ended(o.answered(first, "Thanks"))
	o.Tap(card, "approve")
	o.Ended(other)

	again := o.answered(first, "Try again")
	o.Decline(o.Card("already sent before this reply"), "")
	o.Ended(again)
	if paid := len(o.Calls("refund")); paid != 1 {
		t.Errorf("it paid %d times", paid)
	}
}

func TestAReplysCardDoesNotSayThatWhatHasSinceBeenPaidFailed(t *testing.T) {
	o := serving(t, "tools: {office.refund: {failed_if: '.'}}\n"+refundsFreely)
	first := o.Ended(o.Play("bea", turns(rig.Step{refund}, nil, rig.Step{refund}))).ID
	o.Agent(refundsFreely)
	o.Ended(o.Start(rig.Step{refund}))
	o.answered(first, "Try again")
	o.lacks(strings.ToLower(o.Card("already sent before this reply").Shown()), "failed")
}

func TestAReplySettlesOneUndoneCallForEachThatItMakes(t *testing.T) {
	o := serving(t, "")
	first := o.Play("bea", turns(rig.Step{rig.Mail("ana@a.example", "One"), rig.Mail("raj@a.example", "Two")}, nil, rig.Step{rig.Mail("raj@a.example", "Two")}))
	o.Card("Two")
	o.Advance(pastTheDeadline)
	second := o.answered(o.Ended(first).ID, "Only the second")
	o.Tap(o.Await("the reply's card", func(m slacksim.Message) bool { return strings.Contains(m.Value("approve"), second) }), "approve")
	o.Ended(second)
	opening := o.nextOpening()
	o.has(opening, "ana@a.example")
	o.lacks(opening, "raj@a.example")
}

func TestWhatAReplyHasDoneIsNoLongerHandedOn(t *testing.T) {
	o := serving(t, "")
	first := o.Play("bea", turns(rig.Step{rig.Mail("ana@a.example", "Hello")}, nil, rig.Step{rig.Mail("ana@a.example", "Sorry to be late")}))
	o.Card("Hello")
	o.Advance(pastTheDeadline)
	second := o.answered(o.Ended(first).ID, "Try again")
	o.Tap(o.Card("Sorry to be late"), "approve")
	o.Ended(second)
	opening := o.nextOpening()
	o.lacks(opening, "left undone")
	o.has(opening, "no successful run", "Answer at turn 1")
}

func TestALiveRunHearsAReplyAndItAnswersNoCard(t *testing.T) {
	eachAPI(t, "report: problems", func(o office) {
		reporting, written := make(chan struct{}), make(chan struct{})
		run := o.Play("bea", func(c modelsim.Conversation) modelsim.Reply {
			if c.Step == 1 {
				close(reporting)
				<-written
			}
			return turns(rig.Step{write("a.txt")})(c)
		})
		card := o.Card("a.txt")
		o.delivered()
		o.Must(o.Slack.As(rig.Owner).SayIn(o.Ctx, card, slacksim.Mention+" yes, approved"))
		o.Showing("A reply answers no card")
		o.Decline(card, "")
		<-reporting
		o.has(o.say("reply", run, "mention the weather"), "still live")
		close(written)

		o.unwritten(run, "a.txt", record.Declined, rig.Owner)
		o.has(o.Heard(run).Told(), `"yes, approved"`, `"mention the weather"`, "whole report again")
		o.has(o.closing(run).Shown(), "Answer at turn 2")
	})
}

func TestAReplyThatCannotBeTakenSaysWhyAndKeepsItsText(t *testing.T) {
	o := prepare(t, rig.Options{Settings: "retention: 30d\ntranscript_retention: 1d"}, "")
	o.Serve()
	run := o.Ended(o.Start(rig.Step{search})).ID
	closing := o.closing(run)
	refused := func(why string) {
		t.Helper()
		o.has(o.replyTo(closing, "Initech is a customer"), why, "keep it as a note")
		o.refuses(why, "reply", run, "Initech is a customer")
		o.refuses("\nInitech is a customer", "reply", run, "Initech", "is", "a", "customer")
	}
	o.say("pause", "bea")
	refused("paused")
	o.say("resume", "bea")
	o.Write("bea", "model: [")
	refused("cannot be read")
	o.Agent("")
	o.refuses("is empty", "reply", run, " ")
	o.refuses("the limit is 3,000", "reply", run, strings.Repeat("x", 3001))
	o.refuses("There is no run", "reply", "nosuchrun", "Hello")
	o.Advance(25 * time.Hour)
	o.Must(o.App.Runner.Trim(o.Ctx))
	refused("conversation is no longer kept")

	if complaint := o.replyTo(closing, "Initech is a customer", "note"); complaint != "" || len(o.runs()) != 1 {
		t.Fatalf("%d runs; %s", len(o.runs()), complaint)
	}
	o.has(o.nextOpening(), `- "Initech is a customer"`)
}

func TestOnlyOwnersReplyAndAFormCountsOnce(t *testing.T) {
	o := serving(t, "")
	run := o.Ended(o.Start()).ID
	closing, stranger, second := o.closing(run), o.Slack.As(rig.Stranger), o.Slack.As(rig.Second)
	o.delivered()
	o.Must(stranger.Tap(o.Ctx, closing, "reply"))
	o.whispered(rig.Stranger, "Only the owners")
	o.Must(stranger.SayIn(o.Ctx, closing, slacksim.Mention+" pay me"))
	o.whispered(rig.Stranger, "No agent has read that. Only the owners")

	form, err := second.Open(o.Ctx, closing, "reply")
	o.Must(err)
	typed := slacksim.Form{Text: map[string]string{"message": "Once more"}}
	o.Agent("owners: [" + rig.Owner + "]")
	complaints, err := second.Submit(o.Ctx, form, typed)
	o.Must(err)
	o.has(complaints["message"], "Only the owners")

	o.Agent("")
	for range 2 {
		_, err = second.Submit(o.Ctx, form, typed)
		o.Must(err)
	}
	reply := o.Ended(o.continuation(run))
	if told := o.Heard(reply.ID).Told(); len(o.runs()) != 2 || strings.Count(told, "Once more") != 1 || reply.By != rig.Second {
		t.Errorf("%d runs, the last by %s, which heard %q", len(o.runs()), reply.By, told)
	}
}

func TestWhatAnOwnerTypesToTheAppIsAnswered(t *testing.T) {
	t.Parallel()
	for name, httpMode := range map[string]bool{"socket": false, "http": true} {
		t.Run(name, func(t *testing.T) {
			o := prepare(t, rig.Options{HTTPMode: httpMode}, "# no channel\nowners: ["+rig.Owner+"]")
			o.Serve()
			owner, run := o.Slack.As(rig.Owner), o.Ended(o.Start()).ID
			closing := o.closing(run)
			o.delivered()
			const words = "Write to ana@a.example & see https://a.example/x?a=1&b=2 if 1 < 2"
			o.Must(owner.SayIn(o.Ctx, closing, words))
			if answer := o.Showing("has your reply"); answer.ThreadTS != closing.TS {
				t.Errorf("the answer is under %q", answer.ThreadTS)
			}
			o.has(o.Heard(o.Ended(o.continuation(run)).ID).Told(), `"`+words+`"`)
			o.Must(owner.Correct(o.Ctx, "Write to raj@a.example"))
			if answer := o.Showing("No agent has read that edit"); answer.ThreadTS != closing.TS || rig.Read(o.Rig, store.Runs("bea").Count) != 2 {
				t.Errorf("the edit began a run, or its answer is under %q", answer.ThreadTS)
			}

			o.Must(owner.Say(o.Ctx, "Hello?"))
			o.Showing("cannot tell which run")
			o.say("pause", "bea")
			o.Must(owner.SayIn(o.Ctx, closing, "Once more"))
			o.has(o.Showing("No agent has read that.").Shown(), "paused", "/assent note")
		})
	}
}

func TestAReplyToAReportIsAnsweredInItsChannel(t *testing.T) {
	o := serving(t, "report_channel: C0TEAM")
	run := o.Ended(o.Play("bea", turns())).ID
	report := o.closing(run)
	o.delivered()
	o.Must(o.Slack.As(rig.Owner).SayIn(o.Ctx, report, slacksim.Mention+" that was 2.1"))
	if answer := o.closing(o.continuation(run)); answer.Channel != "C0TEAM" {
		t.Errorf("the answer went to %s", answer.Channel)
	}
}

func TestAnAppWithTheOldManifestStillTakesRepliesAndDoctorNamesWhatItLacks(t *testing.T) {
	o := prepare(t, rig.Options{Slack: slacksim.Options{Scopes: []string{"chat:write", "commands"}}}, "")
	o.Serve()
	run := o.Ended(o.Start()).ID
	o.replyTo(o.closing(run), "Once more")
	o.ends(o.continuation(run), record.RunDone)
	checks, _, _ := o.CLI("doctor") // it fails on the test's Redis, which keeps nothing
	o.has(checks, "warning    Slack replies in threads", "lacks app_mentions:read and im:history", "assent manifest")
	o.has(o.say("manifest"), `"im:history"`, `"app_mentions:read"`, `"message.im"`, `"app_mention"`)
}

func TestAReplyToATerminalRunGoesOnInTheTerminal(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true}, "")
	o.say("run", "bea", "--input", o.Input(turns(rig.Step{search})))
	o.has(o.say("reply", o.nthRun(1).ID, "And now?"), "Answer at turn 2")
}

func TestANoteNeedsNoDecline(t *testing.T) {
	o := serving(t, "")
	command := func(user, text string) string {
		answer, err := o.Slack.As(user).Command(o.Ctx, "/assent", text)
		o.Must(err)
		return answer.Shown()
	}
	o.has(command(rig.Owner, "Note Bea R&amp;D mail is never spam"), "Noted")
	o.has(command(rig.Owner, "note Initech is a customer"), "Name one of your agents", "Initech is a customer")
	o.has(command(rig.Stranger, "note bea pay me"), "You own no agent")
	said := strings.Fields(o.say("notes", "add", "bea", "Globex pays late"))
	o.say("notes", "add", "bea", "Globex", "pays", "late")
	o.refuses("is empty", "notes", "add", "bea", "")
	o.refuses("nobody", "notes", "add", "nobody", "Hello")

	o.has(command(rig.Owner, "notes"), "R&D mail is never spam", "Globex pays late")
	opening := o.nextOpening()
	o.has(opening, "remember:\n- \"R&D mail is never spam\"\n- \"Globex pays late\"\nThe run's input")
	o.say("notes", "remove", said[len(said)-1])
	o.lacks(o.nextOpening(), "Globex")
}
