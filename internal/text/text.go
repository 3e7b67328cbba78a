// Package text cuts, lists, counts and quotes text for people and models.
package text

import (
	"encoding/json"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
)

// Length counts UTF-16 units, the largest count that Slack may mean by characters. Every limit here is in that unit.
func Length(s string) int {
	length := 0
	for _, r := range s {
		length += utf16.RuneLen(r)
	}
	return length
}

// Head splits s into its start, which is at most limit long, and the rest.
func Head(s string, limit int) (start, rest string) {
	if len(s) <= limit {
		return s, ""
	}
	length := 0
	for at, r := range s {
		length += utf16.RuneLen(r)
		if length > limit {
			return s[:at], s[at:]
		}
	}
	return s, ""
}

// Cut shortens s to limit, and marks the cut with an ellipsis.
func Cut(s string, limit int) string {
	if _, rest := Head(s, limit); rest == "" {
		return s
	}
	start, _ := Head(s, limit-1)
	return start + "…"
}

// CutMiddle is Cut that keeps both ends, since an address ends in its domain and a path in its file.
func CutMiddle(s string, limit int) string {
	length := Length(s)
	if length <= limit {
		return s
	}
	start, _ := Head(s, limit/2-1)
	_, end := Head(s, length-limit/2+1)
	return start + "…" + end
}

// List writes "a, b and c".
func List(items []string) string { return Join(items, "and") }

// Join is List with another conjunction, such as "or".
func Join(items []string, conjunction string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	last := len(items) - 1
	return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
}

// Count writes "1 call" or "1,840 calls".
func Count(n int, noun string) string {
	switch {
	case n == 1:
		return "1 " + noun
	case noun == "person":
		return Number(n) + " people"
	}
	return Number(n) + " " + noun + "s"
}

// Number writes n with thousands separators.
func Number(n int) string {
	if n < 1000 {
		return strconv.Itoa(n)
	}
	return fmt.Sprintf("%s,%03d", Number(n/1000), n%1000)
}

// Quote writes s as a JSON string, and leaves <, > and & as they are.
func Quote(s string) string {
	if !strings.ContainsFunc(s, func(r rune) bool { return r < ' ' || r > '~' || r == '"' || r == '\\' }) {
		return `"` + s + `"`
	}
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	_ = encoder.Encode(s) // a string always encodes
	return strings.TrimSuffix(out.String(), "\n")
}
