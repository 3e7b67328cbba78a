package mcproute

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

const (
	// Proxies and clients drop a connection that is silent for a minute, and some sooner.
	keepAliveEvery = 15 * time.Second
	writeLimit     = time.Minute
)

// stream answers a request that may take as long as an ask does.
type stream struct {
	w      http.ResponseWriter
	to     *message
	events bool // false for a client that takes only JSON, which then hears nothing until the end

	mu    sync.Mutex
	timer *time.Timer // nil once stopped
	beats int
}

// openStream sends the headers at once, since some clients wait only a minute for them.
func openStream(w http.ResponseWriter, r *http.Request, to *message) (*stream, error) {
	s := &stream{w: w, to: to, events: strings.Contains(strings.Join(r.Header.Values("Accept"), ","), "text/event-stream")}
	if !s.events {
		return s, nil
	}
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-cache, no-transform")
	w.Header().Set("X-Accel-Buffering", "no") // or nginx would hold the keep-alives back
	return s, send(w, nil)
}

// keepAlive writes to the stream now and then, until stop has returned. It calls lost if the client cannot be reached.
func (s *stream) keepAlive(lost func()) (stop func()) {
	if !s.events {
		return func() {}
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.timer = time.AfterFunc(keepAliveEvery, func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		switch {
		case s.timer == nil:
		case s.beat() != nil:
			lost()
		default:
			s.timer.Reset(keepAliveEvery)
		}
	})
	return func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		s.timer.Stop()
		s.timer = nil
	}
}

func (s *stream) finish(result json.RawMessage) {
	if !s.events {
		answer(s.w, s.to, result)
		return
	}
	_ = s.event(s.to.response(result)) // the client has gone
}

// beat sends progress where the client asked for it, since only that resets some clients' timeouts.
func (s *stream) beat() error {
	token := s.to.Params.Meta.ProgressToken
	if token == nil || string(token) == "null" {
		return send(s.w, []byte(": waiting\n\n"))
	}
	s.beats++
	return s.event(fmt.Appendf(nil, `{"jsonrpc":"2.0","method":"notifications/progress","params":`+
		`{"progressToken":%s,"progress":%d,"message":"Waiting for an owner's answer, or for the tool"}}`, token, s.beats))
}

// An event has no id, so no client tries to resume a stream: its call was withdrawn when it broke.
func (s *stream) event(data []byte) error {
	return send(s.w, slices.Concat([]byte("event: message\ndata: "), data, []byte("\n\n")))
}

func send(w http.ResponseWriter, data []byte) error {
	control := http.NewResponseController(w)
	_ = control.SetWriteDeadline(time.Now().Add(writeLimit)) // a writer without deadlines cannot block either
	defer control.SetWriteDeadline(time.Time{})              //nolint:errcheck // as above; over HTTP/2 one that passes ends the stream
	if _, err := w.Write(data); err != nil {
		return err
	}
	return control.Flush()
}
