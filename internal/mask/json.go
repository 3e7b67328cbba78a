package mask

import (
	"encoding/json"
	"regexp"
	"strings"

	"github.com/assent-bot/assent/internal/text"
)

var stringLiteral = regexp.MustCompile(`"(?:[^"\\]|\\.)*"`)

// JSON is Text for text that may hold JSON. It finds a secret however a string's encoder escaped it.
func (m *Masker) JSON(source string) string {
	if m != nil && strings.Contains(source, `\`) {
		source = stringLiteral.ReplaceAllStringFunc(source, func(literal string) string {
			var value string
			if json.Unmarshal([]byte(literal), &value) != nil {
				return literal
			}
			if masked := m.JSON(value); masked != value { // a tool's text is often JSON itself
				return text.Quote(masked)
			}
			return literal
		})
	}
	return m.Text(source)
}

// Value is JSON for a value that must stay valid. If a number was a secret, the whole becomes a string.
func (m *Masker) Value(source json.RawMessage) json.RawMessage {
	masked := m.JSON(string(source))
	if masked != string(source) && !json.Valid([]byte(masked)) {
		masked = text.Quote(masked)
	}
	return json.RawMessage(masked)
}
