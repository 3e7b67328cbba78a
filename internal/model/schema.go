package model

import (
	"bytes"
	"encoding/json"
	"reflect"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
)

// refusedAtRoot are the keywords for which an API refuses the whole request.
var refusedAtRoot = []string{"$ref", "allOf", "anyOf", "oneOf", "not", "enum", "const"}

// The keywords under which a schema holds other schemas: by name, and alone or in a list.
var (
	namedSchemas  = []string{"properties", "patternProperties", "$defs", "definitions"}
	nestedSchemas = []string{"items", "prefixItems", "additionalProperties", "allOf", "anyOf", "oneOf"}
)

// object is a decoded schema, which is open JSON.
type object = map[string]any

// acceptableSchema returns a schema that the APIs take, and most schemas unchanged.
// It may let through more than the original, which is still what a call is checked against.
//
// It is applied to every request, also of runs that have begun, whose thinking is bound to what it returned then.
// So its results must never change: new reductions belong in Reduce, which a run applies once.
func acceptableSchema(schema json.RawMessage) json.RawMessage {
	if parsed := gjson.ParseBytes(schema); plainRoot(parsed) && !lacksItems(parsed) {
		return schema
	}
	var root object
	decoder := json.NewDecoder(bytes.NewReader(schema))
	decoder.UseNumber()
	if decoder.Decode(&root) != nil || root == nil {
		root = object{}
	}
	flatten(root)
	addItems(root)
	return mustMarshal(root)
}

func plainRoot(schema gjson.Result) bool {
	var typed, listed, refused bool
	schema.ForEach(func(key, value gjson.Result) bool {
		typed = typed || key.Str == "type" && value.Str == "object"
		listed = listed || key.Str == "properties" && value.IsObject()
		refused = slices.Contains(refusedAtRoot, key.Str)
		return !refused
	})
	return typed && listed && !refused
}

// lacksItems reports whether an array, at any depth, does not say what it holds. OpenAI and Gemini refuse those.
// It may be wrong towards yes, which costs only time.
func lacksItems(value gjson.Result) bool {
	if value.Type != gjson.JSON || !strings.Contains(value.Raw, `"array"`) {
		return false
	}
	var array, items, below bool
	value.ForEach(func(key, child gjson.Result) bool {
		array = array || key.Str == "type" && !child.IsObject() && strings.Contains(child.Raw, `"array"`)
		items = items || key.Str == "items"
		below = lacksItems(child)
		return !below
	})
	return below || array && !items
}

func addItems(value any) {
	switch schema := value.(type) {
	case []any:
		for _, each := range schema {
			addItems(each)
		}
	case object:
		types, _ := schema["type"].([]any)
		if schema["items"] == nil && (schema["type"] == "array" || slices.Contains(types, "array")) {
			schema["items"] = object{}
		}
		for _, keyword := range nestedSchemas {
			addItems(schema[keyword])
		}
		for _, keyword := range namedSchemas {
			named, _ := schema[keyword].(object)
			for _, each := range named {
				addItems(each)
			}
		}
	}
}

// flatten makes root a plain object with the properties of all its branches.
// What it takes out goes into the description, so that the model still knows.
func flatten(root object) {
	m := merger{root: root, variants: map[string][]any{}, followed: map[string]bool{}}
	m.add(root, true)

	removed := object{}
	for _, keyword := range refusedAtRoot {
		if value, ok := root[keyword]; ok {
			removed[keyword] = value
			delete(root, keyword)
		}
	}
	if len(removed) > 0 {
		description, _ := root["description"].(string)
		root["description"] = strings.TrimSpace(description + " The arguments must also fit this schema: " + string(mustMarshal(removed)))
	}
	properties := object{}
	for name, variants := range m.variants {
		properties[name] = variants[0]
		if len(variants) > 1 {
			properties[name] = object{"anyOf": variants}
		}
	}
	root["type"], root["properties"] = "object", properties
	if len(m.required) > 0 {
		root["required"] = m.required
	}
}

// A merger gathers properties from the branches of a root.
type merger struct {
	root     object
	variants map[string][]any
	required []string
	followed map[string]bool // references may form a loop
}

// add takes in one branch. Its required properties count only if every call must fit it.
func (m *merger) add(branch object, always bool) {
	properties, _ := branch["properties"].(object)
	for name, schema := range properties {
		if !slices.ContainsFunc(m.variants[name], func(known any) bool { return reflect.DeepEqual(known, schema) }) {
			m.variants[name] = append(m.variants[name], schema)
		}
	}
	required, _ := branch["required"].([]any)
	for _, each := range required {
		if name, ok := each.(string); ok && always && !slices.Contains(m.required, name) {
			m.required = append(m.required, name)
		}
	}
	if ref, ok := branch["$ref"].(string); ok && !m.followed[ref] {
		m.followed[ref] = true
		m.add(m.resolve(ref), always)
	}
	for _, keyword := range []string{"allOf", "anyOf", "oneOf"} {
		branches, _ := branch[keyword].([]any)
		for _, each := range branches {
			inner, _ := each.(object)
			m.add(inner, always && keyword == "allOf")
		}
	}
}

// resolve follows a reference within the schema, and gives nil for any other.
func (m *merger) resolve(ref string) object {
	path, local := strings.CutPrefix(ref, "#/")
	if !local {
		return nil
	}
	at := m.root
	for key := range strings.SplitSeq(path, "/") {
		at, _ = at[strings.NewReplacer("~1", "/", "~0", "~").Replace(key)].(object)
	}
	return at
}
