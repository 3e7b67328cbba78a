package slacksim_test

import (
	"context"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"
	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
	"github.com/slack-go/slack/socketmode"

	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/testkit/browsertest"
)

// screen drives the page by keyboard.
type screen struct {
	t   *testing.T
	ctx context.Context
}

func (s screen) press(keys ...string) {
	s.t.Helper()
	if err := chromedp.Do(s.ctx, chromedp.KeyEvent(strings.Join(keys, ""))); err != nil {
		s.t.Fatal(err)
	}
}

func (s screen) until(condition string) {
	s.t.Helper()
	if _, err := chromedp.Run(s.ctx, chromedp.Poll[bool]("Boolean("+condition+")")); err != nil {
		s.t.Fatalf("waiting for %s: %v", condition, err)
	}
}

func (s screen) shows(text string) {
	s.t.Helper()
	s.until(fmt.Sprintf("document.body.innerText.includes(%q)", text))
}

func (s screen) focusIsOn(selector string) {
	s.t.Helper()
	s.until(fmt.Sprintf("document.activeElement.matches(%q)", selector))
}

func (s screen) tabTo(selector string) {
	s.t.Helper()
	for range 40 {
		if must(chromedp.Run(s.ctx, chromedp.Evaluate[bool](fmt.Sprintf("document.activeElement.matches(%q)", selector)))) {
			return
		}
		s.press(kb.Tab)
	}
	s.t.Fatalf("the Tab key never reaches %s", selector)
}

// keep saves a screenshot into the folder that ASSENT_SCREENSHOTS names, if any.
func (s screen) keep(name string) {
	if dir := os.Getenv("ASSENT_SCREENSHOTS"); dir != "" {
		browsertest.Screenshot(s.t, s.ctx, filepath.Join(dir, "slacksim-"+name+".png"))
	}
}

func sampleCard() []slack.Block {
	arguments := slack.NewRichTextSectionTextElement("to:      ana@partner.example\nsubject: Re: March invoice\nbody:    <img src=x> *Hi*, the corrected invoice is attached.", nil)
	return []slack.Block{
		section(`*Bea wants to send "Re: March invoice" to ana@partner.example*`),
		section("NOT REVERSIBLE. Reaches 1 person outside, by `mail.send`."),
		slack.NewRichTextBlock("", &slack.RichTextPreformatted{Type: slack.RTEPreformatted, Elements: []slack.RichTextSectionElement{arguments}}),
		section("_Bea's own account, unchecked_\n&gt; Saw: a request for the corrected invoice."),
		slack.NewContextBlock("", mrkdwn("24h would cover: this recipient, any subject and body.")),
		buttons("ask-1"),
		slack.NewContextBlock("", mrkdwn(fmt.Sprintf("<@%s> · No answer by <!date^%d^{time}|soon> means no.", owner, time.Now().Unix()+1800))),
	}
}

// servePage plays an app, and returns the interactions that it was sent.
func servePage(a *app) <-chan slack.InteractionCallback {
	seen := make(chan slack.InteractionCallback, 100)
	a.connect(func(e socketmode.Event) any {
		switch data := e.Data.(type) {
		case slack.SlashCommand:
			return map[string]string{"text": "You asked for *" + data.Text + "*"}
		case slackevents.EventsAPIEvent:
			must(a.PublishViewContext(a.ctx, home(slack.NewHeaderBlock(plain("Waiting for you")), slack.NewDividerBlock(), buttons("ask-2"))))
		case slack.InteractionCallback:
			defer func() { seen <- data }()
			if data.Type == slack.InteractionTypeBlockActions && data.ActionCallback.BlockActions[0].ActionID == "decline" {
				must(a.OpenView(data.TriggerID, declineModal("ask-1")))
			} else if data.View.State != nil && data.View.State.Values["reason"]["text"].Value == "no" {
				return slack.NewErrorsViewSubmissionResponse(map[string]string{"reason": "Say a little more."})
			}
		}
		return nil
	})
	return seen
}

func TestPageWorksByKeyboardOnAPhone(t *testing.T) {
	a := start(t, slacksim.Options{Banner: "The model is a script."})
	seen := servePage(a)
	s := screen{t, browsertest.Open(t, a.sim.URL())}
	card := a.post(sampleCard()...)
	must(a.tryPost(admin, "For the admin alone"))
	batch := must(a.tryPost(owner, "Batch", slack.MsgOptionBlocks(section("*Bea wants to delete 2 files*"), items())))

	s.shows("Bea wants to delete")
	s.shows("<img src=x> *Hi*")
	s.shows("@Owner · No answer by")
	s.until(`!document.querySelector("img") && !document.body.innerText.includes("admin alone")`)
	s.until(`innerWidth === 390 && document.documentElement.scrollWidth === 390`)
	s.keep("messages")

	// A tick, and the focus, outlive an update.
	s.tabTo(`input[value="b"]`)
	s.press(" ")
	if got := (<-seen).ActionCallback.BlockActions[0].SelectedOptions; len(got) != 1 || got[0].Value != "a" {
		t.Errorf("ticked %+v, want only a", got)
	}
	a.ok(a.update(batch, slack.MsgOptionBlocks(section("Still waiting"), items())))
	s.shows("Still waiting")
	s.focusIsOn(`input[value="b"]:not(:checked)`)

	s.tabTo(`[data-action="approve_grant"]`)
	s.press(kb.Enter)
	s.tabTo(`dialog.confirm [value="yes"]`)
	s.press(kb.Enter)
	if got := (<-seen).ActionCallback.BlockActions[0]; got.ActionID != "approve_grant" || got.Value != "ask-1" {
		t.Errorf("confirmed %+v", got)
	}
	s.tabTo(`[data-action="more"]`)
	s.press(kb.Enter)
	s.tabTo(`dialog.menu [value="edit"]`)
	s.keep("menu")
	s.press(kb.Enter)
	if got := (<-seen).ActionCallback.BlockActions[0].SelectedOption.Value; got != "edit" {
		t.Errorf("chose %q", got)
	}

	// So does typed text, and a field error appears beside its field.
	s.tabTo(`[data-action="decline"]`)
	s.press(kb.Enter)
	<-seen
	s.focusIsOn("#modal input")
	s.press("no", kb.Enter)
	view := (<-seen).View
	s.until(`document.querySelector("[aria-invalid] + div .error")?.innerText === "Say a little more."`)
	s.keep("modal")
	renamed := declineModal("ask-1")
	renamed.Title = plain("Decline it")
	must(a.UpdateView(renamed, "", "", view.ID))
	s.shows("Decline it")
	s.press("t today")
	s.tabTo(`input[value="stop"]`)
	s.press(" ")
	s.tabTo("#modal-submit")
	s.press(kb.Enter)
	values := (<-seen).View.State.Values
	if values["reason"]["text"].Value != "not today" || len(values["also"]["also"].SelectedOptions) != 1 {
		t.Errorf("submitted %+v", values)
	}
	s.focusIsOn(`[data-action="decline"]`)
	s.press(kb.Enter)
	<-seen
	s.focusIsOn("#modal input")
	s.press(kb.Escape)
	s.focusIsOn(`[data-action="decline"]`)
	a.ok(a.update(card, slack.MsgOptionBlocks(section("Declined by <@"+owner+">"))))
	s.focusIsOn(`article[data-ts="` + card.TS + `"]`)

	s.tabTo("#command")
	s.press("/assent grants", kb.Enter)
	s.shows("You asked for grants")
	s.shows("Only visible to you")

	s.tabTo("#tab-home")
	s.press(kb.Enter)
	s.shows("Waiting for you")
	s.tabTo(`#home [data-action="approve"]`)
	s.press(kb.Enter)
	if got := (<-seen).Container.Type; got != "view" {
		t.Errorf("a tap on Home came from a %q", got)
	}
	a.sim.Disconnect("link_disabled")
	s.press(kb.Enter)
	s.shows("That did not go through")
	s.keep("home")

	s.tabTo("#tab-messages")
	s.press(kb.Enter)
	s.tabTo("#user")
	s.press("A")
	s.shows("For the admin alone")
	s.until(`!document.body.innerText.includes("You asked for")`)
	a.rejected()
}

func TestOnlyThePageItselfMayAct(t *testing.T) {
	a := start(t, slacksim.Options{})
	seen := a.interactions(nil)
	card, direct := a.post(buttons("ask-1")), must(a.tryPost(admin, "A card", slack.MsgOptionBlocks(buttons("ask-2"))))
	for name, tc := range map[string]struct {
		on           slacksim.Message
		host, origin string
		want         int
	}{
		"the page":               {on: card, origin: strings.TrimSuffix(a.sim.URL(), "/"), want: http.StatusOK},
		"another site":           {on: card, origin: "http://other.example", want: http.StatusForbidden},
		"another name":           {on: card, host: "other.example", origin: "http://other.example", want: http.StatusForbidden},
		"someone else's message": {on: direct, want: http.StatusConflict},
	} {
		body := fmt.Sprintf(`{"user":%q,"channel":%q,"ts":%q,"action_id":"approve"}`, owner, tc.on.Channel, tc.on.TS)
		req := must(http.NewRequest(http.MethodPost, a.sim.URL()+"act/tap", strings.NewReader(body)))
		req.Host = tc.host
		req.Header.Set("Origin", tc.origin)
		res, err := http.DefaultClient.Do(req)
		a.ok(err)
		res.Body.Close()
		if res.StatusCode != tc.want {
			t.Errorf("%s: status %d, want %d", name, res.StatusCode, tc.want)
		}
	}
	if len(seen) != 1 {
		t.Errorf("%d taps reached the app, want 1", len(seen))
	}
	if _, err := slacksim.Start(slacksim.Options{Listen: ":0"}); err == nil {
		t.Error("it listens on every interface")
	}
}
