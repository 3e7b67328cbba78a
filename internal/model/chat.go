package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/assent-bot/assent/internal/record"
)

// chat is Chat Completions, as Gemini, Ollama, vLLM and others serve it. A turn's Raw is an assistant message.
// It sends neither store nor strict: both are off by default here, and Gemini refuses fields that it does not know.
type chat struct {
	hostedByOpenAI bool
}

type chatRequest struct {
	Model               string     `json:"model"`
	MaxTokens           int        `json:"max_tokens,omitempty"`
	MaxCompletionTokens int        `json:"max_completion_tokens,omitempty"`
	Tools               []chatTool `json:"tools,omitempty"`
	ToolChoice          string     `json:"tool_choice,omitempty"`
	Messages            []any      `json:"messages"` // a textMessage or a raw turn
}

type chatTool struct {
	Type     string       `json:"type"`
	Function chatFunction `json:"function"`
}

type chatFunction struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
}

type textMessage struct {
	Role       string `json:"role"`
	ToolCallID string `json:"tool_call_id,omitempty"`
	Content    string `json:"content"`
}

func hostedByOpenAI(host string) bool {
	return strings.HasSuffix(host, ".openai.com") || strings.HasSuffix(host, ".openai.azure.com")
}

func (chat) stepPath() string   { return "chat/completions" }
func (chat) modelsPath() string { return "models" }

func (c chat) encode(p prompt) any {
	body := chatRequest{Model: p.model}
	switch {
	case p.bare:
	case p.limitName == "max_tokens":
		body.MaxTokens = p.limit
	case p.limitName == "max_completion_tokens", c.hostedByOpenAI: // its reasoning models refuse the older name, which is the only one that Ollama reads
		body.MaxCompletionTokens = p.limit
	default:
		body.MaxTokens = p.limit
	}
	if p.noCalls {
		body.ToolChoice = "none"
	}
	for _, t := range p.tools {
		body.Tools = append(body.Tools, chatTool{"function", chatFunction{t.name, t.description, t.schema}})
	}
	if !isBlank(p.system) {
		body.Messages = append(body.Messages, textMessage{Role: "system", Content: p.system})
	}
	for _, turn := range p.turns {
		if len(turn.raw) > 0 {
			body.Messages = append(body.Messages, turn.raw)
			continue
		}
		for _, result := range turn.results {
			body.Messages = append(body.Messages, textMessage{Role: "tool", ToolCallID: result.id, Content: result.flaggedText()})
		}
		if len(turn.texts) > 0 { // as one message, since some servers refuse two of a role in a row
			body.Messages = append(body.Messages, textMessage{Role: "user", Content: strings.Join(turn.texts, "\n\n")})
		}
	}
	return body
}

// Gateways pass on Anthropic's thinking under these names. Gemini's signatures stay: it refuses a call without them.
func (chat) withoutThinking(raw json.RawMessage) json.RawMessage {
	for _, field := range []string{"reasoning_details", "thinking_blocks"} {
		raw, _ = sjson.DeleteBytes(raw, field) // only a bad path can fail
	}
	return raw
}

// vLLM refuses an output limit above what is left of the context. Asked without one, it uses what is left.
func (chat) refusedExtra(words string) bool {
	return strings.Contains(words, "max_tokens") || strings.Contains(words, "maximum context length")
}

func (chat) decode(body gjson.Result, calls *callReader) (Reply, error) {
	choice := body.Get("choices.0")
	if !choice.IsObject() {
		return Reply{}, errors.New("it has no choices")
	}
	message := choice.Get("message")
	if !message.IsObject() {
		message = gjson.Parse("{}") // as from Gemini's content filter
	}
	reply := Reply{Text: strings.Join(textParts(message.Get("content")), "\n"), Usage: chatUsage(body.Get("usage"))}
	reply.Stop, reply.Detail = chatStop(choice.Get("finish_reason").Str, message.Get("refusal").Str)
	if words := choice.Get("error.message").Str; words != "" {
		reply.Stop, reply.Detail = stopFumbled, words
	}

	raw := message.Raw
	if message.Get("role").Str != "assistant" {
		raw = set(raw, "role", `"assistant"`)
	}
	if sent := message.Get("tool_calls").Array(); len(sent) > 0 && calls.takes(reply.Stop) {
		raw = set(raw, "tool_calls", readChatCalls(sent, calls))
	} else {
		raw, _ = sjson.Delete(raw, "tool_calls") // an empty list is refused too; only a bad path can fail
		if reply.Text == "" {
			raw = set(raw, "content", quote(noText))
		}
	}
	reply.Raw = json.RawMessage(raw)
	return calls.finish(reply), nil
}

func readChatCalls(sent []gjson.Result, calls *callReader) string {
	repaired := make([]string, len(sent))
	for i, call := range sent {
		repaired[i] = calls.read(call, callPaths{id: "id", name: "function.name", args: "function.arguments"})
		if call.Get("type").Str == "" {
			repaired[i] = set(repaired[i], "type", `"function"`)
		}
	}
	return list(repaired)
}

func chatStop(reason, refusal string) (Stop, string) {
	if refusal != "" || strings.HasPrefix(reason, "content_filter") { // Gemini adds which filter
		return StopRefused, cmp.Or(refusal, reason)
	}
	name := strings.ToLower(reason)
	switch name {
	case "stop", "eos", "eos_token", "end", "end_turn", "stop_sequence", "complete":
		return StopDone, ""
	case "tool_calls", "tool_call", "tool_use", "function_call":
		return StopCalls, ""
	case "length", "max_tokens", "model_length":
		return StopCutOff, name
	}
	if name == "error" || strings.Contains(name, "malformed_function_call") {
		return stopFumbled, reason
	}
	return unknownStop(reason)
}

// chatUsage also looks at the total, the only place where Gemini counts thinking.
func chatUsage(usage gjson.Result) record.Usage {
	input := usage.Get("prompt_tokens").Int()
	output := max(usage.Get("completion_tokens").Int(), usage.Get("total_tokens").Int()-input)
	cached := max(usage.Get("prompt_tokens_details.cached_tokens").Int(), usage.Get("prompt_cache_hit_tokens").Int()) // the second is DeepSeek's
	return record.Usage{Input: int(input), Cached: int(cached), Output: int(output)}
}

// textParts reads content that is a string or a list of parts, and leaves out what is blank or is thinking.
func textParts(content gjson.Result) []string {
	var texts []string
	for _, part := range content.Array() {
		text, kind := cmp.Or(part.Str, part.Get("text").Str), part.Get("type").Str
		if !isBlank(text) && kind != "thinking" && !strings.HasPrefix(kind, "reasoning") {
			texts = append(texts, text)
		}
	}
	return texts
}
