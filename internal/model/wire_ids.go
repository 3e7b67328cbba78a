package model

import (
	"encoding/json"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/config"
)

var callIDPaths = map[config.API]string{
	config.Messages:  `content.#(type=="tool_use")#.id`,
	config.Responses: `#(type=="function_call")#.call_id`,
	config.Chat:      `tool_calls.#.id`,
}

// WireIDs lists the provider's ids for the calls in a stored turn of the model's. The next turn must answer each.
func WireIDs(api config.API, raw json.RawMessage) (ids []string) {
	for _, id := range gjson.GetBytes(raw, callIDPaths[api]).Array() {
		ids = append(ids, id.Str)
	}
	return ids
}
