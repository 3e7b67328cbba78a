// Package modelsim is a scripted stand-in for a model provider, for tests and the demo.
//
// It speaks Messages, Responses and Chat Completions on loopback, and refuses what the real APIs
// are known to refuse. It remembers no conversation: each turn that it sends is signed with a hash
// of all that came before, so a history that was changed shows by itself.
package modelsim

import (
	"encoding/json"
	"fmt"
	"io"
	"net"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/assent-bot/assent/config"
)

// MissingModel is the one model name that the server does not know.
const MissingModel = "no-such-model"

const (
	apiKey          = "modelsim-local-key"
	maxRequestBytes = 32 << 20
	maxRefusals     = 100
	bytesPerToken   = 4
)

// object is JSON on its way out.
type object = map[string]any

// A dialect reads one API's requests and writes its answers.
type dialect struct {
	api    config.API
	parse  func(body []byte) (*transcript, error)
	render func(answer) object
}

// Server is a running stand-in.
type Server struct {
	script Script
	http   *http.Server
	url    string

	mu       sync.Mutex
	refusals []string
	limits   Limits
}

// Start serves script on a free loopback port.
func Start(script Script) (*Server, error) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		return nil, fmt.Errorf("starting the scripted model: %w", err)
	}
	s := &Server{script: script, url: "http://" + listener.Addr().String()}
	mux := http.NewServeMux()
	mux.Handle("POST /v1/messages", s.step(dialect{config.Messages, parseMessages, renderMessages}))
	mux.Handle("POST /v1/responses", s.step(dialect{config.Responses, parseResponses, renderResponses}))
	mux.Handle("POST /v1/chat/completions", s.step(dialect{config.Chat, parseChat, renderChat}))
	mux.HandleFunc("GET /v1/models", listModels)
	mux.HandleFunc("GET /v1/models/{name...}", showModel)
	mux.HandleFunc("/", func(w http.ResponseWriter, r *http.Request) { s.refuse(w, r, http.StatusNotFound, "no such endpoint") })
	s.http = &http.Server{Handler: s.authorized(mux), ReadHeaderTimeout: time.Minute}
	go func() { _ = s.http.Serve(listener) }() // ends with Close
	return s, nil
}

// Close drops every connection. It does not wait for a script that blocks.
func (s *Server) Close() { _ = s.http.Close() }

// URL is the server's address, without a path.
func (s *Server) URL() string { return s.url }

// Provider is the setting that reaches this server over api.
func (s *Server) Provider(api config.API) config.Provider {
	if api == config.Messages {
		return config.Provider{API: api, BaseURL: s.url, APIKey: apiKey}
	}
	return config.Provider{API: api, BaseURL: s.url + "/v1", APIKey: apiKey}
}

// Limit applies limits to the requests from now on.
func (s *Server) Limit(limits Limits) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.limits = limits
}

// Refusals says why requests were refused, for the first hundred. Errors that the script asked for are not among them.
func (s *Server) Refusals() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.Clone(s.refusals)
}

func (s *Server) authorized(next http.Handler) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if r.Header.Get("Authorization") != "Bearer "+apiKey && r.Header.Get("X-Api-Key") != apiKey {
			s.refuse(w, r, http.StatusUnauthorized, "wrong key")
			return
		}
		next.ServeHTTP(w, r)
	}
}

func (s *Server) step(d dialect) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxRequestBytes))
		if err != nil {
			fail(w, http.StatusRequestEntityTooLarge, err.Error())
			return
		}
		if d.api == config.Messages && r.Header.Get("Anthropic-Version") == "" {
			s.refuse(w, r, http.StatusBadRequest, "the anthropic-version header is required")
			return
		}
		t, err := d.parse(body)
		if err == nil {
			s.mu.Lock()
			t.limits = s.limits
			s.mu.Unlock()
			err = t.check()
		}
		if err != nil {
			s.refuse(w, r, http.StatusBadRequest, err.Error())
			return
		}
		if t.model == MissingModel {
			s.refuse(w, r, http.StatusNotFound, fmt.Sprintf("the model %q does not exist", t.model))
			return
		}
		if why := t.pastLimits(len(body) / bytesPerToken); why != "" {
			fail(w, http.StatusBadRequest, why)
			return
		}
		reply := s.script(t.conversation())
		if reply.Status != 0 {
			w.Header().Set("Retry-After-Ms", "1")
			fail(w, reply.Status, "the script asked for this error")
			return
		}
		send(w, http.StatusOK, d.render(t.answer(reply, len(body))))
	}
}

func (s *Server) refuse(w http.ResponseWriter, r *http.Request, status int, why string) {
	s.mu.Lock()
	if len(s.refusals) < maxRefusals {
		s.refusals = append(s.refusals, r.URL.Path+": "+why)
	}
	s.mu.Unlock()
	fail(w, status, why)
}

func listModels(w http.ResponseWriter, _ *http.Request) {
	send(w, http.StatusOK, object{"object": "list", "has_more": false, "data": []object{modelEntry("scripted")}})
}

func showModel(w http.ResponseWriter, r *http.Request) {
	if name := r.PathValue("name"); name != MissingModel {
		send(w, http.StatusOK, modelEntry(name))
		return
	}
	fail(w, http.StatusNotFound, "no such model")
}

func modelEntry(name string) object {
	return object{"id": name, "object": "model", "type": "model", "owned_by": "modelsim"}
}

// fail sends an error in a shape that both makers' clients read.
func fail(w http.ResponseWriter, status int, message string) {
	kind := "invalid_request_error"
	if status >= http.StatusInternalServerError {
		kind = "api_error"
	}
	send(w, status, object{"type": "error", "error": object{"type": kind, "message": message}})
}

func send(w http.ResponseWriter, status int, body object) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(body) // fails only if the client has gone
}
