package tools

import (
	"fmt"
	"net/http"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

func answering(status int, body string, header ...string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		for i := 0; i < len(header); i += 2 {
			w.Header().Set(header[i], header[i+1])
		}
		w.WriteHeader(status)
		fmt.Fprint(w, body)
	}
}

func TestAFailedHandshakeNamesTheServerTheCauseAndTheFix(t *testing.T) {
	oldSSE := mcp.NewSSEHandler(func(*http.Request) *mcp.Server { return serverWith(nil, "pay") }, nil)
	for want, handler := range map[string]http.Handler{
		`HTTP 401 Unauthorized; check the key in its headers or url`:                          answering(401, "Unauthorized\n"),
		`HTTP 401 Unauthorized: "the key has expired"; check the key`:                         answering(401, `{"jsonrpc":"2.0","id":1,"error":{"code":-32001,"message":"the key has expired"}}`),
		`HTTP 403 Forbidden: "Access denied"; check what its key or account is allowed to do`: answering(403, "<html><title>Access\n denied</title><body>…"),
		`HTTP 404 Not Found; check its url`:                                                   answering(404, ""),
		`HTTP 500 Internal Server Error: "no database"`:                                       answering(500, "no database"),
		`HTTP 503 Service Unavailable; the server asks for a wait of 1 second`:                answering(503, "", "Retry-After", "1"),
		`it answered with a web page; check its url`:                                          answering(200, "<html>", "Content-Type", "text/html"),
		`HTTP 400 Bad Request: "sessionid must be provided"; it speaks only the older SSE`:    oldSSE,
	} {
		r := behind(t, handler)
		_, err := r.pool.List(t.Context(), Target{Name: "crm", Server: r.server})
		if err == nil || !strings.Contains(err.Error(), `server "crm": `+want) {
			t.Errorf("got %v, want %s", err, want)
		}
	}
}

func TestARefusedCallSaysWhyAndKeepsItsSession(t *testing.T) {
	for want, answer := range map[string]http.HandlerFunc{
		`refused it as one request too many, and asks for a wait of 30 seconds`: answering(429, "", "Retry-After", "30"),
		`asks for a wait until 2027-01-04 09:00:00 UTC`:                         answering(429, "", "Retry-After", "Mon, 04 Jan 2027 09:00:00 GMT"),
		`"slow down"; the server refused it as one request too many, and does not say how long`: answering(429,
			`{"jsonrpc":"2.0","id":null,"error":{"code":-32000,"message":"slow down"}}`, "Retry-After", "soon"),
		`HTTP 422 Unprocessable Entity: "{\"error\":\"no such order\"}"`: answering(422, `{"error":"no such order"}`),
		`HTTP 401 Unauthorized; check the key`:                           answering(401, ""),
	} {
		var sent atomic.Int32
		r := behind(t, intercept(handlerOf(serverWith(nil, "pay"), nil), "tools/call", &sent, answer))
		before := r.acquire()
		before.Release()
		if text := r.want(Failed, "pay", `{}`).Text; !strings.Contains(text, want) || sent.Load() != 1 {
			t.Errorf("got %q after %d calls, want %s", text, sent.Load(), want)
		}
		if r.acquire().session != before.session {
			t.Errorf("%s: the session was replaced", want)
		}
	}
}

func TestAnErrorPageDoesNotRepeatAKeyInTheURL(t *testing.T) {
	r := behind(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		http.Error(w, "Cannot POST "+r.RequestURI, http.StatusNotFound)
	}))
	r.server.URL += "/hunter2-hunter2?key=hunter2-hunter2"
	_, err := r.pool.List(t.Context(), Target{Name: "sim", Server: r.server})
	if err == nil || !strings.Contains(err.Error(), "Cannot POST") || strings.Contains(err.Error(), "hunter2") {
		t.Fatalf("got %v", err)
	}
}

func TestACallThatGotNoConnectionIsUnsent(t *testing.T) {
	r := overHTTP(t)
	conn := r.acquire()
	defer conn.Release()
	r.web.Stop()
	conn.session.link.(*endpoint).posting.CloseIdleConnections()
	if result := conn.Call(t.Context(), "sim.search", nil, 0); result.Outcome != Unsent {
		t.Fatalf("got %+v", result)
	}
}
