package trace

import (
	"iter"
	"regexp"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/text"
)

// A result may be JSON, several pieces of JSON, JSON that was cut short, or prose around some.
// So nothing here parses a whole result: it looks around a hit, and checks only the object that it finds there.

const (
	space    = " \t\r\n"
	maxDepth = 32 // past this, a value is left as JSON
)

// around returns the text on both sides of a hit, past its quotes if it is a whole string, and past any space.
func around(body string, h hit) (before, after string) {
	before, after = body[:h.start], body[h.end:]
	if strings.HasSuffix(before, `"`) && strings.HasPrefix(after, `"`) {
		before, after = before[:len(before)-1], after[1:]
	}
	return strings.TrimRight(before, space), strings.TrimLeft(after, space)
}

// fieldName returns the name of the field whose value comes next, and what stands before that field.
func fieldName(before string) (name, earlier string, ok bool) {
	rest, colon := strings.CutSuffix(before, ":")
	rest, quote := strings.CutSuffix(strings.TrimRight(rest, space), `"`)
	if !colon || !quote {
		return "", "", false
	}
	at := strings.LastIndexByte(rest, '"')
	return rest[at+1:], strings.TrimRight(rest[:max(at, 0)], space), at >= 0
}

func roleOf(body string, h hit, argument string) role {
	before, after := around(body, h)
	if before == "" || after == "" {
		return inText
	}
	if rest, isKey := strings.CutPrefix(after, ":"); isKey && body[h.end] == '"' && strings.HasPrefix(strings.TrimLeft(rest, space), "{") {
		return asOwnKey
	}
	name, _, isField := fieldName(before)
	switch {
	case !strings.ContainsAny(after[:1], ",]}"):
		return inText
	case isField && (name == argument || name == "id"):
		return asOwnKey
	case isField:
		return asField
	case strings.ContainsAny(before[len(before)-1:], "[,"):
		return asItem
	}
	return inText
}

// besideOtherFields reports whether a hit is a field of an object that has others, or the key of an object.
func besideOtherFields(body string, h hit) bool {
	before, after := around(body, h)
	_, earlier, _ := fieldName(before)
	return h.role >= asField && (after[0] != '}' || strings.HasSuffix(earlier, ","))
}

// objectsAround yields the JSON objects that hold an offset, the smallest first. It stops at one that is not valid.
func objectsAround(body string, offset int) iter.Seq[gjson.Result] {
	return func(yield func(gjson.Result) bool) {
		var open []int
		for i := 0; i < len(body) && (i <= offset || len(open) > 0); i++ {
			switch c := body[i]; {
			case c == '{':
				open = append(open, i)
			case len(open) == 0:
			case c == '"':
				if i = stringEnd(body, i); i < len(body) && body[i] == '\n' { // that was prose
					open = nil
				}
			case c == '}':
				start := open[len(open)-1]
				open = open[:len(open)-1]
				if object := body[start : i+1]; start <= offset && offset <= i && (!gjson.Valid(object) || !yield(gjson.Parse(object))) {
					return
				}
			}
		}
	}
}

// stringEnd finds the quote that closes the string at start, or the line break or end of text that shows it to be none.
func stringEnd(s string, start int) int {
	for i := start + 1; i < len(s); i++ {
		switch s[i] {
		case '\\':
			i++
		case '"', '\n':
			return i
		}
	}
	return len(s)
}

// Leaf is a value that has no parts, under a path such as files[1].name.
type Leaf struct {
	Path  string
	Value string // a string's own text, or else JSON
}

// Leaves lists what a JSON value is made of, in its own order. Its own path starts each of theirs.
func Leaves(path, json string) []Leaf { return appendLeaves(nil, path, gjson.Parse(json), 0) }

func appendLeaves(leaves []Leaf, path string, value gjson.Result, depth int) []Leaf {
	if value.Type == gjson.String {
		return append(leaves, Leaf{path, value.Str})
	}
	count := 0
	if value.Type == gjson.JSON && depth < maxDepth {
		value.ForEach(func(key, part gjson.Result) bool {
			step := "[" + strconv.Itoa(count) + "]"
			if key.Type == gjson.String {
				step = "." + PathStep(key.Str)
			}
			leaves = appendLeaves(leaves, strings.TrimPrefix(path+step, "."), part, depth+1)
			count++
			return true
		})
	}
	if count == 0 {
		leaves = append(leaves, Leaf{path, value.Raw})
	}
	return leaves
}

var plainName = regexp.MustCompile(`^[^.:\[\]"]+$`)

const longestName = 100

// PathStep writes a field's name for a path. One that could pass for a longer path, or for a value, is quoted.
func PathStep(name string) string {
	if name = text.CutMiddle(name, longestName); plainName.MatchString(name) {
		return name
	}
	return text.Quote(name)
}
