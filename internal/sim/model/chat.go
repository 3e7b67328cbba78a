package modelsim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"

	"github.com/assent-bot/assent/config"
)

const refusalWords = "I cannot help with that."

// chatRequest has only the fields that Gemini, Ollama and vLLM all take.
type chatRequest struct {
	Model       string
	MaxTokens   int    `json:"max_tokens"`
	ToolChoice  string `json:"tool_choice"`
	Temperature float64
	Tools       []struct {
		Type     string
		Function struct {
			Name, Description string
			Parameters        json.RawMessage
		}
	}
	Messages []chatMessage
}

type chatMessage struct {
	Role, Refusal string
	Content       content
	ToolCallID    string     `json:"tool_call_id"`
	ToolCalls     []chatCall `json:"tool_calls"`
}

type chatCall struct {
	ID, Type     string
	Function     struct{ Name, Arguments string }
	ExtraContent struct {
		Google struct {
			ThoughtSignature string `json:"thought_signature"`
		}
	} `json:"extra_content"`
}

func parseChat(body []byte) (*transcript, error) {
	var req chatRequest
	if err := decodeStrictly(body, &req); err != nil {
		return nil, err
	}
	if req.Tools != nil && len(req.Tools) == 0 {
		return nil, errors.New("tools must not be an empty list")
	}
	t := &transcript{api: config.Chat, model: req.Model, maxOutput: req.MaxTokens, noCalls: req.ToolChoice == "none"}
	for _, tool := range req.Tools {
		if tool.Type != "function" {
			return nil, fmt.Errorf("the tool %q must be a function", tool.Function.Name)
		}
		t.tools = append(t.tools, Tool{tool.Function.Name, tool.Function.Description, tool.Function.Parameters})
	}
	for i, message := range req.Messages {
		var err error
		switch {
		case message.Role == "system" && i == 0:
			t.system = message.Content.String()
		case message.Content.images > 0:
			err = fmt.Errorf("message %d cannot hold an image", i)
		case message.Role == "user" && i > 0 && (req.Messages[i-1].Role == "tool" || req.Messages[i-1].Role == "user"): // as Mistral does
			err = fmt.Errorf("unexpected role 'user' after role '%s'", req.Messages[i-1].Role)
		case message.Role == "user":
			t.addText(false, message.Content.String())
		case message.Role == "tool":
			err = t.addResult(toolResult{id: message.ToolCallID, text: message.Content.String()})
		case message.Role == "assistant":
			err = t.addChatTurn(message)
		default:
			err = fmt.Errorf("message %d cannot have the role %q", i, message.Role)
		}
		if err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *transcript) addChatTurn(message chatMessage) error {
	if message.ToolCalls != nil && len(message.ToolCalls) == 0 {
		return errors.New("tool_calls must not be an empty list")
	}
	at := t.begin(true)
	if text := message.Content.String(); text != "" {
		at.texts = []string{text}
	}
	for _, call := range message.ToolCalls {
		if call.Type != "function" {
			return fmt.Errorf("the call %q must have the type function", call.ID)
		}
		at.calls = append(at.calls, Call{Tool: call.Function.Name, Args: call.Function.Arguments, ID: call.ID})
		if signature := call.ExtraContent.Google.ThoughtSignature; signature != "" {
			at.proofs = append(at.proofs, signature)
		}
	}
	return nil
}

func renderChat(a answer) object {
	message, reason := object{"role": "assistant", "content": nil}, "stop"
	if a.Stop == StopRefused {
		message["refusal"] = cmp.Or(a.Text, refusalWords)
	} else if a.Text != "" {
		message["content"] = a.Text
	}
	var calls []object
	for _, call := range a.Calls {
		calls = append(calls, object{"id": call.ID, "type": "function", "function": object{"name": call.Tool, "arguments": call.Args}})
	}
	if len(calls) > 0 {
		calls[0]["extra_content"] = object{"google": object{"thought_signature": a.proof}} // Gemini signs a turn's first call
		message["tool_calls"], reason = calls, "tool_calls"
	}
	switch a.Stop {
	case "", StopRefused:
	case StopCutOff:
		reason = "length"
	default:
		reason = string(a.Stop)
	}
	return object{
		"id": fmt.Sprintf("chatcmpl-%d", a.step), "object": "chat.completion", "model": a.model,
		"choices": []object{{"index": 0, "message": message, "finish_reason": reason}},
		"usage":   object{"prompt_tokens": a.input, "completion_tokens": a.output, "total_tokens": a.input + a.output},
	}
}
