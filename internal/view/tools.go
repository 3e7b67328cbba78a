package view

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/record"
)

// ToolStanding is a tool, and what an agent's file makes of it.
type ToolStanding struct {
	Name        string          `json:"name"`
	Description string          `json:"description,omitempty"`
	Arguments   []ToolParameter `json:"arguments"`
	Verdict     string          `json:"verdict"`
	Hidden      bool            `json:"hidden"`   // from the model, since every call is blocked
	Declared    bool            `json:"declared"` // the file has an entry for it, or a glob gives it a lane
	Claims      *record.Claims  `json:"claims,omitempty"`
	Asks        bool            `json:"asks"` // a plain call of it gets a card

	Schema json.RawMessage `json:"-"`
	InFile ToolInFile      `json:"-"`
}

// ToolInFile is what an agent's file itself says of a tool, apart from the server's annotations.
type ToolInFile struct {
	Reversibility string
	Reach         string
	Named         bool // an entry under tools has its exact name
	Ruled         bool // a rule without conditions decides its calls
}

// ToolParameter is one top-level argument in a tool's schema.
type ToolParameter struct {
	Name     string `json:"name"`
	Type     string `json:"type"`
	Required bool   `json:"required"`
	Pinned   bool   `json:"pinned"` // a grant or a learned rule holds it to the approved value
}

// ToolParameters reads a schema's arguments, in its own order. It leaves Pinned to the gate.
func ToolParameters(schema json.RawMessage) []ToolParameter {
	root, parameters := gjson.ParseBytes(schema), []ToolParameter{}
	required := root.Get("required").Array()
	root.Get("properties").ForEach(func(name, property gjson.Result) bool {
		parameters = append(parameters, ToolParameter{
			Name: name.Str, Type: schemaType(property),
			Required: slices.ContainsFunc(required, func(r gjson.Result) bool { return r.Str == name.Str }),
		})
		return true
	})
	return parameters
}

// schemaType leaves out null, which says no more than that the argument is optional.
func schemaType(property gjson.Result) string {
	var types []string
	for _, path := range []string{"type", "anyOf.#.type", "oneOf.#.type"} {
		for _, name := range property.Get(path).Array() {
			if name.Str != "" && name.Str != "null" && !slices.Contains(types, name.Str) {
				types = append(types, name.Str)
			}
		}
	}
	if len(types) == 0 {
		return "any"
	}
	return strings.Join(types, " or ")
}
