package modelsim

import (
	"encoding/json"
	"io"
	"net/http"
	"reflect"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/assent-bot/assent/config"
)

const schema = `{"type":"object","properties":{}}`

// A client is a conversation written by hand: an opening, then the model's two calls and their results.
type client struct {
	path, opening, list string
	replay              func(answer gjson.Result) []string
	// Where things are in the second request.
	system, tool, schema, text, thinking, signature, args, secondID, firstResult, secondResult string
}

var clients = map[config.API]client{
	config.Messages: {
		path: "/v1/messages", list: "messages",
		opening: `{"model":"m","max_tokens":99,"system":"Rules.","tools":[{"name":"fs__read","input_schema":` + schema + `}],"messages":[{"role":"user","content":"Go."}]}`,
		replay: func(a gjson.Result) []string {
			return []string{`{"role":"assistant","content":` + a.Get("content").Raw + `}`, `{"role":"user","content":[` +
				`{"type":"tool_result","tool_use_id":"a","content":"one"},{"type":"tool_result","tool_use_id":"b","content":"two","is_error":true}]}`}
		},
		system: "system", tool: "tools.0.name", schema: "tools.0.input_schema", text: "messages.0.content",
		thinking: "messages.1.content.0", signature: "messages.1.content.0.signature",
		args: "messages.1.content.1.input", secondID: "messages.1.content.2.id",
		firstResult: "messages.2.content.0", secondResult: "messages.2.content.1",
	},
	config.Responses: {
		path: "/v1/responses", list: "input",
		opening: `{"model":"m","max_output_tokens":99,"store":false,"include":["reasoning.encrypted_content"],"instructions":"Rules.",` +
			`"tools":[{"type":"function","name":"fs__read","strict":false,"parameters":` + schema + `}],"input":[{"role":"user","content":"Go."}]}`,
		replay: func(a gjson.Result) []string {
			return []string{a.Get("output.0").Raw, a.Get("output.1").Raw, a.Get("output.2").Raw,
				`{"type":"function_call_output","call_id":"a","output":"one"}`, `{"type":"function_call_output","call_id":"b","output":"Error: two"}`}
		},
		system: "instructions", tool: "tools.0.name", schema: "tools.0.parameters", text: "input.0.content",
		thinking: "input.1", signature: "input.1.encrypted_content",
		args: "input.2.arguments", secondID: "input.3.call_id", firstResult: "input.4", secondResult: "input.5",
	},
	config.Chat: {
		path: "/v1/chat/completions", list: "messages",
		opening: `{"model":"m","max_tokens":99,"tools":[{"type":"function","function":{"name":"fs__read","parameters":` + schema + `}}],` +
			`"messages":[{"role":"system","content":"Rules."},{"role":"user","content":"Go."}]}`,
		replay: func(a gjson.Result) []string {
			return []string{a.Get("choices.0.message").Raw,
				`{"role":"tool","tool_call_id":"a","content":"one"}`, `{"role":"tool","tool_call_id":"b","content":"Error: two"}`}
		},
		system: "messages.0.content", tool: "tools.0.function.name", schema: "tools.0.function.parameters", text: "messages.1.content",
		thinking: "messages.2.tool_calls.0.extra_content", signature: "messages.2.tool_calls.0.extra_content.google.thought_signature",
		args: "messages.2.tool_calls.0.function.arguments", secondID: "messages.2.tool_calls.1.id", firstResult: "messages.3", secondResult: "messages.4",
	},
}

var twoCalls = Steps([]Call{{Tool: "fs.read", Args: `{"n":1}`, ID: "a"}, {Tool: "other", Args: `{}`, ID: "b"}})

func start(t *testing.T, script Script) *Server {
	s, err := Start(script)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(s.Close)
	return s
}

func (c client) post(t *testing.T, s *Server, key, body string) (int, gjson.Result) {
	t.Helper()
	req, err := http.NewRequestWithContext(t.Context(), http.MethodPost, s.URL()+c.path, strings.NewReader(body))
	if err != nil {
		t.Fatal(err)
	}
	req.Header = http.Header{"Authorization": {"Bearer " + key}, "Anthropic-Version": {"2026-10-21"}}
	res, err := http.DefaultClient.Do(req)
	if err != nil {
		t.Fatal(err)
	}
	defer res.Body.Close()
	answer, _ := io.ReadAll(res.Body)
	return res.StatusCode, gjson.ParseBytes(answer)
}

// second plays the first step and returns a correct request for the next.
func (c client) second(t *testing.T, s *Server) string {
	status, answer := c.post(t, s, apiKey, c.opening)
	if status != http.StatusOK {
		t.Fatal(answer)
	}
	body := c.opening
	for _, item := range c.replay(answer) {
		body = with(body, c.list+".-1", item)
	}
	return body
}

// with sets a path to raw JSON, or deletes it for "".
func with(body, path, raw string) string {
	if raw == "" {
		body, _ = sjson.Delete(body, path)
	} else {
		body, _ = sjson.SetRaw(body, path, raw)
	}
	return body
}

func TestTheScriptSeesOneConversationWhateverTheAPI(t *testing.T) {
	for api, c := range clients {
		seen := make(chan Conversation, 1)
		// Another server takes the second step: none remembers anything.
		s := start(t, func(c Conversation) Reply { seen <- c; return twoCalls(c) })
		status, answer := c.post(t, s, apiKey, c.second(t, start(t, twoCalls)))
		if status != http.StatusOK || !strings.Contains(answer.Raw, "Finished.") {
			t.Fatalf("%s: %s", api, answer)
		}
		want := Conversation{
			API: api, Model: "m", System: "Rules.", Opening: "Go.", Step: 1, MaxOutput: 99, Notes: []string{},
			Tools:   []Tool{{Name: "fs.read", Schema: json.RawMessage(schema)}},
			Results: [][]Result{{{"fs.read", `{"n":1}`, "one", 0, false}, {"other", `{}`, "two", 0, true}}},
		}
		if got := <-seen; !reflect.DeepEqual(got, want) {
			t.Errorf("got %+v\nwant %+v", got, want)
		}
	}
}

func TestItRefusesWhatTheAPIsRefuse(t *testing.T) {
	type fault struct{ body, why string }
	for api, c := range clients {
		good := c.second(t, start(t, twoCalls))
		swapped := with(with(good, c.firstResult, gjson.Get(good, c.secondResult).Raw), c.secondResult, gjson.Get(good, c.firstResult).Raw)
		faults := map[string]fault{
			"unanswered call":   {with(good, c.secondResult, ""), "one result each"},
			"results misplaced": {swapped, "one result each"},
			"repeated id":       {with(good, c.secondID, `"a"`), "used twice"},
			"dotted tool name":  {with(c.opening, c.tool, `"fs.read"`), "tool name"},
			"long tool name":    {with(c.opening, c.tool, `"`+strings.Repeat("a", 65)+`"`), "tool name"},
			"root anyOf":        {with(c.opening, c.schema+".anyOf", `[]`), "top level"},
			"no properties":     {with(c.opening, c.schema+".properties", ""), "properties"},
			"no items":          {with(c.opening, c.schema+".properties.a", `{"type":"array"}`), "items"},
			"tuple":             {with(c.opening, c.schema+".properties.a", `{"type":"array","items":[{}]}`), "draft 2020-12"},
			"draft 4 bound":     {with(c.opening, c.schema+".properties.a", `{"anyOf":[{"exclusiveMinimum":true}]}`), "draft 2020-12"},
			"odd property":      {with(c.opening, c.schema+".properties", `{"Start<":{}}`), "property keys"},
			"look-around":       {with(c.opening, c.schema+".properties.a", `{"pattern":"^(?!-).*$"}`), "grammar"},
			"empty text":        {with(c.opening, c.text, `" "`), "empty"},
			"unknown field":     {with(c.opening, "colour", `1`), "unknown field"},
			"missing model":     {with(c.opening, "model", `"`+MissingModel+`"`), "does not exist"},
			"dropped thinking":  {with(good, c.thinking, ""), "dropped"},
			"changed signature": {with(good, c.signature, `"x"`), "signature"},
			"changed system":    {with(good, c.system, `"Other."`), "signature"},
			"changed tools":     {with(good, c.schema+".title", `"x"`), "signature"},
			"changed history":   {with(good, c.text, `"Other."`), "signature"},
			"broken arguments":  {with(good, c.args, `"{\"n\":"`), "JSON object"},
		}
		switch api {
		case config.Messages:
			faults["no max_tokens"] = fault{with(good, "max_tokens", ""), "max_tokens"}
			faults["changed thinking"] = fault{with(good, c.thinking+".thinking", `"x"`), "changed"}
			faults["text before results"] = fault{with(good, c.firstResult, `{"type":"text","text":"x"}`), "results go first"}
		case config.Responses:
			faults["stored"] = fault{with(good, "store", ""), "store"}
			faults["strict"] = fault{with(good, "tools.0.strict", ""), "strict"}
			faults["reasoning not asked for"] = fault{with(good, "include", ""), "include"}
		case config.Chat:
			faults["user after tool"] = fault{with(good, "messages.-1", `{"role":"user","content":"x"}`), "after role 'tool'"}
			faults["store, which Gemini does not know"] = fault{with(good, "store", "false"), "store"}
		}
		for name, f := range faults {
			t.Run(string(api)+"/"+name, func(t *testing.T) {
				s := start(t, func(Conversation) Reply { t.Error("the script was asked"); return Reply{} })
				status, _ := c.post(t, s, apiKey, f.body)
				if refused := s.Refusals(); status/100 != 4 || len(refused) != 1 || !strings.Contains(refused[0], f.why) {
					t.Errorf("status %d, refusals %q; want %q", status, refused, f.why)
				}
			})
		}
	}
}

func TestAWrongKeyIsARefusalAndAScriptedErrorIsNot(t *testing.T) {
	s, c := start(t, func(Conversation) Reply { return Reply{Status: http.StatusBadGateway} }), clients[config.Chat]
	if status, _ := c.post(t, s, apiKey, c.opening); status != http.StatusBadGateway || len(s.Refusals()) != 0 {
		t.Errorf("status %d, refusals %q", status, s.Refusals())
	}
	if status, _ := c.post(t, s, "other", c.opening); status != http.StatusUnauthorized || len(s.Refusals()) != 1 {
		t.Errorf("status %d, refusals %q", status, s.Refusals())
	}
}
