package model

import (
	"encoding/json"
	"regexp"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/assent-bot/assent/internal/record"
)

func TestWireNamesAreLegalAndDistinct(t *testing.T) {
	legal := regexp.MustCompile(`^[a-zA-Z][a-zA-Z0-9_-]{0,63}$`)
	names := rapid.StringMatching(`[ab1_-]{0,3}\.(x{58})?[ab_. é]{0,5}`)
	owners := map[string]string{}
	claim := func(full string) string {
		wire := wireName(full)
		if other, taken := owners[wire]; !legal.MatchString(wire) || taken && other != full {
			t.Fatalf("%q became %q, which is illegal or belongs to %q", full, wire, other)
		}
		owners[wire] = full
		return wire
	}
	for seed := range 2000 {
		// A server may also name a tool after another's wire name.
		claim(strings.Replace(claim(names.Example(seed)), "_", ".", 1))
	}
	equal(t, "a plain name", wireName("files.write_file"), "files__write_file")
}

func TestAToolOfferedTwiceIsAnError(t *testing.T) {
	_, _, err := offer([]record.Offer{{Name: "a.b"}, {Name: "a.b"}})
	wantFault(t, err, `"a.b"`, false)
}

func TestAnAcceptableSchemaIsLeftAlone(t *testing.T) {
	const schema = `{"type": "object", "properties": {"z": {"anyOf": [{"type": "array", "items": {}}]}, "type": {"type": "string"}}}`
	equal(t, "schema", string(acceptableSchema(json.RawMessage(schema))), schema)
}

func TestSchemasAreMadeAcceptable(t *testing.T) {
	for name, tc := range map[string]struct{ schema, properties, required string }{
		"none":    {``, `{}`, ``},
		"boolean": {`true`, `{}`, ``},
		"bare":    {`{"type":"object"}`, `{}`, ``},
		"no type": {`{"properties":{"n":{"maximum":9007199254740993}}}`, `{"n":{"maximum":9007199254740993}}`, ``},
		"one of": {
			`{"oneOf":[{"properties":{"k":{"const":1},"a":{}},"required":["a"]},{"properties":{"k":{"const":2},"a":{}}}]}`,
			`{"a":{},"k":{"anyOf":[{"const":1},{"const":2}]}}`, ``,
		},
		"all of, with a loop": {
			`{"required":["a"],"properties":{"a":{}},"allOf":[{"$ref":"#/$defs/B"}],"$defs":{"B":{"$ref":"#/$defs/B","properties":{"b":{}},"required":["b"]}}}`,
			`{"a":{},"b":{}}`, `["a","b"]`,
		},
		"an array of anything": {
			`{"type":"object","properties":{"a":{"type":["array","null"],"default":{"type":"array"}}}}`,
			`{"a":{"default":{"type":"array"},"items":{},"type":["array","null"]}}`, ``,
		},
	} {
		got := gjson.ParseBytes(acceptableSchema(json.RawMessage(tc.schema)))
		equal(t, name+": plain root", plainRoot(got), true)
		equal(t, name+": properties", got.Get("properties").Raw, tc.properties)
		equal(t, name+": required", got.Get("required").Raw, tc.required)
	}
}

func TestTheModelIsToldWhatLeftTheRoot(t *testing.T) {
	got := acceptableSchema(json.RawMessage(`{"description":"Finds.","anyOf":[{"required":["a"]},{"required":["b"]}]}`))
	equal(t, "description", gjson.GetBytes(got, "description").Str,
		`Finds. The arguments must also fit this schema: {"anyOf":[{"required":["a"]},{"required":["b"]}]}`)
}
