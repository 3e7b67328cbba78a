package tools

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"
	"unicode/utf8"

	"github.com/assent-bot/assent/internal/record"
)

// maxResult is how many bytes of a result are kept.
const maxResult = 100_000

// Outcome is what is known of a call afterwards.
type Outcome string

// The outcomes of a call.
const (
	Done    Outcome = "done"
	Failed  Outcome = "failed"  // the server said so
	Unsent  Outcome = "unsent"  // no byte of it left, so it can still be sent
	Unknown Outcome = "unknown" // it may have run, and must not be sent again
)

// Result is how a call ended.
type Result struct {
	Outcome Outcome
	Text    string          // for the model: the tool's answer, or what went wrong
	JSON    json.RawMessage // for {result.x}; nil unless the call is Done and its answer within the limit
	Images  []record.Image
	Raw     json.RawMessage // the result as the server wrote it; nil if it gave none
}

type toolResult struct {
	Type       string            `json:"resultType"`
	IsError    bool              `json:"isError"`
	Content    []json.RawMessage `json:"content"`
	Structured json.RawMessage   `json:"structuredContent"`
}

func problem(outcome Outcome, format string, args ...any) Result {
	return Result{Outcome: outcome, Text: cut(validUTF8(fmt.Sprintf(format, args...)))}
}

func readResult(raw json.RawMessage) Result {
	var result toolResult
	if err := json.Unmarshal(raw, &result); err != nil {
		return problem(Unknown, "the server's answer could not be read: %v", err)
	}
	switch result.Type {
	case "", "complete":
	case "input_required":
		return problem(Failed, "the tool stopped to ask for more input, which Assent does not give")
	default:
		return problem(Unknown, "the server's answer is of the unknown type %q", result.Type)
	}
	var r rendering
	for _, block := range result.Content {
		r.read(block)
	}
	value := result.value(cmp.Or(strings.Join(r.texts, "\n"), strings.Join(r.parts, "\n")))
	r.addStructured(result.structured())
	text := strings.Join(r.parts, "\n")
	if result.IsError {
		return Result{Outcome: Failed, Text: cut(cmp.Or(text, "the tool reported an error and gave no reason")), Images: r.images, Raw: raw}
	}
	return Result{Outcome: Done, Text: cut(text), JSON: value, Images: r.images, Raw: raw}
}

func (r toolResult) structured() string {
	if string(r.Structured) == "null" {
		return ""
	}
	return validUTF8(string(r.Structured))
}

func (r toolResult) value(text string) json.RawMessage {
	if len(text) > maxResult {
		return nil
	}
	trimmed := json.RawMessage(strings.TrimSpace(text))
	if len(trimmed) > 0 && (trimmed[0] == '{' || trimmed[0] == '[') && json.Valid(trimmed) {
		return trimmed
	}
	if structured := r.structured(); len(structured) > maxResult {
		return nil
	} else if structured != "" {
		return json.RawMessage(structured)
	}
	quoted, _ := json.Marshal(text) // a string always encodes
	return quoted
}

func cut(text string) string {
	if len(text) <= maxResult {
		return text
	}
	end := maxResult
	for !utf8.RuneStart(text[end]) {
		end--
	}
	return fmt.Sprintf("%s\n[Cut here: %d of this result's %d bytes are left out. Ask for less, such as a narrower query or one page.]",
		text[:end], len(text)-end, len(text))
}

func validUTF8(text string) string { return strings.ToValidUTF8(text, "\uFFFD") }
