package rule

import (
	"fmt"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"
)

const (
	shortText = 60
	shortList = 3
)

func cut(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	return string([]rune(text)[:limit-1]) + "…"
}

// cutMiddle keeps the end, where an address has its domain and a path its file.
func cutMiddle(text string, limit int) string {
	if utf8.RuneCountInString(text) <= limit {
		return text
	}
	runes, head := []rune(text), (limit-1)/2
	return string(runes[:head]) + "…" + string(runes[len(runes)-(limit-1-head):])
}

func cutAll(texts []string) []string {
	out := make([]string, len(texts))
	for i, text := range texts {
		out[i] = cut(text, shortText)
	}
	return out
}

// allOf reads "a, b and c".
func allOf(items []string, conjunction string) string {
	if len(items) < 2 {
		return strings.Join(items, "")
	}
	last := len(items) - 1
	return strings.Join(items[:last], ", ") + " " + conjunction + " " + items[last]
}

// someOf reads "a, b, c and 3 more".
func someOf(items []string, conjunction string) string {
	if len(items) > shortList {
		items = append(slices.Clone(items[:shortList]), fmt.Sprintf("%d more", len(items)-shortList))
	}
	return allOf(items, conjunction)
}

func count(n int, noun string) string {
	if n == 1 {
		return "1 " + noun
	}
	return fmt.Sprintf("%d %ss", n, noun)
}

// wordsOf splits a name in snake, kebab or camel case into lower-case words.
func wordsOf(name string) []string {
	var spaced strings.Builder
	previous := ' '
	for _, r := range name {
		if unicode.IsUpper(r) && unicode.IsLower(previous) {
			spaced.WriteByte(' ')
		}
		spaced.WriteRune(unicode.ToLower(r))
		previous = r
	}
	return strings.FieldsFunc(spaced.String(), func(r rune) bool { return !unicode.IsLetter(r) && !unicode.IsDigit(r) })
}

func hasWord(name string, words []string) bool {
	return slices.ContainsFunc(wordsOf(name), func(word string) bool { return slices.Contains(words, word) })
}
