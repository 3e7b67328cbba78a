package modelsim

import (
	"encoding/json"
	"errors"
	"fmt"

	"github.com/assent-bot/assent/config"
)

type messagesRequest struct {
	Model        string
	MaxTokens    int                   `json:"max_tokens"`
	CacheControl struct{ Type string } `json:"cache_control"`
	System       content
	ToolChoice   struct{ Type string } `json:"tool_choice"`
	Temperature  float64
	Tools        []struct {
		Name, Description string
		InputSchema       json.RawMessage `json:"input_schema"`
	}
	Messages []struct {
		Role    string
		Content messagesBlocks
	}
}

type messagesBlock struct {
	Type, Text          string
	Thinking, Signature string
	ID, Name            string
	Input               json.RawMessage
	ToolUseID           string `json:"tool_use_id"`
	Content             content
	IsError             bool `json:"is_error"`
}

// messagesBlocks is a message's content, where a string stands for one text block.
type messagesBlocks []messagesBlock

func (b *messagesBlocks) UnmarshalJSON(data []byte) error {
	if data[0] == '"' {
		*b = messagesBlocks{{Type: "text"}}
		return json.Unmarshal(data, &(*b)[0].Text)
	}
	return decodeStrictly(data, (*[]messagesBlock)(b))
}

func parseMessages(body []byte) (*transcript, error) {
	var req messagesRequest
	if err := decodeStrictly(body, &req); err != nil {
		return nil, err
	}
	if req.MaxTokens < 1 {
		return nil, errors.New("max_tokens is required")
	}
	if len(req.System.texts) > 0 && req.System.String() == "" {
		return nil, errors.New("system text must not be empty")
	}
	t := &transcript{api: config.Messages, model: req.Model, system: req.System.String(), maxOutput: req.MaxTokens, noCalls: req.ToolChoice.Type == "none"}
	for _, tool := range req.Tools {
		t.tools = append(t.tools, Tool{tool.Name, tool.Description, tool.InputSchema})
	}
	for _, message := range req.Messages {
		at := t.begin(message.Role == "assistant")
		for i, block := range message.Content {
			switch message.Role + " " + block.Type {
			case "user text", "assistant text":
				at.texts = append(at.texts, block.Text)
			case "user tool_result":
				if err := t.addResult(toolResult{block.ToolUseID, block.Content.String(), block.Content.images, block.IsError}); err != nil {
					return nil, err
				}
			case "assistant tool_use":
				at.calls = append(at.calls, Call{Tool: block.Name, Args: string(block.Input), ID: block.ID})
			case "assistant thinking":
				if i > 0 || block.Thinking != thought {
					return nil, errors.New("the model's thinking was moved or changed")
				}
				at.proofs = append(at.proofs, block.Signature)
			default:
				return nil, fmt.Errorf("a %q message cannot hold a %q block", message.Role, block.Type)
			}
		}
	}
	return t, nil
}

func renderMessages(a answer) object {
	blocks := []object{{"type": "thinking", "thinking": thought, "signature": a.proof}}
	if a.Text != "" {
		blocks = append(blocks, object{"type": "text", "text": a.Text})
	} else if a.Stop == StopPaused {
		blocks = append(blocks, object{"type": "text", "text": "One moment."})
	}
	for _, call := range a.Calls {
		var input any = call.Args // this API has no other way to carry broken arguments
		if isObject(call.Args) {
			input = json.RawMessage(call.Args)
		}
		blocks = append(blocks, object{"type": "tool_use", "id": call.ID, "name": call.Tool, "input": input})
	}
	cached := a.input / 2
	body := object{
		"id": fmt.Sprintf("msg_%d", a.step), "type": "message", "role": "assistant", "model": a.model,
		"content": blocks, "stop_reason": messagesStop(a),
		"usage": object{"input_tokens": a.input - cached, "cache_read_input_tokens": cached, "output_tokens": a.output},
	}
	if a.Stop == StopRefused {
		body["stop_details"] = object{"type": "refusal", "explanation": a.Text}
	}
	return body
}

func messagesStop(a answer) string {
	switch {
	case a.Stop == StopCutOff:
		return "max_tokens"
	case a.Stop == StopRefused:
		return "refusal"
	case a.Stop == StopPaused:
		return "pause_turn"
	case a.Stop != "":
		return string(a.Stop)
	case len(a.Calls) > 0:
		return "tool_use"
	}
	return "end_turn"
}
