//go:build real

package real

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"os"
	"os/exec"
	"path/filepath"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
)

const (
	routeToken = "route-token-0123456789abcdef"
	// Node drops a connection that is silent for five minutes.
	longAsk = 5*time.Minute + 20*time.Second
)

// everyContent is a result with each kind of content that the protocol has.
const everyContent = `{"content":[
	{"type":"text","text":"café <b> & \"quotes\"\n","annotations":{"audience":["user"],"priority":0.5},"_meta":{"k":"v"}},
	{"type":"image","data":"iVBORw0KGgo=","mimeType":"image/png"},
	{"type":"audio","data":"UklGRg==","mimeType":"audio/wav"},
	{"type":"resource_link","uri":"file:///a.txt","name":"a.txt","description":"A file","mimeType":"text/plain"},
	{"type":"resource","resource":{"uri":"file:///b.txt","mimeType":"text/plain","text":"b"}},
	{"type":"resource","resource":{"uri":"file:///c.bin","mimeType":"application/octet-stream","blob":"AAEC"}}],
	"structuredContent":{"total":48.5,"items":[1,null,{"a":true}]},"_meta":{"trace":"t-1"}}`

// sdkClient is an official client, speaking a revision with sessions (old) or without (new).
type sdkClient struct{ language, age, revision string }

var sdkClients = []sdkClient{
	{"typescript", "old", "2025-11-25"}, {"typescript", "new", "2026-07-28"}, {"python", "old", "2025-11-25"}, {"python", "new", "2026-07-28"},
}

func (c sdkClient) String() string { return c.language + "-" + c.age }

// start makes calls through the route. The function that it returns waits for what the client printed.
func (c sdkClient) start(r *rig.Rig, route, calls string) func() gjson.Result {
	program, script := "node", filepath.Join(os.Getenv("ROUTE_NODE"), "client.mjs")
	if c.language == "python" {
		program, script = os.Getenv("ROUTE_PYTHON"), filepath.Join(checkout, ".ci/real.d/route/client.py")
	}
	var out, errs strings.Builder
	cmd := exec.CommandContext(r.Ctx, program, script, c.age, route, calls)
	cmd.Env, cmd.Stdout, cmd.Stderr = []string{"ASSENT_TOKEN=" + routeToken, "HOME=" + r.T.TempDir()}, &out, &errs
	r.Must(cmd.Start())
	ended := make(chan error, 1)
	go func() {
		err := cmd.Wait()
		if err != nil && r.Ctx.Err() == nil {
			r.T.Errorf("%s: %v\n%s", c, err, errs.String())
		}
		ended <- err
	}()
	return func() gjson.Result {
		r.Must(<-ended)
		return gjson.Parse(out.String())
	}
}

// routeRig serves an outside agent, and returns its route.
func routeRig(t *testing.T, lasting time.Duration) (*rig.Rig, string) {
	r := rig.New(t, rig.Options{})
	var cancel context.CancelFunc
	r.Ctx, cancel = context.WithTimeout(context.Background(), lasting)
	t.Cleanup(cancel)
	kinds := httptest.NewServer(toolsim.Verbatim{
		Tools: []string{`{"name":"every","description":"Return each kind of content.","inputSchema":{"type":"object"},` +
			`"outputSchema":{"type":"object","required":["total"]}}`},
		Results: map[string]string{"every": everyContent},
	})
	t.Cleanup(kinds.Close)
	r.Agent(fmt.Sprintf("# no model\n# no prompt\noutside: true\ntoken: %s\nservers:\n  office: %s\n  kinds: {url: %q}\nrules:\n  - {tool: kinds.every, action: allow}",
		routeToken, r.Office(), kinds.URL))
	return r, r.Serve().URL + "/v1/agents/bea/mcp"
}

func writeCall(path string) string {
	return fmt.Sprintf(`{"name":"office__write","arguments":{"path":%q,"content":"x"}}`, path)
}

func TestRoute(t *testing.T) {
	slow, route := routeRig(t, longAsk+15*time.Minute)
	waiting := map[sdkClient]func() gjson.Result{}
	for _, client := range sdkClients {
		waiting[client] = client.start(slow, route, "["+writeCall(client.String()+".txt")+"]")
	}
	for _, client := range sdkClients {
		slow.Card(client.String() + ".txt")
	}
	late := time.After(longAsk)

	for _, client := range sdkClients {
		t.Run(client.String(), func(t *testing.T) { useRoute(t, client) })
	}
	t.Run("conformance", routeConforms)

	<-late
	for _, client := range sdkClients {
		slow.Tap(slow.Card(client.String()+".txt"), "approve")
		result := waiting[client]().Get("results.0")
		if _, err := os.Stat(filepath.Join(slow.Files, client.String()+".txt")); err != nil || result.Get("isError").Bool() || !result.Get("content.0.text").Exists() {
			t.Errorf("after %s, %s got %s, and its file: %v", longAsk, client, result, err)
		}
	}
	if calls := slow.Calls(""); len(calls) != len(sdkClients) {
		t.Errorf("the server got %v", calls)
	}
}

func useRoute(t *testing.T, client sdkClient) {
	r, route := routeRig(t, 5*time.Minute)
	printed := client.start(r, route, `[{"name":"kinds__every","arguments":{}},`+writeCall("yes.txt")+","+writeCall("no.txt")+"]")
	yes, no := r.Card("yes.txt"), r.Card("no.txt")
	if !strings.Contains(yes.Shown(), client.String()) {
		t.Errorf("the card does not name the client:\n%s", yes.Shown())
	}
	r.Decline(no, "keep the café's file")
	r.Tap(yes, "approve")
	got := printed()

	if got.Get("revision").Str != client.revision || !strings.Contains(got.Get("tools").Raw, `"office__refund"`) {
		t.Errorf("it spoke %s, and listed %s", got.Get("revision"), got.Get("tools"))
	}
	var want, whole map[string]any
	must(t, json.Unmarshal([]byte(everyContent), &want))
	must(t, json.Unmarshal([]byte(got.Get("results.0").Raw), &whole))
	maps.DeleteFunc(whole, func(field string, _ any) bool { return field == "resultType" })
	if !reflect.DeepEqual(whole, want) {
		t.Errorf("the result became %s", got.Get("results.0"))
	}
	if refusal := got.Get("results.2"); !refusal.Get("isError").Bool() || !strings.Contains(refusal.Get("content.0.text").Str, "keep the café's file") {
		t.Errorf("the decline became %s", refusal)
	}
	written, err := filepath.Glob(filepath.Join(r.Files, "*"))
	must(t, err)
	if !slices.Equal(written, []string{filepath.Join(r.Files, "yes.txt")}) || !slices.Equal(r.Ran("write", "path"), []string{"yes.txt"}) {
		t.Errorf("the folder has %v, and the server got %v", written, r.Calls(""))
	}
}

// routeConforms goes through a reverse proxy, since the suite cannot send a token.
func routeConforms(t *testing.T) {
	r, route := routeRig(t, 5*time.Minute)
	target, err := url.Parse(route)
	must(t, err)
	proxy := httptest.NewServer(&httputil.ReverseProxy{Rewrite: func(request *httputil.ProxyRequest) {
		request.Out.URL, request.Out.Host = target, "assent.example.com"
		request.Out.Header.Set("Authorization", "Bearer "+routeToken)
	}})
	defer proxy.Close()
	for _, scenario := range []string{"server-initialize", "ping", "tools-list"} {
		suite := exec.CommandContext(r.Ctx, filepath.Join(os.Getenv("ROUTE_NODE"), "node_modules/.bin/conformance"), "server", "--url", proxy.URL, "--scenario", scenario)
		suite.Dir = t.TempDir()
		out, err := suite.CombinedOutput()
		_, results, _ := strings.Cut(string(out), "Test Results:")
		t.Log(scenario, strings.Join(strings.Fields(results), " "))
		if err != nil || !strings.Contains(results, "0 failed") {
			t.Errorf("%s: %v\n%s", scenario, err, out)
		}
	}
}
