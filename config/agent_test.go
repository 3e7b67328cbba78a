package config

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"reflect"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf16"
)

// head is four lines of a sound agent file.
const head = "model: ollama/llama3\nprompt: Work.\nowners: [U0OWNER]\nservers: {mail: {command: mail-server}}\n"

var defaults = DefaultSettings("/srv/assent")

func mustParse(t testing.TB, text string) *Agent {
	t.Helper()
	agent, err := ParseAgent("bea.yaml", []byte(text), defaults)
	if err != nil {
		t.Fatalf("%v\nin:\n%s", err, text)
	}
	return agent
}

func read(t testing.TB, path string) string {
	t.Helper()
	data, err := os.ReadFile(path)
	must(t, err)
	return string(data)
}

func write(t testing.TB, path, text string) string {
	t.Helper()
	must(t, os.WriteFile(path, []byte(text), 0o644))
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func same[T any](t testing.TB, got, want T) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		t.Errorf("got:\n%+v\nwant:\n%+v", got, want)
	}
}

func mentions(t testing.TB, err error, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if err == nil || !strings.Contains(err.Error(), part) {
			t.Errorf("want an error with %q, got: %v", part, err)
		}
	}
}

func inUTF16(text string, order binary.AppendByteOrder) string {
	var data []byte
	for _, unit := range utf16.Encode([]rune("\ufeff" + text)) {
		data = order.AppendUint16(data, unit)
	}
	return string(data)
}

func TestEveryKeyIsRead(t *testing.T) {
	t.Setenv("BEA_TOKEN", "bea-0123456789")
	agent, err := LoadAgent("testdata/bea.yaml", defaults)
	must(t, err)
	same(t, agent.Location.String(), "Europe/Madrid")
	same(t, ruleLines(agent.Rules), []string{
		`{tool: mail.search, action: allow}`,
		`{tool: "mail.delete*", action: block, reason: "never delete mail"}`,
		`{tool: crm.refund, when: {amount: {min: 500, max: 1e4}}, action: always_ask}`,
		`{tool: mail.send, when: {to: {domain: "acme.example"}}, action: notify, hold: 1m}`,
		`{tool: mail.send, when: {draft: {eq: false}, file.path: {glob: ["a/**", "*.pdf"], matches: "^\\w", present: true}, ` +
			`subject: {any: true}, to: {in: ["ana@partner.example"]}}, other_args: forbid, action: allow, ceiling: 50}`,
	})
	same(t, []int{agent.Tools[0].Line, agent.Rules[0].Line, agent.Rules[4].Line}, []int{34, 47, 51})
	same(t, apartFromRules(agent), Agent{
		Name: "bea", Model: "anthropic/claude-sonnet-5-5", Prompt: "Sort my inbox and answer what needs an answer.",
		Schedule: []string{"0 8 * * 1-5"}, Timezone: "Europe/Madrid", Owners: []string{"U0OWNER", "ana@acme.example", "@support"},
		Channel: "#approvals", AskTimeout: 45 * time.Minute, GrantTTL: 7 * 24 * time.Hour, Ceiling: 20, Review: ReviewOff,
		AskBudget: new(5), OwnerHours: "Mon-Fri 08:00-18:00", Report: ReportProblems, CatchUp: 2 * time.Hour,
		MaxSteps: 10, MaxTokens: 9000, MaxLiveRuns: 2, Token: "bea-0123456789",
		Servers: map[string]Server{
			"mail": {Command: "npx", Args: []string{"--port", "8080"}, Env: map[string]string{"Mail_Token": "bea-0123456789"},
				Only: []string{"search", "send"}, Timeout: 2 * time.Minute, Concurrency: 1},
			"crm": {URL: "https://crm.example/mcp", Headers: map[string]string{"Authorization": "Bearer bea-0123456789"},
				Timeout: 90 * time.Second, Concurrency: 4, TrustAnnotations: true},
		},
		Tools: []ToolFacts{
			{Tool: "mail.send", Title: `send "{args.subject}" to {preview.name}`, Reversibility: Irreversible, Reach: External, MayVary: []string{},
				Objects: "to", Secret: []string{"api_key"}, Preview: &CallTemplate{"mail.search", json.RawMessage(`{"to":"{args.to}","dryRun":true}`)}},
			{Tool: "crm.*", Undo: &CallTemplate{"crm.restore", json.RawMessage(`{"id":"{result.id}"}`)}},
		},
		Path: "testdata/bea.yaml", Secrets: []string{"bea-0123456789"},
	})
}

func TestAgentDefaults(t *testing.T) {
	same(t, apartFromRules(mustParse(t, "model: ollama/llama3\nprompt: Use ${HOME}.\nowners: U0OWNER\nrules:\n")), Agent{
		Name: "bea", Model: "ollama/llama3", Prompt: "Use ${HOME}.", Timezone: "UTC", Owners: []string{"U0OWNER"},
		AskTimeout: 30 * time.Minute, GrantTTL: 24 * time.Hour, ProposeAfter: 3, Ceiling: 50, Review: ReviewOptional, Report: ReportAlways,
		CatchUp: time.Hour, MaxSteps: 25, MaxTokens: 500000, MaxLiveRuns: 1, Servers: map[string]Server{}, Path: "bea.yaml",
	})
}

func ruleWhen(condition string) string {
	return head + "rules: [{tool: mail.send, action: block, when: {x: " + condition + "}}]\n"
}

func withServer(server string) string {
	return strings.Replace(head, "{command: mail-server}", server, 1)
}

// badAgent is a file with exactly one fault.
type badAgent struct {
	text string
	line int
	want string
}

// badShapes are the faults that the JSON Schema can see too.
var badShapes = []badAgent{
	{"model: ollama/x\nprompt: Work.\n", 1, "owners is missing"},
	{"model: ollama/x\nprompt: Work.\nowners: []\n", 3, "at least one owner"},
	{"model: ollama/x\nprompt: Work.\nowner: U0OWNER\n", 3, `did you mean "owners"`},
	{"model: ollama/x\nprompt: Work.\nowners: ana\n", 3, "names nobody"},
	{"model: llama3\nprompt: Work.\nowners: U1\n", 1, "PROVIDER/MODEL"},
	{"- model: ollama/x\n", 1, "expected keys and values"},
	{head + "name: a b", 5, "cannot be a name"},
	{head + "channel: #approvals", 5, "in quotes if it starts with #"},
	{head + "channel: approvals", 5, "not a channel"},
	{head + "ask_timeout: 30", 5, "no unit"},
	{head + "max_steps: 0", 5, "1 or more"},
	{head + "review: requird", 5, `did you mean "required"`},
	{head + "tools: {mail.send: {reach: public}}", 5, "private, team, external"},
	{head + "tools: {mail.send: {may_vary: }}", 5, "write []"},
	{head + "tools: {mail.send: {undo: {args: {}}}}", 5, "tool is missing"},
	{head + "rules:\n- {tool: mail.send}", 6, "action is missing"},
	{head + "rules:\n- {tool: mail.send, action: deny}", 6, "always_ask, block"},
	{head + "rules:\n- {tool: mail.send, action: allow, hold: 1m}", 6, "only a notify rule"},
	{head + "rules:\n- {tool: mail.send, action: ask, ceiling: 5}", 6, "only an allow or notify"},
	{head + "rules:\n- tool: mail.send\n  action: allow\n  when:\n", 8, "cover every call"},
	{ruleWhen("{}"), 5, "condition is empty"},
	{ruleWhen("{in: []}"), 5, "list is empty"},
	{ruleWhen("{any: false}"), 5, "requires nothing"},
	{ruleWhen("{domian: a.example}"), 5, `did you mean "domain"`},
	{ruleWhen(`{min: "5"}`), 5, "no quotes"},
	{head + "model_options: [a]", 5, "expected keys and values"},
	{head + "model_options: {stream: true}", 5, "cannot set this"},
	{head + "model_options: {mcp_servers: []}", 5, "the gate sees every call"},
	{head + "model_options: {messages.0.content: a}", 5, "nest fields"},
	{withServer("{command: a, sandbox: true}"), 4, "{} for none"},
	{withServer("{command: a, sandbox: {wirte: [a]}}"), 4, `did you mean "write"`},
	{withServer("{command: a, stateful: yes please}"), 4, "true or false"},
	{withServer("{url: 'http://b', oauth: {grant: password}}"), 4, "client_credentials"},
	{withServer("{}"), 4, "neither command nor url"},
	{withServer("{command: a, url: 'http://b'}"), 4, "keep one"},
	{withServer("{command: a, only: []}"), 4, "list is empty"},
	{withServer("{url: 'http://b', type: sse}"), 4, "streamable HTTP address"},
	{withServer("{url: 'http://b', type: ws}"), 4, "stdio, http"},
	{withServer("{command: a, timeout: 15000}"), 4, "write 15s if it is in milliseconds, or 15000s if it is in seconds"},
	{withServer("{command: a, timeout: 60}"), 4, "write 60s"},
	{withServer("{command: a, envFile: .env}"), 4, "list those that it needs under env"},
	{withServer("{url: 'http://b', oauth: {tokenUrl: 'http://c'}}"), 4, "OAuth metadata"},
}

var badMeanings = []badAgent{
	{"model: antropic/x\nprompt: Work.\nowners: U1\n", 1, `did you mean "anthropic"`},
	{head + "timezone: Local", 5, "IANA"},
	{head + "schedule:\n- '@daily'\n- 0 8 * *", 7, "five fields"},
	{head + "owner_hours: 9-5", 5, "24-hour times"},
	{head + "max_steps: 010", 5, "plain digits"},
	{head + "token: ${ASSENT_TEST_UNSET}", 5, "${ASSENT_TEST_UNSET} is not set"},
	{head + "token: ${A:?b}", 5, "only ${NAME}, "},
	{head + "token: ${A:-${B}}", 5, "only ${NAME}, "},
	{head + "token: ${input:key}", 5, "put the value in .env"},
	{head + "mcpServers: {}", 5, "the same as servers on line 4"},
	{withServer("{url: 'http://b', httpUrl: 'http://c'}"), 4, "the same as url"},
	{withServer("{command: a, includeTools: []}"), 4, "list is empty"},
	{withServer("{command: a, concurrency: 1,000}"), 4, "a comma ends a value"},
	{withServer("{command: a, excludeTools: delete}"), 4, "expected a list"},
	{withServer("{command: a, disabled: 'true please'}"), 4, "true or false"},
	{withServer("{command: a, sandboxEnabled: true}"), 4, "outside a sandbox"},
	{withServer("{command: a, sandboxEnabled: true, sandbox: {filesystem: {denyRead: [a]}}}"), 4, `unknown key "filesystem"`},
	{withServer("{url: 'http://b', authProviderType: google_credentials}"), 4, "OAuth only"},
	{withServer("{url: 'http://b', headers: {authorization: a}, oauth: {}}"), 4, "one way to log in"},
	{withServer("{url: 'http://b', oauth: {redirect_uri: 'https://b.example:443/back'}}"), 4, "loopback"},
	{withServer("{url: 'http://b', oauth: {callbackPort: 70000}}"), 4, "loopback"},
	{withServer("{command: a,\n // \"args\": [b],\n}"), 5, "starts with #, not //"},
	{head + "prompt: Again.", 5, "already on line 2"},
	{head + "---\nname: two", 5, "second document"},
	{head + "name: !!binary YQ==", 5, "tag"},
	{head + "rules: &r [*r]", 5, "its own anchor"},
	{head + "tools: {mial.send: {}}", 5, `did you mean "mail"`},
	{head + "tools: {mail.send: {title: 'send {result.id}'}}", 5, "{args.NAME} or {preview.NAME}"},
	{head + "tools: {mail.send: {undo: {tool: mail.a, args: {a: ['{arg.id}']}}}}", 5, "{args.NAME} or {result.NAME}"},
	{head + "tools: {mail.send: {undo: {tool: mail.a, args: {a: {args.id}}}}}", 5, "in quotes"},
	{head + "tools: {mail.send: {undo: {tool: 'mail.*'}}}", 5, "name one tool"},
	{head + "rules: [{tool: send, action: block}]", 5, "SERVER.TOOL"},
	{head + "rules: [{tool: 'delete*', action: block}]", 5, "no server is named"},
	{ruleWhen("010"), 5, "number or text"},
	{ruleWhen("+34600111222"), 5, "number or text"},
	{ruleWhen("no"), 5, "boolean or text"},
	{ruleWhen("{matches: '('}"), 5, "RE2"},
	{ruleWhen("{glob: '[a'}"), 5, "not a valid glob"},
	{ruleWhen("{domain: '@a.example'}"), 5, "not a domain"},
	{ruleWhen("{min: 9007199254740993, max: 9007199254740992}"), 5, "above max"},
	{ruleWhen("{min: 1e999999999, max: 1}"), 5, "out of range"},
	{head + "model_options: {Messages: []}", 5, "cannot set this"},
	{head + "tools: {mail.send: {failed_if: '('}}", 5, "RE2"},
	{withServer("{url: 'http://b', sandbox: {}}"), 4, "only a command"},
	{withServer("{url: 'http://b', cwd: a}"), 4, "does not use this key"},
	{withServer("{command: a, sandbox: {write: ['']}}"), 4, "name a folder"},
	{withServer("{command: a, oauth: {client_id: a}}"), 4, "does not use this key"},
	{withServer("{url: 'http://b', oauth: {client_secret: a}}"), 4, "no client_id"},
	{withServer("{url: 'http://b', oauth: {grant: client_credentials, client_id: a}}"), 4, "needs both"},
	{withServer("{url: 'http://b', oauth: {params: {state: a}}}"), 4, "sets state itself"},
	{withServer(`{url: 'http://b', headers: {A: "a\nb"}}`), 4, "line break"},
	{withServer("{url: crm.example}"), 4, "https://"},
	{withServer("{command: a, type: http}"), 4, "has type stdio"},
	{withServer("{command: a, headers: {A: b}}"), 4, "does not use this key"},
	{withServer("{command: a, env: {A: ${B}}}"), 4, `put quotes around "${NAME}"`},
	{head + "channel: “C0APPROVALS”", 5, "curly quotes"},
	{head + "channel:\u00a0C0APPROVALS\n", 5, "non-breaking"},
	{head + "rules:\n\u00a0\u00a0- {tool: mail.send, action: ask}\n", 6, "non-breaking"},
	{head + "tools:\n\tmail.send: {}\n", 6, "indent with spaces"},
	{head + "schedule: */5 * * * *\n", 5, "put quotes"},
	{"```yaml\n" + head + "```\n", 1, "code fence"},
	{head + "schedule: @daily\n", 5, "put quotes"},
	{head + "name: a: b\n", 5, "put quotes"},
	{head + "rules:\n  - tool: mail.a\n    action: ask\n  - tool: mail.b\n   action: ask\nname: a\n", 9, "indentation"},
	{head + "# caf\xe9", 5, "save the file as UTF-8"},
	{head + strings.Repeat("#", 1<<20), 1, "over 1 MiB"},
	{head + "name: " + strings.Repeat("[", 200) + strings.Repeat("]", 200), 5, "nested"},
	{head + aliasBomb(), 5, "aliases expand"},
}

func aliasBomb() string {
	bomb := "rules: [&a0 x"
	for i := range 40 {
		bomb += fmt.Sprintf(", &a%d [*a%d, *a%[2]d, *a%[2]d]", i+1, i)
	}
	return bomb + "]"
}

func TestEachFaultHasItsLineAndFix(t *testing.T) {
	for _, c := range slices.Concat(badShapes, badMeanings) {
		agent, err := ParseAgent("bea.yaml", []byte(c.text), defaults)
		faults, _ := errors.AsType[Faults](err)
		if agent != nil || len(faults) != 1 || faults[0].Line != c.line || !strings.Contains(faults[0].Message, c.want) {
			t.Errorf("%.300q:\nwant one fault on line %d with %q, got:\n%v", c.text, c.line, c.want, err)
		}
	}
}

func TestAllFaultsComeAtOnce(t *testing.T) {
	_, err := ParseAgent("bea.yaml", []byte(head+"shedule: '@daily'\nceiling: lots\ncatch_up: 5\n"), defaults)
	same(t, err.Error(), `bea.yaml:5: unknown key "shedule"; did you mean "schedule"?
bea.yaml:6: ceiling: cannot use "lots"; write a whole number, 1 or more, in plain digits with no quotes
bea.yaml:7: catch_up: "5" has no unit; write 5s, 5m, 5h or 5d`)
}

func TestConditionValuesKeepWhatWasTyped(t *testing.T) {
	for typed, want := range map[string]string{
		"9007199254740993":               "9007199254740993",
		"123456789012345678901234567890": "123456789012345678901234567890",
		"1700000000.000100":              "1700000000.000100",
		"2026-01-01":                     `"2026-01-01"`,
		`"010"`:                          `"010"`,
		"!!str 5":                        `"5"`,
		"True":                           "true",
		"{eq: null}":                     "null",
		`[a, 1, "<${HOME}>"]`:            `["a",1,"<${HOME}>"]`,
		"{eq: {b: 1, A: []}}":            `{"b":1,"A":[]}`,
	} {
		same(t, string(mustParse(t, ruleWhen(typed)).Rules[0].When["x"].Eq), want)
	}
}

func TestAnchorsAndMergeKeys(t *testing.T) {
	agent := mustParse(t, head+"rules:\n- &a {tool: mail.a, action: block, reason: risky}\n- {tool: mail.b, <<: [{reason: first}, *a]}\n- *a\n")
	same(t, agent.Rules[1:], []Rule{{Tool: "mail.b", Action: Block, Reason: "first", Line: 7}, {Tool: "mail.a", Action: Block, Reason: "risky", Line: 8}})
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Setenv("BEA_TOKEN", "bea-0123456789")
	clean := read(t, "testdata/bea.yaml")
	want := mustParse(t, clean)
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{
		"BOM": "\ufeff" + clean, "CRLF": crlf, "UTF-16LE": inUTF16(crlf, binary.LittleEndian), "UTF-16BE": inUTF16(clean, binary.BigEndian),
		"tabs in cron": strings.Replace(clean, "0 8 * *", "0\t8\u00a0*  *", 1), "closing marker": clean + "---\n",
	} {
		t.Run(name, func(t *testing.T) {
			got := mustParse(t, text)
			same(t, apartFromRules(got), apartFromRules(want))
			same(t, got.Rules, want.Rules)
		})
	}
}

func TestAgentSecrets(t *testing.T) {
	for name, value := range map[string]string{
		"T_LONG": "long-enough", "T_SHORT": "eu-west", "T_HOME": "/home/bea/mail", "T_MAIL": "bea@acme.example", "T_SECRET": "/base64+key", "T_NESTED": "${T_X}",
	} {
		t.Setenv(name, value)
	}
	agent := mustParse(t, `model: ollama/x
prompt: Work.
owners: U1
servers:
  a:
    command: a
    args: ["${T_LONG}", "${T_SHORT}", "${T_HOME}", "${T_MAIL}", "${T_SECRET}", "${T_NESTED}", "$${T_LONG}"]
    env: {API_KEY: literal-key, GIT_AUTHOR: Bea Bot, USE_AUTH: true, KEY_FILE: /etc/key.pem, DB: "postgres://u:p%40ssword@db/x"}
  b: {url: "https://b.example/?api_key=in-the-query&page=everything", headers: {Authorization: Bearer literal-bearer}}
`)
	same(t, agent.Secrets, []string{"/base64+key", "in-the-query", "literal-bearer", "literal-key", "long-enough", "p%40ssword", "p@ssword"})
	same(t, agent.Servers["a"].Args[5:], []string{"${T_X}", "${T_LONG}"})
}

func TestModelOptionsAndFailedIf(t *testing.T) {
	agent := mustParse(t, head+"model_options: {max_tokens: 32000, reasoning: {effort: low}}\ntools: {mail.*: {failed_if: '^Error:'}}")
	same(t, string(agent.ModelOptions), `{"max_tokens":32000,"reasoning":{"effort":"low"}}`)
	same(t, agent.Tools[0].FailedIf, "^Error:")
}
