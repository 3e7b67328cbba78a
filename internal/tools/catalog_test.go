package tools

import (
	"encoding/json"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

func TestListGivesEveryPageSortedFilteredAndCached(t *testing.T) {
	var pages atomic.Int32
	handler := handlerOf(serverWith(&mcp.ServerOptions{PageSize: 2}, "send", "get_b", "get_a", "a.b", "drop"), nil)
	r := behind(t, intercept(handler, "tools/list", &pages, handler.ServeHTTP))
	for _, test := range []struct{ only, want []string }{
		{nil, []string{"sim.a.b", "sim.drop", "sim.get_a", "sim.get_b", "sim.send"}},
		{[]string{"send", "get_*"}, []string{"sim.get_a", "sim.get_b", "sim.send"}},
		{[]string{}, nil},
	} {
		r.server.Only = test.only
		if got := r.names(); !slices.Equal(got, test.want) {
			t.Errorf("only %q gave %q", test.only, got)
		}
	}
	if pages.Load() != 3 {
		t.Errorf("asked for %d pages, want 3", pages.Load())
	}
}

// scripted is a child that gives these answers to the handshake and to the first listing.
func scripted(t *testing.T, handshake, listing string) *rig {
	const script = `read -r _; printf '{"jsonrpc":"2.0","id":1,"result":{"protocolVersion":"2025-06-18",%s}}\n' "$0"
		read -r _; read -r _; printf '{"jsonrpc":"2.0","id":2,%s}\n' "$1"; cat > /dev/null`
	return newRig(t, config.Server{Command: "sh", Args: []string{"-c", script, handshake, listing}})
}

func TestAListingHasTheInstructionsAndWhatCannotBeOffered(t *testing.T) {
	r := scripted(t, `"capabilities":{"tools":{}},"instructions":"Search first.\n"`, `"result":{"tools":[
		{"name":"research","execution":{"taskSupport":"required"}}, {"name":"search","execution":{"taskSupport":"optional"}},
		{"name":"odd","annotations":{"destructiveHint":"yes"}}, {"description":"no name"}, 7]}`)
	r.server.Args[3] = strings.ReplaceAll(r.server.Args[3], "\n", "")
	got, err := r.pool.List(t.Context(), Target{Name: "sim", Server: r.server})
	check(t, err)
	if !slices.Equal(r.names(), []string{"sim.odd", "sim.search"}) || got.Tools[0].Claims != nil ||
		!slices.Equal(got.TaskOnly, []string{"sim.research"}) || got.Instructions != "Search first." {
		t.Fatalf("got %+v", got)
	}
}

func TestLongInstructionsAreCutAndSaidToBe(t *testing.T) {
	r := behind(t, handlerOf(serverWith(&mcp.ServerOptions{Instructions: strings.Repeat("x", 2*maxInstructions)}, "pay"), nil))
	got, err := r.pool.List(t.Context(), Target{Name: "sim", Server: r.server})
	check(t, err)
	if len(got.Instructions) > maxInstructions+100 || !strings.Contains(got.Instructions, "left out") {
		t.Fatalf("got %d bytes", len(got.Instructions))
	}
}

func TestAServerOfResourcesAloneHasNoTools(t *testing.T) {
	const refusal = `"error":{"code":-32601,"message":"method not found"}`
	if names := scripted(t, `"capabilities":{"resources":{}}`, refusal).names(); len(names) > 0 {
		t.Errorf("got %q", names)
	}
	scripted(t, `"capabilities":{"tools":{}}`, refusal).wantError(`server "sim"`, "method not found")
	scripted(t, `"capabilities":{"tools":{}}`, `"result":{"tools":"many"}`).wantError(`server "sim"`, "not a list of tools")
}

func TestListFollowsTheServersChanges(t *testing.T) {
	server := serverWith(nil, "old")
	r := behind(t, handlerOf(server, nil))
	r.names()
	addTool(server, "new", `{"type":"object"}`, nil)
	eventually(t, "the new tool is listed", func() bool { return slices.Contains(r.names(), "sim.new") })
}

func TestASilentChangeOfSchemaShowsBeforeTheCall(t *testing.T) {
	server := serverWith(nil, "pay")
	r := behind(t, handlerOf(server, &mcp.StreamableHTTPOptions{Stateless: true, JSONResponse: true}))
	listed, err := r.pool.List(t.Context(), Target{Name: "sim", Server: r.server})
	check(t, err)
	addTool(server, "pay", `{"type":"object","required":["to"]}`, nil)
	if now, ok := r.acquire().Tool("sim.pay"); !ok || now.Fingerprint == listed.Tools[0].Fingerprint {
		t.Fatalf("got %+v", now)
	}
}

func TestSchemasAndResultsKeepTheirDigits(t *testing.T) {
	const schema = `{"type":"object","properties":{"z":{"default":9007199254740993},"a":{}}}`
	const structured = `{"id":9007199254740993}`
	for _, options := range []*mcp.StreamableHTTPOptions{{}, {JSONResponse: true}} {
		server := serverWith(nil)
		addTool(server, "make", schema, &mcp.CallToolResult{StructuredContent: json.RawMessage(structured)})
		r := behind(t, handlerOf(server, options))
		if result := r.want(Done, "make", `{}`); string(result.JSON) != structured {
			t.Errorf("the result is %s", result.JSON)
		}
		if tool, _ := r.acquire().Tool("sim.make"); string(tool.Schema) != schema {
			t.Errorf("the schema is %s", tool.Schema)
		}
	}
}

func TestWhatChangesAFingerprint(t *testing.T) {
	const schema = `{"type":"object","maximum":9007199254740993}`
	base := config.Server{Command: "mail", Args: []string{"a", "b"}}
	for name, test := range map[string]struct {
		server config.Server
		schema string
		same   bool
	}{
		"key order": {base, `{ "maximum": 9007199254740993, "type": "object" }`, true},
		"tokens":    {config.Server{Command: "mail", Args: base.Args, Env: map[string]string{"A": "b"}, Headers: map[string]string{"C": "d"}}, schema, true},
		"one digit": {base, strings.Replace(schema, "993", "992", 1), false},
		"command":   {config.Server{Command: "post", Args: base.Args}, schema, false},
		"arguments": {config.Server{Command: "mail", Args: []string{"a b"}}, schema, false},
		"stateful":  {config.Server{Command: "mail", Args: base.Args, Stateful: new(true)}, schema, true},
		"cwd":       {config.Server{Command: "mail", Args: base.Args, Cwd: "/a/work"}, schema, false},
		"sandbox":   {config.Server{Command: "mail", Args: base.Args, Sandbox: &config.Sandbox{}}, schema, false},
		"url":       {config.Server{Command: "mail", Args: base.Args, URL: "http://127.0.0.1"}, schema, false},
	} {
		if same := fingerprintIn("/a", test.server, test.schema) == fingerprintIn("/a", base, schema); same != test.same {
			t.Errorf("%s: same is %v", name, same)
		}
	}
	// Stored grants hold fingerprints, so an entry without the newer keys keeps the one that it had.
	if got := fingerprintIn("/a", base, schema); got != "7bac0b44db3ed43c730c4f8dd1d4f3fc" {
		t.Errorf("the fingerprint is now %s", got)
	}
	placed := func(dir string) string {
		return fingerprintIn(dir, config.Server{Cwd: dir + "/work", Sandbox: &config.Sandbox{Write: []string{dir + "/inbox"}, Read: []string{"/opt"}}}, schema)
	}
	if placed("/a") != placed("/srv/b") {
		t.Error("replicas with their settings in different folders disagree")
	}
}

func fingerprintIn(dir string, server config.Server, schema string) string {
	return fingerprinterOf(Target{Server: server}, dir)([]byte(schema))
}

func TestClaimsTakeTheProtocolsDefaults(t *testing.T) {
	if claims(nil) != nil {
		t.Error("claims came from no annotations")
	}
	if got := *claims(&mcp.ToolAnnotations{}); got != (record.Claims{Destructive: true, OpenWorld: true}) {
		t.Errorf("empty annotations gave %+v", got)
	}
	if got := *claims(&mcp.ToolAnnotations{ReadOnlyHint: true}); got != (record.Claims{ReadOnly: true, OpenWorld: true}) {
		t.Errorf("read-only gave %+v", got)
	}
}
