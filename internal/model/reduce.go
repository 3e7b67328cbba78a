package model

import (
	"encoding/json"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/record"
)

const (
	maxSchemaDepth = 40
	maxRepeats     = 1000 // llama.cpp's grammar spells out each repetition, and fails at 2,000
)

var (
	propertyName = regexp.MustCompile(`^[a-zA-Z0-9_.-]{1,64}$`)
	schemaTypes  = []string{"object", "array", "string", "number", "integer", "boolean", "null"}

	// The keywords that hold one schema, and those that hold a list of them.
	singleSchemas = []string{"items", "additionalProperties", "propertyNames", "contains", "not", "if", "then", "else"}
	listedSchemas = []string{"prefixItems", "allOf", "anyOf", "oneOf"}
)

// Reduce rewrites tools' schemas into what every provider takes, since one odd schema has a whole request refused.
// A constraint that is taken out goes into a description. The gate still checks a call against the tool's own schema.
func Reduce(offers []record.Offer) []record.Offer {
	reduced := slices.Clone(offers)
	for i, o := range offers {
		// A rewrite may move what a reference points to, so references are checked against the result.
		schema := reducer{}.schema(gjson.ParseBytes(acceptableSchema(o.Schema)), 0)
		if strings.Contains(schema, `"$ref"`) {
			root := gjson.Parse(schema)
			schema = reducer{root}.schema(root, 0)
		}
		reduced[i].Schema = acceptableSchema(json.RawMessage(schema))
	}
	return reduced
}

type reducer struct {
	root gjson.Result // if set, references that lead nowhere in it are taken out
}

func (r reducer) schema(value gjson.Result, depth int) string {
	if !value.IsObject() || depth > maxSchemaDepth { // llama.cpp refuses true and false as schemas
		return "{}"
	}
	s := &subschema{}
	for _, f := range readFields(value) {
		if f.name != "$schema" && (f.value.Type != gjson.Null || f.name == "const" || f.name == "default") {
			s.fields = append(s.fields, f)
		}
	}
	if ref := s.get("$ref"); ref.Exists() && r.root.Exists() && !r.leadsSomewhere(ref.Str) {
		s.take("$ref")
	}
	s.reduceValues()
	s.reduceTuple()
	s.reduceProperties()
	for i, f := range s.fields {
		s.fields[i].value = gjson.Parse(r.keyword(f, depth+1))
	}
	s.reduceType()
	if len(s.moved) > 0 {
		s.put("description", quote(strings.TrimSpace(s.get("description").Str+" It must also fit this schema: "+s.moved.String())))
	}
	return s.String()
}

// keyword reduces the schemas that a keyword holds.
func (r reducer) keyword(f field, depth int) string {
	switch {
	case f.name == "additionalProperties" && f.value.IsBool():
	case slices.Contains(singleSchemas, f.name):
		return r.schema(f.value, depth)
	case slices.Contains(listedSchemas, f.name):
		var each []string
		for _, value := range f.value.Array() {
			each = append(each, r.schema(value, depth))
		}
		return list(each)
	case slices.Contains(namedSchemas, f.name):
		named := slices.DeleteFunc(readFields(f.value), func(each field) bool { return each.value.Type == gjson.False })
		for i, each := range named {
			named[i].value = gjson.Parse(r.schema(each.value, depth))
		}
		return named.String()
	}
	return f.value.Raw
}

func (r reducer) leadsSomewhere(ref string) bool {
	pointer, local := strings.CutPrefix(ref, "#")
	pointer, err := url.PathUnescape(pointer)
	if !local || err != nil {
		return false
	}
	at := r.root
	for _, name := range strings.Split(pointer, "/")[1:] {
		at = at.Get(gjson.Escape(strings.NewReplacer("~1", "/", "~0", "~").Replace(name)))
	}
	return at.Exists()
}

// A subschema is one schema's own keywords, and those that go into its description.
type subschema struct {
	fields
	moved fields
}

func (s *subschema) move(name string) {
	if value := s.take(name); value.Exists() {
		s.moved.put(name, value.Raw)
	}
}

func (s *subschema) reduceValues() {
	// A server that builds a grammar fails on look-arounds, on most escapes and on a missing anchor.
	s.move("pattern")
	for _, name := range []string{"minLength", "maxLength", "minItems", "maxItems"} {
		if s.get(name).Num > maxRepeats {
			s.move(name)
		}
	}
	if value := s.take("const"); value.Exists() {
		s.put("enum", list([]string{value.Raw}))
	}
	// Draft 4 has a flag where later drafts have the bound itself.
	for _, pair := range [][2]string{{"exclusiveMinimum", "minimum"}, {"exclusiveMaximum", "maximum"}} {
		flag, bound := pair[0], pair[1]
		if s.get(flag).Type == gjson.True && s.get(bound).Exists() {
			s.put(flag, s.take(bound).Raw)
		} else if s.get(flag).IsBool() {
			s.take(flag)
		}
	}
}

// reduceTuple turns a list with a schema for each place into a list whose items fit any of them.
func (s *subschema) reduceTuple() {
	places := s.get("items")
	if !places.IsArray() {
		return
	}
	s.moved.put("prefixItems", places.Raw)
	s.take("additionalItems")
	switch kinds := gjson.Parse(distinct(places.Array())); len(kinds.Array()) {
	case 0:
		s.put("items", "{}")
	case 1:
		s.put("items", kinds.Get("0").Raw)
	default:
		s.put("items", `{"anyOf":`+kinds.Raw+`}`)
	}
}

// reduceProperties describes those whose names Anthropic refuses. The model can still send them.
func (s *subschema) reduceProperties() {
	if !s.get("required").IsArray() {
		s.take("required")
	}
	var plain, odd fields
	for _, property := range readFields(s.get("properties")) {
		if propertyName.MatchString(property.name) {
			plain = append(plain, property)
		} else {
			odd = append(odd, property)
		}
	}
	if len(odd) == 0 {
		return
	}
	s.put("properties", plain.String())
	s.put("additionalProperties", "true")
	s.moved.put("properties", odd.String())
	required := s.get("required").Array()
	if kept := slices.DeleteFunc(slices.Clone(required), func(name gjson.Result) bool { return !propertyName.MatchString(name.Str) }); len(kept) < len(required) {
		s.move("required")
		s.put("required", distinct(kept))
	}
}

// reduceType drops a type that JSON Schema lacks, and spells a list of types as anyOf, which Gemini knows.
func (s *subschema) reduceType() {
	types := s.get("type").Array()
	switch {
	case len(types) == 0, slices.ContainsFunc(types, func(name gjson.Result) bool { return !slices.Contains(schemaTypes, name.Str) }):
		s.take("type")
	case len(types) == 1:
		s.put("type", types[0].Raw)
	case s.get("anyOf").Exists():
		s.move("type")
	default:
		s.take("type")
		var branches []string
		for _, name := range types {
			branch := fields{{"type", name}}
			for _, keyword := range keywordsOfType[name.Str] {
				if value := s.take(keyword); value.Exists() {
					branch.put(keyword, value.Raw)
				}
			}
			branches = append(branches, branch.String())
		}
		s.put("anyOf", list(branches))
	}
}

var keywordsOfType = map[string][]string{
	"array":  {"items", "prefixItems", "minItems", "maxItems"},
	"object": {"properties", "required", "additionalProperties"},
}
