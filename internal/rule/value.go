package rule

import (
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/assent-bot/assent/internal/text"
)

type kind uint8

const (
	kindNull kind = iota
	kindBool
	kindNumber
	kindString
	kindList
	kindObject
)

func (k kind) String() string {
	return [...]string{"null", "true or false", "a number", "a string", "a list", "an object"}[k]
}

// value is a JSON value that remembers its bytes.
type value struct {
	kind    kind
	text    string // a string's content; any other scalar's canonical spelling
	raw     string
	number  number
	items   []*value
	members []member
	byName  map[string][]int // the positions of a large object's members, by folded name
}

type member struct {
	name   string
	folded string
	key    string // the name as it was written, with its quotes
	value  *value
}

func newString(s string) *value {
	return &value{kind: kindString, text: s, raw: text.Quote(s)}
}

func newMember(name string, v *value) member {
	return member{name: name, folded: fold(name), key: text.Quote(name), value: v}
}

func newList(items []*value) *value {
	parts := make([]string, len(items))
	for i, item := range items {
		parts[i] = item.raw
	}
	return &value{kind: kindList, items: items, raw: "[" + strings.Join(parts, ",") + "]"}
}

func newObject(members []member) *value {
	parts := make([]string, len(members))
	for i, m := range members {
		parts[i] = m.key + ":" + m.value.raw
	}
	return &value{kind: kindObject, members: members, byName: indexMembers(members), raw: "{" + strings.Join(parts, ",") + "}"}
}

// indexedFrom is the size at which a map finds a member faster than a search.
const indexedFrom = 32

func indexMembers(members []member) map[string][]int {
	if len(members) < indexedFrom {
		return nil
	}
	byName := make(map[string][]int, len(members))
	for i, m := range members {
		byName[m.folded] = append(byName[m.folded], i)
	}
	return byName
}

// membersOn returns at least the members whose names, in any letter case, are the first steps of a dotted path.
func (v *value) membersOn(path string) []member {
	if v.byName == nil {
		return v.members
	}
	var found []member
	folded := fold(path) + "."
	for end := range len(folded) {
		if folded[end] != '.' {
			continue
		}
		for _, i := range v.byName[folded[:end]] {
			found = append(found, v.members[i])
		}
	}
	return found
}

func (v *value) scalar() bool {
	return v.kind < kindList
}

// get returns the member with exactly this name, or nil. v may be nil.
func (v *value) get(name string) *value {
	if v == nil {
		return nil
	}
	for _, m := range v.membersOn(name) {
		if m.name == name {
			return m.value
		}
	}
	return nil
}

// with returns a copy of an object in which one member is replaced or appended.
func (v *value) with(name string, to *value) *value {
	members := slices.Clone(v.members)
	if i := slices.IndexFunc(members, func(m member) bool { return m.name == name }); i >= 0 {
		members[i].value = to
		return newObject(members)
	}
	return newObject(append(members, newMember(name, to)))
}

// rebuild passes each item or member through an edit, and returns v itself if none changed.
func (v *value) rebuild(edit func(*value) *value) *value {
	changed := false
	items, members := slices.Clone(v.items), slices.Clone(v.members)
	for i, item := range v.items {
		items[i] = edit(item)
		changed = changed || items[i] != item
	}
	for i, m := range v.members {
		members[i].value = edit(m.value)
		changed = changed || members[i].value != m.value
	}
	switch {
	case !changed:
		return v
	case v.kind == kindList:
		return newList(items)
	default:
		return newObject(members)
	}
}

// walk visits v and everything inside it.
func (v *value) walk(visit func(*value)) {
	visit(v)
	for _, item := range v.items {
		item.walk(visit)
	}
	for _, m := range v.members {
		m.value.walk(visit)
	}
}

// flatten returns the items of a list, and of the lists in it; of anything else, the value itself.
func (v *value) flatten() []*value {
	if v.kind != kindList {
		return []*value{v}
	}
	var all []*value
	for _, item := range v.items {
		all = append(all, item.flatten()...)
	}
	return all
}

func (v *value) equal(other *value) bool {
	if v.kind != other.kind {
		return false
	}
	if v.scalar() {
		return v.text == other.text
	}
	return v.sameContents(other)
}

func (v *value) sameContents(other *value) bool {
	if len(v.members) != len(other.members) {
		return false
	}
	for _, m := range v.members {
		if theirs := other.get(m.name); theirs == nil || !m.value.equal(theirs) {
			return false
		}
	}
	return slices.EqualFunc(v.items, other.items, (*value).equal)
}

// canonical is the one spelling that equal values share.
func (v *value) canonical() string {
	var parts []string
	switch v.kind {
	case kindString:
		return text.Quote(v.text)
	case kindList:
		for _, item := range v.items {
			parts = append(parts, item.canonical())
		}
		return "[" + strings.Join(parts, ",") + "]"
	case kindObject:
		for _, m := range sortedByName(v.members) {
			parts = append(parts, text.Quote(m.name)+":"+m.value.canonical())
		}
		return "{" + strings.Join(parts, ",") + "}"
	default:
		return v.text
	}
}

func sortedByName(members []member) []member {
	return slices.SortedFunc(slices.Values(members), func(a, b member) int { return strings.Compare(a.name, b.name) })
}

// fold gives one spelling to names that a server could take for the same by ignoring case.
func fold(name string) string {
	return strings.Map(func(r rune) rune {
		if r >= utf8.RuneSelf {
			r = unicode.ToUpper(r) // so that ſ and ı meet s and i
		}
		return unicode.ToLower(r)
	}, name)
}
