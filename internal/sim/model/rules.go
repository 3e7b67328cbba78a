package modelsim

import (
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
)

var (
	wireWord       = regexp.MustCompile(`^[a-zA-Z0-9_-]{1,64}$`)
	propertyName   = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	grammarPattern = regexp.MustCompile(`^\^.*\$$`)
	lookAround     = regexp.MustCompile(`\(\?<?[=!]`)
)

// check applies the rules that the APIs share. Where they differ, it mostly takes the strictest.
func (t *transcript) check() error {
	if t.model == "" {
		return errors.New("model is required")
	}
	if len(t.turns) == 0 || t.turns[0].byModel || len(t.turns[0].texts) == 0 {
		return errors.New("the conversation must open with user text")
	}
	if t.turns[len(t.turns)-1].byModel && t.api != config.Messages {
		return errors.New("the conversation must not end with the model's turn")
	}
	if err := t.checkTools(); err != nil {
		return err
	}
	ids, proofs := map[string]bool{}, t.proofs()
	for i, turn := range t.turns {
		if t.api == config.Chat {
			clear(ids) // only Chat lets a later turn use an id again
		}
		err := errors.Join(checkTexts(turn), t.checkCalls(turn, ids), t.checkAnswers(i), t.checkProofs(i, proofs[i]))
		if err != nil {
			return fmt.Errorf("turn %d: %w", i, err)
		}
	}
	return nil
}

func (t *transcript) checkTools() error {
	if t.noCalls && len(t.tools) == 0 {
		return errors.New("tool_choice is only allowed with tools")
	}
	names := map[string]bool{}
	for i, tool := range t.tools {
		if !wireWord.MatchString(tool.Name) || names[tool.Name] {
			return fmt.Errorf("the tool name %q must be unique and match %s", tool.Name, wireWord)
		}
		names[tool.Name] = true
		if err := checkSchema(tool.Schema); err != nil {
			return fmt.Errorf("tools.%d.input_schema: %w", i, err)
		}
	}
	return nil
}

func checkSchema(schema json.RawMessage) error {
	var root object
	if json.Unmarshal(schema, &root) != nil || root["type"] != "object" {
		return errors.New("its type must be object")
	}
	if _, ok := root["properties"].(object); !ok {
		return errors.New("it must have properties")
	}
	for _, keyword := range []string{"anyOf", "oneOf", "allOf", "enum", "not"} {
		if _, ok := root[keyword]; ok {
			return fmt.Errorf("%s is not supported at the top level", keyword)
		}
	}
	return checkSubschema(root)
}

func checkSubschema(value any) error {
	schema, _ := value.(object)
	_, tuple := schema["items"].([]any)
	_, flaggedMinimum := schema["exclusiveMinimum"].(bool)
	_, flaggedMaximum := schema["exclusiveMaximum"].(bool)
	pattern, hasPattern := schema["pattern"].(string)
	switch {
	case schema == nil:
		return nil
	case schema["type"] == "array" && schema["items"] == nil:
		return errors.New("an array must have items")
	case tuple, flaggedMinimum, flaggedMaximum:
		return errors.New("it must match JSON Schema draft 2020-12")
	case hasPattern && (!grammarPattern.MatchString(pattern) || lookAround.MatchString(pattern)): // as llama.cpp does
		return errors.New("failed to parse grammar")
	}
	below := []any{schema["items"], schema["additionalProperties"]}
	properties, _ := schema["properties"].(object)
	for name, property := range properties {
		if !propertyName.MatchString(name) {
			return fmt.Errorf("property keys should match %s", propertyName)
		}
		below = append(below, property)
	}
	for _, keyword := range []string{"anyOf", "oneOf", "allOf"} {
		branches, _ := schema[keyword].([]any)
		below = append(below, branches...)
	}
	for _, each := range below {
		if err := checkSubschema(each); err != nil {
			return err
		}
	}
	return nil
}

func checkTexts(turn turn) error {
	blank := func(text string) bool { return strings.TrimSpace(text) == "" }
	switch {
	case len(turn.texts)+len(turn.calls)+len(turn.results) == 0:
		return errors.New("a message must have content")
	case slices.ContainsFunc(turn.texts, blank):
		return errors.New("text must not be empty")
	case slices.ContainsFunc(turn.results, func(r toolResult) bool { return blank(r.text) }):
		return errors.New("a tool result must not be empty")
	}
	return nil
}

func (t *transcript) checkCalls(turn turn, ids map[string]bool) error {
	for _, call := range turn.calls {
		switch {
		case call.ID == "", t.api != config.Chat && !wireWord.MatchString(call.ID):
			return fmt.Errorf("the call id %q is not valid", call.ID)
		case ids[call.ID]:
			return fmt.Errorf("the call id %q is used twice", call.ID)
		case !wireWord.MatchString(call.Tool):
			return fmt.Errorf("the called name %q must match %s", call.Tool, wireWord)
		case !isObject(call.Args):
			return fmt.Errorf("the arguments of %q must be a JSON object", call.ID)
		}
		ids[call.ID] = true
	}
	return nil
}

// checkAnswers holds each call to one result, in order, in the very next turn.
func (t *transcript) checkAnswers(i int) error {
	var asked, answered []string
	for _, call := range t.turns[i].calls {
		asked = append(asked, call.ID)
	}
	if i+1 < len(t.turns) {
		for _, result := range t.turns[i+1].results {
			answered = append(answered, result.id)
		}
	}
	if i == 0 && len(t.turns[0].results) > 0 {
		return errors.New("a result answers no call")
	}
	if !slices.Equal(asked, answered) {
		return fmt.Errorf("the calls %q need one result each, in order, but got %q", asked, answered)
	}
	return nil
}

func (t *transcript) checkProofs(i int, want string) error {
	this, limited := t.turns[i], t.limits != Limits{}
	needed := len(this.calls) > 0 || this.byModel && t.api == config.Messages
	if limited && t.api == config.Messages { // thinking may be dropped from the start, but not from the middle
		needed = needed && slices.ContainsFunc(t.turns[:i], func(earlier turn) bool { return len(earlier.proofs) > 0 })
	}
	if needed && len(this.proofs) == 0 {
		return errors.New("the model's thinking was dropped")
	}
	if limited && t.api != config.Messages { // only Anthropic binds it to the history
		return nil
	}
	for _, proof := range this.proofs {
		if proof != want {
			return errors.New("the signature is not valid: the thinking, system prompt, tools or earlier messages changed")
		}
	}
	return nil
}

// pastLimits words the refusal of a request that is sound, but too much for this server. It is empty for any other.
func (t *transcript) pastLimits(tokens int) string {
	hasImages := func(each turn) bool {
		return slices.ContainsFunc(each.results, func(r toolResult) bool { return r.images > 0 })
	}
	switch {
	case t.limits.TextOnly && slices.ContainsFunc(t.turns, hasImages):
		return "this model does not support image input"
	case t.limits.Context == 0 || tokens <= t.limits.Context:
		return ""
	case t.api == config.Messages:
		return fmt.Sprintf("prompt is too long: %d tokens > %d maximum", tokens, t.limits.Context)
	case t.api == config.Responses:
		return "Your input exceeds the context window of this model."
	}
	return fmt.Sprintf("This model's maximum context length is %d tokens.", t.limits.Context)
}

func isObject(text string) bool {
	return strings.HasPrefix(strings.TrimSpace(text), "{") && json.Valid([]byte(text))
}
