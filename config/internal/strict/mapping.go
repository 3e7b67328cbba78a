package strict

import (
	"fmt"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Entries returns a mapping's values in the file's order, with merge keys applied; none if the value is Null.
// Each has its Key, and the Line of that key.
func (v Value) Entries() []Value {
	if !v.IsMap() {
		if !v.Null() {
			v.Fault(`expected keys and values, such as "key: value" with a space after the colon`)
		}
		return nil
	}
	var entries, merged []Value
	lines := map[string]int{}
	for pair := range slices.Chunk(v.node.Content, 2) {
		key, entry := resolve(pair[0]), v.doc.value("", pair[1])
		entry.Key, entry.Line = key.Value, pair[0].Line
		first, repeated := lines[entry.Key]
		switch {
		case v.doc.blamed[key]:
			continue
		case key.Kind != yaml.ScalarNode:
			v.doc.add(entry.Line, "a key must be text; put quotes around a value that starts with { or [")
			continue
		case repeated:
			v.doc.add(entry.Line, fmt.Sprintf("the key %.80q is already on line %d; keep one of them", entry.Key, first))
			continue
		case key.Tag == "!!merge":
			merged = entry.mergedEntries()
		default:
			entries = append(entries, entry)
		}
		lines[entry.Key] = entry.Line
	}
	for _, entry := range merged {
		if _, overridden := lines[entry.Key]; !overridden {
			entries, lines[entry.Key] = append(entries, entry), entry.Line
		}
	}
	return entries
}

func (v Value) mergedEntries() []Value {
	if !v.IsList() {
		return v.Entries()
	}
	var entries []Value
	for _, source := range v.Items() {
		entries = append(entries, source.Entries()...)
	}
	return entries
}

// Fields is a mapping with fixed keys. The keys that its reader asks for are the known ones.
type Fields struct {
	owner    Value
	entries  []Value
	known    []string
	accepted []string    // known too, but never suggested
	required [][2]string // key and example
}

// Fields starts reading a mapping with fixed keys. The caller ends with Done.
func (v Value) Fields() *Fields {
	return &Fields{owner: v, entries: v.Entries()}
}

// Get returns the value of an optional key, which may be written as one of its aliases instead.
func (f *Fields) Get(key string, aliases ...string) Value {
	f.known = append(f.known, key)
	v := f.find(key)
	for _, alias := range aliases {
		switch other := f.Accept(alias); {
		case !other.Given():
		case v.Given():
			other.Fault("this means the same as %s on line %d; keep one of them", v.Key, v.Line)
		default:
			v = other
		}
	}
	return v
}

// Accept is Get for a key that is never suggested in place of a misspelled one.
func (f *Fields) Accept(key string) Value {
	f.accepted = append(f.accepted, key)
	return f.find(key)
}

func (f *Fields) find(key string) Value {
	for _, entry := range f.entries {
		if entry.Key == key {
			return entry
		}
	}
	return Value{Key: key, Line: f.owner.Line, doc: f.owner.doc}
}

// Need returns the value of a required key. The example is shown if the key is missing.
func (f *Fields) Need(key, example string) Value {
	v := f.Get(key)
	if !v.Given() {
		f.required = append(f.required, [2]string{key, example})
	}
	return v
}

// Done notes the keys that nobody asked for and the required ones that are missing.
// It reports whether there were none.
func (f *Fields) Done() bool {
	if !f.owner.IsMap() && !f.owner.Null() {
		return false
	}
	doc := f.owner.doc
	var meant []string
	for _, entry := range f.entries {
		if slices.Contains(f.known, entry.Key) || slices.Contains(f.accepted, entry.Key) {
			continue
		}
		fix := Suggest(entry.Key, f.known)
		switch at := strings.IndexFunc(entry.Key, isInvisible); {
		case at >= 0:
			fix = invisibleMessage([]rune(entry.Key[at:])[0])
		case strings.HasPrefix(entry.Key, "//"):
			fix = slashComment
		case strings.Contains(entry.Key, ":"):
			fix = "put a space after the colon"
		case entry.Null() && strings.Trim(entry.Key, "0123456789.") == "":
			fix = "a comma ends a value here, so write a number as 100000 or 0.50"
		}
		doc.add(entry.Line, fmt.Sprintf("unknown key %.80q; %s", entry.Key, fix))
		meant = append(meant, nearest(entry.Key, f.known))
	}
	for _, missing := range f.required {
		if key, example := missing[0], missing[1]; !slices.Contains(meant, key) {
			doc.add(f.owner.Line, fmt.Sprintf("%s is missing; add it, as in %s: %s", key, key, example))
		}
	}
	return len(meant)+len(f.required) == 0
}
