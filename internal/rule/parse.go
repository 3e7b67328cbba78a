package rule

import (
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"unicode/utf16"
	"unicode/utf8"

	"github.com/assent-bot/assent/internal/text"
)

const jsonSpace = " \t\r\n"

// parser builds a value from text that encoding/json has found valid. It exists because
// encoding/json forgets key order, repeated keys and the bytes of each value.
type parser struct {
	text   string
	at     int
	strict bool
}

// parseStrict reads JSON that will be judged or sent to a tool.
func parseStrict(text string) (*value, error) {
	if !utf8.ValidString(text) {
		return nil, errors.New("the arguments are not valid UTF-8: send text only, and encode binary data as the tool describes")
	}
	if !json.Valid([]byte(text)) {
		return nil, syntaxError(text)
	}
	return (&parser{text: text, strict: true}).value(1)
}

// parseLoose reads JSON that is only consulted, such as a result. It returns nil for what is not JSON.
func parseLoose(text []byte) *value {
	if !json.Valid(text) {
		return nil
	}
	v, err := (&parser{text: string(text)}).value(1)
	if err != nil {
		return nil
	}
	return v
}

func syntaxError(text string) error {
	err := json.Unmarshal([]byte(text), new(json.RawMessage))
	place := ""
	if syntax, ok := errors.AsType[*json.SyntaxError](err); ok {
		place = fmt.Sprintf(" at byte %d", syntax.Offset)
	}
	return fmt.Errorf("the arguments are not valid JSON (%w%s): send one complete JSON object, with quotes and line breaks inside strings escaped", err, place)
}

// peek skips spaces and separators, and returns the first byte of the next token.
func (p *parser) peek() byte {
	for strings.IndexByte(jsonSpace+",:", p.text[p.at]) >= 0 {
		p.at++
	}
	return p.text[p.at]
}

func (p *parser) value(depth int) (*value, error) {
	first := p.peek()
	if (first == '{' || first == '[') && p.strict && depth > maxArgsDepth {
		return nil, fmt.Errorf("the arguments nest more than %d deep: send a flatter object", maxArgsDepth)
	}
	v, start := new(value), p.at
	var err error
	switch first {
	case '{':
		v.kind = kindObject
		v.members, err = p.members(depth)
		v.byName = indexMembers(v.members)
	case '[':
		v.kind = kindList
		v.items, err = p.items(depth)
	case '"':
		v.kind = kindString
		v.text, err = p.string()
	default:
		err = p.literal(v)
	}
	v.raw = p.text[start:p.at]
	return v, err
}

func (p *parser) members(depth int) ([]member, error) {
	var members []member
	seen := map[string]string{}
	for p.at++; p.peek() != '}'; {
		start := p.at
		name, err := p.string()
		if err != nil {
			return nil, err
		}
		m := member{name: name, folded: fold(name), key: p.text[start:p.at]}
		if earlier, repeated := seen[m.folded]; repeated && p.strict {
			return nil, fmt.Errorf("the key %q repeats %q: give each key once, whatever its letter case", text.Cut(name, shortText), text.Cut(earlier, shortText))
		}
		seen[m.folded] = name
		if m.value, err = p.value(depth + 1); err != nil {
			return nil, err
		}
		members = append(members, m)
	}
	p.at++
	return members, nil
}

func (p *parser) items(depth int) ([]*value, error) {
	var items []*value
	for p.at++; p.peek() != ']'; {
		item, err := p.value(depth + 1)
		if err != nil {
			return nil, err
		}
		items = append(items, item)
	}
	p.at++
	return items, nil
}

func (p *parser) string() (string, error) {
	start, escaped := p.at, false
	for p.at++; p.text[p.at] != '"'; p.at++ {
		if p.text[p.at] != '\\' {
			continue
		}
		escaped = true
		if first := p.escapedRune(p.at); p.strict && utf16.IsSurrogate(first) {
			if utf16.DecodeRune(first, p.escapedRune(p.at+6)) == utf8.RuneError {
				return "", fmt.Errorf("the escape %s is half of a surrogate pair: write the character itself", p.text[p.at:p.at+6])
			}
			p.at += 6
		}
		p.at++
	}
	p.at++
	if !escaped {
		return p.text[start+1 : p.at-1], nil
	}
	var text string
	err := json.Unmarshal([]byte(p.text[start:p.at]), &text)
	return text, err
}

// escapedRune reads a \uXXXX escape, and returns 0 if there is none at that place.
func (p *parser) escapedRune(at int) rune {
	if !strings.HasPrefix(p.text[at:], `\u`) {
		return 0
	}
	code, _ := strconv.ParseUint(p.text[at+2:at+6], 16, 16) // the text is valid JSON
	return rune(code)
}

func (p *parser) literal(v *value) error {
	start := p.at
	for p.at < len(p.text) && strings.IndexByte(jsonSpace+",]}", p.text[p.at]) < 0 {
		p.at++
	}
	v.text = p.text[start:p.at]
	switch v.text {
	case "null":
		v.kind = kindNull
	case "true", "false":
		v.kind = kindBool
	default:
		n, ok := parseNumber(v.text)
		if !ok {
			return fmt.Errorf("the exponent of %s has more than %d digits: send a number of ordinary size", text.Cut(v.text, shortText), maxExponentDigits)
		}
		v.kind, v.number, v.text = kindNumber, n, n.String()
	}
	return nil
}
