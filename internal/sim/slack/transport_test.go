package slacksim_test

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/gorilla/websocket"
	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
	"github.com/slack-go/slack/socketmode"

	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

// dial opens a bare socket, to see frames that the real client hides, and reads its hello.
func (a *app) dial() (*websocket.Conn, socketmode.Request) {
	a.t.Helper()
	_, address, err := a.StartSocketModeContext(a.ctx)
	a.ok(err)
	conn, res, err := websocket.DefaultDialer.Dial(address, nil)
	a.ok(err)
	res.Body.Close()
	a.t.Cleanup(func() { conn.Close() })
	return conn, a.read(conn)
}

func (a *app) read(conn *websocket.Conn) (frame socketmode.Request) {
	a.t.Helper()
	a.ok(conn.ReadJSON(&frame))
	return frame
}

func TestEachEnvelopeGoesToOneConnection(t *testing.T) {
	a := start(t, slacksim.Options{Seed: 1})
	one, other := a.interactions(nil), a.interactions(nil)
	card := a.post(buttons("ask-1"))
	for range 20 {
		a.ok(a.sim.As(owner).Tap(a.ctx, card, "approve"))
	}
	if len(one) == 0 || len(other) == 0 || len(one)+len(other) != 20 {
		t.Errorf("20 taps arrived as %d and %d", len(one), len(other))
	}
}

func TestTheEleventhConnectionIsTurnedAway(t *testing.T) {
	a := start(t, slacksim.Options{})
	for range 10 {
		a.dial()
	}
	conn, hello := a.dial()
	if reason := a.read(conn).Reason; hello.NumConnections != 11 || reason != "too_many_websockets" || a.sim.Connections() != 10 {
		t.Errorf("hello counted %d, the reason was %q, and %d remain", hello.NumConnections, reason, a.sim.Connections())
	}
}

func TestSocketsArePinged(t *testing.T) {
	a := start(t, slacksim.Options{PingEvery: time.Millisecond})
	conn, _ := a.dial()
	pinged := errors.New("pinged")
	conn.SetPingHandler(func(string) error { return pinged })
	a.ok(conn.SetReadDeadline(time.Now().Add(time.Minute)))
	if _, _, err := conn.ReadMessage(); !errors.Is(err, pinged) {
		t.Errorf("got %v", err)
	}
}

func TestTheClientComesBackFromEveryLoss(t *testing.T) {
	t.Parallel()
	a := start(t, slacksim.Options{PingEvery: 50 * time.Millisecond})
	a.connect(func(socketmode.Event) any { return nil }, socketmode.OptionPingInterval(2*time.Second))
	me, card := a.sim.As(owner), a.post(buttons("ask-1"))
	comesBack := func(lose func()) {
		t.Helper()
		opened := a.sim.Calls("apps.connections.open")
		lose()
		a.ok(a.sim.AwaitConnections(a.ctx, 1))
		a.ok(me.Tap(a.ctx, card, "approve"))
		if a.sim.Calls("apps.connections.open") == opened {
			t.Error("the client never reconnected")
		}
	}
	for _, reason := range []string{"warning", "refresh_requested", "too_many_websockets"} {
		comesBack(func() { a.sim.Disconnect(reason) })
	}
	comesBack(a.sim.DropSockets)
	comesBack(a.sim.Silence)
	comesBack(func() {
		a.sim.Disconnect("link_disabled")
		_, _, err := a.StartSocketModeContext(a.ctx)
		a.refused(err, "link_disabled")
		if err := me.Tap(a.ctx, card, "approve"); !errors.Is(err, slacksim.ErrNoConnection) {
			t.Errorf("with the link disabled, a tap gave %v", err)
		}
		a.sim.EnableLink()
	})
}

func TestEventsAreRetriedAndTapsAreNot(t *testing.T) {
	t.Parallel()
	a := start(t, slacksim.Options{})
	var taps atomic.Int32
	events := make(chan string, 4)
	a.connect(func(e socketmode.Event) any {
		event, ok := e.Data.(slackevents.EventsAPIEvent)
		if !ok {
			taps.Add(1)
			return noAck{}
		}
		events <- event.Data.(*slackevents.EventsAPICallbackEvent).EventID
		if e.Request.RetryAttempt == 0 {
			return noAck{}
		}
		return nil
	})
	me := a.sim.As(owner)
	for _, err := range []error{me.Tap(a.ctx, a.post(buttons("ask-1")), "approve"), me.OpenHome(a.ctx)} {
		if !errors.Is(err, slacksim.ErrNoAck) {
			t.Fatalf("got %v", err)
		}
	}
	if first, again := <-events, <-events; first != again || taps.Load() != 1 {
		t.Errorf("events %q and %q, and %d taps", first, again, taps.Load())
	}
}

func TestALargeAckIsDropped(t *testing.T) {
	t.Parallel()
	a := start(t, slacksim.Options{})
	conn, _ := a.dial()
	result := make(chan error)
	go func() { result <- second(a.sim.As(owner).Command(a.ctx, "/assent", "")) }()
	a.ok(conn.WriteJSON(socketmode.Response{EnvelopeID: a.read(conn).EnvelopeID, Payload: map[string]string{"text": xs(20480)}}))
	if err := <-result; !errors.Is(err, slacksim.ErrNoAck) {
		t.Errorf("got %v", err)
	}
	a.rejected("under 20480 bytes")
}

func verify(header http.Header, body []byte) error {
	verifier, err := slack.NewSecretsVerifier(header, slacksim.SigningSecret)
	if err != nil {
		return err
	}
	must(verifier.Write(body))
	return verifier.Ensure()
}

func TestHTTPMode(t *testing.T) {
	a := start(t, slacksim.Options{})
	seen := make(chan string, 4)
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body := must(io.ReadAll(r.Body))
		form, _ := url.ParseQuery(string(body))
		r.PostForm = form
		switch {
		case verify(r.Header, body) != nil || r.URL.Path != "/slack":
			w.WriteHeader(http.StatusUnauthorized)
		case form.Has("command"):
			fmt.Fprint(w, "ran ", must(slack.SlashCommandParse(r)).Text)
		case form.Has("payload"):
			seen <- must(slack.InteractionCallbackParse(r)).ActionCallback.BlockActions[0].Value
		default:
			event := must(slackevents.ParseEvent(body, slackevents.OptionNoVerifyToken()))
			if check, ok := event.Data.(*slackevents.EventsAPIURLVerificationEvent); ok {
				fmt.Fprint(w, check.Challenge)
				return
			}
			seen <- event.InnerEvent.Type
		}
	}))
	defer server.Close()
	me, card := a.sim.As(owner), a.post(buttons("ask-1"))
	a.ok(a.sim.VerifyURL(a.ctx, server.URL+"/slack"))
	a.sim.DeliverTo(server.URL + "/slack")
	a.ok(me.Tap(a.ctx, card, "approve"))
	a.ok(me.OpenHome(a.ctx))
	if tap, event, reply := <-seen, <-seen, must(me.Command(a.ctx, "/assent", "a&b")); tap != "ask-1" || event != "app_home_opened" || reply.Text != "ran a&b" {
		t.Errorf("got %q, %q and %q", tap, event, reply.Text)
	}
	a.sim.DeliverTo(server.URL + "/elsewhere")
	if err := me.Tap(a.ctx, card, "approve"); err == nil || !strings.Contains(err.Error(), "401") {
		t.Errorf("a refused tap gave %v", err)
	}
	if verify(slacksim.Sign([]byte("x"), time.Now().Add(-time.Hour)), []byte("x")) == nil {
		t.Error("a stale signature verifies")
	}
}
