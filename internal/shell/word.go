package shell

import (
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// word is one word of a command, as far as it is known before the line runs.
type word struct {
	literal string // its text without quotes, and without what it expands
	wild    bool   // it has a glob or an expansion, and so stands for any number of words
	braces  bool

	prefix, suffix string // of each word that a wild one stands for
}

var anyWords = word{wild: true}

func plain(text string) word { return word{literal: text} }

func (w word) is(text string) bool { return !w.wild && w.literal == text }

func (w word) mayBe(text string) bool {
	return w.is(text) || w.wild && strings.HasPrefix(text, w.prefix) && strings.HasSuffix(text, w.suffix)
}

func (w word) mayStartWith(text string) bool {
	if w.wild {
		return strings.HasPrefix(text, w.prefix) || strings.HasPrefix(w.prefix, text)
	}
	return strings.HasPrefix(w.literal, text)
}

// start is the text that the word is sure to begin with.
func (w word) start() string {
	if w.wild {
		return w.prefix
	}
	return w.literal
}

// program is the word without its folder, and in lower case because many file systems ignore case.
func (w word) program() word {
	base := func(text string) string { return strings.ToLower(text[strings.LastIndex(text, "/")+1:]) }
	switch {
	case !w.wild:
		return plain(base(w.literal))
	case strings.Contains(w.suffix, "/"):
		return plain(base(w.suffix))
	}
	return word{wild: true, suffix: base(w.suffix)}
}

// wordBuilder gathers a word's literal text, and where in it the unknown parts lie.
type wordBuilder struct {
	text        strings.Builder
	wild        bool
	first, last int  // the known prefix ends at first, and the known suffix starts at last
	splits      bool // an expansion may break it into words that share neither
	bracket     int  // one past where a [ stands, or 0
	brace       bool // a { is open
	list        bool // a comma or two dots have followed it
	braces      bool
}

func wordsOf(call *syntax.CallExpr) command {
	c := make(command, len(call.Args))
	for i, arg := range call.Args {
		c[i] = wordOf(arg)
	}
	return c
}

func wordOf(node *syntax.Word) word {
	var b wordBuilder
	b.add(node.Parts, false)
	w := word{literal: b.text.String(), wild: b.wild || b.braces, braces: b.braces}
	if b.wild && !b.splits && !b.braces {
		w.prefix, w.suffix = w.literal[:b.first], w.literal[b.last:]
	}
	return w
}

// unknown marks the text from an offset up to here as not known.
func (b *wordBuilder) unknown(from int) {
	if !b.wild || from < b.first {
		b.first = from
	}
	b.wild, b.last = true, b.text.Len()
}

func (b *wordBuilder) add(parts []syntax.WordPart, quoted bool) {
	for _, part := range parts {
		switch part := part.(type) {
		case *syntax.Lit:
			b.addLiteral(part.Value, quoted)
		case *syntax.SglQuoted:
			from := b.text.Len()
			b.text.WriteString(part.Value)
			if part.Dollar && strings.Contains(part.Value, `\`) {
				b.unknown(from)
			}
		case *syntax.DblQuoted:
			b.add(part.Parts, true)
		case *syntax.ParamExp:
			b.unknown(b.text.Len())
			b.splits = b.splits || !quoted || part.Index != nil || part.Exp != nil || part.Excl || part.Param == nil || part.Param.Value == "@"
		default:
			b.unknown(b.text.Len())
			b.splits = b.splits || !quoted
		}
	}
}

func (b *wordBuilder) addLiteral(text string, quoted bool) {
	for i := 0; i < len(text); i++ {
		c := text[i]
		if c == '\\' && i+1 < len(text) && (!quoted || strings.IndexByte("$`\"\\", text[i+1]) >= 0) {
			i++
			b.text.WriteByte(text[i])
			continue
		}
		b.text.WriteByte(c)
		switch {
		case quoted:
		case c == '*', c == '?':
			b.unknown(b.text.Len() - 1)
		case c == '[' && b.bracket == 0:
			b.bracket = b.text.Len()
		case c == ']' && b.bracket > 0:
			b.unknown(b.bracket - 1)
		case c == '{':
			b.brace = true
		case c == ',', strings.HasPrefix(text[i:], ".."):
			b.list = b.brace
		case c == '}':
			b.braces = b.list
		}
	}
}

// strayDollar reports whether text has a $ that some shell might expand.
// One that ends a word or a branch of a regular expression is safe.
func strayDollar(text string) bool {
	for i := 0; i+1 < len(text); i++ {
		switch {
		case text[i] == '\\':
			i++
		case text[i] == '$' && strings.IndexByte(" \t\n|)/\\,.;:'\"", text[i+1]) < 0:
			return true
		}
	}
	return false
}
