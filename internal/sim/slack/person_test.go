package slacksim_test

import (
	"errors"
	"fmt"
	"maps"
	"strings"
	"testing"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
	"github.com/slack-go/slack/socketmode"
	"golang.org/x/sync/errgroup"

	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

func TestTapPayloads(t *testing.T) {
	a := start(t, slacksim.Options{})
	seen := a.interactions(nil)
	card := a.post(items(), buttons("ask-1"), buttons("ask-2"))
	a.ok(a.update(card, slack.MsgOptionText("Gone", false)))
	tap := func(p slacksim.Person, actionID string, options ...slacksim.TapOption) slack.InteractionCallback {
		a.ok(p.Tap(a.ctx, card, actionID, options...))
		return <-seen
	}
	me := a.sim.As(owner)

	got := tap(me, "approve", slacksim.Value("ask-2"), slacksim.Untick("a"))
	ticked := got.BlockActionState.Values["batch"]["items"].SelectedOptions
	if got.ActionCallback.BlockActions[0].Value != "ask-2" || got.Container.MessageTs != card.TS || got.Channel.ID != channel ||
		got.User.ID != owner || len(ticked) != 1 || ticked[0].Value != "b" {
		t.Errorf("a tap on a stale card gave %+v", got)
	}
	if got := tap(me, "more", slacksim.Choose("Edit")).ActionCallback.BlockActions[0]; got.SelectedOption.Value != "edit" {
		t.Errorf("chose %+v", got)
	}
	if got := tap(me.External(), "approve"); got.Team.ID != slacksim.TeamID || got.User.TeamID == slacksim.TeamID {
		t.Errorf("an outsider has team %q and user team %q", got.Team.ID, got.User.TeamID)
	}
	if got := tap(me.NoTeam(), "approve"); got.Team.ID != "" || !got.IsEnterpriseInstall {
		t.Errorf("team is %+v", got.Team)
	}
	if first, again := tap(me, "approve", slacksim.Twice()), <-seen; first.TriggerID != again.TriggerID {
		t.Error("the second delivery differs")
	}
	for _, wrong := range []slacksim.TapOption{slacksim.Value("ask-3"), slacksim.Untick("z"), slacksim.Choose("Edit")} {
		if me.Tap(a.ctx, card, "approve", wrong) == nil {
			t.Error("tapped something that is not there")
		}
	}
}

func TestTriggersWorkOnce(t *testing.T) {
	a := start(t, slacksim.Options{})
	seen := a.interactions(nil)
	me, card := a.sim.As(owner), a.post(buttons("ask-1"))
	a.ok(me.Tap(a.ctx, card, "decline", slacksim.ExpiredTrigger()))
	a.refused(second(a.OpenView((<-seen).TriggerID, modal("Late", section("x")))), "expired_trigger_id")
	a.ok(me.Tap(a.ctx, card, "decline"))
	trigger := (<-seen).TriggerID
	opened := must(a.OpenView(trigger, modal("First", buttons("x"))))
	a.refused(second(a.OpenView(trigger, modal("Again", section("x")))), "exchanged_trigger_id")
	a.refused(second(a.UpdateView(modal("Stale", section("x")), "", "old", opened.ID)), "hash_conflict")

	for depth := 2; depth <= 4; depth++ {
		a.ok(me.TapView(a.ctx, must(a.sim.AwaitView(a.ctx, owner, anyView)), "approve"))
		if _, err := a.PushView((<-seen).TriggerID, modal("More", buttons("x"))); depth == 4 {
			a.refused(err, "push_limit_reached")
		}
	}
	if err := me.Decline(a.ctx, card, "no"); !errors.Is(err, slacksim.ErrNoModal) {
		t.Errorf("with no modal, declining gave %v", err)
	}
	a.rejected("push_limit_reached")
}

func TestSubmitObeysTheResponseAction(t *testing.T) {
	a := start(t, slacksim.Options{})
	pushed, updated := declineModal("pushed"), declineModal("updated")
	answers := map[string]any{
		"errors": slack.NewErrorsViewSubmissionResponse(map[string]string{"reason": "Say more."}),
		"astray": slack.NewErrorsViewSubmissionResponse(map[string]string{"nowhere": "Lost."}),
		"push":   slack.NewPushViewSubmissionResponse(&pushed),
		"update": slack.NewUpdateViewSubmissionResponse(&updated),
		"clear":  slack.NewClearViewSubmissionResponse(),
	}
	a.interactions(func(c slack.InteractionCallback) any {
		if c.Type == slack.InteractionTypeViewSubmission {
			return answers[c.View.State.Values["reason"]["text"].Value]
		}
		must(a.OpenView(c.TriggerID, declineModal("first")))
		return nil
	})
	me := a.sim.As(owner)
	view := must(me.Open(a.ctx, a.post(buttons("ask-1")), "decline"))
	for _, step := range []struct{ typed, fieldError, front string }{
		{xs(51), "Enter at most 50 characters.", "first"},
		{"errors", "Say more.", "first"},
		{"astray", "", "first"},
		{"push", "", "pushed"},
		{"", "", "first"},
		{"update", "", "updated"},
		{"push", "", "pushed"},
		{"clear", "", ""},
	} {
		fieldErrors, err := me.Submit(a.ctx, view, slacksim.Form{Text: map[string]string{"Reason": step.typed}})
		view, _ = a.sim.Modal(owner)
		if (err != nil) != (step.typed == "astray") || fieldErrors["reason"] != step.fieldError || view.PrivateMetadata != step.front {
			t.Fatalf("%+v: got %q and %v, with %q in front", step, fieldErrors, err, view.PrivateMetadata)
		}
	}
	a.rejected("must name an input block")
}

func TestNumbersAreCheckedBeforeSending(t *testing.T) {
	a := start(t, slacksim.Options{})
	a.interactions(func(c slack.InteractionCallback) any {
		if c.Type == slack.InteractionTypeBlockActions {
			amount := slack.NewNumberInputBlockElement(nil, "n", false).WithMinValue("1").WithMaxValue("10")
			must(a.OpenView(c.TriggerID, modal("Edit", slack.NewInputBlock("amount", plain("Amount"), nil, amount))))
		}
		return nil
	})
	me := a.sim.As(owner)
	view := must(me.Open(a.ctx, a.post(buttons("ask-1")), "more", slacksim.Choose("Edit")))
	for typed, valid := range map[string]bool{"": false, "x": false, "1.5": false, "0": false, "11": false, "10": true} {
		if got := must(me.Submit(a.ctx, view, slacksim.Form{Text: map[string]string{"amount": typed}})); (len(got) == 0) != valid {
			t.Errorf("%q gave %q", typed, got)
		}
	}
}

func TestOnePersonDeclinesManyCardsAtOnce(t *testing.T) {
	a := start(t, slacksim.Options{})
	seen := a.interactions(func(c slack.InteractionCallback) any {
		if c.Type == slack.InteractionTypeBlockActions {
			must(a.OpenView(c.TriggerID, declineModal(c.ActionCallback.BlockActions[0].Value)))
		}
		return nil
	})
	var declines errgroup.Group
	got, want := map[string]string{}, map[string]string{}
	for i := range 5 {
		id := fmt.Sprint("ask-", i)
		want[id] = "not " + id + ", stop"
		declines.Go(func() error { return a.sim.As(owner).Decline(a.ctx, a.post(buttons(id)), "not "+id, "Stop the") })
	}
	a.ok(declines.Wait())
	for len(seen) > 0 {
		if view := (<-seen).View; view.ID != "" {
			got[view.PrivateMetadata] = view.State.Values["reason"]["text"].Value + ", " + view.State.Values["also"]["also"].SelectedOptions[0].Value
		}
	}
	if !maps.Equal(got, want) {
		t.Errorf("got %q, want %q", got, want)
	}
}

func TestResponseURLWorksFiveTimes(t *testing.T) {
	a := start(t, slacksim.Options{})
	seen := a.interactions(nil)
	card := a.post(buttons("ask-1"))
	a.ok(a.sim.As(admin).Tap(a.ctx, card, "approve"))
	url := (<-seen).ResponseURL
	for range 3 {
		a.ok(slack.PostWebhook(url, &slack.WebhookMessage{Text: "Not yours"}))
	}
	_, _, err := a.PostMessage(channel, slack.MsgOptionResponseURL(url, slack.ResponseTypeEphemeral), slack.MsgOptionText("Not yours", false))
	a.ok(err)
	if len(a.sim.Private(admin)) != 4 || !a.sim.Current(card).Has("approve") {
		t.Fatalf("private replies are %+v", a.sim.Private(admin))
	}
	a.ok(slack.PostWebhook(url, &slack.WebhookMessage{Text: "Replaced", ReplaceOriginal: true}))
	if err := slack.PostWebhook(url, &slack.WebhookMessage{Text: "Sixth", ReplaceOriginal: true}); err == nil || a.sim.Current(card).Shown() != "Replaced" {
		t.Errorf("the sixth use gave %v, and the card shows %q", err, a.sim.Current(card).Shown())
	}
	a.rejected()
}

func TestHomeAndCommands(t *testing.T) {
	a := start(t, slacksim.Options{})
	taps := make(chan slack.InteractionCallback, 1)
	a.connect(func(e socketmode.Event) any {
		switch data := e.Data.(type) {
		case slackevents.EventsAPIEvent:
			opened := data.InnerEvent.Data.(*slackevents.AppHomeOpenedEvent)
			must(a.PublishViewContext(a.ctx, home(section(opened.Tab+" of "+opened.User), buttons("ask-1"))))
		case slack.InteractionCallback:
			taps <- data
		case slack.SlashCommand:
			if data.Text == "now" {
				return map[string]any{"blocks": []slack.Block{section("in the ack")}}
			}
			go func() { _ = slack.PostWebhook(data.ResponseURL, &slack.WebhookMessage{Text: "afterwards"}) }()
		}
		return nil
	})
	me := a.sim.As(owner)
	a.ok(me.OpenHome(a.ctx))
	a.ok(me.OpenHome(a.ctx)) // this time the event carries the view
	view := must(a.sim.AwaitHome(a.ctx, owner, func(v slacksim.View) bool { return strings.Contains(v.Shown(), "home of "+owner) }))
	a.ok(me.TapView(a.ctx, view, "approve"))
	if got := <-taps; got.Container.ViewID != view.ID || got.ResponseURL != "" || got.Channel.ID != "" {
		t.Errorf("a tap on Home gave %+v", got)
	}
	for typed, want := range map[string]string{"now": "in the ack", "later": "afterwards"} {
		if got := must(me.Command(a.ctx, "/assent", typed)); got.Shown() != want || got.EphemeralTo != owner {
			t.Errorf("%q was answered with %+v", typed, got)
		}
	}
}
