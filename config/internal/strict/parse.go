// Package strict reads YAML by nodes, so that nothing is guessed and every problem has a line.
package strict

import (
	"errors"
	"io"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"
)

const (
	maxProblems = 200
	maxDepth    = 100
	// maxWeight bounds a document with its aliases expanded. No file without aliases reaches it.
	maxWeight  = 8 * MaxSize
	nodeWeight = 4

	slashComment = "a comment starts with #, not //"
)

// Problem is one thing wrong with a file. Its message includes the fix.
type Problem struct {
	Line    int
	Message string
}

// Doc collects the problems found while its values are read.
type Doc struct {
	problems []Problem
	warnings []Problem
	blamed   map[*yaml.Node]bool
	sizes    map[*yaml.Node]size
}

type size struct{ weight, depth int }

// Parse reads one YAML document. If ok is false there is nothing to read, and the Doc says why.
// An empty file gives a root that is not Given.
func Parse(data []byte) (doc *Doc, root Value, ok bool) {
	doc = &Doc{blamed: map[*yaml.Node]bool{}, sizes: map[*yaml.Node]size{}}
	text, problem := Text(data)
	var node *yaml.Node
	if problem == nil {
		node, problem = decode(text)
	}
	if problem == nil && node != nil {
		_, problem = doc.inspect(node)
	}
	if problem != nil {
		doc.problems = []Problem{*problem}
		return doc, Value{}, false
	}
	if node == nil {
		return doc, Value{doc: doc, Line: 1}, true
	}
	return doc, doc.value("", node), true
}

// Problems returns what has been found so far, in the file's order.
func (d *Doc) Problems() []Problem {
	slices.SortStableFunc(d.problems, func(a, b Problem) int { return a.Line - b.Line })
	return d.problems
}

// Warnings returns what Value.Warn has noted.
func (d *Doc) Warnings() []Problem { return d.warnings }

func (d *Doc) add(line int, message string) {
	d.problems = withProblem(d.problems, Problem{line, message})
}

func withProblem(problems []Problem, p Problem) []Problem {
	if len(problems) >= maxProblems || slices.Contains(problems, p) {
		return problems
	}
	return append(problems, p)
}

func decode(text string) (*yaml.Node, *Problem) {
	decoder := yaml.NewDecoder(strings.NewReader(text))
	var root *yaml.Node
	for {
		var document yaml.Node
		switch err := decoder.Decode(&document); {
		case errors.Is(err, io.EOF):
			return root, nil
		case err != nil:
			return nil, explainSyntax(err, Lines(text))
		case isBlank(document.Content[0]):
		case root != nil:
			return nil, &Problem{document.Line, "a second document starts here; remove the --- line, or move the rest to its own file"}
		default:
			root = document.Content[0]
		}
	}
}

// inspect visits each node once. It notes scalars that would be misread, and stops at runaway aliases.
func (d *Doc) inspect(n *yaml.Node) (size, *Problem) {
	if n.Kind == yaml.AliasNode {
		s, finished := d.sizes[n.Alias]
		if !finished {
			return s, &Problem{n.Line, "the alias *" + n.Value + " is inside its own anchor, or names one in another document; write the value out"}
		}
		return s, nil
	}
	d.checkSpelling(n)
	s := size{weight: nodeWeight + len(n.Value), depth: 1}
	for _, child := range n.Content {
		c, problem := d.inspect(child)
		if problem != nil {
			return s, problem
		}
		s = size{s.weight + c.weight, max(s.depth, c.depth+1)}
		if s.weight > maxWeight {
			return s, &Problem{child.Line, "aliases expand the file past 8 MiB; use fewer of them"}
		}
		if s.depth > maxDepth {
			return s, &Problem{child.Line, "values are nested more than 100 deep; flatten them"}
		}
	}
	if n.Anchor != "" {
		d.sizes[n] = s
	}
	return s, nil
}

func (d *Doc) checkSpelling(n *yaml.Node) {
	var message string
	switch {
	case n.Style&yaml.TaggedStyle != 0 && !slices.Contains([]string{"!!str", "!!map", "!!seq", "!!merge"}, n.Tag):
		message = "the tag " + strconv.Quote(n.Tag) + " is not supported; remove it, or quote a value that starts with !"
	case isPlain(n):
		message = Lookalike(n.Value)
	}
	if message != "" {
		d.add(n.Line, message)
		d.blamed[n] = true
	}
}

var (
	syntaxError   = regexp.MustCompile(`(?s)^yaml: (?:line (\d+): )?(.*)$`)
	unknownAnchor = regexp.MustCompile(`^unknown anchor '(.*)' referenced`)

	// slips are common causes of a syntax error, which the parser's own words do not name.
	slips = []struct {
		line *regexp.Regexp
		fix  string
	}{
		{regexp.MustCompile("^ *```"), "this is a Markdown code fence; delete the line"},
		{regexp.MustCompile(`(^|\s)//`), slashComment},
		{regexp.MustCompile(`^ *\t`), "a tab indents this line; indent with spaces"},
		{regexp.MustCompile(`(^ *-?|[\w"']:)[\x{a0}\x{2007}\x{202f}\x{3000}]`), "there is a non-breaking space; retype it as a plain space"},
		{regexp.MustCompile(`(^|[:,-] +|[\[{] *)[“”‘’„]`), `curly quotes do not quote; use straight ones (")`},
		{regexp.MustCompile(`(^ *- +|: +|[\[,] *)(@|\*[^\w]|%|` + "`)"), "put quotes around a value that starts with @, *, % or `"},
		{regexp.MustCompile(`[\[{][^"']*\$\{`), `inside [ ] or { }, put quotes around "${NAME}"`},
		{regexp.MustCompile(`^[ -]*\w+: +[^"'\[{|>#][^#]*:( |\s*$)`), `put quotes around a value that holds ": "`},
		{regexp.MustCompile(`"[^"]*\\[^"\\nt]`), "a backslash in double quotes starts an escape; use single quotes"},
	}
)

func explainSyntax(err error, lines []string) *Problem {
	line, cause := 1, err.Error()
	if parts := syntaxError.FindStringSubmatch(cause); parts != nil {
		line, _ = strconv.Atoi(parts[1])
		line, cause = max(1, min(line, len(lines))), parts[2]
	}
	if parts := unknownAnchor.FindStringSubmatch(cause); parts != nil {
		at := slices.IndexFunc(lines, func(l string) bool { return strings.Contains(l, "*"+parts[1]) })
		return &Problem{max(1, at+1), "no anchor is named " + strconv.Quote(parts[1]) + "; put quotes around a value that starts with *"}
	}
	line = firstBadLine(lines, line, cause)
	// A slip can surface only on the line after it.
	for _, at := range []int{line, line - 1} {
		for _, slip := range slips {
			if at >= 1 && at <= len(lines) && slip.line.MatchString(lines[at-1]) {
				return &Problem{at, "not valid YAML (" + cause + "): " + slip.fix}
			}
		}
	}
	return &Problem{line, "not valid YAML (" + cause + "); check the indentation, quotes and brackets here"}
}

// firstBadLine finds the shortest start of the file that fails for the same cause.
// The parser often gives the line where the enclosing block began, or the one before.
func firstBadLine(lines []string, from int, cause string) int {
	to := max(from, len(lines))
	for from < to {
		middle := (from + to) / 2
		err := yaml.Unmarshal([]byte(strings.Join(lines[:middle], "")), new(yaml.Node))
		if err != nil && strings.HasSuffix(err.Error(), cause) {
			to = middle
		} else {
			from = middle + 1
		}
	}
	return from
}
