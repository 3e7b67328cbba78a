package tools

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/assent-bot/assent/config"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
)

func TestMain(m *testing.M) {
	toolsim.RunIfChild()
	os.Exit(m.Run())
}

// rig is a pool and one server, named sim.
type rig struct {
	testing.TB
	pool    *Pool
	server  config.Server
	options toolsim.Options
	web     *toolsim.HTTP
}

func newRig(t testing.TB, server config.Server) *rig {
	dir := t.TempDir()
	r := &rig{TB: t, pool: NewPool(Options{Dir: dir}), server: server}
	r.options = toolsim.Options{Record: filepath.Join(dir, "record"), Dir: dir}
	t.Cleanup(func() { r.pool.Close() })
	return r
}

func overStdio(t testing.TB) *rig {
	// The race detector would otherwise keep each child for a second at its exit.
	r := newRig(t, config.Server{Env: map[string]string{"GORACE": "atexit_sleep_ms=0"}})
	r.server.Command, r.server.Args = toolsim.Command(r.options)
	return r
}

func overHTTP(t testing.TB) *rig {
	r := newRig(t, config.Server{})
	web, err := toolsim.StartHTTP(r.options)
	check(t, err)
	t.Cleanup(web.Stop)
	r.web, r.server.URL = web, web.URL()
	return r
}

func overBoth(t *testing.T, test func(*testing.T, *rig)) {
	t.Run("stdio", func(t *testing.T) { test(t, overStdio(t)) })
	t.Run("http", func(t *testing.T) { test(t, overHTTP(t)) })
}

// behind serves a test's own handler.
func behind(t *testing.T, handler http.Handler) *rig {
	web := httptest.NewServer(handler)
	t.Cleanup(web.Close)
	return newRig(t, config.Server{URL: web.URL + "/mcp"})
}

func serverWith(options *mcp.ServerOptions, names ...string) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "test", Version: "1"}, options)
	for _, name := range names {
		addTool(server, name, `{"type":"object"}`, &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: name}}})
	}
	return server
}

func addTool(server *mcp.Server, name, schema string, result *mcp.CallToolResult) {
	server.AddTool(&mcp.Tool{Name: name, InputSchema: json.RawMessage(schema)},
		func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) { return result, nil })
}

func handlerOf(server *mcp.Server, options *mcp.StreamableHTTPOptions) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, options)
}

func check(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func eventually(t testing.TB, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(time.Minute); !holds(); time.Sleep(2 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("gave up waiting until %s", what)
		}
	}
}

func (r *rig) acquire() *Conn {
	r.Helper()
	conn, err := r.pool.Acquire(r.Context(), Target{Name: "sim", Server: r.server})
	check(r, err)
	return conn
}

func (r *rig) want(outcome Outcome, tool, args string) Result {
	r.Helper()
	conn := r.acquire()
	defer conn.Release()
	result := conn.Call(r.Context(), "sim."+tool, json.RawMessage(args), time.Minute)
	if result.Outcome != outcome {
		r.Fatalf("%s ended %s (%.300s), want %s", tool, result.Outcome, result.Text, outcome)
	}
	return result
}

func (r *rig) names() []string {
	r.Helper()
	tools, err := r.pool.List(r.Context(), Target{Name: "sim", Server: r.server})
	check(r, err)
	var names []string
	for _, tool := range tools.Tools {
		names = append(names, tool.Name)
	}
	return names
}

// wantError checks that the server cannot be listed, and that the error has each of parts.
func (r *rig) wantError(parts ...string) {
	r.Helper()
	_, err := r.pool.List(r.Context(), Target{Name: "sim", Server: r.server})
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			r.Fatalf("got %v, want an error with %q", err, part)
		}
	}
}

func (r *rig) calls() []toolsim.Call {
	r.Helper()
	calls, err := toolsim.Read(r.options.Record)
	check(r, err)
	return calls
}

func (r *rig) wantCalls(count int) []toolsim.Call {
	r.Helper()
	calls := r.calls()
	if len(calls) != count {
		r.Fatalf("the server got %d calls, want %d", len(calls), count)
	}
	return calls
}

// startWaiting returns once the server has begun a call that lasts until the file "go" exists.
func (r *rig) startWaiting(ctx context.Context) <-chan Result {
	r.Helper()
	conn, before, result := r.acquire(), len(r.calls()), make(chan Result, 1)
	go func() {
		defer conn.Release()
		result <- conn.Call(ctx, "sim.wait", json.RawMessage(`{"name":"go"}`), time.Minute)
	}()
	eventually(r, "the call has started", func() bool { return len(r.calls()) > before })
	return result
}

func (r *rig) endWaiting() {
	check(r, os.WriteFile(filepath.Join(r.options.Dir, "go"), nil, 0o600))
}

// outlast makes a call that times out once it is sent. On a busy machine a short timeout can be up before that.
func (r *rig) outlast(conn *Conn, tool string, args json.RawMessage) Result {
	result := Result{Outcome: Unsent}
	for timeout := 100 * time.Millisecond; result.Outcome == Unsent && timeout < time.Minute; timeout *= 2 {
		result = conn.Call(r.Context(), tool, args, timeout)
	}
	return result
}
