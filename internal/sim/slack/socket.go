package slacksim

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/gorilla/websocket"
)

const (
	maxConnections = 10
	maxAckBytes    = 20480
)

// links are the ways in which the app can be reached.
type links struct {
	tickets      map[string]bool // each address from apps.connections.open works once
	open         map[*socket]bool
	live         []*socket // the open ones that are given envelopes
	linkDisabled bool
	acks         map[string]chan json.RawMessage // by envelope id
	requestURLs  []string                        // when set, used in place of sockets
}

func newLinks() links {
	return links{tickets: map[string]bool{}, open: map[*socket]bool{}, acks: map[string]chan json.RawMessage{}}
}

type socket struct {
	conn    *websocket.Conn
	writing sync.Mutex
	silent  atomic.Bool
}

// write drops the socket if it cannot take the frame.
func (k *socket) write(kind int, data []byte) {
	k.writing.Lock()
	defer k.writing.Unlock()
	if k.silent.Load() {
		return
	}
	_ = k.conn.SetWriteDeadline(time.Now().Add(ackTimeout))
	if k.conn.WriteMessage(kind, data) != nil {
		_ = k.conn.Close()
	}
}

func (k *socket) send(frame object) { k.write(websocket.TextMessage, encode(frame)) }

// dismiss leaves the client time to read the reason and hang up first.
func (k *socket) dismiss(reason string) {
	k.send(object{"type": "disconnect", "reason": reason, "debug_info": object{"host": teamDomain}})
	notice := time.Second
	if reason == "warning" {
		notice = 10 * time.Second
	}
	time.AfterFunc(notice, func() { _ = k.conn.Close() })
}

func (s *Server) openConnection(params) (object, error) {
	if s.linkDisabled {
		return nil, refused("link_disabled")
	}
	ticket := rand.Text()
	s.tickets[ticket] = true
	return object{"url": "ws://" + s.addr + "/link/" + ticket}, nil
}

func (s *Server) serveSocket(w http.ResponseWriter, r *http.Request) {
	s.mu.Lock()
	valid := s.tickets[r.PathValue("ticket")]
	delete(s.tickets, r.PathValue("ticket"))
	s.mu.Unlock()
	if !valid {
		http.Error(w, "this address is used up: call apps.connections.open for each connection", http.StatusUnauthorized)
		return
	}
	// Clients send Slack's own origin. The ticket is the guard.
	upgrader := websocket.Upgrader{CheckOrigin: func(*http.Request) bool { return true }}
	conn, err := upgrader.Upgrade(w, r, nil)
	if err != nil {
		return // Upgrade has answered
	}
	k := &socket{conn: conn}
	conn.SetReadLimit(4 << 20)
	conn.SetPingHandler(func(data string) error {
		k.write(websocket.PongMessage, []byte(data))
		return nil
	})
	ctx, hangUp := context.WithCancel(s.life)
	defer hangUp()
	defer s.leave(k)
	s.join(k)
	go s.ping(ctx, k)
	for {
		_, frame, err := conn.ReadMessage()
		if err != nil {
			return
		}
		if !k.silent.Load() {
			s.takeAck(frame)
		}
	}
}

func (s *Server) join(k *socket) {
	k.writing.Lock() // so that no envelope overtakes the hello
	s.mu.Lock()
	count, turnAway := len(s.live)+1, ""
	switch {
	case s.linkDisabled:
		turnAway = "link_disabled"
	case count > maxConnections:
		turnAway = "too_many_websockets"
	default:
		s.live = append(s.live, k)
	}
	s.open[k] = true
	s.wakeLocked()
	s.mu.Unlock()

	// If this fails, so does the first read.
	_ = k.conn.WriteMessage(websocket.TextMessage, encode(object{
		"type": "hello", "num_connections": count, "connection_info": object{"app_id": appID},
		"debug_info": object{"host": teamDomain, "approximate_connection_time": 18060},
	}))
	k.writing.Unlock()
	if turnAway != "" {
		k.dismiss(turnAway)
	}
}

func (s *Server) leave(k *socket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.open, k)
	s.live = slices.DeleteFunc(s.live, func(other *socket) bool { return other == k })
	s.wakeLocked()
}

// ping also closes the socket, once ctx ends.
func (s *Server) ping(ctx context.Context, k *socket) {
	defer k.conn.Close()
	ticker := time.NewTicker(s.opts.PingEvery)
	defer ticker.Stop()
	for {
		select {
		case <-ticker.C:
			k.write(websocket.PingMessage, []byte("ping"))
		case <-ctx.Done():
			return
		}
	}
}

func (s *Server) takeAck(frame []byte) {
	var ack struct {
		EnvelopeID string          `json:"envelope_id"`
		Payload    json.RawMessage `json:"payload"`
	}
	err := json.Unmarshal(frame, &ack)
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case len(frame) >= maxAckBytes:
		s.rejectLocked("ack", fmt.Errorf("dropped: it must be under %d bytes, has %d", maxAckBytes, len(frame)))
	case err != nil || ack.EnvelopeID == "":
		s.rejectLocked("ack", fmt.Errorf("dropped: %q is not JSON with an envelope_id", frame))
	default:
		select {
		case s.acks[ack.EnvelopeID] <- ack.Payload:
		default: // late or repeated
		}
	}
}

// Connections counts the sockets that can be given envelopes. One that was
// silenced, dropped or told to disconnect stops counting at once.
func (s *Server) Connections() int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return len(s.live)
}

// AwaitConnections waits for at least n Connections or, if n is 0, for none.
func (s *Server) AwaitConnections(ctx context.Context, n int) error {
	var have int
	err := s.until(ctx, func() bool {
		have = s.Connections()
		return have == n || n > 0 && have > n
	})
	if err != nil {
		return fmt.Errorf("awaiting %d connections, with %d: %w", n, have, err)
	}
	return nil
}

func (s *Server) retireLocked() []*socket {
	retired := s.live
	s.live = nil
	s.wakeLocked()
	return retired
}

// Disconnect tells every connection to go, for the reason "warning",
// "refresh_requested", "too_many_websockets" or "link_disabled". After the
// last, no new one opens until EnableLink.
func (s *Server) Disconnect(reason string) {
	s.mu.Lock()
	s.linkDisabled = s.linkDisabled || reason == "link_disabled"
	retired := s.retireLocked()
	s.mu.Unlock()
	for _, k := range retired {
		k.dismiss(reason)
	}
}

// EnableLink turns Socket Mode back on.
func (s *Server) EnableLink() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.linkDisabled = false
}

// DropSockets cuts every socket without a word.
func (s *Server) DropSockets() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.retireLocked()
	for k := range s.open {
		_ = k.conn.Close()
	}
}

// Silence leaves the present sockets open, but they send and hear nothing more. New ones work.
func (s *Server) Silence() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, k := range s.retireLocked() {
		k.silent.Store(true)
	}
}
