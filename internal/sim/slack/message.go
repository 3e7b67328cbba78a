package slacksim

import (
	"context"
	"encoding/json"
	"fmt"
	"slices"
	"time"
)

// Message is a snapshot of one message. Later edits do not change it.
type Message struct {
	Channel     string
	TS          string
	ThreadTS    string
	From        string // the person who typed it; empty for the app's
	Text        string
	Blocks      json.RawMessage // as sent, with any missing ids filled in
	EphemeralTo string          // the only user who sees it, if any
	Edits       int
	PostedAt    time.Time
	Deleted     bool

	parsed  *layout
	auto    autoLinks // in Text
	replyTo string    // the response_url that it came by
}

func (m Message) layout() *layout { return m.parsed.of(m.Blocks) }

func (m Message) read() *reading {
	var r reading
	r.mrkdwn(m.Text, m.auto)
	r.nodes(m.layout().blocks)
	return &r
}

// Shown is the notification text and then all that the blocks say, a line for
// each part. Markup and zero-width characters are dropped, a mention reads
// <@U…>, and a date reads as its fallback.
func (m Message) Shown() string { return m.read().shown() }

// Live lists, once each, what Slack would make live in the text and the blocks:
// mentions and broadcasts as <@U…>, <#C…> or <!here>, and links by their address.
func (m Message) Live() []string { return m.read().live }

// Has reports whether the message has a control with this action_id.
func (m Message) Has(actionID string) bool { return m.layout().has(actionID) }

// Value is the first of Values, or empty.
func (m Message) Value(actionID string) string { return m.layout().value(actionID) }

// Values lists the values of the buttons, or of the options, under an action_id.
func (m Message) Values(actionID string) []string { return m.layout().values(actionID) }

func (m Message) wire() object {
	o := object{"type": "message", "user": BotUserID, "bot_id": botID, "app_id": appID, "team": TeamID, "ts": m.TS, "text": m.Text}
	if m.From != "" {
		o = object{"type": "message", "user": m.From, "team": TeamID, "ts": m.TS, "text": m.Text}
	}
	if m.Blocks != nil {
		o["blocks"] = m.Blocks
	}
	if m.ThreadTS != "" {
		o["thread_ts"] = m.ThreadTS
	}
	return o
}

// timeline holds every message, and the chain of changes that waiters follow.
type timeline struct {
	messages  []Message
	positions map[string]int // by TS, which is unique across channels here
	upcoming  *change
	responses map[string]*responseURL
}

// change is a link in a chain, so a slow reader misses nothing and holds no one up.
type change struct {
	happened chan struct{}
	message  Message
	next     *change
}

func newTimeline() timeline {
	return timeline{
		positions: map[string]int{},
		upcoming:  &change{happened: make(chan struct{})},
		responses: map[string]*responseURL{},
	}
}

// saveLocked stores a message: a new one if it has no TS.
func (s *Server) saveLocked(m Message) Message {
	m.parsed = m.layout()
	if m.TS == "" {
		m.TS, m.PostedAt = s.newTSLocked(), time.Now()
		s.positions[m.TS] = len(s.messages)
		s.messages = append(s.messages, m)
	} else {
		s.messages[s.positions[m.TS]] = m
	}
	now := s.upcoming
	s.upcoming = &change{happened: make(chan struct{})}
	now.message, now.next = m, s.upcoming
	close(now.happened)
	s.wakeLocked()
	return m
}

func (s *Server) findLocked(channel, ts string) (Message, bool) {
	i, ok := s.positions[ts]
	if !ok || s.messages[i].Channel != channel {
		return Message{}, false
	}
	return s.messages[i], true
}

// Messages lists the app's messages that are neither private nor deleted, oldest first.
func (s *Server) Messages() []Message { return s.Private("") }

// Private lists the ephemeral messages and replies that only this user sees, oldest first.
func (s *Server) Private(user string) []Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	var found []Message
	for _, m := range s.messages {
		if m.EphemeralTo == user && m.From == "" && !m.Deleted {
			found = append(found, m)
		}
	}
	return found
}

// Current is the latest state of a message; the zero Message if it was never posted.
func (s *Server) Current(m Message) Message {
	s.mu.Lock()
	defer s.mu.Unlock()
	m, _ = s.findLocked(m.Channel, m.TS)
	return m
}

// Await returns the app's newest message that matches, private ones included. With
// none, it waits for a post or an update that does.
func (s *Server) Await(ctx context.Context, match func(Message) bool) (Message, error) {
	s.mu.Lock()
	existing, from := slices.Clone(s.messages), s.upcoming
	s.mu.Unlock()
	for _, m := range slices.Backward(existing) {
		if !m.Deleted && m.From == "" && match(m) {
			return m, nil
		}
	}
	m, err := s.follow(ctx, from, match)
	if err != nil {
		return Message{}, fmt.Errorf("awaiting a message: %w%s", err, s.lastRejection())
	}
	return m, nil
}

// Watch calls see with every later post and update, in order, from a goroutine
// of its own. A slow one delays only itself.
func (s *Server) Watch(see func(Message)) {
	s.mu.Lock()
	from := s.upcoming
	s.mu.Unlock()
	go func() {
		// Nothing matches, so this ends with Close.
		_, _ = s.follow(s.life, from, func(m Message) bool { see(m); return false })
	}()
}

func (s *Server) follow(ctx context.Context, c *change, match func(Message) bool) (Message, error) {
	for ; ; c = c.next {
		if err := s.wait(ctx, c.happened); err != nil {
			return Message{}, err
		}
		if !c.message.Deleted && c.message.From == "" && match(c.message) {
			return c.message, nil
		}
	}
}

// lastRejection is for the error of a wait, since it is often the reason.
func (s *Server) lastRejection() string {
	if all := s.Rejected(); len(all) > 0 {
		return " (last rejected: " + all[len(all)-1] + ")"
	}
	return ""
}
