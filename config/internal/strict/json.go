package strict

import (
	"bytes"
	"encoding/json"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/internal/text"
)

var (
	jsonNumber = regexp.MustCompile(`^-?(0|[1-9]\d*)(\.\d+)?([eE][-+]?\d+)?$`)
	bareWord   = regexp.MustCompile(`^[A-Za-z_][\w.-]*$`)
	// oldBooleans are true or false in YAML 1.1, and text in YAML 1.2.
	oldBooleans = []string{"yes", "no", "on", "off"}
)

// JSON returns the value as compact JSON, with numbers digit for digit and dates as text; nil if it is absent.
// An unquoted scalar that YAML readers disagree on, such as 010, is a problem.
func (v Value) JSON() json.RawMessage {
	if v.node == nil {
		return nil
	}
	var parts [][]byte
	switch {
	case v.IsList():
		for _, item := range v.Items() {
			parts = append(parts, item.JSON())
		}
		return slices.Concat([]byte("["), bytes.Join(parts, []byte(",")), []byte("]"))
	case v.IsMap():
		for _, entry := range v.Entries() {
			parts = append(parts, slices.Concat([]byte(text.Quote(entry.Key)), []byte(":"), entry.JSON()))
		}
		return slices.Concat([]byte("{"), bytes.Join(parts, []byte(",")), []byte("}"))
	case isPlain(v.node):
		return v.plainJSON()
	}
	return []byte(text.Quote(v.node.Value))
}

func (v Value) plainJSON() []byte {
	switch s, tag := v.node.Value, v.node.Tag; {
	case s == "":
		v.Fault("no value; give one, in quotes if it starts with # or {")
	case tag == "!!null":
		return []byte("null")
	case tag == "!!bool":
		return []byte(strings.ToLower(s))
	case jsonNumber.MatchString(s):
		return []byte(s)
	case tag == "!!int" || tag == "!!float":
		v.Fault("%.80s could be a number or text; put quotes around text, or write the number in plain digits", s)
	case slices.Contains(oldBooleans, strings.ToLower(s)):
		v.Fault("%s could be a boolean or text; write true or false, or put quotes around it", s)
	}
	return []byte(text.Quote(v.node.Value))
}

// Number returns a number digit for digit, or "" if the value is absent.
func (v Value) Number() json.Number {
	text, ok := v.Scalar()
	if ok && (!isPlain(v.node) || !jsonNumber.MatchString(text)) {
		v.Fault("cannot use %.80q; write a number such as 500 or 0.5, with no quotes", text)
		return ""
	}
	return json.Number(text)
}

// Quote writes text as a one-line YAML string. Go's escapes are all YAML's too.
func Quote(text string) string { return strconv.Quote(text) }

// Word writes a name bare where no reader could take it for anything but text, and quoted otherwise.
func Word(text string) string {
	lower := strings.ToLower(text)
	if !bareWord.MatchString(text) || slices.Contains(oldBooleans, lower) || lower == "null" || lower == "true" || lower == "false" {
		return Quote(text)
	}
	return text
}

// Flow writes a JSON value as one line of YAML that Value.JSON reads back.
func Flow(value json.RawMessage) string {
	var compact bytes.Buffer
	if err := json.Compact(&compact, value); err != nil {
		return "!invalid " + Quote(string(value)) // shows what is wrong, and does not load
	}
	return jsonToken.ReplaceAllStringFunc(compact.String(), func(token string) string {
		var text string
		if json.Unmarshal([]byte(token), &text) != nil {
			return token + " "
		}
		return Quote(text)
	})
}

// jsonToken matches what Flow respells: strings, and the separators between values.
var jsonToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[,:]`)
