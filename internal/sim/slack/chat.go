package slacksim

import (
	"cmp"
	"errors"
	"strings"
)

// draft checks the content of a post or an update.
func draft(p params, maxText int) (Message, error) {
	if a := p["attachments"]; a != "" && a != "[]" && a != "null" {
		return Message{}, malformed("invalid_attachments", "the local Slack takes blocks, not attachments")
	}
	blocks, err := acceptMessage(p["text"], []byte(p["blocks"]), maxText)
	if err != nil {
		return Message{}, err
	}
	auto := autoLinks{urls: p["parse"] != "none", names: p.isTrue("link_names") || p["parse"] == "full"}
	return Message{Text: p["text"], Blocks: blocks, auto: auto}, nil
}

// address says where a new message goes. Like Slack, it ignores a thread that is not there.
func (s *Server) address(m *Message, channel, threadTS string) {
	m.Channel = channel
	if parent, ok := s.findLocked(channel, threadTS); ok && !parent.Deleted {
		m.ThreadTS = cmp.Or(parent.ThreadTS, parent.TS)
	}
}

func (s *Server) postMessage(p params) (object, error) {
	m, err := draft(p, maxPostChars)
	if err != nil {
		return nil, err
	}
	channel, err := s.destination(p["channel"])
	if err != nil {
		return nil, err
	}
	if !p.isFalse("unfurl_links") || !p.isFalse("unfurl_media") {
		s.rejectLocked("chat.postMessage", errors.New("posted, but Slack would fetch its links: send unfurl_links=false and unfurl_media=false"))
	}
	s.address(&m, channel, p["thread_ts"])
	m = s.saveLocked(m)
	return object{"channel": m.Channel, "ts": m.TS, "message": m.wire()}, nil
}

func (s *Server) postEphemeral(p params) (object, error) {
	m, err := draft(p, maxPostChars)
	if err != nil {
		return nil, err
	}
	channel, err := s.destination(p["channel"])
	if err != nil {
		return nil, err
	}
	user, err := s.user(p["user"])
	if err != nil {
		return nil, err
	}
	if !canSee(user.ID, channel) {
		return nil, refused("user_not_in_channel")
	}
	m.EphemeralTo = user.ID
	s.address(&m, channel, p["thread_ts"])
	return object{"message_ts": s.saveLocked(m).TS}, nil
}

// posted finds a message by the id of its channel; a name or a user id will not do.
func (s *Server) posted(channel, ts string) (Message, error) {
	if !channelPattern.MatchString(channel) {
		return Message{}, malformed("channel_not_found", "%q is not a channel id: use the one that chat.postMessage returned", channel)
	}
	if code := s.channelErrors[channel]; code != "" {
		return Message{}, refused(code)
	}
	m, ok := s.findLocked(channel, ts)
	if !ok || m.Deleted || m.EphemeralTo != "" || m.From != "" {
		return Message{}, refused("message_not_found")
	}
	return m, nil
}

func (s *Server) updateMessage(p params) (object, error) {
	content, err := draft(p, maxUpdateChars)
	if err != nil {
		return nil, err
	}
	if s.channelErrors[p["channel"]] == "is_archived" {
		return nil, refused("is_inactive")
	}
	m, err := s.posted(p["channel"], p["ts"])
	if err != nil {
		return nil, err
	}
	m = s.editLocked(m, content)
	return object{"channel": m.Channel, "ts": m.TS, "text": m.Text, "message": m.wire()}, nil
}

func (s *Server) editLocked(m, content Message) Message {
	m.Text, m.Blocks, m.auto = cmp.Or(content.Text, m.Text), content.Blocks, content.auto
	m.Edits++
	return s.saveLocked(m)
}

func (s *Server) deleteMessage(p params) (object, error) {
	m, err := s.posted(p["channel"], p["ts"])
	if err != nil {
		return nil, err
	}
	m.Deleted = true
	s.saveLocked(m)
	return object{"channel": m.Channel, "ts": m.TS}, nil
}

func (s *Server) permalink(p params) (object, error) {
	m, err := s.posted(p["channel"], p["message_ts"])
	if err != nil {
		return nil, err
	}
	return object{"channel": m.Channel, "permalink": s.URL() + "#p" + strings.ReplaceAll(m.TS, ".", "")}, nil
}
