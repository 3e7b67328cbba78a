package bot

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http"
	"time"

	"github.com/gorilla/websocket"
	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
	"github.com/slack-go/slack/socketmode"
	"golang.org/x/time/rate"
)

const (
	longestRedial = 15 * time.Second // the library would back off for up to five minutes
	mostSockets   = 10
)

// listen keeps a Socket Mode connection until ctx ends.
func (b *Bot) listen(ctx context.Context) error {
	// The library redials at once after a disconnect, which too_many_websockets turns into a tight loop.
	paced := &http.Client{Timeout: 2 * apiTimeout, Transport: pacedTransport{b.http.Transport, rate.NewLimiter(rate.Every(1500*time.Millisecond), 4)}}
	dialer := &websocket.Dialer{
		Proxy: http.ProxyFromEnvironment, HandshakeTimeout: apiTimeout, WriteBufferSize: 32 << 10, // an ack must fit one frame
		NetDialContext: func(ctx context.Context, network, address string) (net.Conn, error) {
			conn, err := new(net.Dialer).DialContext(ctx, network, address)
			if err != nil {
				return nil, err
			}
			return watchedConn{conn, b.line}, nil
		},
	}
	for first := true; ; first = false {
		connected, err := b.session(ctx, socketmode.New(b.client(paced), socketmode.OptionDialer(dialer)))
		if ctx.Err() != nil {
			return nil //nolint:nilerr // stopping is what ended the session
		}
		if first && !connected && classify(err) == badCredentials {
			return fmt.Errorf("the app token was refused by Slack: %w; make a SLACK_APP_TOKEN with connections:write under the app's Basic Information", err)
		}
		b.log.Error("no connection to Slack; taps cannot arrive here", "error", err, "retry_in", longestRedial)
		select {
		case <-time.After(max(longestRedial, retryAfter(err))):
		case <-ctx.Done():
			return nil
		}
	}
}

// session runs the library's client, which reconnects by itself, until it gives up or waits too long.
func (b *Bot) session(ctx context.Context, client *socketmode.Client) (connected bool, err error) {
	running, stop := context.WithCancelCause(context.WithoutCancel(ctx))
	defer stop(nil)
	defer b.line.drop()
	ended := make(chan error, 1)
	go func() { ended <- client.RunContext(running) }()
	for {
		select {
		case err := <-ended:
			if cause := context.Cause(running); cause != nil {
				err = cause
			}
			return connected, err
		case <-ctx.Done():
			b.line.drop()
			b.handling.Wait()
			stop(nil)
			return connected, <-ended
		case event := <-client.Events:
			connected = connected || event.Type == socketmode.EventTypeHello
			if failure, ok := event.Data.(*slack.ConnectionErrorEvent); ok && (failure.Backoff > longestRedial || classify(failure.ErrorObj) == badCredentials) {
				stop(failure.ErrorObj)
			}
			b.socketEvent(running, client, event)
		}
	}
}

func (b *Bot) socketEvent(ctx context.Context, client *socketmode.Client, event socketmode.Event) {
	var envelope string
	if event.Request != nil {
		envelope = event.Request.EnvelopeID
	}
	var handle handler
	switch data := event.Data.(type) {
	case *slack.ConnectingEvent:
		b.line.drop()
	case *slack.ConnectionErrorEvent:
		b.log.Warn("connecting to Slack failed", "error", data.ErrorObj, "retry_in", data.Backoff)
	case slack.InteractionCallback:
		handle = b.interaction(&data)
	case slack.SlashCommand:
		handle = b.command(data)
	case slackevents.EventsAPIEvent:
		handle = b.event(data)
	case *socketmode.ErrorBadMessage: // unacknowledged, Slack would send it again
		var unread socketmode.Request
		if json.Unmarshal(data.Message, &unread) == nil && unread.EnvelopeID != "" {
			envelope, handle = unread.EnvelopeID, ignore
		}
	}
	if event.Type == socketmode.EventTypeHello {
		b.line.open()
		b.log.Info("connected to Slack", "connections", event.Request.NumConnections)
		if event.Request.NumConnections >= mostSockets {
			b.log.Warn("the Slack app is at its limit of connections; use fewer replicas, or HTTP mode")
		}
	}
	if handle != nil {
		b.handling.Go(func() {
			response := b.respond(ctx, handle)
			sending, cancel := context.WithTimeout(ctx, time.Second)
			defer cancel()
			if err := client.AckCtx(sending, envelope, response); err != nil && ctx.Err() == nil {
				b.log.Warn("an acknowledgement could not be sent", "error", err)
			}
		})
	}
}

type pacedTransport struct {
	next    http.RoundTripper
	limiter *rate.Limiter
}

func (t pacedTransport) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := t.limiter.Wait(request.Context()); err != nil {
		return nil, err
	}
	return t.next.RoundTrip(request)
}
