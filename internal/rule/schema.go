package rule

import (
	"bytes"
	"encoding/json"
	"maps"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"sync"

	"github.com/google/jsonschema-go/jsonschema"

	"github.com/assent-bot/assent/internal/record"
)

const maxCachedSchemas = 2048

// node is one JSON Schema object.
type node = map[string]any

// schema is a tool's input schema. Its root is nil where the tool has none, as offline.
type schema struct {
	source    []byte
	root      node
	top       shape
	validator func() *jsonschema.Resolved // nil if the schema cannot be compiled
}

type schemaKey struct{ name, fingerprint string }

var schemas = struct {
	sync.Mutex
	byTool map[schemaKey]*schema
}{byTool: map[schemaKey]*schema{}}

func schemaOf(tool record.Tool) *schema {
	key := schemaKey{tool.Name, tool.Fingerprint}
	schemas.Lock()
	s := schemas.byTool[key]
	schemas.Unlock()
	if s != nil && bytes.Equal(s.source, tool.Schema) {
		return s
	}
	s = &schema{source: bytes.Clone(tool.Schema), root: decodeSchema(tool.Schema)}
	s.validator = sync.OnceValue(s.compile)
	s.top = shape{root: s.root}.including(s.root, nil)

	schemas.Lock()
	defer schemas.Unlock()
	if len(schemas.byTool) >= maxCachedSchemas {
		for evicted := range schemas.byTool {
			delete(schemas.byTool, evicted)
			break
		}
	}
	schemas.byTool[key] = s
	return s
}

func decodeSchema(source []byte) node {
	decoder := json.NewDecoder(bytes.NewReader(source))
	decoder.UseNumber()
	var root node
	if decoder.Decode(&root) != nil {
		return nil
	}
	return root
}

// shape is every subschema that may describe one place in the arguments.
type shape struct {
	root  node
	nodes []node
}

// including adds a subschema, what it refers to and its alternatives.
func (s shape) including(sub any, followed map[string]bool) shape {
	if sub == true {
		sub = node{}
	}
	n, _ := sub.(node)
	if n == nil {
		return s
	}
	s.nodes = append(s.nodes, n)
	if ref, ok := n["$ref"].(string); ok && !followed[ref] {
		if followed == nil {
			followed = map[string]bool{}
		}
		followed[ref] = true
		s = s.including(resolveRef(s.root, ref), followed)
	}
	for _, keyword := range [...]string{"allOf", "anyOf", "oneOf", "then", "else"} {
		for _, branch := range asList(n[keyword]) {
			s = s.including(branch, followed)
		}
	}
	return s
}

func (s shape) declared() bool {
	return len(s.nodes) > 0
}

func (s shape) property(name string) shape {
	child := shape{root: s.root}
	var followed map[string]bool
	if len(s.nodes) > 1 {
		followed = map[string]bool{} // shared, or a recursive schema would double at each level
	}
	for _, n := range s.nodes {
		properties, _ := n["properties"].(node)
		child = child.including(properties[name], followed)
	}
	return child
}

func (s shape) items() shape {
	child, followed := shape{root: s.root}, map[string]bool{}
	for _, n := range s.nodes {
		for _, item := range slices.Concat(asList(n["items"]), asList(n["prefixItems"])) {
			child = child.including(item, followed)
		}
	}
	return child
}

// orItems adds the shape of a list's items, since a dotted path goes through lists.
func (s shape) orItems() shape {
	return shape{root: s.root, nodes: slices.Concat(s.nodes, s.items().nodes)}
}

// names lists the declared properties, sorted.
func (s shape) names() []string {
	var names []string
	for _, n := range s.nodes {
		properties, _ := n["properties"].(node)
		names = slices.AppendSeq(names, maps.Keys(properties))
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// defaults leaves out null, which says no more than that the argument is optional.
func (s shape) defaults() []*value {
	var all []*value
	for _, n := range s.nodes {
		if n["default"] == nil {
			continue
		}
		raw, _ := json.Marshal(n["default"]) // it was decoded from JSON
		if v := parseLoose(raw); v != nil {
			all = append(all, v)
		}
	}
	return all
}

func (s shape) hasType(name string) bool {
	return slices.ContainsFunc(s.nodes, func(n node) bool { return slices.Contains(asList(n["type"]), any(name)) })
}

// lacks reports whether the schema lists the properties along a dotted path, and the path is not among them.
func (s shape) lacks(name string) bool {
	if s.property(name).declared() {
		return false
	}
	head, tail, dotted := strings.Cut(name, ".")
	if child := s.property(head); dotted && child.declared() {
		return child.orItems().lacks(tail)
	}
	return s.listsAll()
}

// listsAll reports whether the schema names every property that it expects.
func (s shape) listsAll() bool {
	open := slices.ContainsFunc(s.nodes, func(n node) bool {
		_, described := n["additionalProperties"].(node)
		return described || n["patternProperties"] != nil
	})
	return !open && slices.ContainsFunc(s.nodes, func(n node) bool {
		properties, _ := n["properties"].(node)
		return len(properties) > 0
	})
}

// refusesLists reports whether Validate is sure to refuse a list as this top-level argument.
func (s *schema) refusesLists(name string) bool {
	properties, _ := s.root["properties"].(node)
	return s.validator() != nil && s.root["$ref"] == nil && s.neverList(properties[name])
}

// neverList needs a schema that compiled, since only then are its references known to end.
func (s *schema) neverList(sub any) bool {
	n, _ := sub.(node)
	if ref, ok := n["$ref"].(string); ok {
		return s.neverList(resolveRef(s.root, ref))
	}
	if types := asList(n["type"]); len(types) > 0 {
		return !slices.Contains(types, "array")
	}
	branches := slices.Concat(asList(n["anyOf"]), asList(n["oneOf"]))
	return len(branches) > 0 && every(branches, s.neverList)
}

// resolveRef follows a JSON pointer within the schema. Any other reference gives nil.
func resolveRef(root node, ref string) any {
	pointer, err := url.PathUnescape(ref)
	steps := strings.Split(pointer, "/")
	if err != nil || steps[0] != "#" {
		return nil
	}
	var at any = root
	for _, step := range steps[1:] {
		switch parent := at.(type) {
		case node:
			at = parent[strings.ReplaceAll(strings.ReplaceAll(step, "~1", "/"), "~0", "~")]
		case []any:
			i, err := strconv.Atoi(step)
			if err != nil || i < 0 || i >= len(parent) {
				return nil
			}
			at = parent[i]
		default:
			return nil
		}
	}
	return at
}

// asList reads a keyword that takes one value or several.
func asList(v any) []any {
	if list, ok := v.([]any); ok || v == nil {
		return list
	}
	return []any{v}
}

func every[T any](all []T, holds func(T) bool) bool {
	return !slices.ContainsFunc(all, func(one T) bool { return !holds(one) })
}
