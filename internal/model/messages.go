package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/record"
)

const (
	anthropicVersion = "2026-10-21"
	contextExceeded  = "model_context_window_exceeded"
)

// messages is Anthropic's Messages API. A turn's Raw is an assistant message.
type messages struct{}

type messagesRequest struct {
	Model        string          `json:"model"`
	MaxTokens    int             `json:"max_tokens"`
	CacheControl messagesKind    `json:"cache_control,omitzero"`
	System       []messagesBlock `json:"system,omitempty"`
	Tools        []messagesTool  `json:"tools,omitempty"`
	ToolChoice   messagesKind    `json:"tool_choice,omitzero"`
	Messages     []any           `json:"messages"` // a messagesUser or a raw turn
}

type messagesKind struct {
	Type string `json:"type"`
}

type messagesTool struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	InputSchema json.RawMessage `json:"input_schema"`
}

type messagesUser struct {
	Role    string          `json:"role"`
	Content []messagesBlock `json:"content"`
}

type messagesBlock struct {
	Type      string          `json:"type"`
	Text      string          `json:"text,omitempty"`
	ToolUseID string          `json:"tool_use_id,omitempty"`
	Content   []messagesBlock `json:"content,omitempty"`
	IsError   bool            `json:"is_error,omitempty"`
	Source    messagesImage   `json:"source,omitzero"`
}

type messagesImage struct {
	Type      string `json:"type"`
	MediaType string `json:"media_type"`
	Data      string `json:"data"`
}

func (messages) stepPath() string   { return "v1/messages" }
func (messages) modelsPath() string { return "v1/models" }

func (messages) encode(p prompt) any {
	body := messagesRequest{Model: p.model, MaxTokens: p.limit}
	if !p.bare {
		body.CacheControl.Type = "ephemeral"
	}
	if p.noCalls {
		body.ToolChoice.Type = "none"
	}
	if !isBlank(p.system) {
		body.System = textBlocks(p.system)
	}
	for _, t := range p.tools {
		body.Tools = append(body.Tools, messagesTool{t.name, t.description, t.schema})
	}
	for _, turn := range p.turns {
		if len(turn.raw) > 0 {
			body.Messages = append(body.Messages, turn.raw)
		} else {
			body.Messages = append(body.Messages, userMessage(turn))
		}
	}
	return body
}

// A gateway may not know prompt caching.
func (messages) refusedExtra(words string) bool {
	return strings.Contains(words, "cache_control")
}

func (messages) withoutThinking(raw json.RawMessage) json.RawMessage {
	var kept []string
	for _, block := range gjson.GetBytes(raw, "content").Array() {
		if !strings.HasSuffix(block.Get("type").Str, "thinking") {
			kept = append(kept, block.Raw)
		}
	}
	if len(kept) == 0 {
		kept = []string{noTextBlock}
	}
	return assistantMessage(kept)
}

const noTextBlock = `{"type":"text","text":"` + noText + `"}`

func assistantMessage(blocks []string) json.RawMessage {
	return json.RawMessage(`{"role":"assistant","content":` + list(blocks) + `}`)
}

func userMessage(t turn) messagesUser {
	user := messagesUser{Role: "user"}
	for _, result := range t.results {
		content := textBlocks(result.text)
		for _, image := range result.images {
			content = append(content, messagesBlock{Type: "image", Source: messagesImage{"base64", image.MediaType, image.Data}})
		}
		user.Content = append(user.Content, messagesBlock{Type: "tool_result", ToolUseID: result.id, Content: content, IsError: result.failed})
	}
	for _, text := range t.texts {
		user.Content = append(user.Content, textBlocks(text)...)
	}
	return user
}

func textBlocks(text string) []messagesBlock {
	return []messagesBlock{{Type: "text", Text: text}}
}

func (messages) decode(body gjson.Result, calls *callReader) (Reply, error) {
	content := body.Get("content")
	if !content.IsArray() {
		return Reply{}, errors.New("it has no content")
	}
	reply := Reply{Usage: messagesUsage(body.Get("usage"))}
	reply.Stop, reply.Detail = messagesStop(body)

	var blocks, texts []string
	var last string
	for _, block := range content.Array() {
		raw, kind := block.Raw, block.Get("type").Str
		switch kind {
		case "text":
			text := block.Get("text").Str
			if isBlank(text) {
				continue
			}
			texts = append(texts, text)
		case "tool_use":
			if !calls.takes(reply.Stop) {
				continue
			}
			raw = calls.read(block, callPaths{id: "id", name: "name", args: "input"})
		}
		blocks, last = append(blocks, raw), kind
	}
	// A message may neither be empty nor end in thinking.
	if len(blocks) == 0 || strings.HasSuffix(last, "thinking") && reply.Stop != StopPaused {
		blocks = append(blocks, noTextBlock)
	}
	reply.Raw = assistantMessage(blocks)
	reply.Text = strings.Join(texts, "\n")
	return calls.finish(reply), nil
}

func messagesStop(body gjson.Result) (Stop, string) {
	reason := body.Get("stop_reason").Str
	switch reason {
	case "end_turn", "stop_sequence":
		return StopDone, ""
	case "tool_use":
		return StopCalls, ""
	case "pause_turn":
		return StopPaused, reason
	case "max_tokens", contextExceeded:
		return StopCutOff, reason
	case "refusal":
		return StopRefused, cmp.Or(body.Get("stop_details.explanation").Str, body.Get("stop_details.category").Str, reason)
	}
	return unknownStop(reason)
}

// messagesUsage adds up the input, which this API splits by what the cache did with it.
func messagesUsage(usage gjson.Result) record.Usage {
	cached := usage.Get("cache_read_input_tokens").Int()
	input := usage.Get("input_tokens").Int() + usage.Get("cache_creation_input_tokens").Int() + cached
	return record.Usage{Input: int(input), Cached: int(cached), Output: int(usage.Get("output_tokens").Int())}
}
