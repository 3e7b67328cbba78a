package strict

import (
	"fmt"
	"strings"
	"unicode"
	"unicode/utf8"

	encoding "golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
)

// MaxSize is the largest file, in bytes, that is read.
const MaxSize = 1 << 20

const bom = "\ufeff"

// Text decodes a file saved as UTF-8, or as UTF-16 with a byte-order mark, and drops the mark.
func Text(data []byte) (string, *Problem) {
	if len(data) > MaxSize {
		return "", &Problem{1, "the file is over 1 MiB; shorten it"}
	}
	text, _, err := transform.String(encoding.BOMOverride(transform.Nop), string(data))
	if err != nil {
		return "", &Problem{1, "the text cannot be decoded; save the file as UTF-8"}
	}
	text = strings.TrimLeft(text, bom)
	for i, line := range Lines(text) {
		if !utf8.ValidString(line) || strings.ContainsRune(line, 0) {
			return "", &Problem{i + 1, "the text is not UTF-8; save the file as UTF-8"}
		}
		if at := strings.IndexFunc(line, isStrayControl); at >= 0 {
			r, _ := utf8.DecodeRuneInString(line[at:])
			return "", &Problem{i + 1, fmt.Sprintf("the line holds the control character %U; delete it", r)}
		}
	}
	return text, nil
}

func isStrayControl(r rune) bool {
	return unicode.IsControl(r) && r != '\t' && !isLineBreak(r)
}

func isLineBreak(r rune) bool {
	return r == '\n' || r == '\r' || r == '\u0085' || r == '\u2028' || r == '\u2029'
}

// Lines splits text wherever the YAML parser counts a new line. Each line keeps its ending.
func Lines(text string) []string {
	var lines []string
	start := 0
	for i, r := range text {
		if isLineBreak(r) && !strings.HasPrefix(text[i:], "\r\n") {
			end := i + utf8.RuneLen(r)
			lines, start = append(lines, text[start:end]), end
		}
	}
	if start < len(text) {
		lines = append(lines, text[start:])
	}
	return lines
}

// Lookalike explains a character at the edge of unquoted text that only looks like a quote or a space.
// It returns "" if there is none.
func Lookalike(text string) string {
	first, _ := utf8.DecodeRuneInString(text)
	last, _ := utf8.DecodeLastRuneInString(text)
	if strings.ContainsRune("“”‘’„«", first) {
		return `curly quotes do not quote; use straight ones (")`
	}
	for _, r := range []rune{first, last} {
		if isInvisible(r) {
			return invisibleMessage(r)
		}
	}
	return ""
}

func isInvisible(r rune) bool {
	return r != ' ' && unicode.Is(unicode.Zs, r) || strings.ContainsRune("\u200b\u200e\u200f\u2060"+bom, r)
}

func invisibleMessage(r rune) string {
	if unicode.Is(unicode.Zs, r) {
		return fmt.Sprintf("there is a non-breaking or other special space (%U); retype it as a plain space", r)
	}
	return fmt.Sprintf("there is an invisible character (%U); delete it", r)
}
