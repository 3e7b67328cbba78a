package outside

import (
	"bufio"
	"context"
	"fmt"
	"io"
	"net/http"
	"strings"
	"sync/atomic"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

const mcpPath = "/v1/agents/bea/mcp"

// mcpClient speaks MCP by hand, so that it sees the route's very bytes.
type mcpClient struct {
	site
	session string // empty in the revision without sessions
	query   string
}

var mcpRequests atomic.Int64

// connect opens a session of a revision that has them.
func (s site) connect() mcpClient {
	s.T.Helper()
	got := s.send(http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":0,"method":"initialize",`+
		`"params":{"protocolVersion":"2025-06-18","capabilities":{},"clientInfo":{"name":"Test Client","version":"1"}}}`)
	if gjson.Get(got.body, "result.protocolVersion").Str != "2025-06-18" || got.header.Get("Mcp-Session-Id") == "" {
		s.T.Fatalf("initialize gets %d %s", got.status, got.body)
	}
	return mcpClient{site: s, session: got.header.Get("Mcp-Session-Id")}
}

func (c mcpClient) through(other site) mcpClient {
	c.site = other
	return c
}

// mcpRequest is a request whose answer may still be on its way.
type mcpRequest struct {
	mcpClient
	id     int64
	status int
	body   io.ReadCloser
}

func (c mcpClient) do(ctx context.Context, method, body string) *mcpRequest {
	c.T.Helper()
	request, err := http.NewRequestWithContext(ctx, method, c.replica.URL+mcpPath+c.query, strings.NewReader(body))
	c.Must(err)
	request.Host = "assent.example.com" // as behind a reverse proxy
	request.Header = http.Header{"Authorization": {"Bearer " + token}, "Accept": {"application/json, text/event-stream"}, "Mcp-Session-Id": {c.session}}
	got, err := http.DefaultClient.Do(request)
	c.Must(err)
	c.T.Cleanup(func() { got.Body.Close() })
	return &mcpRequest{mcpClient: c, status: got.StatusCode, body: got.Body}
}

func (c mcpClient) begin(id int64, method, params string) *mcpRequest {
	c.T.Helper()
	if c.session == "" {
		params = strings.TrimSuffix(`"_meta":{"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{},`+
			`"io.modelcontextprotocol/clientInfo":{"name":"New Client","version":"1"}},`+params, ",")
	}
	request := c.do(c.Ctx, http.MethodPost, fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s}}`, id, method, params))
	request.id = id
	return request
}

func (c mcpClient) call(tool, args string) *mcpRequest {
	c.T.Helper()
	return c.begin(mcpRequests.Add(1), "tools/call", fmt.Sprintf(`"name":%q,"arguments":%s`, tool, args))
}

func (c mcpClient) write(path string) *mcpRequest {
	c.T.Helper()
	return c.call("office__write", fmt.Sprintf(`{"path":%q,"content":"x"}`, path))
}

func (c mcpClient) cancel(id int64) {
	c.T.Helper()
	got := c.do(c.Ctx, http.MethodPost, fmt.Sprintf(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":%d}}`, id))
	if got.status != http.StatusAccepted {
		c.T.Fatalf("a cancel gets %d", got.status)
	}
}

// result waits for the request's result.
func (r *mcpRequest) result() gjson.Result {
	r.T.Helper()
	defer r.body.Close()
	for lines := bufio.NewReader(r.body); ; {
		line, err := lines.ReadString('\n')
		if message := gjson.Parse(strings.TrimPrefix(line, "data: ")); message.Get("result").Exists() && message.Get("id").Int() == r.id {
			_, _ = io.Copy(io.Discard, lines) // so that the connection is used again
			return message.Get("result")
		}
		if err != nil {
			r.T.Fatalf("the answer, of status %d, ended with %q and no result: %v", r.status, line, err)
		}
	}
}

// succeeds returns the text of a result that is no error.
func (r *mcpRequest) succeeds() string {
	r.T.Helper()
	result := r.result()
	if result.Get("isError").Bool() {
		r.T.Fatalf("the call failed: %s", result)
	}
	return result.Get("content.0.text").Str
}

// fails checks that the result is an error with these words.
func (r *mcpRequest) fails(words ...string) {
	r.T.Helper()
	result := r.result()
	if !result.Get("isError").Bool() {
		r.T.Errorf("the result is no error: %s", result)
	}
	r.mentions(result.Get("content.0.text").Str, words...)
}

func callOnCard(card slacksim.Message) string { return record.FirstCall(card.Value("approve")) }
