package model

import (
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync"
	"testing"

	"github.com/anthropics/anthropic-sdk-go/v2"
	"github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	openairesponses "github.com/openai/openai-go/v3/responses"
	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

const testKey = "sk-test-0123456789"

// finished is a last turn in each API.
var finished = map[config.API]string{
	config.Messages:  `{"content":[{"type":"text","text":"Done."}],"stop_reason":"end_turn"}`,
	config.Responses: `{"status":"completed","output":[{"type":"message","content":[{"type":"output_text","text":"Done."}]}]}`,
	config.Chat:      `{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"Done."}}]}`,
}

// A stub is a provider with fixed answers: one for each request, and the last from then on.
type stub struct {
	*httptest.Server
	mu      sync.Mutex
	bodies  []string
	headers []http.Header
	targets []string
}

func startStub(t testing.TB, answers ...http.HandlerFunc) *stub {
	s := &stub{}
	s.Server = httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		answer := answers[min(len(s.bodies), len(answers)-1)]
		s.bodies, s.headers = append(s.bodies, string(body)), append(s.headers, r.Header)
		s.targets = append(s.targets, r.RequestURI)
		s.mu.Unlock()
		answer(w, r)
	}))
	t.Cleanup(s.Close)
	return s
}

func (s *stub) client(api config.API) *Client {
	return New(config.Provider{API: api, BaseURL: s.URL, APIKey: testKey}, nil)
}

func (s *stub) requests() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.bodies
}

func respond(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) {
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Retry-After", "0")
		w.WriteHeader(status)
		_, _ = io.WriteString(w, body)
	}
}

func stepOnce(t *testing.T, api config.API, answer string) Reply {
	t.Helper()
	reply, err := startStub(t, respond(http.StatusOK, answer)).client(api).Step(t.Context(), opening())
	if err != nil {
		t.Fatal(err)
	}
	return reply
}

func decoded(t *testing.T, data []byte) (value any) {
	t.Helper()
	if err := json.Unmarshal(data, &value); err != nil {
		t.Fatal(err)
	}
	return value
}

// No live API is reachable in tests, so the makers' own types are the check on what we write.
func TestRequestsAreWhatTheSDKsWouldWrite(t *testing.T) {
	schema := object{"type": "object", "properties": object{}}
	p := prompt{model: "m", system: "Rules.", limit: 100, tools: []tool{{"a.b", "a__b", "Does b.", mustMarshal(schema)}}, turns: []turn{
		{texts: []string{"Hello."}}, {results: []result{{id: "id", text: "no", failed: true}}},
	}}
	output := openairesponses.ResponseInputItemUnionParam{OfFunctionCallOutput: &openairesponses.ResponseInputItemFunctionCallOutputParam{
		CallID: openai.String("id"),
		Output: openairesponses.ResponseInputItemFunctionCallOutputOutputUnionParam{OfString: openai.String("Error: no")},
	}}
	chatParams := openai.ChatCompletionNewParams{
		Model: "m", MaxTokens: openai.Int(100),
		Tools: []openai.ChatCompletionToolUnionParam{openai.ChatCompletionFunctionTool(openai.FunctionDefinitionParam{
			Name: "a__b", Description: openai.String("Does b."), Parameters: schema,
		})},
		Messages: []openai.ChatCompletionMessageParamUnion{
			openai.SystemMessage("Rules."), openai.UserMessage("Hello."), openai.ToolMessage("Error: no", "id"),
		},
	}
	hostedParams := openai.ChatCompletionNewParams{Model: "m", MaxCompletionTokens: openai.Int(100), Tools: chatParams.Tools, Messages: chatParams.Messages}

	for f, want := range map[format]any{
		chat{}: chatParams,
		New(config.Provider{API: config.Chat, BaseURL: "https://api.openai.com/v1"}, nil).format: hostedParams,
		messages{}: anthropic.MessageNewParams{
			Model: "m", MaxTokens: 100, CacheControl: anthropic.NewCacheControlEphemeralParam(),
			System: []anthropic.TextBlockParam{{Text: "Rules."}},
			Tools: []anthropic.ToolUnionParam{{OfTool: &anthropic.ToolParam{
				Name: "a__b", Description: anthropic.String("Does b."), InputSchema: anthropic.ToolInputSchemaParam{Properties: object{}},
			}}},
			Messages: []anthropic.MessageParam{
				anthropic.NewUserMessage(anthropic.NewTextBlock("Hello.")),
				anthropic.NewUserMessage(anthropic.NewToolResultBlock("id", "no", true)),
			},
		},
		responses{}: openairesponses.ResponseNewParams{
			Model: "m", MaxOutputTokens: openai.Int(100), Store: openai.Bool(false), Instructions: openai.String("Rules."),
			Include: []openairesponses.ResponseIncludable{openairesponses.ResponseIncludableReasoningEncryptedContent},
			Tools: []openairesponses.ToolUnionParam{{OfFunction: &openairesponses.FunctionToolParam{
				Name: "a__b", Description: openai.String("Does b."), Parameters: schema, Strict: openai.Bool(false),
			}}},
			Input: openairesponses.ResponseNewParamsInputUnion{OfInputItemList: openairesponses.ResponseInputParam{
				openairesponses.ResponseInputItemParamOfMessage("Hello.", openairesponses.EasyInputMessageRoleUser), output,
			}},
		},
	} {
		equal(t, f.stepPath(), decoded(t, mustMarshal(f.encode(p))), decoded(t, mustMarshal(want)))
	}
}

func TestImagesAndALastTurnAreWhatTheSDKsWouldWrite(t *testing.T) {
	p := prompt{noCalls: true, turns: []turn{{results: []result{{id: "id", text: "a dot", images: []record.Image{{MediaType: "image/png", Data: "AAAA"}}}}}}}
	for _, tc := range []struct {
		format format
		path   string
		want   any
	}{
		{messages{}, "tool_choice", anthropic.NewToolChoiceNoneParam()},
		{messages{}, "messages.0.content.0.content.1", anthropic.NewImageBlockBase64("image/png", "AAAA")},
		{responses{}, "tool_choice", openairesponses.ToolChoiceOptionsNone},
		{responses{}, "input.0.output", openairesponses.ResponseFunctionCallOutputItemListParam{
			{OfInputText: &openairesponses.ResponseInputTextContentParam{Text: "a dot"}},
			{OfInputImage: &openairesponses.ResponseInputImageContentParam{ImageURL: openai.String("data:image/png;base64,AAAA")}},
		}},
		{chat{}, "tool_choice", openai.ChatCompletionToolChoiceOptionAutoNone},
	} {
		got := gjson.GetBytes(mustMarshal(tc.format.encode(p)), tc.path).Raw
		equal(t, tc.format.stepPath()+" "+tc.path, decoded(t, []byte(got)), decoded(t, mustMarshal(tc.want)))
	}
}

func TestAnswersAreReadAsTheSDKsReadThemAndKeptWhole(t *testing.T) {
	t.Run("messages", func(t *testing.T) {
		const answer = `{"stop_reason":"tool_use","content":[{"type":"thinking","thinking":"","signature":"s"},{"type":"redacted_thinking","data":"d"},` +
			`{"type":"text","text":"Now."},{"type":"tool_use","id":"t1","name":"x","input":{"b": 1.0, "b": 2},"caller":{"type":"direct"}}],` +
			`"usage":{"input_tokens":1,"cache_creation_input_tokens":20,"cache_read_input_tokens":300,"output_tokens":7}}`
		var sdk anthropic.Message
		equal(t, "decoding", sdk.UnmarshalJSON([]byte(answer)), nil)
		call, u := sdk.Content[3].AsToolUse(), sdk.Usage
		equal(t, "reply", stepOnce(t, config.Messages, answer), Reply{
			Raw:  json.RawMessage(`{"role":"assistant","content":` + gjson.Get(answer, "content").Raw + `}`),
			Text: sdk.Content[2].Text, Stop: StopCalls, Calls: []Call{{call.ID, call.Name, string(call.Input)}},
			Usage: record.Usage{Input: int(u.InputTokens + u.CacheCreationInputTokens + u.CacheReadInputTokens), Cached: int(u.CacheReadInputTokens), Output: int(u.OutputTokens)},
		})
	})
	t.Run("responses", func(t *testing.T) {
		const answer = `{"status":"completed","error":null,"output":[{"type":"reasoning","id":"rs","summary":[],"encrypted_content":"e"},` +
			`{"type":"message","role":"assistant","phase":"commentary","content":[{"type":"output_text","text":"Now."}]},` +
			`{"type":"function_call","id":"fc","call_id":"c1","name":"x","arguments":"{\"b\": 1.0}"}],` +
			`"usage":{"input_tokens":321,"input_tokens_details":{"cached_tokens":300},"output_tokens":7}}`
		var sdk openairesponses.Response
		equal(t, "decoding", sdk.UnmarshalJSON([]byte(answer)), nil)
		call := sdk.Output[2].AsFunctionCall()
		equal(t, "reply", stepOnce(t, config.Responses, answer), Reply{
			Raw:  json.RawMessage(gjson.Get(answer, "output").Raw),
			Text: sdk.OutputText(), Stop: StopCalls, Calls: []Call{{call.CallID, call.Name, call.Arguments}},
			Usage: record.Usage{Input: int(sdk.Usage.InputTokens), Cached: int(sdk.Usage.InputTokensDetails.CachedTokens), Output: int(sdk.Usage.OutputTokens)},
		})
	})
	t.Run("chat", func(t *testing.T) {
		const answer = `{"choices":[{"finish_reason":"tool_calls","message":{"role":"assistant","content":"Now.","reasoning_content":"hm","tool_calls":[` +
			`{"id":"c1","type":"function","function":{"name":"x","arguments":"{\"b\": 1.0}"},"extra_content":{"google":{"thought_signature":"s"}}}]}}],` +
			`"usage":{"prompt_tokens":321,"prompt_tokens_details":{"cached_tokens":300},"completion_tokens":7,"total_tokens":328}}`
		var sdk openai.ChatCompletion
		equal(t, "decoding", sdk.UnmarshalJSON([]byte(answer)), nil)
		message := sdk.Choices[0].Message
		call := message.ToolCalls[0]
		equal(t, "reply", stepOnce(t, config.Chat, answer), Reply{
			Raw:  json.RawMessage(message.RawJSON()),
			Text: message.Content, Stop: StopCalls, Calls: []Call{{call.ID, call.Function.Name, call.Function.Arguments}},
			Usage: record.Usage{Input: int(sdk.Usage.PromptTokens), Cached: int(sdk.Usage.PromptTokensDetails.CachedTokens), Output: int(sdk.Usage.CompletionTokens)},
		})
	})
}

func TestQuirksOfCompatibleServers(t *testing.T) {
	const empty = `{"role":"assistant","content":"(no text)"}`
	for name, tc := range map[string]struct {
		choice, raw string
		stop        Stop
	}{
		"stop beside a bare call with an object": {
			`{"finish_reason":"stop","message":{"tool_calls":[{"function":{"name":"x","arguments":{"a":1}}}]}}`,
			`{"role":"assistant","tool_calls":[{"id":"call00001","type":"function","function":{"name":"x","arguments":"{\"a\":1}"}}]}`, StopCalls,
		},
		"an empty list of calls": {
			`{"finish_reason":"stop","message":{"role":"assistant","content":"Hi","tool_calls":[]}}`, `{"role":"assistant","content":"Hi"}`, StopDone,
		},
		"another name for the end": {`{"finish_reason":"eos_token","message":{"role":"assistant","content":"Hi"}}`, `{"role":"assistant","content":"Hi"}`, StopDone},
		"a filter and no message":  {`{"finish_reason":"content_filter: PROHIBITED_CONTENT"}`, empty, StopRefused},
		"no reason":                {`{"message":{"tool_calls":[{"id":"a","function":{"name":"x"}}]}}`, empty, StopCutOff},
	} {
		reply := stepOnce(t, config.Chat, `{"choices":[`+tc.choice+`]}`)
		equal(t, name, decoded(t, reply.Raw), decoded(t, []byte(tc.raw)))
		equal(t, name, reply.Stop, tc.stop)
	}
}

func TestTokensAreAlwaysCounted(t *testing.T) {
	const thinking = `{"choices":[{"finish_reason":"stop"}],"usage":{"prompt_tokens":10,"completion_tokens":5,"total_tokens":115}}`
	equal(t, "with thinking only in the total", stepOnce(t, config.Chat, thinking).Usage, record.Usage{Input: 10, Output: 105})
	if usage := stepOnce(t, config.Chat, finished[config.Chat]).Usage; usage.Input == 0 || usage.Output == 0 {
		t.Errorf("a step with no count was free: %+v", usage)
	}
}

func TestARefusedExtraIsLeftOut(t *testing.T) {
	extras := map[config.API]struct{ field, words string }{
		config.Messages:  {"cache_control", "cache_control: Extra inputs are not permitted"},
		config.Responses: {"include", "Encrypted content is not supported with this model."},
		config.Chat:      {"max_tokens", "This model's maximum context length is 8192 tokens."},
	}
	eachAPI(t, func(t *testing.T, api config.API) {
		extra := extras[api]
		s := startStub(t, respond(400, `{"error":{"message":"`+extra.words+`"}}`), respond(200, finished[api]))
		if _, err := s.client(api).Step(t.Context(), opening()); err != nil {
			t.Fatal(err)
		}
		var sent []bool
		for _, body := range s.requests() {
			sent = append(sent, gjson.Get(body, extra.field).Exists())
		}
		equal(t, extra.field, sent, []bool{true, false})
	})
}

func TestNothingOfTheEnvironmentIsSent(t *testing.T) {
	elsewhere := startStub(t, respond(http.StatusBadRequest, ""))
	for _, maker := range []string{"OPENAI", "ANTHROPIC"} {
		for _, name := range []string{"API_KEY", "ADMIN_KEY", "AUTH_TOKEN", "ORG_ID", "PROJECT_ID", "PROFILE"} {
			t.Setenv(maker+"_"+name, "ambient")
		}
		t.Setenv(maker+"_CUSTOM_HEADERS", "X-Extra: ambient")
		t.Setenv(maker+"_BASE_URL", elsewhere.URL)
	}
	eachAPI(t, func(t *testing.T, api config.API) {
		for key, want := range map[string]string{"": "", testKey + "\n": "Bearer " + testKey} {
			s := startStub(t, respond(http.StatusOK, finished[api]))
			if _, err := New(config.Provider{API: api, BaseURL: s.URL, APIKey: key}, nil).Step(t.Context(), opening()); err != nil {
				t.Fatal(err)
			}
			equal(t, "requests", len(s.requests()), 1)
			equal(t, "authorization", s.headers[0].Get("Authorization"), want)
			if all := string(mustMarshal(s.headers)); strings.Contains(all, "ambient") {
				t.Errorf("the environment was sent: %s", all)
			}
		}
	})
	equal(t, "requests elsewhere", len(elsewhere.requests()), 0)
}

func TestHeadersAreThoseOfAnthropicsSDK(t *testing.T) {
	s := startStub(t, respond(http.StatusOK, finished[config.Messages]))
	sdk := anthropic.NewClient(option.WithoutEnvironmentDefaults(), option.WithBaseURL(s.URL), option.WithAPIKey(testKey))
	_, err := sdk.Messages.New(t.Context(), anthropic.MessageNewParams{Model: "m", MaxTokens: 1})
	equal(t, "the SDK's error", err, nil)
	_, err = s.client(config.Messages).Step(t.Context(), opening())
	equal(t, "our error", err, nil)
	for _, name := range []string{"Authorization", "X-Api-Key", "Anthropic-Version", "Content-Type", "Accept"} {
		equal(t, name, s.headers[1].Get(name), s.headers[0].Get(name))
	}
}
