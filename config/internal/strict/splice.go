package strict

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode"
	"unicode/utf8"

	"go.yaml.in/yaml/v3"
)

var dashLine = regexp.MustCompile(`^ *-(\s|$)`)

// List is the sequence under a top-level key, seen as lines, so that it can be edited without
// printing the rest of the file again. Its edits are guesses: the caller must load and check them.
type List struct {
	key     string
	bom     string
	newline string
	lines   []string

	root    *yaml.Node
	keyNode *yaml.Node // nil if the key is missing
	node    *yaml.Node
	end     int // index of the first line after the key's value
}

// FindList finds the list under key in a file that is known to load.
func FindList(data []byte, key string) (*List, error) {
	if !utf8.Valid(data) {
		return nil, errors.New("the file is UTF-16 or another encoding; save it as UTF-8")
	}
	_, root, ok := Parse(data)
	if !ok || !root.IsMap() {
		return nil, errors.New("the file is not a YAML mapping")
	}
	text := strings.TrimLeft(string(data), bom)
	l := &List{key: key, bom: string(data[:len(data)-len(text)]), newline: "\n", lines: Lines(text), root: root.node}
	if at := strings.IndexAny(text, "\r\n"); strings.HasPrefix(text[max(at, 0):], "\r\n") {
		l.newline = "\r\n"
	} else if at >= 0 {
		l.newline = text[at : at+1]
	}
	l.locate()
	if l.keyNode == nil && root.Fields().Get(key).Given() || l.node != nil && l.node.Kind == yaml.AliasNode {
		return nil, fmt.Errorf("%s comes from an alias; write the list out", key)
	}
	return l, nil
}

func (l *List) locate() {
	pairs := l.root.Content
	l.end = len(l.lines)
	for i := l.end - 1; i >= pairs[0].Line; i-- {
		if line := strings.TrimSpace(l.lines[i]); indentOf(l.lines[i]) == "" && (line == "..." || line == "---") {
			l.end = i
		}
	}
	for i := 0; i < len(pairs); i += 2 {
		if pairs[i].Value == l.key {
			l.keyNode, l.node = pairs[i], pairs[i+1]
			if i+2 < len(pairs) {
				l.end = pairs[i+2].Line - 1
			}
		}
	}
}

// Insertions returns the likely ways to add a comment and one-line items above the item at index,
// the tidiest first. Each only adds whole lines.
func (l *List) Insertions(index int, comment string, items []string) [][]byte {
	var files [][]byte
	for _, s := range l.spots(index) {
		added := slices.Clone(s.heading)
		comment = oneLine(comment)
		if comment != "" {
			added = append(added, s.indent+"# "+comment)
		}
		for _, item := range items {
			added = append(added, s.indent+s.before+item+s.after)
		}
		block := strings.Join(added, l.newline) + l.newline
		if last := l.lines[len(l.lines)-1]; s.line == len(l.lines) && strings.TrimRightFunc(last, isLineBreak) == last {
			block = l.newline + block
		}
		files = append(files, l.join(slices.Concat(l.lines[:s.line], []string{block}, l.lines[s.line:])))
	}
	return files
}

// spot is a place between lines, and how to write an item there.
type spot struct {
	line                  int // index of the line that will follow
	heading               []string
	indent, before, after string
}

func (l *List) spots(index int) []spot {
	margin := indentOf(l.lines[l.root.Content[0].Line-1])
	s := spot{indent: margin + l.indentStep(), before: "- "}
	switch {
	case l.keyNode == nil:
		// A last value that is a block of text would change if lines followed it, hence the second spot.
		s.heading = []string{margin + l.key + ":"}
		lastKey := l.root.Content[len(l.root.Content)-2].Line - 1
		return s.at(l.end, l.aboveComments(lastKey, margin))
	case l.node.Kind != yaml.SequenceNode:
		return s.at(l.keyNode.Line)
	case l.node.Style&yaml.FlowStyle != 0:
		return l.flowSpots(index, s.indent)
	}
	s.indent = indentOf(l.lines[l.dashOf(0)])
	if index < len(l.node.Content) {
		return s.at(l.aboveComments(l.dashOf(index), s.indent), l.dashOf(index))
	}
	last := l.end
	for last > 0 && (strings.TrimSpace(l.lines[last-1]) == "" || isComment(l.lines[last-1], s.indent)) {
		last--
	}
	return s.at(last, l.end)
}

// flowSpots serves a list in brackets whose items, and closing bracket, start their own lines.
func (l *List) flowSpots(index int, indent string) []spot {
	s := spot{indent: indent, after: ","}
	items := l.node.Content
	if len(items) > 0 {
		s.indent = indentOf(l.lines[items[0].Line-1])
	}
	if index < len(items) {
		return s.at(l.aboveComments(items[index].Line-1, s.indent))
	}
	for i := min(l.end, len(l.lines)-1); i >= l.node.Line; i-- {
		if strings.HasPrefix(strings.TrimSpace(l.lines[i]), "]") {
			return append(s.at(i), spot{line: i, indent: s.indent, before: ", "})
		}
	}
	return nil
}

func (s spot) at(lines ...int) []spot {
	var spots []spot
	for _, s.line = range slices.Compact(lines) {
		spots = append(spots, s)
	}
	return spots
}

// dashOf returns the index of the line that holds an item's dash.
func (l *List) dashOf(index int) int {
	at := min(l.node.Content[index].Line, len(l.lines)) - 1
	for at > 0 && !dashLine.MatchString(l.lines[at]) {
		at--
	}
	return at
}

func (l *List) aboveComments(line int, indent string) int {
	for line > 0 && isComment(l.lines[line-1], indent) {
		line--
	}
	return line
}

// indentStep returns how far the file indents its first nested block.
func (l *List) indentStep() string {
	for pair := range slices.Chunk(l.root.Content, 2) {
		if key, value := pair[0], pair[1]; value.Kind == yaml.MappingNode && value.Line > key.Line && value.Column > key.Column {
			return strings.Repeat(" ", value.Column-key.Column)
		}
	}
	return "  "
}

// Without returns the file less the first line of each item at indexes, and less a comment directly
// above that line if it starts with prefix. An empty prefix keeps all comments.
func (l *List) Without(indexes []int, prefix string) []byte {
	lines := slices.Clone(l.lines)
	prefix = oneLine(prefix)
	for _, index := range indexes {
		at := l.node.Content[index].Line - 1
		lines[at] = ""
		if at == 0 || prefix == "" {
			continue
		}
		if above := lines[at-1]; isComment(above, above) && strings.HasPrefix(oneLine(above), prefix) {
			lines[at-1] = ""
		}
	}
	return l.join(lines)
}

func (l *List) join(lines []string) []byte {
	return []byte(l.bom + strings.Join(lines, ""))
}

func indentOf(line string) string {
	return line[:len(line)-len(strings.TrimLeft(line, " "))]
}

// isComment leaves out lines indented deeper than indent, which belong to the item before.
func isComment(line, indent string) bool {
	own := indentOf(line)
	return len(own) <= len(indent) && strings.HasPrefix(line[len(own):], "#")
}

// oneLine makes text safe to follow a #.
func oneLine(text string) string {
	words := strings.FieldsFunc(strings.ToValidUTF8(text, " "), func(r rune) bool { return r == ' ' || !unicode.IsPrint(r) })
	return strings.TrimLeft(strings.Join(words, " "), "# ")
}
