package rule

import (
	"encoding/json"
	"fmt"
	"maps"
	"math"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/assent-bot/assent/internal/record"
)

const (
	maxSchemaSteps = 200_000
	maxRefDepth    = 64
)

// Validate checks arguments against the tool's schema. A schema that cannot be compiled is left to
// the server to enforce; nothing is ever fetched. The error may quote the offending value whole:
// mask it before cutting it.
func Validate(tool record.Tool, args Args) error {
	s := schemaOf(tool)
	if err := checkSpelling(args.object(), s.top); err != nil {
		return err
	}
	validator := s.validator()
	if validator == nil {
		return nil
	}
	if err := validator.Validate(instance(args.object())); err != nil {
		problem := strings.NewReplacer("validating root: ", "", "validating /properties/", "", "<invalid reflect.Value>", "null").Replace(err.Error())
		return fmt.Errorf("the arguments do not fit the tool's schema (%s): correct them and call again", problem)
	}
	return nil
}

// checkSpelling refuses a key that the schema would not check but a server that ignores case would use.
func checkSpelling(v *value, s shape) error {
	if v.scalar() || !s.declared() {
		return nil
	}
	if v.kind == kindList {
		items := s.items()
		for _, item := range v.items {
			if err := checkSpelling(item, items); err != nil {
				return err
			}
		}
		return nil
	}
	var declared map[string]string // by folded name
	for _, m := range v.members {
		child := s.property(m.name)
		if child.declared() {
			if err := checkSpelling(m.value, child); err != nil {
				return err
			}
			continue
		}
		if declared == nil {
			declared = map[string]string{}
			for _, name := range slices.Backward(s.names()) {
				declared[fold(name)] = name
			}
		}
		if name, found := declared[m.folded]; found {
			return fmt.Errorf("the key %q differs from the tool's %q only in letter case: write %[2]q", m.name, name)
		}
	}
	return nil
}

// instance is the validator's copy of a value. The validator holds a schema's bounds as floats,
// so fractions are compared as floats too; this copy goes nowhere else.
func instance(v *value) any {
	switch v.kind {
	case kindBool:
		return v.text == "true"
	case kindString:
		return v.text
	case kindNumber:
		if whole, err := strconv.ParseInt(v.text, 10, 64); err == nil {
			return whole
		}
		nearest, _ := strconv.ParseFloat(v.text, 64) // out of range gives an infinity
		return max(-math.MaxFloat64, min(nearest, math.MaxFloat64))
	case kindList:
		items := make([]any, len(v.items))
		for i, item := range v.items {
			items[i] = instance(item)
		}
		return items
	case kindObject:
		members := make(map[string]any, len(v.members))
		for _, m := range v.members {
			members[m.name] = instance(m.value)
		}
		return members
	default:
		return nil
	}
}

func (s *schema) compile() *jsonschema.Resolved {
	root := decodeSchema(s.source)
	if root == nil {
		return nil
	}
	version, _ := root["$schema"].(string)
	delete(root, "$schema")
	if strings.Contains(version, "/draft-0") {
		root["$schema"] = "http://json-schema.org/draft-07/schema#"
	}
	steps, sound := maxSchemaSteps, true
	eachSubschema(root, func(n node) {
		dropUncheckable(n)
		admitNull(n)
		sound = sound && ends(root, n, maxRefDepth, &steps)
	})
	source, err := json.Marshal(root)
	var parsed jsonschema.Schema
	if !sound || err != nil || json.Unmarshal(source, &parsed) != nil {
		return nil
	}
	resolved, err := parsed.Resolve(nil)
	if err != nil {
		return nil
	}
	return resolved
}

// eachSubschema visits every object that could be a schema, which leaves out literal data.
func eachSubschema(sub any, visit func(node)) {
	for _, one := range asList(sub) {
		n, ok := one.(node)
		if !ok {
			continue
		}
		visit(n)
		for keyword, child := range n {
			switch keyword {
			case "const", "default", "enum", "examples":
			case "properties", "patternProperties", "$defs", "definitions", "dependentSchemas", "dependencies":
				eachSubschema(valuesOf(child), visit)
			default:
				eachSubschema(child, visit)
			}
		}
	}
}

func valuesOf(object any) []any {
	n, _ := object.(node)
	return slices.Collect(maps.Values(n))
}

// dropUncheckable removes keywords that the validator would reject or get wrong, so that the rest still counts.
func dropUncheckable(n node) {
	delete(n, "$id") // references are read from the root
	if pattern, ok := n["pattern"].(string); ok {
		if _, err := regexp.Compile(pattern); err != nil {
			delete(n, "pattern") // RE2 has no look-ahead
		}
	}
	if step, ok := n["multipleOf"].(json.Number); ok {
		if whole, err := step.Int64(); err != nil || whole <= 0 {
			delete(n, "multipleOf") // in floats, 19.99 is no multiple of 0.01
		}
	}
	for _, keyword := range [...]string{"required", "exclusiveMinimum", "exclusiveMaximum"} {
		if _, olderDraft := n[keyword].(bool); olderDraft {
			delete(n, keyword)
		}
	}
}

// admitNull rewrites OpenAPI's "nullable: true", which JSON Schema lacks, so that null passes.
func admitNull(n node) {
	if n["nullable"] != true {
		return
	}
	null := node{"type": "null"}
	if only, ok := n["const"]; ok {
		n["enum"] = []any{only}
		delete(n, "const")
	}
	for keyword, extra := range (node{"type": "null", "enum": nil}) {
		if listed := asList(n[keyword]); listed != nil && !slices.Contains(listed, extra) {
			n[keyword] = append(listed, extra)
		}
	}
	if branches := asList(n["anyOf"]); branches != nil {
		n["anyOf"] = append(branches, null)
	}
	others := node{}
	for _, keyword := range [...]string{"$ref", "allOf", "oneOf"} {
		if sub, ok := n[keyword]; ok {
			others[keyword] = sub
			delete(n, keyword)
		}
	}
	if len(others) > 0 {
		n["allOf"] = []any{node{"anyOf": []any{others, null}}}
	}
}

// ends reports whether applying a subschema to one value comes to an end.
// The validator would overflow the stack on {"$ref": "#"}.
func ends(root node, sub any, depth int, steps *int) bool {
	n, ok := sub.(node)
	if !ok {
		return true
	}
	if *steps--; *steps < 0 || depth == 0 || n["$dynamicRef"] != nil {
		return false
	}
	next := slices.Concat(valuesOf(n["dependentSchemas"]), valuesOf(n["dependencies"]))
	for _, keyword := range [...]string{"allOf", "anyOf", "oneOf", "not", "if", "then", "else"} {
		next = append(next, asList(n[keyword])...)
	}
	if ref, ok := n["$ref"].(string); ok {
		target := resolveRef(root, ref)
		if target == nil {
			return false
		}
		next = append(next, target)
	}
	return every(next, func(sub any) bool { return ends(root, sub, depth-1, steps) })
}
