package model

import (
	"cmp"
	"encoding/json"
	"errors"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/record"
)

const minResponsesOutput = 16 // the API refuses a lower limit

// responses is OpenAI's Responses API, with nothing stored there. A turn's Raw is a list of output items.
type responses struct{}

type responsesRequest struct {
	Model           string          `json:"model"`
	MaxOutputTokens int             `json:"max_output_tokens"`
	Store           bool            `json:"store"` // true if left out
	Include         []string        `json:"include,omitempty"`
	Instructions    string          `json:"instructions,omitempty"`
	Tools           []responsesTool `json:"tools,omitempty"`
	ToolChoice      string          `json:"tool_choice,omitempty"`
	Input           []any           `json:"input"` // a textMessage, a responsesOutput or a raw item
}

type responsesTool struct {
	Type        string          `json:"type"`
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Parameters  json.RawMessage `json:"parameters"`
	Strict      bool            `json:"strict"` // if left out, the model fills in every optional argument
}

type responsesOutput struct {
	Type   string `json:"type"`
	CallID string `json:"call_id"`
	Output any    `json:"output"` // a string, or a list of responsesPart
}

type responsesPart struct {
	Type     string `json:"type"`
	Text     string `json:"text,omitempty"`
	ImageURL string `json:"image_url,omitempty"`
}

func (responses) stepPath() string   { return "responses" }
func (responses) modelsPath() string { return "models" }

func (responses) encode(p prompt) any {
	body := responsesRequest{Model: p.model, MaxOutputTokens: max(p.limit, minResponsesOutput), Instructions: p.system}
	if !p.bare {
		body.Include = []string{"reasoning.encrypted_content"}
	}
	if p.noCalls {
		body.ToolChoice = "none"
	}
	for _, t := range p.tools {
		body.Tools = append(body.Tools, responsesTool{Type: "function", Name: t.name, Description: t.description, Parameters: t.schema})
	}
	for _, turn := range p.turns {
		if len(turn.raw) > 0 {
			for _, item := range gjson.ParseBytes(turn.raw).Array() {
				body.Input = append(body.Input, json.RawMessage(item.Raw))
			}
			continue
		}
		for _, result := range turn.results {
			body.Input = append(body.Input, functionOutput(result))
		}
		for _, text := range turn.texts {
			body.Input = append(body.Input, textMessage{Role: "user", Content: text})
		}
	}
	return body
}

func functionOutput(r result) responsesOutput {
	item := responsesOutput{Type: "function_call_output", CallID: r.id, Output: r.flaggedText()}
	if len(r.images) > 0 {
		parts := []responsesPart{{Type: "input_text", Text: r.flaggedText()}}
		for _, image := range r.images {
			parts = append(parts, responsesPart{Type: "input_image", ImageURL: "data:" + image.MediaType + ";base64," + image.Data})
		}
		item.Output = parts
	}
	return item
}

// Reasoning here is not bound to earlier turns, and a call is refused without its reasoning.
func (responses) withoutThinking(raw json.RawMessage) json.RawMessage { return raw }

// A model that does not reason may refuse to be asked for its reasoning.
func (responses) refusedExtra(words string) bool {
	return strings.Contains(words, "Encrypted content is not supported")
}

func (responses) decode(body gjson.Result, calls *callReader) (Reply, error) {
	output := body.Get("output")
	if !output.IsArray() {
		return Reply{}, errors.New("it has no output")
	}
	usage := body.Get("usage")
	reply := Reply{Usage: record.Usage{
		Input: int(usage.Get("input_tokens").Int()), Cached: int(usage.Get("input_tokens_details.cached_tokens").Int()), Output: int(usage.Get("output_tokens").Int()),
	}}
	items := output.Array()
	reply.Stop, reply.Detail = responsesStop(body, items)

	// Reasoning is refused without the item that it led to, so it is kept only once that item is.
	var kept, reasoning, texts []string
	for _, item := range items {
		raw := item.Raw
		switch item.Get("type").Str {
		case "reasoning":
			reasoning = append(reasoning, raw)
			continue
		case "message":
			parts := textParts(item.Get("content"))
			if len(parts) == 0 && reply.Stop != StopRefused {
				continue
			}
			texts = append(texts, parts...)
		case "function_call":
			if !calls.takes(reply.Stop) {
				reasoning = nil
				continue
			}
			raw = calls.read(item, callPaths{id: "call_id", name: "name", args: "arguments"})
		}
		kept, reasoning = append(append(kept, reasoning...), raw), nil
	}
	if len(kept) == 0 {
		kept = []string{string(mustMarshal(textMessage{Role: "assistant", Content: noText}))}
	}
	reply.Raw, reply.Text = json.RawMessage(list(kept)), strings.Join(texts, "\n")
	return calls.finish(reply), nil
}

func responsesStop(body gjson.Result, items []gjson.Result) (Stop, string) {
	status, reason := body.Get("status").Str, body.Get("incomplete_details.reason").Str
	for _, item := range items {
		if refusal := item.Get(`content.#(type=="refusal")`); refusal.Exists() {
			return StopRefused, cmp.Or(refusal.Get("refusal").Str, "refusal")
		}
		if item.Get("status").Str == "incomplete" {
			status = "incomplete"
		}
	}
	switch {
	case status == "completed":
		return StopDone, ""
	case reason == "content_filter":
		return StopRefused, reason
	case status == "incomplete":
		return StopCutOff, cmp.Or(reason, status)
	}
	return unknownStop(status)
}
