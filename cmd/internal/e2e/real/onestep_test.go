//go:build real

package real

import (
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/tidwall/gjson"
)

// fields is JSON on its way out.
type fields = map[string]any

// plannedCall is a call that oneStep asks for. One with code is JavaScript for Codex's exec tool.
type plannedCall struct {
	namespace, tool string
	args            fields
	code            string
}

// oneStep is a model that makes some calls in its first step, and then says lastWords.
// Other makers' clients stream, and send fields that internal/sim/model is right to refuse from ours.
type oneStep struct {
	url   string
	calls []plannedCall
	heard atomic.Value // the request that held the results
}

const lastWords = "That is all from the model."

func startOneStep(t *testing.T, calls ...plannedCall) *oneStep {
	m := &oneStep{calls: calls}
	m.heard.Store("")
	server := httptest.NewServer(m)
	t.Cleanup(server.Close)
	m.url = server.URL
	return m
}

func (m *oneStep) told() string { return m.heard.Load().(string) }

func (m *oneStep) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	body, _ := io.ReadAll(r.Body)
	calls := m.calls
	for _, result := range []string{`"tool_result"`, `_call_output"`, `"functionResponse"`, `"tool_call_id"`} {
		if strings.Contains(string(body), result) {
			calls = nil
			m.heard.Store(string(body))
		}
	}
	var events []fields
	var whole fields
	switch path := r.URL.Path; {
	case r.Method != http.MethodPost:
	case strings.HasSuffix(path, "/messages"):
		events = messagesStream(calls)
	case strings.HasSuffix(path, ":streamGenerateContent"):
		events = geminiStream(calls)
	case strings.HasSuffix(path, "/responses") && gjson.GetBytes(body, "stream").Bool():
		events = responsesStream(calls)
	case strings.HasSuffix(path, "/responses"):
		whole = fields{"id": "resp", "object": "response", "status": "completed", "output": responsesOutput(calls)}
	case strings.HasSuffix(path, "/chat/completions"):
		whole = chatCompletion(calls)
	}
	switch {
	case whole != nil:
		w.Header().Set("Content-Type", "application/json")
		fmt.Fprint(w, encoded(whole))
	case events != nil:
		w.Header().Set("Content-Type", "text/event-stream")
		for _, event := range events {
			if name, ok := event["type"]; ok {
				fmt.Fprintf(w, "event: %s\n", name)
			}
			fmt.Fprintf(w, "data: %s\n\n", encoded(event))
		}
	default:
		http.NotFound(w, r)
	}
}

func encoded(value fields) string {
	data, _ := json.Marshal(value)
	return string(data)
}

func messagesStream(calls []plannedCall) []fields {
	message := fields{"id": fmt.Sprint("msg_", len(calls)), "type": "message", "role": "assistant", "model": "scripted", "content": []fields{}, "usage": fields{"input_tokens": 1}}
	events, stop := []fields{{"type": "message_start", "message": message}}, "tool_use"
	block := func(i int, start, delta fields) {
		events = append(events, fields{"type": "content_block_start", "index": i, "content_block": start},
			fields{"type": "content_block_delta", "index": i, "delta": delta}, fields{"type": "content_block_stop", "index": i})
	}
	for i, call := range calls {
		block(i, fields{"type": "tool_use", "id": fmt.Sprint("toolu_", i), "name": call.tool, "input": fields{}}, fields{"type": "input_json_delta", "partial_json": encoded(call.args)})
	}
	if len(calls) == 0 {
		stop = "end_turn"
		block(0, fields{"type": "text", "text": ""}, fields{"type": "text_delta", "text": lastWords})
	}
	return append(events, fields{"type": "message_delta", "delta": fields{"stop_reason": stop}, "usage": fields{"output_tokens": 1}}, fields{"type": "message_stop"})
}

func responsesOutput(calls []plannedCall) (items []fields) {
	for i, call := range calls {
		item := fields{"type": "function_call", "call_id": fmt.Sprint("call_", i), "name": call.tool, "arguments": encoded(call.args)}
		if call.code != "" {
			item = fields{"type": "custom_tool_call", "call_id": item["call_id"], "name": call.tool, "input": call.code}
		}
		if call.namespace != "" {
			item["namespace"] = call.namespace
		}
		items = append(items, item)
	}
	if len(calls) == 0 {
		return []fields{{"type": "message", "id": "msg", "role": "assistant", "status": "completed", "content": []fields{{"type": "output_text", "text": lastWords, "annotations": []fields{}}}}}
	}
	return items
}

func responsesStream(calls []plannedCall) []fields {
	events := []fields{{"type": "response.created", "response": fields{"id": "resp"}}}
	for _, item := range responsesOutput(calls) {
		events = append(events, fields{"type": "response.output_item.done", "item": item})
	}
	return append(events, fields{"type": "response.completed", "response": fields{"id": "resp"}})
}

func geminiStream(calls []plannedCall) []fields {
	var parts []fields
	for _, call := range calls {
		parts = append(parts, fields{"functionCall": fields{"name": call.tool, "args": call.args}})
	}
	if len(calls) == 0 {
		parts = []fields{{"text": lastWords}}
	}
	return []fields{{"candidates": []fields{{"content": fields{"role": "model", "parts": parts}, "finishReason": "STOP"}}}}
}

func chatCompletion(calls []plannedCall) fields {
	choice := fields{"index": 0, "finish_reason": "stop", "message": fields{"role": "assistant", "content": lastWords}}
	var toolCalls []fields
	for i, call := range calls {
		toolCalls = append(toolCalls, fields{"id": fmt.Sprint("call_", i), "type": "function", "function": fields{"name": call.tool, "arguments": encoded(call.args)}})
		choice["finish_reason"], choice["message"] = "tool_calls", fields{"role": "assistant", "tool_calls": toolCalls}
	}
	return fields{"id": fmt.Sprint("chat_", len(calls)), "object": "chat.completion", "model": "scripted", "choices": []fields{choice}}
}
