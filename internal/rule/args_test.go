package rule

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

func TestParseRefusesWhatReadersCouldTakeDifferently(t *testing.T) {
	nested := func(depth int) string {
		return `{"a":` + strings.Repeat("[", depth-1) + strings.Repeat("]", depth-1) + "}"
	}
	sized := func(size int) string { return `{"a":"` + strings.Repeat("x", size-8) + `"}` }
	for raw, want := range map[string]string{
		``:                              "",
		"{\n}":                          "",
		`{"a":"\ud83d\ude00\\ud800"}`:   "",
		`{"a":{"x":1},"b":{"x":1}}`:     "",
		`{"a":1e999999999999999999}`:    "",
		nested(32):                      "",
		sized(256 << 10):                "",
		nested(33):                      "more than 32 deep",
		sized(256<<10 + 1):              "split the work",
		`{"a":1e9999999999999999999}`:   "exponent",
		`{"a":1`:                        "not valid JSON",
		`{"a":1}{"a":2}`:                "not valid JSON",
		`null`:                          "one JSON object",
		`[{}]`:                          "one JSON object",
		"{\"a\":\"\xff\"}":              "UTF-8",
		`{"a":"\ud800"}`:                "surrogate",
		`{"a":"\ud800\u0041"}`:          "surrogate",
		`{"\ude00":1}`:                  "surrogate",
		`{"to":1,"to":2}`:               "each key once",
		`{"to":1,"\u0074o":2}`:          "each key once",
		`{"a":[{"force":1,"FORCE":2}]}`: "each key once",
		`{"ask":1,"aſK":2}`:             "each key once",
	} {
		_, err := Parse(raw)
		mentions(t, text.Cut(raw, shortText), message(err), want)
	}
}

func TestDigestIgnoresSpellingAndNothingElse(t *testing.T) {
	groups := [][]string{
		{``, `{}`},
		{`{"a":5,"b":"<é"}`, `{ "b":"\u003c\u00e9", "a":5.0 }`, `{"a":0.5E+1,"b":"<é"}`, `{"a":500e-2,"b":"<é"}`},
		{`{"a":0}`, `{"a":-0.0}`, `{"a":0e99}`},
		{`{"a":"0"}`}, {`{"a":null}`}, {`{"a":[1,2]}`}, {`{"a":[2,1]}`},
		{`{"a":9007199254740992}`}, {`{"a":9007199254740993}`},
		{`{"a":1e999999999}`, `{"a":10e999999998}`}, {`{"a":1e-999999999}`},
	}
	seen := map[string]bool{}
	for _, group := range groups {
		first := argsFrom(t, group[0]).Digest()
		same(t, group[0]+" repeats another digest", seen[first], false)
		seen[first] = true
		for _, raw := range group {
			same(t, raw, argsFrom(t, raw).Digest(), first)
		}
	}
}

func TestEditsKeepTheOtherBytes(t *testing.T) {
	const raw = ` {"z": 1.50, "_review": {"a": 1}, "\u0061": [ "\u00e9" ]}`
	args := argsFrom(t, raw)
	rest, review := args.Without("_review")
	same(t, "rest", rest.Raw(), `{"z":1.50,"\u0061":[ "\u00e9" ]}`)
	same(t, "review", string(review), `{"a": 1}`)
	untouched, _ := args.Without("other")
	same(t, "untouched", untouched.Raw(), raw)

	edited, err := rest.With("z", json.RawMessage(`2.0`))
	same(t, "replaced", edited.Raw()+message(err), `{"z":2.0,"\u0061":[ "\u00e9" ]}`)
	added, err := Args{}.With("n", json.RawMessage(`null`))
	same(t, "added", added.Raw()+message(err), `{"n":null}`)
	_, err = rest.With("Z", json.RawMessage(`1`))
	mentions(t, "other case", message(err), "each key once")
	_, err = rest.With("z", json.RawMessage(`1,"bcc":"x"`))
	mentions(t, "two values", message(err), "not valid JSON")

	z, _ := rest.Get("z")
	same(t, "the original", string(z), "1.50")
}

func TestValidate(t *testing.T) {
	const (
		draft7 = `{"$schema":"http://json-schema.org/draft-07/schema#","type":"object","required":["n"],"definitions":{"n":{"type":"integer","maximum":9}},
			"properties":{"n":{"$ref":"#/definitions/n"},"pair":{"items":[{"type":"string"}]}}}`
		nested  = `{"properties":{"edits":{"items":{"anyOf":[{"$ref":"#/$defs/e"}]}}},"$defs":{"e":{"properties":{"dryRun":{},"more":{"$ref":"#/$defs/e"}}}}}`
		awkward = `{"$schema":"http://json-schema.org/draft-04/schema#","properties":{"to":{"type":"string","pattern":"^(?!x)"},"price":{"multipleOf":0.01,"minimum":0.1}}}`
	)
	for _, tt := range []struct{ schema, args, want string }{
		{draft7, `{"n":5.0}`, ""},
		{draft7, `{"n":5.5}`, "integer"},
		{draft7, `{"n":"5"}`, "integer"},
		{draft7, `{"n":1e999999999}`, "maximum"},
		{draft7, `{}`, "required"},
		{draft7, `{"n":1,"pair":[1]}`, "string"},
		{draft7, `{"n":1,"Pair":[1]}`, `write "pair"`},
		{`{"$schema":"https://json-schema.org/draft/2020-12/schema","properties":{"p":{"prefixItems":[{"type":"string"}]}}}`, `{"p":[1]}`, "string"},
		{nested, `{"edits":[{"more":{"dryRun":true}}]}`, ""},
		{nested, `{"edits":[{"more":{"dryrun":true}}]}`, `write "dryRun"`},
		{awkward, `{"to":"a","price":19.99}`, ""},
		{awkward, `{"price":0.1}`, ""},
		{awkward, `{"to":1}`, "string"},
		{``, `{"a":1}`, ""},
		{`{"type":7}`, `{"a":1}`, ""},
		{`{"$ref":"#"}`, `{"a":1}`, ""},
		{`{"properties":{"a":{"allOf":[{"$ref":"#/properties/a"}]}}}`, `{"a":{"b":1}}`, ""},
		{`{"type":7,"properties":{"a":true}}`, `{"A":1}`, "letter case"},
	} {
		err := Validate(record.Tool{Name: "s.t", Schema: json.RawMessage(tt.schema)}, argsFrom(t, tt.args))
		mentions(t, tt.args+" against "+tt.schema, message(err), tt.want)
	}
}

func TestValidateFetchesNothing(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { t.Error("a reference was fetched") }))
	defer server.Close()
	same(t, "error", Validate(toolWith("s.t", `"a":{"$ref":"`+server.URL+`/a.json"}`), argsFrom(t, `{"a":1}`)), nil)
}

func TestSchemaCacheIsBounded(t *testing.T) {
	for i := range maxCachedSchemas + 10 {
		schemaOf(record.Tool{Fingerprint: fmt.Sprint(i)})
	}
	same(t, "cached schemas", len(schemas.byTool), maxCachedSchemas)
}
