package demo

import (
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
)

// stay keeps the demo at the end of its first run.
var stay = Options{Pause: time.Hour}

func TestApprovingEverythingStillEndsInARunThatDoesNotAsk(t *testing.T) {
	t.Parallel()
	v, orders := begin(t, Options{}), customers[0].From
	v.tap(billing, "approve")
	v.tap(dispatch, "approve")
	v.tap(orders, "approve_grant")
	v.tap(dispatch, "approve")
	v.told(hintProposal)
	v.must(v.slack.As(admin).Tap(v.ctx, v.offering("accept_rule", "4 times"), "accept_rule"))
	v.told("+   - {tool: mail.send")
	v.told(hintLearned)
	v.sentTo(billing, dispatch, orders, dispatch, dispatch)
}

func TestDecliningEverythingSendsNothingAndTheDemoStillEnds(t *testing.T) {
	t.Parallel()
	v := begin(t, Options{})
	v.decline(billing, "")
	v.decline(dispatch, "Don't answer this one")
	v.decline(dispatch, "no")
	for _, customer := range customers {
		v.decline(customer.From, "")
	}
	v.told(hintNoRule)
	v.sentTo()
}

func TestAReasonWithNoAddressIsWorkedIntoTheNextDraft(t *testing.T) {
	t.Parallel()
	v := begin(t, stay)
	const reason = `Say that the "old" gate is shut`
	v.decline(dispatch, reason)
	v.decline(billing, "Not "+billing+", but Pay.Me+x@bank.example.")
	v.tap(dispatch, "approve")
	v.tap("Pay.Me+x@bank.example", "approve")
	v.told(hintMoreMail)
	if body := v.bodyTo(dispatch, v.sentTo(dispatch, "Pay.Me+x@bank.example")); !strings.Contains(body, reason) {
		t.Errorf("the reply is %q", body)
	}
}

func TestAnEditedReplyIsWhatIsSent(t *testing.T) {
	t.Parallel()
	v := begin(t, stay)
	modal, err := v.slack.As(owner).Open(v.ctx, v.offering("approve", "to: "+billing), "more", slacksim.Choose("Edit"))
	v.must(err)
	body := modal.Inputs[slices.IndexFunc(modal.Inputs, func(input slacksim.Input) bool { return strings.Contains(input.Initial, "1,840") })]
	faults, err := v.slack.As(owner).Submit(v.ctx, modal, slacksim.Form{Text: map[string]string{body.BlockID: "It is 1,480 euros."}})
	if err != nil || len(faults) > 0 {
		t.Fatal(faults, err)
	}
	v.decline(dispatch, "")
	v.told(hintMoreMail)
	if body := v.bodyTo(billing, v.sentTo(billing)); body != "It is 1,480 euros." {
		t.Errorf("the reply is %q", body)
	}
}

func TestAfterSilenceTheDemoWaitsForThePerson(t *testing.T) {
	t.Parallel()
	v := begin(t, Options{moreKeys: "ask_timeout: 2s\n"})
	v.told(hintExpired)
	v.sentTo()
	v.must(v.site.WriteAgent(agentName, strings.TrimPrefix(v.file, v.moreKeys)))
	v.app.Catalog.Reload()
	v.must(v.slack.As(owner).Tap(v.ctx, v.offering("run_again", billing), "run_again"))
	v.offering("approve", "to: "+billing)

	now, err := store.Read(v.ctx, v.app.Store, v.look)
	v.must(err)
	if now.runs != 2 || now.run.Origin != record.FromSlack || len(now.asks) != 2 {
		t.Errorf("want the person's own second run with both asks, got %+v", now)
	}
}

func TestAfterAStopTheNextRunRepeatsNothing(t *testing.T) {
	t.Parallel()
	v := begin(t, stay)
	v.tap(dispatch, "approve")
	_, err := v.until(v.ctx, func(moment) bool {
		sent, _ := v.mail.list(outbox)
		return len(sent) > 0
	})
	v.must(err)
	v.decline(billing, "", "Stop")
	v.told(hintStopped)
	_, err = v.slack.As(owner).Command(v.ctx, "/assent", "run bea")
	v.must(err)
	v.tap(billing, "approve")
	v.told(hintMoreMail)
	v.sentTo(dispatch, billing)
}

func TestDismissingTheProposalEndsTheDemoWithTheFileUnchanged(t *testing.T) {
	t.Parallel()
	v := begin(t, Options{})
	v.tap(billing, "approve")
	v.tap(dispatch, "approve_grant")
	v.tap(customers[0].From, "approve")
	v.told(hintProposal)
	v.must(v.slack.As(admin).Tap(v.ctx, v.offering("dismiss_rule", ""), "dismiss_rule"))
	v.told(hintNoRule)
	if changes, err := v.fileDiff(); err != nil || strings.Contains(changes, "+") {
		t.Errorf("the file changed: %s %v", changes, err)
	}
}
