package trace

import (
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/text"
)

// A word is a run of letters and digits, with single joiners between them. So 48 is no word of 48.50 or A-48,
// and ana@a.example is none of ana@a.example.net.
const joiners = ".-@+"

const filterSize = 1 << 14

// index finds many values in one pass over a text. Each is filed under its longest word.
type index struct {
	values []Value
	ids    map[Value]int
	byWord map[string][]spelling
	filter [filterSize]bool // spares most words the look-up
}

// spelling is one way in which a value is written.
type spelling struct {
	id            int
	before, after string // what stands around the word that it is filed under
}

// hit is one place where a value stands in a text.
type hit struct {
	start, end int
	role       role
}

// role says how closely a hit ties a value to what is around it. A higher one is better.
type role int

const (
	inText   role = iota
	asItem        // a whole JSON value
	asField       // the value of an object's field
	asOwnKey      // that of the field with the argument's name or "id", or the key of an object
)

func newIndex() *index { return &index{ids: map[Value]int{}, byWord: map[string][]spelling{}} }

// add files a value, unless it has no word.
func (x *index) add(value Value) {
	if _, known := x.ids[value]; known {
		return
	}
	quoted, filed := text.Quote(value.Text), false
	for _, written := range slices.Compact([]string{value.Text, quoted[1 : len(quoted)-1]}) {
		var from, to int
		for start, end := nextWord(written, 0); start < end; start, end = nextWord(written, end) {
			if end-start > to-from {
				from, to = start, end
			}
		}
		if word := written[from:to]; word != "" {
			if value.Number {
				word = trimZeros(word)
			}
			x.byWord[word] = append(x.byWord[word], spelling{id: len(x.values), before: written[:from], after: written[to:]})
			x.filter[filterKey(word)], filed = true, true
		}
	}
	if filed {
		x.ids[value], x.values = len(x.values), append(x.values, value)
	}
}

func filterKey(word string) int {
	last := len(word) - 1
	return (((last*31+int(word[0]))*31+int(word[last/2]))*31 + int(word[last])) % filterSize
}

// scan returns the best hit of each value that a text holds, by the value's id. Of equal hits it keeps the last.
func (x *index) scan(body string) map[int]hit {
	hits := map[int]hit{}
	try := func(word string, start, end int, numbersOnly bool) {
		for _, s := range x.byWord[word] {
			value, found := x.values[s.id], hit{start: start - len(s.before), end: end + len(s.after)}
			if numbersOnly && !value.Number || !strings.HasSuffix(body[:start], s.before) || !strings.HasPrefix(body[end:], s.after) || !whole(body, found) {
				continue
			}
			found.role = roleOf(body, found, value.Name)
			if found.role >= hits[s.id].role {
				hits[s.id] = found
			}
		}
	}
	for start, end := nextWord(body, 0); start < end; start, end = nextWord(body, end) {
		word := body[start:end]
		if x.filter[filterKey(word)] {
			try(word, start, end, false)
		}
		if short := trimZeros(word); len(short) < len(word) && x.filter[filterKey(short)] {
			try(short, start, end, true)
		}
	}
	return hits
}

// trimZeros writes 48.00 as 48, and 4.50 as 4.5.
func trimZeros(word string) string {
	if word[len(word)-1] != '0' || word[0] > '9' || strings.Count(word, ".") != 1 || strings.Trim(word, "0123456789.") != "" {
		return word
	}
	return strings.TrimSuffix(strings.TrimRight(word, "0"), ".")
}

// whole reports whether a hit cuts no word at either end, and takes no number out of a negative one.
func whole(body string, h hit) bool {
	before, after := body[:h.start], body[h.end:]
	if strings.HasSuffix(before, "-") && body[h.start] >= '0' && body[h.start] <= '9' {
		return false
	}
	if wordLetter(body, h.start) > 0 && endsInWord(before) {
		return false
	}
	if after != "" && strings.IndexByte(joiners, after[0]) >= 0 {
		after = after[1:]
	}
	return after == "" || wordLetter(after, 0) == 0 || !endsInWord(body[h.start:h.end])
}

// endsInWord reports whether a letter after s would go on with a word of s.
func endsInWord(s string) bool {
	if s != "" && strings.IndexByte(joiners, s[len(s)-1]) >= 0 {
		s = s[:len(s)-1]
	}
	_, size := utf8.DecodeLastRuneInString(s)
	last := len(s) - size
	return s != "" && wordLetter(s, last) > 0 && (last == 0 || escapeLength(s, last-1) == 0)
}

var asciiLetters = func() (letters [256]bool) {
	for c := range rune(utf8.RuneSelf) {
		letters[c] = unicode.IsLetter(c) || unicode.IsDigit(c) || c == '_'
	}
	return letters
}()

// wordLetter returns the size of the character at i if it belongs to a word, and otherwise 0.
func wordLetter(s string, i int) int {
	if s[i] >= utf8.RuneSelf {
		if r, size := utf8.DecodeRuneInString(s[i:]); unicode.In(r, unicode.L, unicode.M, unicode.N) && !unspaced(r) {
			return size
		}
	} else if asciiLetters[s[i]] {
		return 1
	}
	return 0
}

// unspaced picks the scripts that put no space between words. Each of their characters counts as a word.
func unspaced(r rune) bool {
	return r >= 0x0E00 && unicode.In(r, unicode.Han, unicode.Hiragana, unicode.Katakana, unicode.Thai)
}

// escapeLength is 2 where a JSON escape stands for a space or a backslash, so that "\nana" holds the word ana.
func escapeLength(s string, i int) int {
	if s[i] == '\\' && i+1 < len(s) && strings.IndexByte(`nrt\`, s[i+1]) >= 0 {
		return 2
	}
	return 0
}

// nextWord finds the first word at or after i. It is empty at the end of the text.
func nextWord(s string, i int) (start, end int) {
	for i < len(s) && !asciiLetters[s[i]] {
		if s[i] < utf8.RuneSelf {
			i += max(1, escapeLength(s, i))
			continue
		}
		r, size := utf8.DecodeRuneInString(s[i:])
		if unspaced(r) {
			return i, i + size
		}
		if wordLetter(s, i) > 0 {
			break
		}
		i += size
	}
	for start = i; ; {
		for i < len(s) && asciiLetters[s[i]] {
			i++
		}
		if i == len(s) || s[i] == ' ' || s[i] == '"' {
			return start, i
		}
		next := i
		if i+1 < len(s) && strings.IndexByte(joiners, s[i]) >= 0 {
			next++
		}
		size := wordLetter(s, next)
		if size == 0 {
			return start, i
		}
		i = next + size
	}
}

var unicodeEscape = regexp.MustCompile(`^(?:\\u[dD][89abAB][[:xdigit:]]{2}\\u[[:xdigit:]]{4}|\\u[[:xdigit:]]{4})`)

// unescape undoes the JSON escapes that encoders are free to choose, and leaves valid JSON valid.
func unescape(s string) string {
	if !strings.Contains(s, `\u`) && !strings.Contains(s, `\/`) {
		return s
	}
	var out strings.Builder
	out.Grow(len(s))
	spelled := map[string]string{}
	for {
		at := strings.IndexByte(s, '\\')
		if at < 0 {
			return out.String() + s
		}
		out.WriteString(s[:at])
		s = s[at:]
		escape := s[:min(len(s), 6)]
		plain, known := spelled[escape]
		if !known {
			escape, plain = firstEscape(s)
			spelled[escape] = plain
		}
		out.WriteString(plain)
		s = s[len(escape):]
	}
}

// firstEscape reads the escape that s starts with, and says how text.Quote would write its character.
func firstEscape(s string) (escape, plain string) {
	switch {
	case strings.HasPrefix(s, `\/`):
		return `\/`, "/"
	case strings.HasPrefix(s, `\u`):
		if escape = unicodeEscape.FindString(s[:min(len(s), 12)]); escape != "" {
			quoted := text.Quote(gjson.Parse(`"` + escape + `"`).Str)
			return escape, quoted[1 : len(quoted)-1]
		}
	}
	escape = s[:min(len(s), 2)]
	return escape, escape
}
