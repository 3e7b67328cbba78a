// Package mask keeps known secrets out of text and logs.
package mask

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/assent-bot/assent/internal/text"
)

// Mark stands where a secret was.
const Mark = "[secret]"

// Masker finds a fixed set of secrets. It is safe for concurrent use, and a nil Masker finds none.
type Masker struct {
	byFirstByte [256][]string // longest first
}

// New returns a Masker for the given secrets and their escaped spellings. Empty ones are ignored.
func New(secrets ...[]string) *Masker {
	m := new(Masker)
	for _, secret := range slices.Concat(secrets...) {
		if secret == "" {
			continue
		}
		for _, spelling := range spellings(secret) {
			m.byFirstByte[spelling[0]] = append(m.byFirstByte[spelling[0]], spelling)
		}
	}
	for i, list := range m.byFirstByte {
		slices.SortFunc(list, func(a, b string) int { return cmp.Or(len(b)-len(a), strings.Compare(a, b)) })
		m.byFirstByte[i] = slices.Compact(list)
	}
	return m
}

// Holds reports whether text contains a secret.
func (m *Masker) Holds(text string) bool {
	if m == nil {
		return false
	}
	for i := range len(text) {
		if m.lengthAtStart(text[i:]) > 0 {
			return true
		}
	}
	return false
}

// Text replaces each secret in text with Mark. Secrets that overlap share one Mark, so that no tail is left.
func (m *Masker) Text(text string) string {
	if m == nil {
		return text
	}
	var masked strings.Builder
	done := 0
	for i := range len(text) {
		length := m.lengthAtStart(text[i:])
		if length == 0 {
			continue
		}
		if i >= done {
			masked.WriteString(text[done:i])
			masked.WriteString(Mark)
		}
		done = max(done, i+length)
	}
	if done == 0 {
		return text
	}
	return masked.String() + text[done:]
}

func (m *Masker) lengthAtStart(text string) int {
	for _, secret := range m.byFirstByte[text[0]] {
		if strings.HasPrefix(text, secret) {
			return len(secret)
		}
	}
	return 0
}

// spellings lists secret as common JSON encoders, URLs and the %q verb write it.
func spellings(secret string) []string {
	inJSON := unquoted(text.Quote(secret))
	forHTML, _ := json.Marshal(secret) // a string always encodes
	inQuery := url.QueryEscape(secret)
	return []string{
		secret,
		inJSON,
		unquoted(string(forHTML)),
		strings.ReplaceAll(inJSON, "/", `\/`),
		asciiEscape(inJSON),
		unquoted(strconv.Quote(secret)),
		inQuery,
		strings.ReplaceAll(inQuery, "+", "%20"),
		url.PathEscape(secret),
		url.User(secret).String(),
	}
}

func unquoted(quoted string) string { return quoted[1 : len(quoted)-1] }

func asciiEscape(text string) string {
	var out strings.Builder
	for _, unit := range utf16.Encode([]rune(text)) {
		if unit < utf8.RuneSelf {
			out.WriteByte(byte(unit))
		} else {
			fmt.Fprintf(&out, `\u%04x`, unit)
		}
	}
	return out.String()
}
