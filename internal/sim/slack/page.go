package slacksim

import (
	"bytes"
	"cmp"
	"context"
	"embed"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"path"
	"slices"
	"strings"
)

// pageMessages is how many of the latest messages the page is sent.
const pageMessages = 200

//go:embed page
var pageFiles embed.FS

var errGone = errors.New("it is no longer there")

// pageAct is something that the person did on the page.
type pageAct struct {
	User     string  `json:"user"`
	Channel  string  `json:"channel"`
	TS       string  `json:"ts"`
	ViewID   string  `json:"view_id"`
	BlockID  string  `json:"block_id"`
	ActionID string  `json:"action_id"`
	Value    *string `json:"value"`
	Entries  entries `json:"entries"`
	Text     string  `json:"text"`
}

func (s *Server) routePage(mux *http.ServeMux) {
	mux.HandleFunc("GET /{$}", servePageFile)
	mux.HandleFunc("GET /page/{file}", servePageFile)
	mux.HandleFunc("GET /events", s.serveEvents)
	mux.HandleFunc("POST /act/{act}", s.serveAct)
}

func servePageFile(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Security-Policy", "default-src 'self'; img-src data:; base-uri 'none'; form-action 'none'; frame-ancestors 'none'")
	w.Header().Set("Referrer-Policy", "same-origin")
	http.ServeFileFS(w, r, pageFiles, path.Join("page", path.Base(cmp.Or(r.PathValue("file"), "index.html"))))
}

// serveEvents sends all that one user can see, and again whenever it changes.
func (s *Server) serveEvents(w http.ResponseWriter, r *http.Request) {
	w.Header().Set("Content-Type", "text/event-stream")
	w.Header().Set("Cache-Control", "no-store")
	var sent []byte
	_ = s.until(r.Context(), func() bool { // ends when the page goes away
		state := encode(s.pageState(r.URL.Query().Get("user")))
		if bytes.Equal(state, sent) {
			return false
		}
		sent = state
		_, err := fmt.Fprintf(w, "retry: 1000\ndata: %s\n\n", state)
		return err != nil || http.NewResponseController(w).Flush() != nil
	})
}

func (s *Server) pageState(user string) object {
	people := s.opts.Users
	if len(people) == 0 {
		people = []User{{ID: "U0OWNER", Name: "Owner"}}
	}
	if !userPattern.MatchString(user) {
		user = people[0].ID
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	names := map[string]string{BotUserID: "Assent"}
	var ids []string
	for _, u := range people {
		ids, names[u.ID] = append(ids, u.ID), cmp.Or(u.Name, u.ID)
	}
	for id, g := range s.groups {
		names[id] = g.Handle
	}
	messages := []object{}
	for _, m := range s.visibleLocked(user) {
		names[m.Channel] = s.channelName(m.Channel)
		o := m.wire()
		o["channel"], o["private"], o["edits"] = m.Channel, m.EphemeralTo != "", m.Edits
		messages = append(messages, o)
	}
	state := object{
		"banner": s.opts.Banner, "user": user, "users": ids, "names": names, "messages": messages,
		"connected": len(s.live)+len(s.requestURLs) > 0,
	}
	for key, v := range map[string]View{"home": s.homes[user], "modal": s.front[user].top()} {
		if v.ID != "" {
			state[key] = v.wire(nil)
		}
	}
	return state
}

func (m Message) visibleTo(user string) bool {
	return !m.Deleted && (m.EphemeralTo == user || m.EphemeralTo == "" && canSee(user, m.Channel))
}

func (s *Server) visibleLocked(user string) []Message {
	var visible []Message
	for i := len(s.messages) - 1; i >= 0 && len(visible) < pageMessages; i-- {
		if s.messages[i].visibleTo(user) {
			visible = append(visible, s.messages[i])
		}
	}
	slices.Reverse(visible)
	return visible
}

func (s *Server) serveAct(w http.ResponseWriter, r *http.Request) {
	act := pageAct{Entries: entries{}}
	if err := json.NewDecoder(r.Body).Decode(&act); err != nil || !userPattern.MatchString(act.User) {
		writeJSON(w, http.StatusBadRequest, object{"error": "the body must be JSON that names a user by id"})
		return
	}
	fieldErrors, err := s.As(act.User).perform(r.Context(), r.PathValue("act"), act)
	if err == nil {
		writeJSON(w, http.StatusOK, object{"errors": fieldErrors})
		return
	}
	if errors.Is(err, errNoControl) {
		err = errGone // the rest of that error is for tests
	}
	writeJSON(w, http.StatusConflict, object{"error": err.Error()})
}

func (p Person) perform(ctx context.Context, verb string, act pageAct) (fieldErrors map[string]string, err error) {
	m, v := p.target(act)
	t := tap{actionID: act.ActionID, blockID: act.BlockID, value: act.Value, filled: act.Entries}
	switch {
	case verb == "home":
		err = p.OpenHome(ctx)
	case verb == "command":
		command, text, _ := strings.Cut(strings.TrimSpace(act.Text), " ")
		_, err = p.command(ctx, command, strings.TrimSpace(text))
	case verb == "say" && act.TS == "":
		err = p.Say(ctx, act.Text)
	case verb == "say" && m.TS != "":
		err = p.SayIn(ctx, m, act.Text)
	case verb == "tap" && m.TS != "":
		_, err = p.tapMessage(ctx, m, t)
	case v.ID == "":
		err = errGone
	case verb == "tap":
		err = p.tapView(ctx, v, t)
	case verb == "submit":
		return p.submit(ctx, v, act.Entries)
	case verb == "dismiss":
		err = p.Dismiss(ctx, v)
	default:
		err = fmt.Errorf("unknown act %q", verb)
	}
	return nil, err
}

// target finds the message or the view that an act names, if this person can see it.
func (p Person) target(act pageAct) (Message, View) {
	s := p.server
	s.mu.Lock()
	defer s.mu.Unlock()
	if m, ok := s.findLocked(act.Channel, act.TS); ok && m.visibleTo(p.id) {
		return m, View{}
	}
	for _, v := range []View{s.front[p.id].top(), s.homes[p.id]} {
		if v.ID == act.ViewID {
			return Message{}, v
		}
	}
	return Message{}, View{}
}
