package outside

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/outside"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/store"
)

// wroteOnly checks the server's own record, and the folder.
func (s site) wroteOnly(paths ...string) {
	s.T.Helper()
	entries, err := os.ReadDir(s.Files)
	s.Must(err)
	if ran := s.Ran("write", "path"); !slices.Equal(ran, paths) || len(entries) != len(paths) {
		s.T.Errorf("the server wrote %q, and the folder has %v; want %q", ran, entries, paths)
	}
}

// approvesInVain taps a copy of a card whose call is being withdrawn.
func (s site) approvesInVain(card slacksim.Message) {
	s.T.Helper()
	s.reaches(callOnCard(card), record.Cancelled)
	s.Tap(card, "approve")
}

func TestTheRouteRunsAYesAndTellsANo(t *testing.T) {
	for _, revision := range []string{"old", "new"} {
		t.Run(revision, func(t *testing.T) {
			s := serve(t, "rules:\n  - {tool: office.search, action: allow}\n  - {tool: office.move, action: block, reason: never}")
			client, name := mcpClient{site: s}, "New Client"
			if revision == "old" {
				client, name = s.connect(), "Test Client"
			}
			listed := client.begin(1, "tools/list", "").result()
			if names := listed.Get("tools.#.name").Raw; !strings.Contains(names, `"office__write"`) || strings.Contains(names, "move") ||
				listed.Get("resultType").Exists() != (revision == "new") {
				t.Errorf("the list is %s", listed)
			}
			s.mentions(client.call("office__search", `{"query":"a"}`).succeeds(), "2 messages match")

			yes, no := client.call("office__refund", `{"order":9007199254740993}`), client.write("no.txt")
			card := s.Card("9007199254740993")
			s.mentions(card.Shown(), name)
			s.Decline(s.Card("no.txt"), `use "b.txt"`)
			no.fails("NOT RUN", `use "b.txt"`)
			client.write("no.txt").fails("NOT RUN", "declined this same call")
			s.Tap(card, "approve")
			s.mentions(yes.succeeds(), "order 9007199254740993")

			client.call("office__move", `{"source":"a","destination":"b"}`).fails("NOT RUN", "never")
			client.call("office__write", `{"path":7}`).fails("NOT RUN", "path")
			client.call("office__burn", `{}`).fails("NOT RUN", "no tool named")
			s.wroteOnly()
			if len(s.Calls("")) != 2 {
				t.Errorf("the server got %v", s.Calls(""))
			}
		})
	}
}

func TestTheRoutePassesToolsAndResultsOnByteForByte(t *testing.T) {
	const (
		definition = `"title":"<Odd> \u00e9","inputSchema":{"type":"object","properties":{"n":{"maximum":9007199254740993}}},"execution":{"taskSupport":"optional"},"x-new":[1.50]}`
		result     = `{"x-new":1e400,"content":[{"type":"hologram","data":{"depth":9007199254740993}},{"type":"text","text":"<a> & \u00e9 \ud83d"}],"structuredContent":{"z":1.10,"a":9007199254740993}}`
		failure    = `{"isError":true,"content":[],"_meta":{"code":7}}`
		key        = "sk-0123456789abcdef"
	)
	long := `{"content":[{"type":"text","text":"` + strings.Repeat("x", 300_000) + `"}]}`
	odd := httptest.NewServer(toolsim.Verbatim{
		Tools: []string{`{"name":"odd",` + definition, `{"name":"fails"}`, `{"name":"long"}`, `{"name":"refuses"}`, `{"name":"tells"}`},
		Results: map[string]string{
			"odd": strings.Replace(result, ",", ",\n  ", 1), "fails": failure, "long": long, "tells": `{"content":[{"type":"text","text":"my key is ` + key + `"}]}`,
		},
	})
	t.Cleanup(odd.Close)
	s := serve(t, fmt.Sprintf("servers:\n  x: {url: %q, headers: {Authorization: Bearer %s}}\nrules:\n  - {tool: x.*, action: allow}", odd.URL, key))
	client := s.connect()
	listed := client.begin(1, "tools/list", "").result()
	s.mentions(listed.Raw, `{"name":"x__odd",`+definition, `{"name":"x__fails","inputSchema":{"type":"object"}}`)
	for tool, want := range map[string]string{"x__odd": result, "x__fails": failure, "x__long": long} {
		if got := client.call(tool, "null").result().Raw; got != want {
			t.Errorf("%s returns %.300s, want %.300s", tool, got, want)
		}
	}
	client.call("x__refuses", "{}").fails("it has no answer to that")
	if told := client.call("x__tells", "{}").succeeds(); told != "my key is [secret]" {
		t.Errorf("the client read %q", told)
	}
	s.mentions(mcpClient{site: s}.begin(1, "server/discover", "").result().Raw, "2026-07-28", "Read before you write.")
}

func TestTheRouteTellsOfAnEditAndShowsAPreview(t *testing.T) {
	s := serve(t, "tools:\n  office.search: {reversibility: read}\n  office.write: {preview: {tool: office.search, args: {query: \"{args.path}\"}}}")
	call := s.connect().write("a.txt")
	card := s.Card("2 messages match")
	form, err := s.Slack.As(rig.Owner).Open(s.Ctx, card, "more", slacksim.Choose("Edit"))
	s.Must(err)
	_, err = s.Slack.As(rig.Owner).Submit(s.Ctx, form, slacksim.Form{Text: map[string]string{"path": "b.txt"}})
	s.Must(err)
	s.Tap(s.Card(`2 messages match "b.txt"`), "approve")
	s.mentions(call.result().Get("content.1.text").Str, "An owner edited", `"path":"b.txt"`)
	s.wroteOnly("b.txt")
}

func TestACallWhoseCallerHasGoneNeverRuns(t *testing.T) {
	s := serve(t, "")
	other := s.at(s.Serve())
	for name, leave := range map[string]func(*mcpRequest){
		"hangs-up": func(r *mcpRequest) { r.body.Close() },
		"cancels": func(r *mcpRequest) {
			r.through(other).cancel(r.id)
			r.fails("NOT RUN", "withdrawn")
		},
		"ends-its-session": func(r *mcpRequest) {
			if ended := r.through(other).do(s.Ctx, http.MethodDelete, ""); ended.status != http.StatusNoContent {
				t.Errorf("DELETE gets %d", ended.status)
			}
			r.fails("NOT RUN")
			if late := r.write("afterwards"); late.status != http.StatusNotFound || rig.Read(s.Rig, store.Asks("bea").Count) > 0 {
				t.Errorf("a call in the ended session gets %d, or asks", late.status)
			}
		},
	} {
		call := s.connect().write(name)
		card := s.Card(name)
		leave(call)
		s.approvesInVain(card)
	}

	client, bystander := s.connect(), s.connect()
	client.through(other).cancel(7)
	const params = `"name":"office__write","arguments":{"path":%q}`
	stays := bystander.begin(7, "tools/call", fmt.Sprintf(params, "stays"))
	client.begin(7, "tools/call", fmt.Sprintf(params, "overtaken")).fails("NOT RUN")
	s.Tap(s.Card("stays"), "approve")
	stays.succeeds()
	bystander.cancel(7)
	s.wroteOnly("stays")
}

func TestAReadyCallIsNotSentOnceItsCallerHasGone(t *testing.T) {
	s := serve(t, "rules:\n  - {tool: office.*, action: allow}")
	client := s.connect()
	busy := client.call("office__wait", `{"name":"go"}`)
	s.Until("the server to be busy", func() bool { return len(s.Calls("wait")) == 1 })
	run := rig.Read(s.Rig, store.LiveRuns("bea").Members)[0]
	queued := client.write("gone.txt")
	s.reaches(record.CallID(run, 2, 1), record.Ready)
	queued.body.Close()
	s.reaches(record.CallID(run, 2, 1), record.Cancelled)

	s.Must(os.WriteFile(filepath.Join(s.Files, "go"), nil, 0o600))
	busy.succeeds()
	s.Must(os.Remove(filepath.Join(s.Files, "go")))
	client.write("next.txt").succeeds()
	s.wroteOnly("next.txt")
	client.do(s.Ctx, http.MethodDelete, "")
	s.Ended(run)
}

// The rig's own connection takes no jobs and sends no heartbeat, as a replica that died just after its commit.
func TestNoOtherReplicaSendsADeadOnesCall(t *testing.T) {
	s := serve(t, "rules:\n  - {tool: office.*, action: allow}")
	s.connect().write("alive.txt").succeeds()
	run := rig.Read(s.Rig, store.Run(rig.Read(s.Rig, store.LiveRuns("bea").Members)[0]).OrNew)
	call, err := s.App.Outside.Raise(s.Ctx, outside.Question{
		Agent: "bea", Session: "dead", Via: record.ViaMCP, Waiter: "gone", Tool: "office.write", Args: `{"path":"dead.txt"}`,
		BriefID: run.Brief, Brief: rig.Read(s.Rig, store.Brief(run.Brief).OrNew),
	})
	s.Must(err)
	if call.State != record.Ready {
		t.Fatalf("the call is %s", call.State)
	}
	s.reaches(call.ID, record.Cancelled)
	s.wroteOnly("alive.txt")
}

func TestTheRouteGoesByToolsAsTheyAreNow(t *testing.T) {
	hosted, err := toolsim.StartHTTP(toolsim.Options{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(hosted.Stop)
	s := serve(t, "")
	s.outsideAgent("bea", token, fmt.Sprintf("servers:\n  office: %s\n  hosted: {url: %q}\nrules:\n  - {tool: '*.search', action: allow}", s.Office(), hosted.URL()))
	client := s.connect()
	client.call("hosted__search", `{"query":"a"}`).succeeds()
	hosted.Stop()
	client.call("hosted__search", `{"query":"b"}`).fails("NOT RUN", "hosted")
	client.call("office__search", `{"query":"c"}`).succeeds()
	s.mentions(s.expect(http.StatusOK, http.MethodPost, "/mcp", `{"jsonrpc":"2.0","id":1,"method":"tools/list"}`), "error", "hosted")

	s.outsideAgent("bea", token, "review: optional\nservers:\n  office: "+strings.Replace(s.Office(), "{", "{except: [search], ", 1))
	client.call("office__search", `{"query":"d"}`).fails("no tool named")
	s.mentions(client.begin(1, "tools/list", "").result().Raw, record.ReviewArgument)
	if ran := s.Ran("", "query"); !slices.Equal(ran, []string{"c"}) {
		t.Errorf("the server got %v", s.Calls(""))
	}
}

func TestAStoppingReplicaAnswersItsCallers(t *testing.T) {
	s := serve(t, "rules:\n  - {tool: office.wait, action: allow}")
	client := s.connect()
	started, waiting := client.call("office__wait", `{"name":"go"}`), client.write("a.txt")
	card := s.Card("a.txt")
	s.Until("the call to start", func() bool { return len(s.Calls("wait")) == 1 })
	go s.replica.Stop()
	waiting.fails("NOT RUN", "shutting down")
	s.Must(os.WriteFile(filepath.Join(s.Files, "go"), nil, 0o600))
	started.succeeds()
	s.replica.Stop()

	s.Must(os.Remove(filepath.Join(s.Files, "go")))
	s.Serve()
	s.approvesInVain(card)
	s.wroteOnly()
}

func TestASessionKeepsItsStatefulServerOnAnyReplica(t *testing.T) {
	s := serve(t, "")
	replicas := []site{s, s.at(s.Serve())}
	s.outsideAgent("bea", token, "servers:\n  office: "+strings.Replace(s.Office(), "{", "{stateful: true, ", 1))
	client := s.connect()
	for i := range 4 {
		query := fmt.Sprint("query-", i)
		s.mentions(client.through(replicas[i%2]).call("office__search", `{"query":"`+query+`"}`).succeeds(), query)
	}
	asked := client.through(replicas[1]).write("a.txt")
	s.Tap(s.Card("a.txt"), "approve")
	asked.succeeds()
	s.connect().call("office__search", `{"query":"another session"}`).succeeds()

	calls := s.Calls("")
	for i, call := range calls {
		if own := i < 5; own != (call.PID == calls[0].PID) || len(calls) != 6 {
			t.Fatalf("the calls went to %v", calls)
		}
	}
}

func TestARoutedSessionHearsANoteOnce(t *testing.T) {
	s := serve(t, "")
	client := s.connect()
	s.CLI("notes", "add", "bea", "never on Fridays")
	s.mentions(client.call("office__search", `{"query":"a"}`).result().Get("content.1.text").Str, "[Assent]", "never on Fridays")
	if next := client.call("office__search", `{"query":"b"}`).result(); next.Get("content.#").Int() != 1 {
		t.Errorf("the next result is %s", next)
	}
}

func TestANamedSessionOutlastsItsConnections(t *testing.T) {
	s := serve(t, "")
	first, second, unnamed := s.connect(), s.connect(), s.connect()
	first.query, second.query = "?session=job-42", "?session=job-42"
	call := first.write("a.txt")
	s.Decline(s.Card("job-42"), "no")
	call.fails("NOT RUN")
	if ended := first.do(s.Ctx, http.MethodDelete, ""); ended.status != http.StatusMethodNotAllowed {
		t.Errorf("DELETE gets %d", ended.status)
	}
	second.write("a.txt").fails("declined this same call")
	call = unnamed.write("a.txt")
	s.Tap(s.Card("a.txt"), "approve")
	call.succeeds()
	s.wroteOnly("a.txt")
}

func TestTheRouteSaysWhatIsWrong(t *testing.T) {
	s := serve(t, "")
	for _, c := range []struct {
		body, words string
		status      int
	}{
		{``, "not JSON", 400},
		{`{"jsonrpc":"2.0",`, "not JSON", 400},
		{`null`, "one JSON-RPC message", 400},
		{`[{"jsonrpc":"2.0","id":1,"method":"ping"}]`, "batches", 400},
		{`{"id":1,"method":"ping"}`, "2.0", 400},
		{`{"jsonrpc":"2.0","id":{},"method":"ping"}`, "string or a number", 400},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":7}}`, "params.name", 400},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/call"}`, "params.name", 200},
		{`{"jsonrpc":"2.0","id":1,"method":"prompts/list"}`, "only tools", 200},
		{`{"jsonrpc":"2.0","id":1,"method":"tools/list","params":{"_meta":{"io.modelcontextprotocol/protocolVersion":"2031-01-01"}}}`, "2026-07-28", 400},
	} {
		s.mentions(gjson.Get(s.expect(c.status, http.MethodPost, "/mcp", c.body), "error.message").Str, c.words)
	}
	s.mentions(s.expect(http.StatusOK, http.MethodPost, "/mcp", "\ufeff"+`{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}`), `"id":9007199254740993`)
	s.expect(http.StatusMethodNotAllowed, http.MethodGet, "/mcp", "")
	if got := s.request(s.Ctx, "wrong", http.MethodPost, mcpPath, `{}`); got.status != http.StatusUnauthorized {
		t.Errorf("a wrong token gets %d", got.status)
	}
	client := s.connect()
	s.Write("bea", "outside: [")
	client.write("a.txt").fails("NOT RUN", "broken")
	s.wroteOnly()
}
