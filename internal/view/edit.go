package view

import (
	"encoding/json"
	"maps"
	"slices"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// OptionalArguments names the arguments that the schema of a call's tool has and does not require.
func OptionalArguments(tx *store.Tx, id string) []string {
	call := store.Call(id).OrNew(tx)
	tool, _ := tx.Brief(call.Brief).Tool(call.Tool)
	optional := gjson.GetBytes(tool.Schema, "properties").Map()
	for _, name := range gjson.GetBytes(tool.Schema, "required").Array() {
		delete(optional, name.Str)
	}
	return slices.Sorted(maps.Keys(optional))
}

// Changes says how an edit differs from the call that it replaced.
func Changes(original, edit *record.Call) string {
	var before, after map[string]json.RawMessage
	_, _ = json.Unmarshal(argsOf(original), &before), json.Unmarshal(argsOf(edit), &after) // both were parsed when they were judged
	var changes []string
	for _, name := range slices.Sorted(maps.Keys(before)) {
		if value, kept := after[name]; !kept {
			changes = append(changes, OneLine(name)+" was left out")
		} else if textOf(value) != textOf(before[name]) {
			changes = append(changes, OneLine(name)+` became "`+text.CutMiddle(OneLine(textOf(value)), longestTitle)+`"`)
		}
	}
	return text.List(changes)
}
