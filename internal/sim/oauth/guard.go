package oauthsim

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// Scope is what a guarded server asks for, and what all but its special tools need.
const Scope = "mail"

const metadataPath = "/.well-known/oauth-protected-resource/mcp"

// Guard protects an MCP server at the path /mcp. The tools in special need a scope of their own.
func (s *Server) Guard(next http.Handler, special map[string]string) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		origin := "http://" + r.Host
		if r.URL.Path == metadataPath {
			answer(w, http.StatusOK, map[string]any{"resource": origin + "/mcp", "authorization_servers": []string{s.web.URL}, "scopes_supported": []string{Scope}})
			return
		}
		needed := Scope
		if scope, ok := special[CalledTool(r)]; ok {
			needed = scope
		}
		switch scopes, valid := s.scopesOf(r, origin+"/mcp"); {
		case !valid:
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer resource_metadata=%q`, origin+metadataPath))
			w.WriteHeader(http.StatusUnauthorized)
		case !slices.Contains(scopes, needed):
			w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer error="insufficient_scope", scope=%q`, needed))
			w.WriteHeader(http.StatusForbidden)
		default:
			next.ServeHTTP(w, r)
		}
	})
}

func (s *Server) scopesOf(r *http.Request, resource string) (scopes []string, valid bool) {
	s.mu.Lock()
	defer s.mu.Unlock()
	given := s.tokens[strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")]
	if given == nil {
		return nil, false
	}
	if given.kind != access || given.resource != resource {
		s.faults = append(s.faults, fmt.Sprintf("%s got a %s token for %s", resource, given.kind, given.resource))
		return nil, false
	}
	return given.scopes, !given.used && !given.ended
}

// CalledTool returns the tool that an MCP request calls, or "". It leaves the body to be read again.
func CalledTool(r *http.Request) string {
	body, _ := io.ReadAll(r.Body) // a broken one calls nothing
	r.Body = io.NopCloser(bytes.NewReader(body))
	if gjson.GetBytes(body, "method").Str != "tools/call" {
		return ""
	}
	return gjson.GetBytes(body, "params.name").Str
}
