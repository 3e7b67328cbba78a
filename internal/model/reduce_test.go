package model

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

func reduced(schema string) string {
	return string(Reduce([]record.Offer{{Schema: json.RawMessage(schema)}})[0].Schema)
}

func TestOddSchemasAreReducedToWhatProvidersTake(t *testing.T) {
	var offers []record.Offer
	for _, tc := range []struct{ property, want, described string }{
		{`{"type":"array","items":[{"type":"number"},{"type":"number"}],"additionalItems":false}`, `{"type":"array","items":{"type":"number"}}`, "prefixItems"},
		{`{"type":"array","items":[{"const":1},{}]}`, `{"type":"array","items":{"anyOf":[{"enum":[1]},{}]}}`, "prefixItems"},
		{`{"minimum":0,"exclusiveMinimum":true,"maximum":9,"exclusiveMaximum":false}`, `{"exclusiveMinimum":0,"maximum":9}`, ""},
		{`{"description":"A guest.","pattern":"^(?!-)\\w+$","maxLength":65536}`, `{}`, `A guest. It must also fit this schema: {"pattern":"^(?!-)\\w+$","maxLength":65536}`},
		{`{"type":["null","array"],"items":{"type":"string"}}`, `{"anyOf":[{"type":"null"},{"type":"array","items":{"type":"string"}}]}`, ""},
		{`{"type":"any","required":true,"enum":null,"default":null}`, `{"default":null}`, ""},
		{`{"properties":{"a<":{},"b":true,"c":false},"required":["a<","b"],"additionalProperties":false}`, `{"properties":{"b":{}},"additionalProperties":true,"required":["b"]}`, `"a<"`},
		{`{"properties":{"pattern":{"default":{"const":1}}},"additionalProperties":false}`, `{"properties":{"pattern":{"default":{"const":1}}},"additionalProperties":false}`, ""},
		{`{"anyOf":[{"$ref":"#/properties/z"},{"$ref":"#/$defs/gone"},{"$ref":"https://a.example/s"}]}`, `{"anyOf":[{"$ref":"#/properties/z"},{},{}]}`, ""},
	} {
		schema := reduced(`{"$schema":"draft-07","type":"object","properties":{"z":{},"p":` + tc.property + `}}`)
		property := readFields(gjson.Get(schema, "properties.p"))
		description := property.take("description").Str
		equal(t, tc.property, property.String(), tc.want)
		if !strings.Contains(description, tc.described) || tc.described == "" && description != "" {
			t.Errorf("%s is described as %q", tc.property, description)
		}
		equal(t, "the order of keys", strings.HasPrefix(schema, `{"type":"object","properties":{"z":{},"p":`), true)
		equal(t, "what each request makes of it", string(acceptableSchema(json.RawMessage(schema))), schema)
		offers = append(offers, record.Offer{Name: "odd." + strings.Repeat("t", len(offers)+1), Schema: json.RawMessage(schema)})
	}
	eachAPI(t, func(t *testing.T, api config.API) {
		r := play(t, api)
		r.req.Tools = offers
		r.step()
	})
}

func TestASchemaIsCutAtItsDepthLimit(t *testing.T) {
	deep := strings.Repeat(`{"type":"object","properties":{"a":`, 500) + "{}" + strings.Repeat("}}", 500)
	equal(t, "levels", strings.Count(reduced(deep), `"a"`), maxSchemaDepth+1)
}
