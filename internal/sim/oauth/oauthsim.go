// Package oauthsim is a strict OAuth authorization server for tests, and the guard of an MCP server that trusts it.
// It approves every login at once. A code and a refresh token work once, and using one again ends its whole login.
package oauthsim

import (
	"cmp"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/oauth2"
)

// The client that is registered by hand.
const (
	ClientID     = "by-hand"
	ClientSecret = "secret/of+the-client"
)

// Options vary a server.
type Options struct {
	NoRegistration bool
	NoRefresh      bool
	// Intercept sees each request first, and reports whether it has answered it.
	Intercept func(http.ResponseWriter, *http.Request) bool
}

// Server is an authorization server on loopback.
type Server struct {
	options Options
	web     *httptest.Server

	mu        sync.Mutex
	redirects map[string]string // of the clients that registered themselves
	tokens    map[string]*token // codes too
	requests  map[string]int
	faults    []string
}

// consent is one login, which all of its tokens share.
type consent struct {
	client, resource, redirect, challenge string
	scopes                                []string
	ended                                 bool
}

type token struct {
	*consent
	kind string // access, or the grant type that takes it
	used bool
}

// Start starts a server on a free port. End it with Close.
func Start(options Options) *Server {
	s := &Server{options: options, redirects: map[string]string{}, tokens: map[string]*token{}, requests: map[string]int{}}
	routes := http.NewServeMux()
	routes.HandleFunc("GET /.well-known/oauth-authorization-server", s.describe)
	routes.HandleFunc("POST /register", s.register)
	routes.HandleFunc("GET /authorize", s.authorize)
	routes.HandleFunc("POST /token", s.token)
	routes.HandleFunc("POST /revoke", s.revoke)
	s.web = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if options.Intercept != nil && options.Intercept(w, r) {
			return
		}
		s.mu.Lock()
		defer s.mu.Unlock()
		routes.ServeHTTP(w, r)
	}))
	return s
}

// Close stops the server.
func (s *Server) Close() { s.web.Close() }

// Faults lists the requests that a correct client would never have made.
func (s *Server) Faults() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.faults)
}

// Requests counts the requests for a token by one grant type.
func (s *Server) Requests(grant string) int {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests[grant]
}

// Issued lists every code and token so far.
func (s *Server) Issued() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Collect(maps.Keys(s.tokens))
}

// Live reports whether any login has not ended.
func (s *Server) Live() bool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.ContainsFunc(slices.Collect(maps.Values(s.tokens)), func(t *token) bool { return !t.ended })
}

// ExpireTokens ends every access token, and tells no client.
func (s *Server) ExpireTokens() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tokens {
		t.used = t.used || t.kind == access
	}
}

// EndLogins ends every login, as a person does on the provider's settings page.
func (s *Server) EndLogins() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, t := range s.tokens {
		t.ended = true
	}
}

func answer(w http.ResponseWriter, status int, body any) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_ = json.NewEncoder(w).Encode(body) // the client may have gone
}

func (s *Server) fault(w http.ResponseWriter, code, format string, args ...any) {
	s.faults = append(s.faults, fmt.Sprintf(format, args...))
	answer(w, http.StatusBadRequest, map[string]string{"error": code})
}

func (s *Server) describe(w http.ResponseWriter, _ *http.Request) {
	at := s.web.URL
	metadata := map[string]any{
		"issuer": at, "authorization_endpoint": at + "/authorize", "token_endpoint": at + "/token", "revocation_endpoint": at + "/revoke",
		"code_challenge_methods_supported": []string{"S256"}, "token_endpoint_auth_methods_supported": []string{"none", "client_secret_basic"},
		"authorization_response_iss_parameter_supported": true,
	}
	if !s.options.NoRegistration {
		metadata["registration_endpoint"] = at + "/register"
	}
	answer(w, http.StatusOK, metadata)
}

func (s *Server) register(w http.ResponseWriter, r *http.Request) {
	var client struct {
		Redirects []string `json:"redirect_uris"`
		Grants    []string `json:"grant_types"`
	}
	if json.NewDecoder(r.Body).Decode(&client) != nil || len(client.Redirects) != 1 || !slices.Contains(client.Grants, refresh) {
		s.fault(w, "invalid_client_metadata", "a client registered as %+v", client)
		return
	}
	id := rand.Text()
	s.redirects[id] = client.Redirects[0]
	answer(w, http.StatusCreated, map[string]string{"client_id": id, "token_endpoint_auth_method": "none"})
}

func (s *Server) authorize(w http.ResponseWriter, r *http.Request) {
	query := r.URL.Query()
	c := &consent{
		client: query.Get("client_id"), resource: query.Get("resource"), redirect: query.Get("redirect_uri"),
		challenge: query.Get("code_challenge"), scopes: strings.Fields(query.Get("scope")),
	}
	if c.client != ClientID && s.redirects[c.client] != c.redirect || c.resource == "" || query.Get("state") == "" ||
		query.Get("response_type") != "code" || query.Get("code_challenge_method") != "S256" {
		s.fault(w, "invalid_request", "a login asked for %s", query.Encode())
		return
	}
	back := url.Values{"code": {s.issue(c, code)}, "state": {query.Get("state")}, "iss": {s.web.URL}}
	http.Redirect(w, r, c.redirect+"?"+back.Encode(), http.StatusFound)
}

const (
	access  = "access"
	code    = "authorization_code"
	refresh = "refresh_token"
)

// issue makes a token with characters that encoders escape.
func (s *Server) issue(c *consent, kind string) string {
	value := rand.Text() + "/+="
	s.tokens[value] = &token{consent: c, kind: kind}
	return value
}

// client returns the id of the client that a request proves to be from, or "".
func (s *Server) client(r *http.Request) string {
	if id, secret, ok := r.BasicAuth(); ok && id == ClientID && secret == url.QueryEscape(ClientSecret) {
		return id
	}
	if id := r.PostFormValue("client_id"); s.redirects[id] != "" {
		return id
	}
	return ""
}

func (s *Server) token(w http.ResponseWriter, r *http.Request) {
	grant, client, resource := r.PostFormValue("grant_type"), s.client(r), r.PostFormValue("resource")
	s.requests[grant]++
	given := s.tokens[cmp.Or(r.PostFormValue("code"), r.PostFormValue(refresh))]
	switch {
	case client == "":
		answer(w, http.StatusUnauthorized, map[string]string{"error": "invalid_client"})
	case grant == "client_credentials" && client == ClientID:
		s.grant(w, &consent{client: client, resource: resource, scopes: strings.Fields(r.PostFormValue("scope"))}, false)
	case given == nil || given.kind != grant || given.client != client || given.resource != resource:
		s.fault(w, "invalid_grant", "a %s was unknown, or for another client or resource", grant)
	case given.ended:
		answer(w, http.StatusBadRequest, map[string]string{"error": "invalid_grant", "error_description": "revoked: " + r.PostFormValue(refresh)})
	case given.used:
		given.ended = true
		s.fault(w, "invalid_grant", "a %s was used twice", grant)
	case grant == code && (oauth2.S256ChallengeFromVerifier(r.PostFormValue("code_verifier")) != given.challenge || r.PostFormValue("redirect_uri") != given.redirect):
		s.fault(w, "invalid_grant", "a code came with the wrong verifier or redirect")
	default:
		given.used = true
		s.grant(w, given.consent, !s.options.NoRefresh)
	}
}

// Life is how long the server says that an access token lasts. Only ExpireTokens really ends one.
const Life = time.Hour

func (s *Server) grant(w http.ResponseWriter, c *consent, renewable bool) {
	granted := map[string]any{"access_token": s.issue(c, access), "token_type": "Bearer", "expires_in": Life.Seconds()}
	if renewable {
		granted[refresh] = s.issue(c, refresh)
	}
	answer(w, http.StatusOK, granted)
}

func (s *Server) revoke(w http.ResponseWriter, r *http.Request) {
	given := s.tokens[r.PostFormValue("token")]
	if given == nil || given.client != s.client(r) {
		s.fault(w, "invalid_client", "a token was revoked that is not the client's")
		return
	}
	given.ended = true
}
