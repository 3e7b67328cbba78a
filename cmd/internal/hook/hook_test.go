package hook

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/outside/wire"
)

const (
	allowed = `200 {"decision": "allow", "call": "c1", "args": {"command": "ls"}}`
	pending = `202 {"decision": "pending", "call": "c1"}`
	dropped = "dropped"
)

// listener gives its replies in turn, as "STATUS BODY", and the last one ever after. It stands for what a real daemon never sends.
type listener struct {
	Options
	url      string
	mutex    sync.Mutex
	requests []string // "METHOD PATH BODY"
}

func listen(t *testing.T, replies ...string) *listener {
	l := &listener{}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		l.mutex.Lock()
		reply := replies[min(len(l.requests), len(replies)-1)]
		l.requests = append(l.requests, r.Method+" "+strings.TrimPrefix(r.URL.EscapedPath(), "/v1/agents/ci")+" "+string(body))
		l.mutex.Unlock()
		var status int
		if _, err := fmt.Sscan(reply, &status); err != nil {
			panic(http.ErrAbortHandler)
		}
		w.Header().Set("Location", "/elsewhere")
		w.WriteHeader(status)
		fmt.Fprint(w, reply[3:])
	}))
	t.Cleanup(server.Close)
	l.url = server.URL
	l.Connection = file(t, "\ufeffurl: "+server.URL+"/\r\nagent: ci\r\ntoken: secret\r\n")
	return l
}

func (l *listener) seen() []string {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Clone(l.requests)
}

func file(t *testing.T, text string) string {
	path := filepath.Join(t.TempDir(), "file")
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func before(client, more string) string {
	name := "PreToolUse"
	if client == "gemini" {
		name = "BeforeTool"
	}
	return `{"hook_event_name": "` + name + `", "session_id": "s", "tool_name": "Bash", "tool_input": {"command": "ls"}` + more + `}`
}

func run(t *testing.T, client string, options Options, input string) (string, error) {
	var out strings.Builder
	err := clients[client].Run(t.Context(), options, strings.NewReader(input), &out)
	return strings.TrimSpace(out.String()), err
}

// denies checks that the client would read out as a no, with a reason that has this part.
func denies(t *testing.T, client, out, part string) {
	t.Helper()
	decision, reason := "hookSpecificOutput.permissionDecision", "hookSpecificOutput.permissionDecisionReason"
	if client == "gemini" {
		decision, reason = "decision", "reason"
	}
	if !json.Valid([]byte(out)) || gjson.Get(out, decision).Str != "deny" || !strings.Contains(gjson.Get(out, reason).Str, part) {
		t.Errorf("%s reads %q, want a deny with %q", client, out, part)
	}
}

func TestAnyReplyButAYesIsADeny(t *testing.T) {
	t.Parallel()
	for reply, part := range map[string]string{
		dropped: "cannot reach", "200": "not Assent's", "200 <html>": "not Assent's", `200 {"decision": "allow"`: "not Assent's",
		"200 {}": "no decision", "200 null": "no decision", `200 {"decision": "yes", "args": {}}`: "no decision", `200 {"decision": "allow"}`: "no decision",
		`200 {"decision": "deny"}`: "not approved", `401 {"error": "send a token"}`: "with that token", "404 page not found": "without /v1",
		"429": "429", "502 <html>": "Bad Gateway",
		"307" + allowed[3:]: "307", "500" + allowed[3:]: "500",
	} {
		for _, client := range Names() {
			l := listen(t, reply, allowed)
			out, err := run(t, client, l.Options, before(client, ""))
			if denies(t, client, out, part); err != nil || len(l.seen()) != 1 {
				t.Errorf("%q: %v after %q", reply, err, l.seen())
			}
		}
	}
}

func TestBadInputAndABadConnectionAreADeny(t *testing.T) {
	t.Parallel()
	l := listen(t, allowed)
	for _, client := range Names() {
		for input, part := range map[string]string{
			"": "not an event", `{"tool_name":`: "not an event", "[]": "not an event", before(client, "") + "{}": "not an event",
			before(client, `, "tool_name": ""`): "lacks", before(client, `, "tool_input": "ls"`): "lacks",
			before(client, `, "tool_input": {"content": "`+strings.Repeat("a", wire.MaxBody)+`"}`): "over the limit",
		} {
			out, _ := run(t, client, l.Options, input)
			denies(t, client, out, part)
		}
		for connection, part := range map[string]string{
			"": "url in", "url: " + l.url + "\nagent: ci": "token in", "url: assent.example\nagent: ci\ntoken: hush": "https://", "hush": "YAML or JSON",
		} {
			out, _ := run(t, client, Options{Connection: file(t, connection)}, before(client, ""))
			if denies(t, client, out, part); strings.Contains(out, "hush") {
				t.Errorf("the model is told the token: %s", out)
			}
		}
	}
	if len(l.seen()) > 0 {
		t.Errorf("asked %q", l.seen())
	}
}

type failingWriter struct{}

func (failingWriter) Write([]byte) (int, error) { return 0, io.ErrClosedPipe }

func TestWhereTheDenyMayGoUnreadTheProcessMustFail(t *testing.T) {
	t.Parallel()
	l := listen(t, allowed)
	for _, input := range []string{"{}", "null", before("gemini", "")} {
		out, err := run(t, "claude", l.Options, input)
		if denies(t, "claude", out, "not an event"); !errors.Is(err, ErrNoDecision) {
			t.Errorf("%s gives %v", input, err)
		}
	}
	if err := clients["claude"].Run(t.Context(), l.Options, strings.NewReader(""), failingWriter{}); !errors.Is(err, ErrNoDecision) {
		t.Errorf("a failed write gives %v", err)
	}
	crashing := clients["codex"]
	crashing.allow = func(event, wire.Answer) (output, error) { panic("a bug") }
	var out strings.Builder
	err := crashing.Run(t.Context(), l.Options, strings.NewReader(before("codex", "")), &out)
	if denies(t, "codex", out.String(), "a bug"); !errors.Is(err, ErrNoDecision) {
		t.Errorf("a panic gives %v", err)
	}
}

func TestTheDeadlineCoversInputThatNeverEnds(t *testing.T) {
	t.Parallel()
	in, keyboard := io.Pipe()
	defer keyboard.Close()
	var out strings.Builder
	if err := clients["gemini"].Run(t.Context(), Options{Deadline: time.Millisecond}, in, &out); err != nil {
		t.Fatal(err)
	}
	denies(t, "gemini", out.String(), "nobody answered")
}

func TestEachClientGetsAYesInItsOwnForm(t *testing.T) {
	t.Parallel()
	const (
		edited = `200 {"decision": "allow", "call": "c1", "edited": true, "args": {"command":"pwd","n":9007199254740993}}`
		noted  = `200 {"decision": "allow", "call": "c1", "args": {}, "notes": ["be brief"]}`
		edit   = `{"command":"pwd","n":9007199254740993}`
		start  = `{"hookSpecificOutput":{"hookEventName":"PreToolUse",`
	)
	withEdit := start + `"permissionDecision":"allow","updatedInput":` + edit +
		fmt.Sprintf(`,"additionalContext":%q}}`, "An owner edited this call before approving it. It ran with these arguments: "+edit)
	for _, c := range [][3]string{
		{"claude", allowed, start + `"permissionDecision":"allow"}}`},
		{"claude", edited, withEdit},
		{"claude", noted, start + `"permissionDecision":"allow","additionalContext":"be brief"}}`},
		{"codex", allowed, ""},
		{"codex", edited, withEdit},
		{"codex", noted, start + `"additionalContext":"be brief"}}`},
		{"gemini", allowed, `{"decision":"allow"}`},
		{"gemini", edited, `{"decision":"allow","hookSpecificOutput":{"hookEventName":"BeforeTool","tool_input":` + edit + `}}`},
	} {
		if out, err := run(t, c[0], listen(t, c[1]).Options, before(c[0], "")); out != c[2] || err != nil {
			t.Errorf("%s reads %s (%v), want %s", c[0], out, err, c[2])
		}
	}
}

func TestAnEditThatGeminiWouldNotFollowIsADeny(t *testing.T) {
	t.Parallel()
	l := listen(t, `200 {"decision": "allow", "call": "c1", "edited": true, "args": {"dir_path": "a"}}`, "409", "200 {}")
	out, _ := run(t, "gemini", l.Options, before("gemini", ""))
	denies(t, "gemini", out, `removed the argument "command"`)
	if seen := l.seen(); len(seen) != 3 || !strings.HasPrefix(seen[2], `POST /calls/c1/result {"ok":false`) {
		t.Errorf("the unused yes was not reported: %q", seen)
	}
}

func TestAnAcceptedAskIsFollowedUntilItIsRefused(t *testing.T) {
	t.Parallel()
	l := listen(t, pending, dropped, "404 no backend", "503", allowed)
	if out, _ := run(t, "gemini", l.Options, before("gemini", "")); out != `{"decision":"allow"}` {
		t.Errorf("after an outage the client reads %s", out)
	}
	id := func(request string) string { return gjson.Get(strings.TrimPrefix(request, "POST /asks "), "id").Str }
	if seen := l.seen(); id(seen[0]) == "" || id(seen[0]) != id(seen[4]) {
		t.Errorf("the requests are not one ask: %q", seen)
	}

	l = listen(t, pending, "401", allowed)
	out, _ := run(t, "claude", l.Options, before("claude", ""))
	if denies(t, "claude", out, "401"); !strings.HasPrefix(l.seen()[2], "DELETE /calls/c1") {
		t.Errorf("the ask was left open: %q", l.seen())
	}
}

func TestAYesThatComesAfterTheEndIsNotUsed(t *testing.T) {
	t.Parallel()
	ctx, cancel := context.WithCancel(t.Context())
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		cancel()
		fmt.Fprint(w, allowed[3:])
	}))
	defer server.Close()
	var out strings.Builder
	options := Options{Connection: file(t, fmt.Sprintf(`{"url": %q, "agent": "ci", "token": "secret"}`, server.URL))}
	_ = clients["claude"].Run(ctx, options, strings.NewReader(before("claude", "")), &out)
	denies(t, "claude", out.String(), "canceled")
}

func TestOnlyTheAgentsOwnRoutePasses(t *testing.T) {
	t.Parallel()
	const agent = `200 {"name": "ci", "outside": true, "servers": ["my-crm"], "decision": "deny", "reason": "asked"}`
	for _, c := range []struct {
		client, flag, tool, server, route string
		passes                            bool
	}{
		{"claude", "assent7", "mcp__assent7__my-crm__find", "", "", true},
		{"codex", "assent7", "mcp__assent7__my_crm__find", "", "", true},
		{"claude", "", "mcp__assent__my-crm__find", "", "", false},
		{"claude", "", "mcp____my-crm__find", "", "", false},
		{"claude", "assent7", "mcp__assent77__my-crm__find", "", "", false},
		{"claude", "assent7", "mcp__assent7___my-crm__find", "", "", false},
		{"claude", "assent7", "mcp__assent7__other__find", "", "", false},
		{"claude", "assent7", "mcp__assent7__my-crm2__find", "", "", false},
		{"claude", "assent7", "mcp__other__mcp__assent7__my-crm__find", "", "", false},
		{"gemini", "assent7", "mcp_assent7_my-crm__find", "assent7", "/v1/agents/ci/mcp", true},
		{"gemini", "assent7", "mcp_assent7_my-crm__find", "assent7", "/v1/agents/other/mcp", false},
		{"gemini", "assent7", "mcp_assent7_my-crm__find", "assent7_my-crm", "/mcp", false},
		{"gemini", "assent7", "mcp__assent7__my-crm__find", "", "", false},
	} {
		l := listen(t, agent)
		l.MCPServer = c.flag
		out, _ := run(t, c.client, l.Options, before(c.client, fmt.Sprintf(`, "tool_name": %q, "mcp_context": {"server_name": %q, "url": %q}`, c.tool, c.server, l.url+c.route)))
		if !c.passes {
			denies(t, c.client, out, "asked")
		} else if strings.Contains(out, "deny") {
			t.Errorf("%+v gives %s", c, out)
		}
	}
}

func TestResultsAndEndsAreReported(t *testing.T) {
	t.Parallel()
	for _, c := range [][3]string{
		{"claude", `"PostToolUse", "tool_use_id": "t", "tool_response": {"stdout": "a", "stderr": "b"}`, `result {"ok":true,"text":"a\nb","id":"t"}`},
		{"claude", `"PostToolUseFailure", "tool_use_id": "t", "error": "Exit code 1"`, `result {"ok":false,"text":"Exit code 1","id":"t"}`},
		{"codex", `"PostToolUse", "tool_use_id": "t", "tool_response": "a"`, `result {"ok":true,"text":"a","id":"t"}`},
		{"gemini", `"AfterTool", "tool_name": "sh", "tool_input": {}, "tool_response": {"llmContent": "Output: a\nExit Code: 1"}`,
			`result {"ok":false,"text":"Output: a\nExit Code: 1","tool":"sh","args":{}}`},
		{"codex", `"Stop", "last_assistant_message": "Done."`, `end {"report":"Done."}`},
		{"gemini", `"AfterAgent", "prompt_response": "Done."`, `end {"report":"Done."}`},
		{"claude", `"SessionEnd"`, `end {}`},
	} {
		l := listen(t, "200 {}")
		out, err := run(t, c[0], l.Options, `{"session_id": "a/../b", "hook_event_name": `+c[1]+`}`)
		if want := "POST /sessions/a%2F..%2Fb/" + c[2] + "\n"; out != "" || err != nil || !slices.Equal(l.seen(), []string{want}) {
			t.Errorf("%s prints %q (%v) and sends %q, want %q", c[0], out, err, l.seen(), want)
		}
	}
}

func transcriptLine(message, stop, id, tool, input string) string {
	return fmt.Sprintf(`{"type": "assistant", "message": {"id": %q, "stop_reason": %s, "content": [{"type": "tool_use", "id": %q, "name": %q, "input": %s}]}}`+"\n", message, stop, id, tool, input)
}

func TestTheLaterCallsOfAStepAreReadAsTheModelWritesThem(t *testing.T) {
	t.Parallel()
	e := event{Session: "s", CallID: "t2", Folder: "/srv", Transcript: filepath.Join(t.TempDir(), "transcript")}
	others := laterCalls(e, "assent7")
	transcript := ""
	for _, step := range []struct {
		written, want string
		more          bool
	}{
		{"", "", true},
		{strings.Repeat("x", 2*transcriptTail) + "\n" + transcriptLine("m0", `"tool_use"`, "t0", "Bash", `{"command": "echo t2"}`), "", true},
		{transcriptLine("m1", "null", "t1", "Bash", "{}") + transcriptLine("m1", "null", "t2", "Bash", "{}"), "", true},
		{transcriptLine("m1", "null", "t3", "Write", `{"file_path": "a"}`) + transcriptLine("m1", "null", "t4", "mcp__assent7__crm__find", "{}"), `t3{"file_path": "/srv/a"}`, true},
		{transcriptLine("other", `"tool_use"`, "t5", "Bash", "{}") + `{"type": "assistant", "message": {"id": "m1", "stop_reason": "tool_use"`, `t3{"file_path": "/srv/a"}`, true},
		{"}}\n" + transcriptLine("m1", `"tool_use"`, "t6", "Bash", "{}"), `t3{"file_path": "/srv/a"}t6{}`, false},
	} {
		if transcript += step.written; transcript != "" {
			if err := os.WriteFile(e.Transcript, []byte(transcript), 0o600); err != nil {
				t.Fatal(err)
			}
		}
		calls, more := others()
		got := ""
		for _, call := range calls {
			got += call.ID + string(call.Args)
		}
		if got != step.want || more != step.more {
			t.Errorf("after %.80q: %s and %v, want %s and %v", step.written, got, more, step.want, step.more)
		}
	}
}

func TestNotesWaitForANoWhereAYesCannotCarryThem(t *testing.T) {
	t.Parallel()
	for _, client := range Names() {
		l := listen(t, `200 {"decision": "deny", "reason": "not now", "notes": ["be brief"]}`)
		out, _ := run(t, client, l.Options, before(client, ""))
		denies(t, client, out, "not now\nbe brief")
		var ask wire.Ask
		if err := json.Unmarshal([]byte(strings.TrimPrefix(l.seen()[0], "POST /asks ")), &ask); err != nil || ask.NotesWithNo != (client == "gemini") {
			t.Errorf("%s sends %s", client, l.seen()[0])
		}
	}
}
