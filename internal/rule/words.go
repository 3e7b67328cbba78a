package rule

import (
	"fmt"
	"slices"
	"strings"
	"unicode"

	"github.com/assent-bot/assent/internal/text"
)

const (
	shortText = 60
	shortList = 3
)

func cutAll(texts []string) []string {
	out := make([]string, len(texts))
	for i, s := range texts {
		out[i] = text.Cut(s, shortText)
	}
	return out
}

// someOf reads "a, b, c and 3 more".
func someOf(items []string, conjunction string) string {
	if len(items) > shortList {
		items = append(slices.Clone(items[:shortList]), fmt.Sprintf("%d more", len(items)-shortList))
	}
	return text.Join(items, conjunction)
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
