package bot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strconv"
	"sync"
	"time"

	"github.com/gorilla/websocket"
	quickjson "github.com/segmentio/encoding/json"
	"github.com/tidwall/gjson"
	"golang.org/x/time/rate"
)

// The Slack library has a Socket Mode client, but it cannot ping, and it passes envelopes on through buffers.
// A hold must know that no tap is left unread, and the pong to a ping of our own shows that: it follows them on the socket.

const (
	longestRedial = 15 * time.Second
	mostSockets   = 10
	largestAck    = 20480            // Slack drops an acknowledgement of this size without a word
	closingNotice = 10 * time.Second // that Slack gives before it closes a socket
)

var errNotListed = errors.New("this replica cannot reach Redis, so it leaves taps to the others")

// listen keeps a Socket Mode connection until ctx ends.
func (b *Bot) listen(ctx context.Context) error {
	var reading sync.WaitGroup
	defer reading.Wait()
	// With too many sockets, Slack accepts each new one and dismisses it at once.
	dials := rate.NewLimiter(rate.Every(1500*time.Millisecond), 4)
	for failures, everConnected := 0, false; dials.Wait(ctx) == nil; {
		s, err := b.dial(ctx)
		switch {
		case err == nil:
			failures, everConnected = 0, true
			b.liveness.connect(s.ping)
			open, retire := context.WithCancel(ctx)
			reading.Go(func() { s.read(ctx, retire) })
			<-open.Done()
			b.liveness.disconnect()
		case ctx.Err() != nil:
		case !everConnected && classify(err) == badCredentials:
			return fmt.Errorf("the app token was refused by Slack: %w; make a SLACK_APP_TOKEN with connections:write under the app's Basic Information", err)
		default:
			wait := max(backoff(failures, longestRedial), retryAfter(err))
			failures++
			b.log.Error("no connection to Slack; taps cannot arrive here", "error", err, "retry_in", wait)
			sleep(ctx, wait)
		}
	}
	return nil
}

// socket is one Socket Mode connection.
type socket struct {
	*Bot
	conn    *websocket.Conn
	writing sync.Mutex
}

// dial connects, and waits for Slack's hello.
func (b *Bot) dial(ctx context.Context) (*socket, error) {
	ctx, cancel := context.WithTimeout(ctx, 2*apiTimeout)
	defer cancel()
	_, address, err := b.api.StartSocketModeContext(ctx)
	if err != nil {
		return nil, err
	}
	if err := b.listener.join(ctx); err != nil {
		return nil, fmt.Errorf("%w: %w", errNotListed, err)
	}
	dialer := websocket.Dialer{
		Proxy:           http.DefaultTransport.(*http.Transport).Proxy, // http.ProxyFromEnvironment would miss the variables in .env
		WriteBufferSize: 32 << 10,                                      // an acknowledgement must fit one frame
	}
	conn, _, err := dialer.DialContext(ctx, address, http.Header{"Origin": {"https://api.slack.com"}}) //nolint:bodyclose // the library says that it need not be
	if err != nil {
		return nil, fmt.Errorf("opening the socket: %w", err)
	}
	conn.SetReadLimit(largestPayload)
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()
	var hello envelope
	if err := conn.ReadJSON(&hello); err != nil || hello.Type != "hello" {
		_ = conn.Close()
		return nil, fmt.Errorf("waiting for Slack's hello: %w", cmp.Or(err, fmt.Errorf("got %q %s", hello.Type, hello.Reason)))
	}
	b.log.Info("connected to Slack", "connections", hello.Connections)
	if hello.Connections >= mostSockets {
		b.log.Warn("the Slack app is at its limit of connections; use fewer replicas, or HTTP mode")
	}
	return &socket{Bot: b, conn: conn}, nil
}

// envelope is one frame from Slack.
type envelope struct {
	Type        string          `json:"type"`
	ID          string          `json:"envelope_id"`
	Payload     json.RawMessage `json:"payload"`
	Reason      string          `json:"reason"`
	Connections int             `json:"num_connections"`
}

// ping carries the time at which it was sent, which its pong brings back.
func (s *socket) ping() {
	_ = s.conn.WriteControl(websocket.PingMessage, strconv.AppendInt(nil, s.store.Now().UnixMilli(), 10), time.Now().Add(time.Second)) // the next tick sends another
}

// read handles frames until the socket fails or ctx ends, and closes it once they are acknowledged.
// It calls retire as soon as another socket is needed.
func (s *socket) read(ctx context.Context, retire func()) {
	var answering sync.WaitGroup
	defer s.conn.Close()
	defer answering.Wait()
	defer retire()
	defer context.AfterFunc(ctx, func() { _ = s.conn.NetConn().SetReadDeadline(time.Now()) })()

	// goOn waits for the next frame only so long, and not at all if this replica should take no more taps.
	goOn := func() error {
		if !s.listener.listed() {
			return errNotListed
		}
		err := s.conn.SetReadDeadline(time.Now().Add(s.silence))
		return cmp.Or(err, ctx.Err())
	}
	pong := s.conn.PingHandler()
	s.conn.SetPingHandler(func(data string) error { return cmp.Or(pong(data), goOn()) })
	s.conn.SetPongHandler(func(data string) error {
		if sent, err := strconv.ParseInt(data, 10, 64); err == nil {
			s.liveness.readThrough(time.UnixMilli(sent).UTC())
			s.listener.nudge()
		}
		return goOn()
	})

	dismissed, err := false, goOn()
	for err == nil {
		var frame []byte
		if _, frame, err = s.conn.ReadMessage(); err != nil {
			break
		}
		var e envelope
		if err := quickjson.Unmarshal(frame, &e); err != nil {
			e.ID = gjson.GetBytes(frame, "envelope_id").String()
			s.lost(err)
		}
		if e.Type == "disconnect" { // taps may still arrive here until Slack closes it
			s.log.Info("Slack asks for a new connection", "reason", e.Reason)
			dismissed = true
			time.AfterFunc(closingNotice, func() { _ = s.conn.Close() })
			retire()
		} else if e.ID != "" {
			response := s.start(ctx, s.handlerFor(e.Type, e.Payload))
			answering.Go(func() { s.acknowledge(e.ID, response()) })
		}
		err = goOn()
	}
	if !dismissed && ctx.Err() == nil {
		s.log.Warn("the connection to Slack was lost", "error", err)
	}
}

func (s *socket) acknowledge(id string, response any) {
	frame, err := quickjson.Marshal(struct {
		ID      string `json:"envelope_id"`
		Payload any    `json:"payload,omitempty"`
	}{id, response})
	if len(frame) >= largestAck {
		err = fmt.Errorf("it has %d bytes", len(frame))
	}
	if err == nil {
		s.writing.Lock()
		defer s.writing.Unlock()
		err = cmp.Or(s.conn.SetWriteDeadline(time.Now().Add(ackWithin)), s.conn.WriteMessage(websocket.TextMessage, frame))
	}
	if err != nil {
		s.log.Warn("an acknowledgement could not be sent", "error", err)
	}
}
