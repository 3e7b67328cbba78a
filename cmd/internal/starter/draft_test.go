package starter

import (
	"encoding/json"
	"maps"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/record"
)

const draftHead = "model: openai/m\nprompt: p\nowners: [U0A]\n"

// pasted is an agent whose file has taken its own draft.
type pasted struct {
	*Draft
	gate    *gate.Gate
	agent   *config.Agent
	unasked []string // own names, sorted
}

// paste drafts for the server s. The file is given as the inside of that server's entry, and the lines under tools.
func paste(t *testing.T, entry, facts string, tools []record.Tool) pasted {
	t.Helper()
	settings := config.DefaultSettings(t.TempDir())
	settings.AgentsDir = settings.Dir
	load := func(text string) (*gate.Gate, *config.Agent) {
		if err := os.WriteFile(settings.Dir+"/a.yaml", []byte(text), 0o600); err != nil {
			t.Fatal(err)
		}
		catalog := config.OpenCatalog(settings)
		agent, err := catalog.Agent("a")
		if err != nil {
			t.Fatalf("%v\n%s", err, text)
		}
		return gate.New(nil, settings, catalog), agent
	}
	file := draftHead + "servers: {s: {command: s, " + entry + "}}\ntools:\n" + facts
	gate, agent := load(file)
	p := pasted{Draft: NewDraft(agent, gate.Standings(agent, tools), false)}
	promised := gate.Standings(p.Pasted, tools)
	p.gate, p.agent = load(file + p.Tools + "rules:\n" + p.Rules)
	standings := p.gate.Standings(p.agent, tools)
	for i, tool := range standings {
		if tool.Asks != promised[i].Asks {
			t.Errorf("the draft miscounts %s", tool.Name)
		}
		if !tool.Asks {
			p.unasked = append(p.unasked, strings.TrimPrefix(tool.Name, "s."))
		}
	}
	slices.Sort(p.unasked)
	if again := NewDraft(p.agent, standings, false); again.Tools+again.Rules != "" {
		t.Errorf("a second draft is not empty:\n%s%s", again.Tools, again.Rules)
	}
	return p
}

func (p pasted) wantUnasked(t *testing.T, names string) {
	t.Helper()
	if want := slices.Sorted(strings.FieldsSeq(names)); !slices.Equal(p.unasked, want) {
		t.Errorf("these run unasked:\n%q\nwant:\n%q\n%s%s%q", p.unasked, want, p.Tools, p.Rules, p.Notes)
	}
}

func (p pasted) action(t *testing.T, tool, args string) string {
	t.Helper()
	explanation, err := p.gate.Explain(nil, "a", tool, args)
	if err != nil {
		t.Fatal(err)
	}
	return explanation.Action
}

// realTools reads a real server's tools, which `bash .ci/real examples` holds against the server itself.
func realTools(t *testing.T, server string) (tools []record.Tool) {
	t.Helper()
	data, err := os.ReadFile("testdata/" + server + ".jsonl")
	if err != nil {
		t.Fatal(err)
	}
	for line := range strings.Lines(string(data)) {
		var tool record.Tool
		if err := json.Unmarshal([]byte(line), &tool); err != nil {
			t.Fatal(err)
		}
		tools = append(tools, tool)
	}
	return tools
}

func TestTheDraftFreesARealServersReadsAndNothingElse(t *testing.T) {
	for server, c := range map[string]struct {
		lines int
		reads string
	}{
		"filesystem": {1, `read_file read_text_file read_media_file read_multiple_files list_directory list_directory_with_sizes
			list_allowed_directories directory_tree search_files get_file_info`},
		"github": {1, `search_repositories search_code search_issues search_users list_commits list_issues list_pull_requests get_file_contents
			get_issue get_pull_request get_pull_request_files get_pull_request_status get_pull_request_comments get_pull_request_reviews`},
		"playwright": {5, `browser_console_messages browser_find browser_network_requests browser_network_request browser_take_screenshot
			browser_snapshot browser_wait_for`},
		// Its search and its query claim to destroy, so they go on asking.
		"notion": {1, `API-get-user API-get-users API-get-self API-get-block-children API-retrieve-a-block API-retrieve-a-page API-retrieve-a-page-property
			API-retrieve-a-comment API-retrieve-a-data-source API-retrieve-a-database API-retrieve-page-markdown API-list-data-source-templates`},
	} {
		t.Run(server, func(t *testing.T) {
			tools := realTools(t, server)
			for _, entry := range []string{"", "reach: team, trust_annotations: true"} {
				p := paste(t, entry, "", tools)
				p.wantUnasked(t, c.reads)
				if lines := strings.Count(p.Tools+p.Rules, "\n"); lines > c.lines {
					t.Errorf("the draft takes %d lines:\n%s%s", lines, p.Tools, p.Rules)
				}
				if guessed := strings.Contains(p.Tools, "guessed from the name"); guessed != (server == "github") {
					t.Errorf("the draft does not mark just its guesses:\n%s", p.Tools)
				}
				if warnings := p.gate.Warnings(p.agent, tools); len(warnings) > 0 {
					t.Errorf("the pasted draft has warnings:\n%v", warnings)
				}
			}
		})
	}
}

func TestABrowsersReadAsksWhenItWouldSaveAFile(t *testing.T) {
	for _, entry := range []string{"", "reach: team, trust_annotations: true"} {
		p := paste(t, entry, "", realTools(t, "playwright"))
		for _, c := range [][3]string{
			{"s.browser_snapshot", `{"depth": 3, "target": "e1"}`, "allow"},
			{"s.browser_network_requests", `{"static": false, "filter": "/api"}`, "allow"},
			{"s.browser_snapshot", `{"filename": "agents/a.yaml"}`, "ask"},
			{"s.browser_network_request", `{"index": 1, "part": "response-body", "filename": ".env"}`, "ask"},
			{"s.browser_navigate", `{"url": "https://a.example"}`, "ask"},
		} {
			if got := p.action(t, c[0], c[1]); got != c[2] {
				t.Errorf("%s %s: %s, not %s", c[0], c[1], got, c[2])
			}
		}
	}
}

// madeUp returns tools of the server s, from their names and the properties of their schemas.
func madeUp(claims *record.Claims, properties map[string]string) (tools []record.Tool) {
	for _, name := range slices.Sorted(maps.Keys(properties)) {
		schema := `{"$defs": {"P": {"properties": {"url": {}, "next": {"$ref": "#/$defs/P"}}}}, "properties": {` + properties[name] + `}}`
		tools = append(tools, record.Tool{Name: "s." + name, Schema: json.RawMessage(schema), Claims: claims})
	}
	return tools
}

func TestAToolThatCanOpenAnAddressIsNeverFreed(t *testing.T) {
	properties := map[string]string{
		"get_time": `"zone": {"type": "string"}`, "get_id": `"include_url": {"type": "boolean"}`,
		"get_page": `"pageUrl": {"type": "string"}`, "get_many": `"targets": {"type": "array", "items": {"type": "string", "format": "uri"}}`,
		"get_source": `"source": {"type": "string", "description": "A path or URL"}`, "get_nested": `"params": {"$ref": "#/$defs/P"}`,
		"get_either": `"link": {"anyOf": [{"type": "string"}, {"type": "null"}]}`, "get_value": `"script": {"type": "string"}`,
		"navigate": `"to": {"type": "string"}`,
	}
	readOnly := &record.Claims{ReadOnly: true, OpenWorld: true}
	paste(t, "", "", madeUp(nil, properties)).wantUnasked(t, "get_time get_id")
	paste(t, "reach: team, trust_annotations: true", "", madeUp(readOnly, properties)).wantUnasked(t, "get_time get_id")
	p := paste(t, "", "", madeUp(readOnly, properties))
	p.wantUnasked(t, "get_time get_id")
	if len(p.Notes) != 7 {
		t.Errorf("the notes are %q", p.Notes)
	}
}

func TestNeitherAGuessNorAGlobFreesAWrite(t *testing.T) {
	properties := map[string]string{"get_report": `"output_path": {"type": "string", "default": "report.pdf"}`, "list_rows": `"sql": {"type": "string"}`}
	for name := range strings.FieldsSeq("get_a get_b get_or_make search_replace search_a mark_read wipe_list read_query list_a list_b s_find_a find_{a,b} findC") {
		properties[name] = ""
	}
	p := paste(t, "", "", madeUp(nil, properties))
	p.wantUnasked(t, "get_a get_b search_a list_a list_b s_find_a find_{a,b} findC")
	if got := p.action(t, "s.find_a", "{}"); got != "ask" {
		t.Errorf("a tool that is not listed gets %s", got)
	}
	paste(t, "", "", madeUp(&record.Claims{ReadOnly: true}, map[string]string{"browser_click": "", "get_merge_status": ""})).wantUnasked(t, "get_merge_status")
}

func TestADraftUsesNoGlobWhereToolsAreLeftOut(t *testing.T) {
	if p := paste(t, "only: [get_a, get_b]", "", madeUp(nil, map[string]string{"get_a": "", "get_b": ""})); strings.Contains(p.Tools, "*") {
		t.Errorf("drafted:\n%s", p.Tools)
	}
}

func TestADraftKeepsWhatTheFileSays(t *testing.T) {
	tools := madeUp(nil, map[string]string{"get_a": "", "get_b": "", "get_c": ""})
	paste(t, "", "  s.get_a: {title: look}\n  s.get_b: {reversibility: irreversible}\n  s.get_c: {reach: external}\n", tools).wantUnasked(t, "get_a")
	paste(t, "reach: external", "", tools).wantUnasked(t, "")
}
