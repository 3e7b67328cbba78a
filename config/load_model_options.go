package config

import (
	"encoding/json"
	"regexp"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config/internal/strict"
)

var (
	optionName = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)

	// reservedOptions are the fields that model_options cannot set on any API, each group with its reason.
	reservedOptions = []struct {
		fields []string
		reason string
	}{
		{[]string{"model"}, "the agent's model key sets it"},
		{[]string{"stream", "stream_options", "background"}, "Assent waits for each answer whole"},
		{[]string{"tools", "functions", "mcp_servers", "web_search_options"}, "tools come from servers, so that the gate sees every call"},
		{[]string{"messages", "input", "system", "instructions", "prompt", "conversation", "previous_response_id"}, "Assent writes the conversation from prompt"},
	}
)

func modelOptions(v strict.Value) json.RawMessage {
	entries := v.Entries()
	if len(entries) == 0 {
		return nil
	}
	for _, entry := range entries {
		if !optionName.MatchString(entry.Key) {
			entry.Fault("this cannot name a field of a request; nest fields, as in reasoning: {effort: low}")
		}
		for _, reserved := range reservedOptions {
			// Servers written in Go read a field's name in any case.
			if slices.Contains(reserved.fields, strings.ToLower(entry.Key)) {
				entry.Fault("model_options cannot set this, because %s; remove it", reserved.reason)
			}
		}
	}
	return v.JSON()
}
