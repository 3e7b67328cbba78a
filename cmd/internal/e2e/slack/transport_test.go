package slack_test

import (
	"bytes"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

const openSocket = "apps.connections.open"

func TestTapsArriveAgainAfterEveryKindOfDisconnect(t *testing.T) {
	t.Parallel()
	for _, reason := range []string{"warning", "refresh_requested", "too_many_websockets", "link_disabled", "dropped"} {
		t.Run(reason, func(t *testing.T) {
			o := open(t, rig.Options{}, "")
			run, card := o.ask("a.txt")
			if reason == "dropped" {
				o.Slack.DropSockets()
			} else {
				o.Slack.Disconnect(reason)
			}
			if reason == "link_disabled" {
				o.untilReady(false)
				o.Slack.EnableLink()
			}
			o.Must(o.Slack.AwaitConnections(o.Ctx, 1))
			o.untilReady(true)
			o.Tap(card, "approve")
			o.Ended(run)
			o.wrote("a.txt")
		})
	}
}

func TestASilentSocketFailsReadinessAndIsReplaced(t *testing.T) {
	o := open(t, rig.Options{Silence: 2 * time.Second}, "")
	run, card := o.ask("a.txt")
	o.untilReady(true)
	o.Slack.Fail(openSocket, slacksim.Fault{Status: 503, Times: -1})
	o.Slack.Silence()
	o.untilReady(false)
	o.Slack.Heal(openSocket)
	o.untilReady(true)
	o.Tap(card, "approve")
	o.Ended(run)
	o.wrote("a.txt")
}

func TestEverythingWorksOverSignedHTTP(t *testing.T) {
	o := open(t, rig.Options{HTTPMode: true}, "")
	o.untilReady(true)
	o.Must(o.Slack.VerifyURL(o.Ctx, o.replica.URL+"/slack"))
	run := o.Start(rig.Step{write("a.txt"), write("b.txt")})
	first, second := o.Card("a.txt"), o.Card("b.txt")
	has(t, o.command(rig.Owner, "asks"), "a.txt")
	o.home(rig.Owner, "b.txt")
	form, err := o.Slack.As(rig.Owner).Open(o.Ctx, second, "decline")
	o.Must(err)
	mistakes, err := o.Slack.As(rig.Owner).Submit(o.Ctx, form, slacksim.Form{Tick: []string{"remember"}})
	o.Must(err)
	has(t, mistakes["reason"], "what to remember")
	o.submit(form, map[string]string{"Reason": "not that one"})
	o.Tap(first, "approve")
	has(t, o.Finish(run)[1], "not that one")
	o.wrote("a.txt")
	if o.Slack.Calls(openSocket) > 0 {
		t.Error("a socket was opened")
	}
}

func signed(body string, at time.Time) http.Header {
	header := slacksim.Sign([]byte(body), at)
	header.Set("Content-Type", "application/x-www-form-urlencoded")
	return header
}

func approval(card slacksim.Message) string {
	return url.Values{"payload": {fmt.Sprintf(
		`{"type":"block_actions","user":{"id":%q},"actions":[{"type":"button","block_id":"b","action_id":"approve","value":%q}]}`, rig.Owner, card.Value("approve"))}}.Encode()
}

func TestBadAndStaleSignaturesDecideNothing(t *testing.T) {
	o := open(t, rig.Options{HTTPMode: true}, "")
	run, card := o.ask("a.txt")
	body, now := approval(card), time.Now()
	for name, header := range map[string]http.Header{
		"no signature": {}, "another body's": signed(body+"&x", now), "a stale one": signed(body, now.Add(-6*time.Minute)), "an early one": signed(body, now.Add(time.Hour)),
	} {
		if status, _ := o.request(http.MethodPost, "/slack", header, body); status != http.StatusUnauthorized {
			t.Errorf("%s got %d", name, status)
		}
	}
	if _, reply := o.request(http.MethodPost, "/slack", http.Header{"Content-Type": {"application/json"}}, `{"type":"url_verification","challenge":"echo"}`); strings.Contains(reply, "echo") {
		t.Error("an unsigned challenge was answered")
	}
	for body, want := range map[string]int{"ssl_check=1": http.StatusOK, "payload=%7B": http.StatusBadRequest} {
		if status, _ := o.request(http.MethodPost, "/slack", signed(body, time.Now()), body); status != want {
			t.Errorf("%s got %d, want %d", body, status, want)
		}
	}
	o.undecided(run)
	if status, _ := o.request(http.MethodPost, "/slack", signed(body, time.Now()), body); status != http.StatusOK {
		t.Fatalf("the same tap, well signed, got %d", status)
	}
	o.Ended(run)
	o.wrote("a.txt")
}

func TestSocketModeTakesNoTapsByHTTP(t *testing.T) {
	o := open(t, rig.Options{}, "")
	run, card := o.ask("a.txt")
	if status, _ := o.request(http.MethodPost, "/slack", signed(approval(card), time.Now()), approval(card)); status != http.StatusNotFound {
		t.Errorf("got %d", status)
	}
	o.undecided(run)
}

func TestARefusedTokenStopsTheStartAndNamesTheFix(t *testing.T) {
	t.Parallel()
	for method, setting := range map[string]string{"auth.test": "SLACK_BOT_TOKEN", openSocket: "SLACK_APP_TOKEN"} {
		t.Run(setting, func(t *testing.T) {
			t.Parallel()
			r := rig.New(t, rig.Options{})
			r.Agent("")
			r.Slack.Fail(method, slacksim.Fault{Error: "invalid_auth", Times: -1})
			_, said, code := r.CLI("serve")
			if has(t, said, "invalid_auth", setting); code != 1 {
				t.Errorf("serve exited with %d", code)
			}
			lacks(t, said, slacksim.BotToken, slacksim.AppToken)
		})
	}
}

func TestAPrivateReplyFallsBackWhenItsAddressFails(t *testing.T) {
	o := open(t, rig.Options{}, "")
	run, card := o.ask("a.txt")
	o.Slack.Fail("response_url", slacksim.Fault{Status: 404, Error: "expired_url"})
	o.Must(o.Slack.As(rig.Stranger).Tap(o.Ctx, card, "approve"))
	o.told(rig.Stranger, "Only the owners")
	o.undecided(run)
}

func TestDeclineStillDeclinesWhenItsFormCannotOpen(t *testing.T) {
	o := open(t, rig.Options{}, "")
	run, card := o.ask("a.txt")
	o.Tap(card, "more", slacksim.Choose("Edit"), slacksim.ExpiredTrigger())
	o.told(rig.Owner, "tap it again")
	o.undecided(run)
	o.Tap(card, "decline", slacksim.ExpiredTrigger())
	o.told(rig.Owner, "declined without one")
	o.Becomes(card, "Declined by")
	o.Ended(run)
	o.wrote()
}

func TestATapIsReadWhateverSlackEchoesAndToldOfIfItCannotBe(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]rig.Options{"socket": {}, "http": {HTTPMode: true}} {
		t.Run(name, func(t *testing.T) {
			o := open(t, options, "")
			run, card := o.ask("a.txt")
			o.Tap(card, "approve", slacksim.Replace("actions", `{"in":"a new shape"}`))
			o.told(rig.Owner, "could not read what Slack sent")
			has(t, o.Log(), "could not be read")
			o.undecided(run)
			o.Tap(card, "approve", slacksim.Replace("message", `{"blocks":[{"type":"actions","elements":[{"type":"dial","value":7}]}],"ts":3}`))
			o.Ended(run)
			o.wrote("a.txt")
		})
	}
}

func TestDoctorWarnsOfATokenThatExpires(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{})
	r.Agent("")
	settings, err := os.ReadFile(r.SettingsPath())
	r.Must(err)
	r.Must(os.WriteFile(r.SettingsPath(), bytes.Replace(settings, []byte(slacksim.BotToken), []byte("xoxe."+slacksim.BotToken), 1), 0o600))
	said, _, _ := r.CLI("doctor")
	has(t, said, "Slack token rotation", "12 hours")
}
