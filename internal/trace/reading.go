package trace

import (
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

// What is kept of a record, since it is stored with each call that asks.
const (
	mostFields   = 40
	longestField = 600
	longestRead  = 4000
	linesBefore  = 2
	linesAfter   = 8
	mostClimbs   = 3 // out of objects that hold nothing else
)

const secretWord = `(?i)(?:password|passwd|secret|token|authorization|(?:api|private|secret|access)[_-]?key)`

var (
	secretName = regexp.MustCompile(secretWord + `"?(?:$|[.\[])`) // at any step of a path
	secretPair = regexp.MustCompile(`(` + secretWord + `["']?[ \t]*[:=][ \t]*)(?:"(?:[^"\\]|\\.)*"?|(?:Bearer |Basic )?[^\s,&]+)`)
)

// maskNamed hides what follows a name such as password in free text.
func maskNamed(s string) string { return secretPair.ReplaceAllString(s, "${1}"+mask.Mark) }

// read cuts the record about a value out of a result. It is nil if the value stands only inside a secret.
func read(about Value, result *Text, secrets *mask.Masker) *record.Reading {
	reading := &record.Reading{About: about.Text, Tool: result.Tool, Step: result.Step, Failed: result.Failed}
	wanted := newIndex()
	wanted.add(about)
	for body := result.Body; ; {
		// Secrets are masked before anything is cut, so that no part of one is left.
		body = secrets.Text(body)
		if plain := unescape(body); plain != body {
			body = secrets.Text(plain)
		}
		found, holds := wanted.scan(body)[0]
		if !holds {
			return nil
		}
		leaves := recordAround(body, found)
		if leaves == nil {
			reading.Text = maskNamed(linesAround(body, found))
			return reading
		}
		// Many servers answer with JSON inside a string.
		inner := slices.IndexFunc(leaves, func(leaf Leaf) bool {
			return found.role < asOwnKey && leaf.Value != about.Text && strings.Contains(leaf.Value, `{"`) && len(wanted.scan(leaf.Value)) > 0 && gjson.Valid(leaf.Value)
		})
		if inner < 0 {
			keep(reading, leaves, wanted, secrets)
			return reading
		}
		body = leaves[inner].Value
	}
}

// recordAround lists the smallest object that says more than the value itself, plain fields first. It is nil if there is none.
func recordAround(body string, found hit) []Leaf {
	offset := found.start
	if _, after := around(body, found); found.role == asOwnKey && after[0] == ':' {
		offset += strings.IndexByte(body[found.end:], '{') + found.end - found.start
	}
	var leaves []Leaf
	climbs := 0
	for object := range objectsAround(body, offset) {
		var plain, nested []Leaf
		object.ForEach(func(key, value gjson.Result) bool {
			if value.Type == gjson.JSON {
				nested = appendLeaves(nested, PathStep(key.Str), value, 1)
			} else {
				plain = appendLeaves(plain, PathStep(key.Str), value, 1)
			}
			return true
		})
		leaves, climbs = slices.Concat(plain, nested), climbs+1
		if len(leaves) > 1 || found.role == inText || offset != found.start || climbs > mostClimbs {
			break
		}
	}
	return leaves
}

// keep stores as many of a record's fields as there is room for. A long one is cut around the value, if it holds it.
func keep(reading *record.Reading, leaves []Leaf, wanted *index, secrets *mask.Masker) {
	room := longestRead
	for _, leaf := range leaves {
		if len(reading.Fields) == mostFields || room <= 0 {
			reading.Omitted++
			continue
		}
		field := record.ReadField{Path: text.CutMiddle(secrets.Text(leaf.Path), 2*longestName), Value: secrets.Text(leaf.Value)}
		if secretName.MatchString(leaf.Path) {
			field.Value = mask.Mark
		}
		limit := min(longestField, max(room/2, 60))
		if found, holds := wanted.scan(field.Value)[0]; holds && len(field.Value) > limit {
			field.Value = cutAround(field.Value, found, limit)
		} else {
			field.Value = text.Cut(field.Value, limit)
		}
		field.Value = maskNamed(field.Value)
		room -= len(field.Path) + len(field.Value)
		reading.Fields = append(reading.Fields, field)
	}
}

// linesAround returns the lines near a hit, within its paragraph.
func linesAround(body string, found hit) string {
	start, end := strings.LastIndexByte(body[:found.start], '\n')+1, lineEnd(body, found.end)
	for n := 0; n < linesBefore && start > 0; n++ {
		previous := strings.LastIndexByte(body[:start-1], '\n') + 1
		if strings.TrimSpace(body[previous:start]) == "" {
			break
		}
		start = previous
	}
	for n := 0; n < linesAfter && end < len(body); n++ {
		next := lineEnd(body, end+1)
		if n > 0 && strings.TrimSpace(body[end:next]) == "" { // one empty line may follow a heading
			break
		}
		end = next
	}
	return strings.TrimSpace(cutAround(body[start:end], hit{start: found.start - start, end: found.end - start}, longestField))
}

func lineEnd(s string, from int) int {
	if at := strings.IndexByte(s[from:], '\n'); at >= 0 {
		return from + at
	}
	return len(s)
}

// cutAround keeps about limit characters of s, with the hit near their start.
func cutAround(s string, found hit, limit int) string {
	before := s[:found.start]
	if extra := text.Length(before) - limit/5; extra > 0 && text.Length(s) > limit {
		_, before = text.Head(before, extra)
		before = "…" + before
	}
	return before + s[found.start:found.end] + text.Cut(s[found.end:], max(limit-text.Length(before), limit/2))
}
