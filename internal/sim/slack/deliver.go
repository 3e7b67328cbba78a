package slacksim

import (
	"bytes"
	"context"
	"crypto/hmac"
	"crypto/rand"
	"crypto/sha256"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"time"
)

const (
	ackTimeout   = 3 * time.Second
	eventRetries = 3

	kindInteraction = "interactive"
	kindCommand     = "slash_commands"
	kindEvent       = "events_api"
)

// Why what a Person did may not have reached the app.
var (
	ErrNoConnection = errors.New("the app is not connected")
	ErrNoAck        = errors.New("the app did not answer in time")
)

// envelope is one thing that happened, on its way to the app by either transport.
type envelope struct {
	id      string
	kind    string
	payload object
	attempt int
}

func newEnvelope(kind string, payload object) envelope {
	return envelope{id: rand.Text(), kind: kind, payload: payload}
}

// DeliverTo switches to HTTP mode: each interaction, command and event goes, signed,
// to one of the given loopback addresses. With none, sockets are used again.
func (s *Server) DeliverTo(urls ...string) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.requestURLs = slices.DeleteFunc(slices.Clone(urls), func(u string) bool { return u == "" })
	s.wakeLocked()
}

// Sign returns the headers with which Slack would sign a body at the given time.
func Sign(body []byte, at time.Time) http.Header {
	stamp := strconv.FormatInt(at.Unix(), 10)
	mac := hmac.New(sha256.New, []byte(SigningSecret))
	mac.Write([]byte("v0:" + stamp + ":"))
	mac.Write(body)
	return http.Header{
		"X-Slack-Request-Timestamp": {stamp},
		"X-Slack-Signature":         {fmt.Sprintf("v0=%x", mac.Sum(nil))},
	}
}

// VerifyURL sends the challenge with which Slack checks an address in HTTP mode.
func (s *Server) VerifyURL(ctx context.Context, address string) error {
	ctx, cancel := context.WithTimeoutCause(ctx, s.opts.Patience, ErrNoAck)
	defer cancel()
	challenge := rand.Text()
	reply, err := s.post(ctx, address, newEnvelope(kindEvent, object{"type": "url_verification", "challenge": challenge}))
	if err == nil && !bytes.Contains(reply, []byte(challenge)) {
		return fmt.Errorf("the app answered the challenge with %q", reply)
	}
	return err
}

// deliver makes one attempt, and returns what the app put in its ack.
func (s *Server) deliver(ctx context.Context, e envelope) ([]byte, error) {
	ctx, cancel := context.WithTimeoutCause(ctx, s.opts.Patience, ErrNoAck)
	defer cancel()
	address, k := s.pickLink()
	switch {
	case address != "":
		return s.post(ctx, address, e)
	case k != nil:
		return s.push(ctx, k, e)
	}
	return nil, ErrNoConnection
}

// redeliver repeats an event, without the minutes that Slack leaves between tries.
func (s *Server) redeliver(e envelope) {
	for e.attempt = 1; e.attempt <= eventRetries && s.life.Err() == nil; e.attempt++ {
		e.id = rand.Text()
		if _, err := s.deliver(s.life, e); err == nil {
			return
		}
	}
}

func (s *Server) pickLink() (string, *socket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	switch {
	case len(s.requestURLs) > 0:
		return s.requestURLs[s.random.IntN(len(s.requestURLs))], nil
	case len(s.live) > 0:
		return "", s.live[s.random.IntN(len(s.live))]
	}
	return "", nil
}

func (s *Server) push(ctx context.Context, k *socket, e envelope) ([]byte, error) {
	acked := make(chan json.RawMessage, 1)
	s.mu.Lock()
	s.acks[e.id] = acked
	s.mu.Unlock()
	defer func() {
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.acks, e.id)
	}()

	frame := object{
		"envelope_id": e.id, "type": e.kind, "payload": e.payload,
		"accepts_response_payload": e.kind == kindCommand || e.payload["type"] == "view_submission",
	}
	if e.kind == kindEvent {
		frame["retry_attempt"], frame["retry_reason"] = e.attempt, ""
	}
	if e.attempt > 0 {
		frame["retry_reason"] = "timeout"
	}
	k.send(frame)
	select {
	case payload := <-acked:
		return payload, nil
	case <-ctx.Done():
		return nil, context.Cause(ctx)
	case <-s.life.Done():
		return nil, errClosed
	}
}

// newDeliveryClient uses no proxy and follows no redirect, so requests stay on loopback.
func newDeliveryClient() *http.Client {
	return &http.Client{
		Transport:     &http.Transport{MaxIdleConnsPerHost: 16},
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

func (s *Server) post(ctx context.Context, address string, e envelope) ([]byte, error) {
	body, contentType := e.body()
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, address, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("delivering to %q: %w", address, err)
	}
	if !isLoopback(req.URL.Host) {
		return nil, fmt.Errorf("delivering to %q: the address must be on loopback", address)
	}
	req.Header = Sign(body, time.Now())
	req.Header.Set("Content-Type", contentType)
	if e.attempt > 0 {
		req.Header.Set("X-Slack-Retry-Num", strconv.Itoa(e.attempt))
		req.Header.Set("X-Slack-Retry-Reason", "http_timeout")
	}
	res, err := s.client.Do(req)
	if err != nil {
		if ctx.Err() != nil {
			return nil, context.Cause(ctx)
		}
		return nil, fmt.Errorf("%w: %w", ErrNoConnection, err)
	}
	defer res.Body.Close()
	if res.StatusCode/100 != 2 {
		return nil, fmt.Errorf("the app answered %q", res.Status)
	}
	return io.ReadAll(res.Body)
}

func (e envelope) body() (body []byte, contentType string) {
	form := url.Values{}
	switch e.kind {
	case kindEvent:
		return encode(e.payload), "application/json"
	case kindInteraction:
		form.Set("payload", string(encode(e.payload)))
	case kindCommand:
		for key, value := range e.payload {
			form.Set(key, fmt.Sprint(value))
		}
	}
	return []byte(form.Encode()), "application/x-www-form-urlencoded"
}
