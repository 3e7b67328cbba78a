package slacksim

import (
	"cmp"
	"encoding/json"
	"errors"
	"mime"
	"net/http"
	"slices"
	"strings"
)

var allScopes = []string{
	"app_mentions:read", "im:history",
	"chat:write", "chat:write.public", "commands", "im:write", "im:read", "channels:read", "groups:read",
	"users:read", "users:read.email", "usergroups:read",
}

// params are a call's arguments. Those that are not strings are held as JSON.
type params map[string]string

func (p params) isTrue(key string) bool  { return p[key] == "true" || p[key] == "1" }
func (p params) isFalse(key string) bool { return p[key] == "false" || p[key] == "0" }

type method struct {
	run       func(*Server, params) (object, error) // called with the lock held
	scope     string
	perMinute int
}

var methods = map[string]method{
	"auth.test":             {(*Server).authTest, "", 600},
	"apps.connections.open": {(*Server).openConnection, "", 50},
	"chat.postMessage":      {(*Server).postMessage, "chat:write", 60}, // per channel
	"chat.postEphemeral":    {(*Server).postEphemeral, "chat:write", 100},
	"chat.update":           {(*Server).updateMessage, "chat:write", 50},
	"chat.delete":           {(*Server).deleteMessage, "chat:write", 50},
	"chat.getPermalink":     {(*Server).permalink, "", 600},
	"views.open":            {(*Server).openView, "", 100},
	"views.push":            {(*Server).pushView, "", 100},
	"views.update":          {(*Server).updateView, "", 100},
	"views.publish":         {(*Server).publishView, "", 100},
	"conversations.open":    {(*Server).openConversation, "im:write", 50},
	"conversations.info":    {(*Server).conversationInfo, "", 50}, // the scope depends on the channel
	"users.info":            {(*Server).userInfo, "users:read", 100},
	"users.lookupByEmail":   {(*Server).userByEmail, "users:read.email", 50},
	"usergroups.list":       {(*Server).listGroups, "usergroups:read", 20},
	"usergroups.users.list": {(*Server).listMembers, "usergroups:read", 20},
}

func (s *Server) serveAPI(w http.ResponseWriter, r *http.Request) {
	name := r.PathValue("method")
	p, token, unreadable := readCall(r)
	denied := checkToken(name, token)
	if denied == nil && token == BotToken {
		w.Header().Set("X-OAuth-Scopes", strings.Join(s.opts.Scopes, ","))
	}
	s.answer(w, r, name, p["channel"], func() (int, object) {
		m, known := methods[name]
		if !known {
			return http.StatusOK, s.failureLocked(name, malformed("unknown_method", "the local Slack has no such method"))
		}
		if err := cmp.Or(unreadable, denied, s.needScope(m.scope)); err != nil {
			return http.StatusOK, s.failureLocked(name, err)
		}
		reply, err := m.run(s, p)
		if err != nil {
			return http.StatusOK, s.failureLocked(name, err)
		}
		reply["ok"] = true
		return http.StatusOK, reply
	})
}

// readCall takes the token from the header or a form's body, and never from the address.
func readCall(r *http.Request) (p params, token string, err error) {
	token = strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	if kind, _, _ := mime.ParseMediaType(r.Header.Get("Content-Type")); kind == "application/json" && r.ContentLength != 0 {
		p, err = readJSON(r)
		return p, token, err
	}
	if err := r.ParseForm(); err != nil {
		return nil, token, malformed("invalid_form_data", "%v", err)
	}
	p = params{}
	for key := range r.Form {
		p[key] = r.Form.Get(key)
	}
	return p, cmp.Or(token, r.PostForm.Get("token")), nil
}

func readJSON(r *http.Request) (params, error) {
	var body map[string]json.RawMessage
	if err := json.NewDecoder(r.Body).Decode(&body); err != nil {
		return nil, malformed("invalid_json", "%v", err)
	}
	return flatten(body), nil
}

func flatten(body map[string]json.RawMessage) params {
	p := params{}
	for key, raw := range body {
		var text string
		if json.Unmarshal(raw, &text) != nil {
			text = string(raw)
		}
		p[key] = text
	}
	return p
}

func checkToken(method, token string) error {
	switch {
	case token == "":
		return refused("not_authed")
	case token != BotToken && token != AppToken:
		return refused("invalid_auth")
	case method != "auth.test" && (token == AppToken) != (method == "apps.connections.open"):
		return refused("not_allowed_token_type")
	}
	return nil
}

func (s *Server) needScope(scope string) error {
	if scope == "" || slices.Contains(s.opts.Scopes, scope) {
		return nil
	}
	return &apiError{code: "missing_scope", details: []string{scope}}
}

func (s *Server) failureLocked(method string, err error) object {
	e := &apiError{code: "internal_error"}
	errors.As(err, &e)
	if e.malformed {
		s.rejectLocked(method, e)
	}
	reply := object{"ok": false, "error": e.code}
	if e.code == "missing_scope" && len(e.details) > 0 {
		reply["needed"], reply["provided"] = e.details[0], strings.Join(s.opts.Scopes, ",")
	} else if len(e.details) > 0 {
		reply["response_metadata"] = object{"messages": e.details}
	}
	return reply
}

func writeJSON(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json; charset=utf-8")
	w.WriteHeader(status)
	_, _ = w.Write(encode(body)) // the caller may have gone
}

func (s *Server) authTest(params) (object, error) {
	return object{
		"url": s.URL(), "team": "Local stand-in", "team_id": TeamID,
		"user": "assent", "user_id": BotUserID, "bot_id": botID, "is_enterprise_install": false,
	}, nil
}
