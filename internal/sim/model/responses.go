package modelsim

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/assent-bot/assent/config"
)

const minResponsesOutput = 16

type responsesRequest struct {
	Model           string
	Instructions    string
	MaxOutputTokens *int `json:"max_output_tokens"`
	Store           *bool
	ToolChoice      string `json:"tool_choice"`
	Temperature     float64
	Include         []string
	Tools           []struct {
		Type, Name, Description string
		Parameters              json.RawMessage
		Strict                  *bool
	}
	Input []responsesItem
}

type responsesItem struct {
	Type, ID, Role, Status string
	Content, Summary       content
	EncryptedContent       string `json:"encrypted_content"`
	CallID                 string `json:"call_id"`
	Name, Arguments        string
	Output                 content
}

func parseResponses(body []byte) (*transcript, error) {
	var req responsesRequest
	if err := decodeStrictly(body, &req); err != nil {
		return nil, err
	}
	// The real API takes a request without these, and then keeps the conversation or makes up arguments.
	switch {
	case req.Store == nil || *req.Store:
		return nil, errors.New("store must be false")
	case !slices.Contains(req.Include, "reasoning.encrypted_content"):
		return nil, errors.New("include must name reasoning.encrypted_content")
	case req.MaxOutputTokens == nil || *req.MaxOutputTokens < minResponsesOutput:
		return nil, fmt.Errorf("max_output_tokens must be at least %d", minResponsesOutput)
	}
	t := &transcript{api: config.Responses, model: req.Model, system: req.Instructions, maxOutput: *req.MaxOutputTokens, noCalls: req.ToolChoice == "none"}
	for _, tool := range req.Tools {
		if tool.Type != "function" || tool.Strict == nil || *tool.Strict {
			return nil, fmt.Errorf("the tool %q must be a function with strict set to false", tool.Name)
		}
		t.tools = append(t.tools, Tool{tool.Name, tool.Description, tool.Parameters})
	}
	for _, item := range req.Input {
		if err := t.addResponsesItem(item); err != nil {
			return nil, err
		}
	}
	return t, nil
}

func (t *transcript) addResponsesItem(item responsesItem) error {
	switch cmp.Or(item.Type, "message") {
	case "message":
		if item.Role != "user" && item.Role != "assistant" {
			return fmt.Errorf("unknown role %q", item.Role)
		}
		t.addText(item.Role == "assistant", item.Content.String())
	case "reasoning":
		if item.Summary.String() != thought {
			return errors.New("the model's thinking was changed")
		}
		t.begin(true).proofs = []string{item.EncryptedContent}
	case "function_call":
		at := t.open(true)
		at.calls = append(at.calls, Call{Tool: item.Name, Args: item.Arguments, ID: item.CallID})
	case "function_call_output":
		return t.addResult(toolResult{id: item.CallID, text: item.Output.String(), images: item.Output.images})
	default:
		return fmt.Errorf("unknown item type %q", item.Type)
	}
	return nil
}

func renderResponses(a answer) object {
	items := []object{{
		"type": "reasoning", "id": fmt.Sprintf("rs_%d", a.step), "encrypted_content": a.proof,
		"summary": []object{{"type": "summary_text", "text": thought}},
	}}
	part := object{"type": "output_text", "text": a.Text, "annotations": []object{}}
	if a.Stop == StopRefused {
		part = object{"type": "refusal", "refusal": cmp.Or(a.Text, refusalWords)}
	}
	if a.Text != "" || a.Stop == StopRefused {
		items = append(items, object{
			"type": "message", "id": fmt.Sprintf("msg_%d", a.step), "role": "assistant", "status": "completed", "content": []object{part},
		})
	}
	for i, call := range a.Calls {
		items = append(items, object{
			"type": "function_call", "id": fmt.Sprintf("fc_%d_%d", a.step, i), "status": "completed",
			"call_id": call.ID, "name": call.Tool, "arguments": call.Args,
		})
	}
	body := object{
		"id": fmt.Sprintf("resp_%d", a.step), "object": "response", "model": a.model, "status": "completed", "error": nil, "output": items,
		"usage": object{"input_tokens": a.input, "output_tokens": a.output, "total_tokens": a.input + a.output},
	}
	switch a.Stop {
	case "", StopRefused:
	case StopCutOff:
		body["status"], body["incomplete_details"] = "incomplete", object{"reason": "max_output_tokens"}
	default:
		body["status"] = a.Stop
	}
	return body
}
