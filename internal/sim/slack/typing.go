package slacksim

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"strings"
)

// Mention is how a person names the app in what they type.
const Mention = "@assent"

var (
	escapeTyped = strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;")
	typedLink   = regexp.MustCompile(`https?://\S+|[\w.+-]+@[\w-]+(?:\.[\w-]+)+|\B` + Mention + `\b`)
)

// marked is typed text as Slack stores it: escaped, with its addresses and the app's name made into links.
func marked(typed string) string {
	return typedLink.ReplaceAllStringFunc(escapeTyped.Replace(typed), func(found string) string {
		switch {
		case found == Mention:
			return "<@" + BotUserID + ">"
		case strings.HasPrefix(found, "http"):
			return "<" + found + ">"
		}
		return "<mailto:" + found + "|" + found + ">"
	})
}

// Say types a message in the person's direct messages with the app, outside any thread.
func (p Person) Say(ctx context.Context, text string) error {
	return p.write(ctx, Message{Channel: ChannelID(p.id)}, text)
}

// SayIn types a message in a message's thread. As in Slack, the app hears of it in a direct message if it has
// im:history, and in a channel if it has app_mentions:read and is mentioned.
func (p Person) SayIn(ctx context.Context, thread Message, text string) error {
	return p.write(ctx, Message{Channel: thread.Channel, ThreadTS: cmp.Or(thread.ThreadTS, thread.TS)}, text)
}

func (p Person) write(ctx context.Context, m Message, text string) error {
	if !canSee(p.id, m.Channel) || strings.TrimSpace(text) == "" {
		return errors.New("a message needs text, and a conversation that its writer is in")
	}
	s := p.server
	m.From, m.Text = p.id, marked(text)
	s.mu.Lock()
	m = s.saveLocked(m)
	s.mu.Unlock()

	event := m.wire()
	event["channel"], event["event_ts"] = m.Channel, m.TS
	switch direct := m.Channel[0] == 'D'; {
	case direct && s.needScope("im:history") == nil:
		event["channel_type"] = "im"
	case !direct && s.needScope("app_mentions:read") == nil && strings.Contains(m.Text, "<@"+BotUserID+">"):
		event["type"] = "app_mention"
	default:
		return nil
	}
	if err := s.announce(ctx, event); err != nil {
		return fmt.Errorf("sending a message: %w", err)
	}
	return nil
}

// Correct edits the last message that the person typed in their direct messages with the app.
func (p Person) Correct(ctx context.Context, text string) error {
	s := p.server
	s.mu.Lock()
	var before Message
	for _, m := range s.messages {
		if m.From == p.id && m.Channel == ChannelID(p.id) {
			before = m
		}
	}
	if before.TS == "" {
		s.mu.Unlock()
		return errors.New("this person has typed nothing to the app")
	}
	after := before
	after.Text = marked(text)
	message, at := s.saveLocked(after).wire(), s.newTSLocked()
	s.mu.Unlock()

	message["edited"] = object{"user": p.id, "ts": at}
	return s.announce(ctx, object{
		"type": "message", "subtype": "message_changed", "hidden": true, "channel": before.Channel, "channel_type": "im",
		"ts": at, "event_ts": at, "message": message, "previous_message": before.wire(),
	})
}
