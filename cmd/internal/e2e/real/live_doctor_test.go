//go:build real

package real

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/view"
)

// Sent as it is, each of these properties makes llama.cpp refuse the request, or drop the grammar of every tool.
const awkwardSchema = `{"type": "object", "properties": {
	"word": {"type": "string", "pattern": "[a-z]+"},
	"code": {"type": "string", "pattern": "^\\d+\\-\\w+$"},
	"body": {"type": "string", "maxLength": 4000},
	"tags": {"type": "array", "items": {"type": "string"}, "maxItems": 5000},
	"more": true}}`

func TestLiveDoctorSeesWhatTheServerTakes(t *testing.T) {
	site := newLiveSite(t)
	tools := mcp.NewServer(&mcp.Implementation{Name: "awkward", Version: "1"}, nil)
	tools.AddTool(&mcp.Tool{Name: "file", InputSchema: json.RawMessage(awkwardSchema)}, func(context.Context, *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		t.Error("doctor called a tool")
		return nil, errors.ErrUnsupported
	})
	server := httptest.NewServer(mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return tools }, &mcp.StreamableHTTPOptions{Stateless: true}))
	defer server.Close()
	keys := fmt.Sprintf("model: llama/smollm2\nmodel_options: {max_tokens: 8}\nservers: {awkward: {url: %q}}\nrules: []", server.URL)
	site.Named("brief", keys)
	site.Named("wordy", keys+"\nprompt: "+strings.Repeat("Be careful. ", 2000))

	if out, code := site.assent("doctor"); code != 0 || len(site.exchangesOf("")) > 0 {
		t.Errorf("plain doctor sent %d requests, and exited with %d:\n%s", len(site.exchangesOf("")), code, out)
	}
	out, code := site.assent("doctor", "--live", "--json")
	for _, want := range []view.Check{
		{Subject: "First request of brief", Health: view.Healthy, Detail: "answered"},
		{Subject: "First request of wordy", Health: view.Unhealthy, Detail: "first request"},
	} {
		check := gjson.Get(out, fmt.Sprintf("#(subject==%q)", want.Subject))
		t.Log(check.Get("detail"))
		if code != 1 || check.Get("status").Str != string(want.Health) || !strings.Contains(check.Get("detail").Str, want.Detail) {
			t.Errorf("doctor exited with %d, and did not find %+v:\n%s", code, want, out)
		}
	}
	if bytes.Contains(site.read("llama.log"), []byte("failed to parse grammar")) {
		t.Error("the server could build no grammar from the schema that it was offered")
	}
}
