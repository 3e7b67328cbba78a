package shell

import (
	"path"
	"slices"
	"strings"
)

// Entry is the first words of a command, such as "git push". It has at least one.
type Entry []string

// Entries splits each text into its words, and leaves out one that has none.
func Entries(texts ...string) []Entry {
	var entries []Entry
	for _, text := range texts {
		if words := strings.Fields(text); len(words) > 0 {
			entries = append(entries, words)
		}
	}
	return entries
}

func (e Entry) String() string { return strings.Join(e, " ") }

// Within reports whether every command that starts with e also starts with one of the others.
func (e Entry) Within(others []Entry) bool {
	return slices.ContainsFunc(others, func(other Entry) bool { return len(other) <= len(e) && slices.Equal(e[:len(other)], other) })
}

// startsWith is the permitting side: the very words, in their order.
func (c command) startsWith(e Entry) bool {
	return len(e) <= len(c) && slices.EqualFunc(c[:len(e)], e, word.is)
}

// mayBe is the guarding side: the program under any path, the entry's plain words as its leading operands, and its options anywhere.
func (c command) mayBe(e Entry) bool {
	program := plain(e[0]).program().literal
	if !c[0].program().mayBe(program) {
		return false
	}
	if c[0].wild && c[0].suffix == "" { // it may bring its own arguments
		return true
	}
	var operands []string
	for _, text := range e[1:] {
		if !isOption(text) {
			operands = append(operands, text)
		} else if !c.mayHaveOption(text, program != "find") { // find's options are words
			return false
		}
	}
	return len(c.after(operands)) > 0
}

func isOption(text string) bool { return len(text) > 1 && text[0] == '-' }

// after returns each position at which the command may go on, if these are its leading operands.
func (c command) after(operands []string) []int {
	positions := []int{1}
	for _, operand := range operands {
		var next []int
		for _, i := range c.operandsFrom(positions) {
			switch w := c[i]; {
			case w.wild && w.mayBe(operand):
				next = append(next, i) // it may hold the next operand too
			case !w.wild && path.Clean(w.literal) == path.Clean(operand):
				next = append(next, i+1)
			}
		}
		positions = next
	}
	return positions
}

// operandsFrom lists the words that may be the next operand from any of some positions, which are in order.
// Only a program knows which of its options take a value, so the word after an option may be a value or an operand.
func (c command) operandsFrom(positions []int) []int {
	var found []int
	i := 0
	for _, from := range positions {
		if from < i {
			continue
		}
		for i = from; i < len(c); {
			w, mayBeValue := c[i], c[i-1].mayTakeValue()
			if !isOption(w.start()) {
				found = append(found, i)
			}
			i++
			if !mayBeValue && !w.passable() {
				break
			}
		}
	}
	return found
}

func (w word) mayTakeValue() bool {
	return w.mayStartWith("-") && !w.is("--") && !strings.Contains(w.start(), "=")
}

// passable reports whether a program may look past a word for its first operand, as past -v, +nightly or CI=true.
func (w word) passable() bool {
	return w.wild || w.mayStartWith("-") || w.mayStartWith("+") || strings.Contains(w.literal, "=")
}

// longestCluster is how many letters after one dash are taken for short options, as in -rf. More are a word, as in -delete.
const longestCluster = 3

func (c command) mayHaveOption(option string, clusters bool) bool {
	name, _, _ := strings.Cut(option, "=")
	long := strings.HasPrefix(name, "--")
	spelled := slices.ContainsFunc(c[1:], func(w word) bool {
		given, _, valued := strings.Cut(w.start(), "=")
		if w.wild && !valued {
			return w.mayBe(name) || long && w.mayStartWith(name)
		}
		return given == name || long && len(given) > 2 && strings.HasPrefix(name, given) // a long option can be shortened
	})
	if spelled || long || !clusters || len(name) > 1+longestCluster {
		return spelled
	}
	return !strings.ContainsFunc(name[1:], func(letter rune) bool {
		return !slices.ContainsFunc(c[1:], func(w word) bool { return w.mayHaveLetter(letter) })
	})
}

// mayHaveLetter finds a short option in a cluster, as i is in -ni and in -i.bak.
func (w word) mayHaveLetter(letter rune) bool {
	if !w.mayStartWith("-") || strings.HasPrefix(w.start(), "--") {
		return false
	}
	return w.wild || strings.ContainsRune(w.literal, letter)
}
