package model

import (
	"encoding/json"
	"strings"

	"github.com/tidwall/gjson"
)

// Said returns the words of a stored model turn, in any of the APIs, without its thinking and its calls.
func Said(raw json.RawMessage) string {
	var texts []string
	for _, item := range gjson.ParseBytes(raw).Array() { // a list of items on Responses, and otherwise one message
		if item.Get("type").Str != "reasoning" {
			texts = append(texts, textParts(item.Get("content"))...)
		}
	}
	if said := strings.Join(texts, "\n"); said != noText {
		return withoutThoughts(said)
	}
	return ""
}
