package slacksim

import (
	"errors"
	"net/http"
	"time"
)

const (
	responseUses = 5
	responseLife = 30 * time.Minute
)

// responseURL lets the app answer one tap or command.
type responseURL struct {
	id      string
	user    string
	channel string
	ts      string // of the message that was tapped; empty for a command
	expires time.Time
	uses    int
}

func (s *Server) newResponseURL(user, channel, ts string) *responseURL {
	s.mu.Lock()
	defer s.mu.Unlock()
	to := &responseURL{id: s.newIDLocked("R"), user: user, channel: channel, ts: ts, expires: time.Now().Add(responseLife)}
	s.responses[to.id] = to
	return to
}

func (s *Server) addressOf(to *responseURL) string { return s.URL() + "respond/" + to.id }

func (s *Server) serveResponseURL(w http.ResponseWriter, r *http.Request) {
	p, unreadable := readJSON(r)
	s.answer(w, r, "response_url", "", func() (int, object) {
		to, err := s.useResponseURLLocked(r.PathValue("id"))
		if err != nil {
			return http.StatusNotFound, s.failureLocked("response_url", err)
		}
		if err = unreadable; err == nil {
			err = s.respondLocked(to, p)
		}
		if err != nil {
			return http.StatusBadRequest, s.failureLocked("response_url", err)
		}
		return http.StatusOK, object{"ok": true}
	})
}

func (s *Server) useResponseURLLocked(id string) (*responseURL, error) {
	to := s.responses[id]
	switch {
	case to == nil:
		return nil, malformed("invalid_url", "no tap or command gave out %q", id)
	case time.Now().After(to.expires):
		return nil, refused("expired_url")
	case to.uses == responseUses:
		return nil, refused("used_url")
	}
	to.uses++
	return to, nil
}

func (s *Server) respondLocked(to *responseURL, p params) error {
	original, tapped := s.findLocked(to.channel, to.ts)
	if tapped && p.isTrue("delete_original") {
		original.Deleted = true
		s.saveLocked(original)
		return nil
	}
	m, err := draft(p, maxPostChars)
	if err != nil {
		return err
	}
	if tapped && !p.isFalse("replace_original") {
		if !p.isTrue("replace_original") {
			s.rejectLocked("response_url", errors.New("the reply overwrote the message: send replace_original, true or false"))
		}
		s.editLocked(original, m)
		return nil
	}
	if p["response_type"] != "in_channel" {
		m.EphemeralTo = to.user
	}
	m.replyTo = to.id
	s.address(&m, to.channel, p["thread_ts"])
	s.saveLocked(m)
	return nil
}
