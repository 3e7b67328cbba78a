package model

import (
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

func refuse(words string) http.HandlerFunc {
	return respond(http.StatusBadRequest, `{"error":{"message":`+quote(words)+`}}`)
}

// afterReading is a second step on Chat Completions, with an output of so many bytes.
func afterReading(size int) Request {
	req := opening()
	req.Turns = append(req.Turns,
		record.Turn{Raw: json.RawMessage(`{"role":"assistant","reasoning_details":["bound"],"tool_calls":[{"id":"a"}]}`)},
		record.Turn{Results: []record.Result{{WireID: "a", Output: "call"}}})
	req.Outputs = map[string]record.Output{"call": {Text: strings.Repeat("x", size)}}
	return req
}

func TestHeadersAndAQueryAreSent(t *testing.T) {
	s := startStub(t, respond(http.StatusOK, finished[config.Chat]))
	client := New(config.Provider{API: config.Chat, BaseURL: s.URL + "/openai/?api-version=1"}, map[string]string{"api-key": "k"})
	_, err := client.Step(t.Context(), opening())
	equal(t, "errors", []error{err, client.Check(t.Context(), "org/m")}, []error{nil, nil})
	equal(t, "targets", s.targets[:2], []string{"/openai/chat/completions?api-version=1", "/openai/models/org%2Fm?api-version=1"})
	equal(t, "header", s.headers[0].Get("Api-Key"), "k")
}

func TestOptionsAreMergedIntoARequest(t *testing.T) {
	for _, tc := range []struct {
		api                 config.API
		options, path, want string
		last                bool
	}{
		{config.Chat, `{"max_tokens":32000,"seed":9007199254740993}`, `[max_tokens,seed]`, `[32000,9007199254740993]`, false},
		{config.Chat, `{"max_completion_tokens":99}`, `{max_tokens,max_completion_tokens}`, `{"max_completion_tokens":99}`, false},
		{config.Chat, `{"max_tokens":900000}`, `max_tokens`, `50000`, false},
		{config.Chat, `{"tool_choice":"required"}`, `tool_choice`, `"required"`, false},
		{config.Chat, `{"tool_choice":"required"}`, `tool_choice`, `"none"`, true},
		{config.Responses, `{"max_tokens":99}`, `{max_tokens,max_output_tokens}`, `{"max_output_tokens":99}`, false},
		{config.Responses, `{"include":["x"]}`, `include`, `["reasoning.encrypted_content","x"]`, false},
		{config.Messages, `{"cache_control":{"type":"ephemeral","ttl":"1h"}}`, `cache_control.ttl`, `"1h"`, false},
		{config.Messages, `{"cache_control":null}`, `cache_control`, ``, false},
	} {
		s, req := startStub(t, respond(http.StatusOK, finished[tc.api])), opening()
		req.Options, req.MaxOutput, req.NoCalls = json.RawMessage(tc.options), 50_000, tc.last
		_, err := s.client(tc.api).Step(t.Context(), req)
		equal(t, "error", err, nil)
		equal(t, tc.options, gjson.Get(s.requests()[0], tc.path).Raw, tc.want)
	}
}

func TestARefusalNamesItsCauseAndTheFix(t *testing.T) {
	for words, want := range map[string]string{
		"This API key is not scoped to a workspace, so send the anthropic-workspace-id header": "`headers: {anthropic-workspace-id: ID}`",
		"tools.1.custom.input_schema: JSON schema is invalid":                                  "the tool " + longName,
		"GenerateContentRequest.tools[0].function_declarations[1].parameters: unknown name":    "the tool " + longName,
		"Invalid schema for function 'files__write'":                                           "the tool files.write",
		"tools.7.input_schema: no":                                                             "narrow them down",
		"Invalid 'tools': array too long":                                                      "has 2 tools",
		"gemma:2b does not support tools":                                                      "a model that can call tools",
		"Unsupported parameter: 'temperature'":                                                 "temperature in the agent's model_options",
		"prompt is too long: 9000 tokens > 4096 maximum":                                       "too small for the first request",
	} {
		req := opening()
		req.Options = json.RawMessage(`{"temperature":0}`)
		_, err := startStub(t, refuse(words)).client(config.Messages).Step(t.Context(), req)
		wantFault(t, err, want, false)
	}
}

func TestAFumbledGenerationIsTriedAgainButNotForEver(t *testing.T) {
	choice := func(fields string) http.HandlerFunc { return respond(http.StatusOK, `{"choices":[{`+fields+`}]}`) }
	for name, fumble := range map[string]http.HandlerFunc{
		"Groq":       respond(http.StatusBadRequest, `{"error":{"code":"tool_use_failed","message":"Failed to call a function."}}`),
		"Gemini":     choice(`"finish_reason":"function_call_filter: MALFORMED_FUNCTION_CALL"`),
		"OpenRouter": choice(`"finish_reason":"error","error":{"message":"upstream"}`),
		"no call":    choice(`"finish_reason":"tool_calls"`),
	} {
		reply, err := startStub(t, fumble, fumble, respond(http.StatusOK, finished[config.Chat])).client(config.Chat).Step(t.Context(), opening())
		if err != nil || reply.Text != "Done." {
			t.Errorf("%s: %+v, %v", name, reply, err)
		}
		s := startStub(t, fumble)
		_, err = s.client(config.Chat).Step(t.Context(), opening())
		wantFault(t, err, "better at calling tools", false)
		equal(t, name, len(s.requests()), maxFumbles)
	}
}

func TestARefusedPartIsLeftOutOfTheNextRequest(t *testing.T) {
	for words, path := range map[string]string{
		"tool_choice is not supported":                   "tool_choice",
		"System role not supported":                      `messages.#(role=="system")`,
		"The block is bound to a different conversation": "messages.2.reasoning_details",
	} {
		s, req := startStub(t, refuse(words), respond(http.StatusOK, finished[config.Chat])), afterReading(10)
		req.NoCalls = true
		_, err := s.client(config.Chat).Step(t.Context(), req)
		equal(t, "error", err, nil)
		sent := s.requests()
		equal(t, words, []bool{gjson.Get(sent[0], path).Exists(), gjson.Get(sent[1], path).Exists()}, []bool{true, false})
		equal(t, "the system prompt is kept", strings.Contains(sent[1], "Tidy"), true)

		_, err = startStub(t, refuse(words)).client(config.Chat).Step(t.Context(), req)
		wantFault(t, err, words, false)
	}
}

func TestAContextThatStaysFullEndsTheStep(t *testing.T) {
	s := startStub(t, refuse("the request exceeds the context window"))
	_, err := s.client(config.Chat).Step(t.Context(), afterReading(1_000_000))
	wantFault(t, err, "even with every result shortened", false)
	if sent := s.requests(); len(sent) > 15 || len(sent[len(sent)-1]) > 2000 {
		t.Errorf("it took %d requests, the last of %d bytes", len(sent), len(sent[len(sent)-1]))
	}
}

func TestAReplyCutOffByTheContextsEndIsAskedForOnceMore(t *testing.T) {
	s := startStub(t, respond(http.StatusOK, `{"choices":[{"finish_reason":"length"}],"usage":{"prompt_tokens":8000,"completion_tokens":192}}`))
	reply, err := s.client(config.Chat).Step(t.Context(), afterReading(30_000))
	if err != nil || reply.Stop != StopCutOff || reply.Omitted.Bytes == 0 || len(s.requests()) != 2 || reply.Usage.Total() != 2*8192 {
		t.Errorf("%d requests gave %+v, %v", len(s.requests()), reply, err)
	}
}

func TestOllamasSilentCutCountsAsAFullContext(t *testing.T) {
	ollama := func(tokens int) http.HandlerFunc {
		body, _ := sjson.SetRaw(finished[config.Chat], "usage", fmt.Sprintf(`{"prompt_tokens":%d,"completion_tokens":5}`, tokens))
		return respond(http.StatusOK, set(body, "system_fingerprint", `"fp_ollama"`))
	}
	first := opening()
	first.System = strings.Repeat("word ", 5000)
	for tokens, cut := range map[int]bool{2050: true, 4096: true, 700: true, 5200: false, 4300: false} {
		_, err := startStub(t, ollama(tokens)).client(config.Chat).Step(t.Context(), first)
		equal(t, fmt.Sprint(tokens, " tokens were read"), err != nil && strings.Contains(err.Error(), "OLLAMA_CONTEXT_LENGTH"), cut)
	}
	reply, err := startStub(t, ollama(2050), ollama(3300)).client(config.Chat).Step(t.Context(), afterReading(24_000))
	if err != nil || reply.Omitted.Bytes == 0 {
		t.Errorf("a later step gave %+v, %v", reply, err)
	}
}

func TestACachedTokenCountsATenth(t *testing.T) {
	const answer = `{"content":[],"stop_reason":"end_turn","usage":{"input_tokens":100,"cache_read_input_tokens":5000,"output_tokens":20}}`
	usage := stepOnce(t, config.Messages, answer).Usage
	equal(t, "tokens", []int{usage.Total(), usage.Counted()}, []int{5120, 620})
}
