package tools

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// intercept answers requests for one method itself, and counts them.
func intercept(next http.Handler, method string, count *atomic.Int32, answer http.HandlerFunc) http.Handler {
	return http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		r.Body = io.NopCloser(bytes.NewReader(body))
		if !bytes.Contains(body, []byte(`"method":"`+method+`"`)) {
			next.ServeHTTP(w, r)
			return
		}
		count.Add(1)
		answer(w, r)
	})
}

func refusing(server *mcp.Server, method string, code int64) *mcp.Server {
	server.AddReceivingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, called string, request mcp.Request) (mcp.Result, error) {
			if called == method {
				return nil, &jsonrpc.Error{Code: code, Message: "not here"}
			}
			return next(ctx, called, request)
		}
	})
	return server
}

func TestAForgottenSessionIsReplacedBeforeSending(t *testing.T) {
	r := overHTTP(t)
	r.names()
	r.web.ForgetSessions()
	r.want(Done, "send", `{"to":"ana@partner.example"}`)
	r.wantCalls(1)
}

func TestAServerThatIsDownIsFoundOutBeforeSending(t *testing.T) {
	r := overHTTP(t)
	r.names()
	r.web.Stop()
	if _, err := r.pool.Acquire(t.Context(), Target{Name: "sim", Server: r.server}); err == nil {
		t.Fatal("got a connection to a stopped server")
	}
	check(t, r.web.Resume())
	r.want(Done, "search", `{}`)
	r.wantCalls(1)
}

func TestAnHTTPStatusSaysWhetherTheCallMayHaveRun(t *testing.T) {
	for status, outcome := range map[int]Outcome{
		200: Unknown, 202: Unknown, 303: Unknown, 307: Unknown, 408: Unknown, 500: Unknown, 504: Unknown,
		401: Failed, 404: Failed, 429: Failed,
	} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			var sent atomic.Int32
			r := behind(t, intercept(handlerOf(serverWith(nil, "pay"), nil), "tools/call", &sent, func(w http.ResponseWriter, _ *http.Request) {
				w.Header().Set("Location", "/again")
				w.WriteHeader(status)
			}))
			r.want(outcome, "pay", `{}`)
			if sent.Load() != 1 {
				t.Fatalf("it was sent %d times", sent.Load())
			}
		})
	}
}

func TestAnIdempotencyHeaderDoesNotMakeACallRepeat(t *testing.T) {
	r := overHTTP(t)
	r.server.Headers = map[string]string{"Idempotency-Key": "1"}
	r.want(Done, "search", `{}`)
	r.want(Unknown, "crash", `{}`)
	r.wantCalls(2)
}

func TestTheServerIsToldToStopACallThatWasGivenUp(t *testing.T) {
	ctx, giveUp := context.WithCancel(t.Context())
	stopped := make(chan struct{})
	server := serverWith(nil)
	server.AddTool(&mcp.Tool{Name: "slow", InputSchema: json.RawMessage(`{"type":"object"}`)},
		func(ctx context.Context, _ *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			giveUp()
			<-ctx.Done()
			close(stopped)
			return nil, ctx.Err()
		})
	conn := behind(t, handlerOf(server, nil)).acquire()
	if result := conn.Call(ctx, "sim.slow", nil, 0); result.Outcome != Unknown {
		t.Fatalf("got %+v", result)
	}
	eventually(t, "the tool is stopped", func() bool { return isClosed(stopped) })
}

func TestAProtocolErrorIsFailed(t *testing.T) {
	r := behind(t, handlerOf(refusing(serverWith(nil, "pay"), "tools/call", jsonrpc.CodeInvalidParams), nil))
	if result := r.want(Failed, "pay", `{}`); !strings.Contains(result.Text, "not here") {
		t.Fatalf("got %q", result.Text)
	}
}

func TestAServerWithoutPingKeepsItsSession(t *testing.T) {
	r := behind(t, handlerOf(refusing(serverWith(nil, "pay"), "ping", jsonrpc.CodeMethodNotFound), nil))
	first := r.acquire()
	first.Release()
	if r.acquire().session != first.session {
		t.Fatal("the session was replaced")
	}
}

func TestAServerWithoutAHandshakeIsCalledOnceEvenIfItAsksForInput(t *testing.T) {
	server := refusing(serverWith(nil, "pay"), "initialize", jsonrpc.CodeMethodNotFound)
	addTool(server, "ask", `{"type":"object"}`, &mcp.CallToolResult{
		InputRequests: mcp.InputRequestMap{"sure": &mcp.ElicitParams{Message: "Sure?"}}, RequestState: "again",
	})
	var sent atomic.Int32
	handler := handlerOf(server, &mcp.StreamableHTTPOptions{Stateless: true})
	r := behind(t, intercept(handler, "tools/call", &sent, handler.ServeHTTP))
	r.want(Done, "pay", `{}`)
	if result := r.want(Failed, "ask", `{}`); !strings.Contains(result.Text, "more input") || sent.Load() != 2 {
		t.Fatalf("got %q after %d calls", result.Text, sent.Load())
	}
}

func TestNoRootsOrElicitationAreOffered(t *testing.T) {
	server := serverWith(nil, "pay")
	var count atomic.Int32
	handler := handlerOf(server, nil)
	behind(t, intercept(handler, "initialize", &count, func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		if !bytes.Contains(body, []byte(`"capabilities":{}`)) {
			t.Errorf("the handshake was %s", body)
		}
		r.Body = io.NopCloser(bytes.NewReader(body))
		handler.ServeHTTP(w, r)
	})).names()
	if count.Load() != 1 {
		t.Fatalf("there were %d handshakes", count.Load())
	}
}

func TestARedirectWithinTheHostIsLearnedAtTheHandshake(t *testing.T) {
	var redirected atomic.Int32
	handler := handlerOf(serverWith(nil, "pay"), nil)
	r := behind(t, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if r.URL.Path == "/mcp" {
			redirected.Add(1)
			http.Redirect(w, r, "/mcp/?"+r.URL.RawQuery, http.StatusTemporaryRedirect)
		} else if user, _, _ := r.BasicAuth(); user != "bea" || r.Header.Get("X-Key") != "k" || r.URL.RawQuery != "team=1" {
			w.WriteHeader(http.StatusUnauthorized)
		} else {
			handler.ServeHTTP(w, r)
		}
	}))
	r.server.URL = strings.Replace(r.server.URL, "//", "//bea:pw@", 1) + "?team=1"
	r.server.Headers = map[string]string{"X-Key": "k"}
	r.want(Done, "pay", `{}`)
	if redirected.Load() != 1 {
		t.Fatalf("redirected %d times", redirected.Load())
	}
}

func TestNothingFollowsARedirectToAnotherHost(t *testing.T) {
	other := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("the other host was reached") }))
	defer other.Close()
	r := behind(t, http.RedirectHandler(other.URL+"/?key=secret", http.StatusTemporaryRedirect))
	_, err := r.pool.List(t.Context(), Target{Name: "sim", Server: r.server})
	if err == nil || !strings.Contains(err.Error(), other.URL) || strings.Contains(err.Error(), "secret") {
		t.Fatalf("got %v", err)
	}
}

func TestErrorsShowNothingOfAURLButItsOrigin(t *testing.T) {
	r := overHTTP(t)
	r.server.URL = strings.Replace(r.server.URL, "//", "//secret:secret@", 1) + "/secret?key=secret"
	texts := []string{r.want(Unknown, "crash", `{}`).Text}
	r.web.Stop()
	for _, url := range []string{r.server.URL, r.server.URL + "\n"} {
		r.server.URL = url
		_, err := r.pool.List(t.Context(), Target{Name: "sim", Server: r.server})
		if err == nil {
			t.Fatalf("%q gave no error", url)
		}
		texts = append(texts, err.Error())
	}
	if all := strings.Join(texts, "\n"); strings.Contains(all, "secret") {
		t.Fatal(all)
	}
}
