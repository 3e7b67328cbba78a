package shell

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

const (
	setsVariable = "sets a variable"
	expands      = "has a $ expansion or a substitution"
)

var tooMany = fmt.Sprintf("has more than %d commands", maxCommands)

// script is the walk over one parsed text: the line, or a script inside it.
type script struct {
	*Line
	text     string
	inner    bool
	verbatim []span // comments, and quoted text in which nothing expands
}

type span struct{ from, to uint }

func spanOf(node syntax.Node) span { return span{node.Pos().Offset(), node.End().Offset()} }

func (s *script) source(node syntax.Node) string {
	at := spanOf(node)
	to := min(int(at.to), len(s.text))
	return s.text[min(int(at.from), to):to]
}

func (s *script) walk(root syntax.Node, depth int) {
	if depth > maxNesting {
		s.giveUp(errTooDeep.Error())
		return
	}
	syntax.Walk(root, func(node syntax.Node) bool {
		if node == nil || s.unjudged != "" {
			return false
		}
		if node != root && nests(node) {
			s.walk(node, depth+1)
			return false
		}
		s.visit(node, depth)
		return true
	})
}

func nests(node syntax.Node) bool {
	switch node.(type) {
	case *syntax.Subshell, *syntax.Block, *syntax.IfClause, *syntax.WhileClause, *syntax.ForClause, *syntax.CaseClause,
		*syntax.TimeClause, *syntax.CmdSubst, *syntax.ProcSubst, *syntax.ParamExp, *syntax.ArithmExp, *syntax.ParenArithm:
		return true
	}
	return false
}

// visit names what is harmless, so that syntax which it does not know permits nothing.
func (s *script) visit(node syntax.Node, depth int) {
	switch node := node.(type) {
	case *syntax.File, *syntax.Lit, *syntax.BinaryCmd, *syntax.Subshell, *syntax.Block, *syntax.IfClause, *syntax.WhileClause:
	case *syntax.TimeClause:
		s.timed(node, depth)
	case *syntax.Stmt:
		s.statement(node)
	case *syntax.CallExpr:
		s.call(node, depth)
	case *syntax.Redirect:
		s.redirect(node)
	case *syntax.Comment:
		if strings.HasSuffix(strings.TrimSuffix(node.Text, "\n"), `\`) { // the parser would join the next line to this one
			s.giveUp("has a comment that ends in a backslash")
		}
		s.verbatim = append(s.verbatim, spanOf(node))
	case *syntax.Word:
		s.quotesCode = s.quotesCode || holdsCode(wordOf(node).literal)
	case *syntax.SglQuoted:
		s.quoted(node, node.Dollar)
	case *syntax.DblQuoted:
		if node.Dollar || !strings.ContainsAny(s.source(node), "$`") {
			s.quoted(node, node.Dollar)
		}
	case *syntax.ParamExp:
		s.parameter(node)
	case *syntax.CmdSubst, *syntax.ProcSubst:
		s.acts(expands)
	case *syntax.ExtGlob: // the parser does not look inside, and in zsh it can run a command
		s.giveUp("has an extended glob")
	case *syntax.DeclClause:
		s.acts(setsVariable)
		s.evaluates = true
		s.follow(command{plain(node.Variant.Value), anyWords}, depth)
	case *syntax.Assign, *syntax.ForClause:
		s.acts(setsVariable)
		s.evaluates = s.evaluates || indexed(node)
	case *syntax.FuncDecl:
		s.acts("defines a function")
	default:
		s.acts("has a test, arithmetic or other syntax that is no plain command")
		s.evaluates = true
	}
}

func indexed(node syntax.Node) bool {
	assign, ok := node.(*syntax.Assign)
	return ok && assign.Index != nil
}

func holdsCode(text string) bool { return strings.Contains(text, "$(") || strings.Contains(text, "`") }

func (s *script) statement(node *syntax.Stmt) {
	s.statements++
	if s.statements > 2*maxCommands { // each && or | is a statement too
		s.giveUp(tooMany)
	}
	if node.Cmd == nil { // zsh runs a pager or cat for it
		s.acts("has a redirect with no command")
		return
	}
	for _, redirect := range node.Redirs {
		both := redirect.Op == syntax.RdrAll || redirect.Op == syntax.AppAll
		if both && node.Cmd.End().After(redirect.Pos()) { // for sh, the & ends one command and the rest is another
			s.giveUp("has words after &>")
		}
	}
}

// timed takes time for a program, as bash does in the middle of a pipeline. That one has options of its own.
func (s *script) timed(node *syntax.TimeClause, depth int) {
	c := command{plain("time")}
	inner := node.Stmt
	for inner != nil {
		if pipe, ok := inner.Cmd.(*syntax.BinaryCmd); ok {
			inner = pipe.X
			continue
		}
		if call, ok := inner.Cmd.(*syntax.CallExpr); ok {
			c = append(c, wordsOf(call)...)
		}
		break
	}
	s.add(c, depth)
}

func (s *script) quoted(node syntax.Node, dollar bool) {
	if dollar {
		s.acts(expands)
		return
	}
	s.verbatim = append(s.verbatim, spanOf(node))
}

func (s *script) parameter(node *syntax.ParamExp) {
	s.acts(expands)
	s.evaluates = s.evaluates || node.Excl || node.Index != nil || node.Slice != nil
	if node.Exp != nil && node.Exp.Op == syntax.OtherParamOps {
		s.giveUp("has an expansion that can run commands")
	}
}

func (s *script) call(node *syntax.CallExpr, depth int) {
	if len(node.Args) == 0 {
		return
	}
	c := wordsOf(node)
	for _, w := range c {
		if !w.braces {
			continue
		}
		s.acts("has a brace expansion")
		if strings.Contains(w.literal, "$") { // braces expand first, and can put an expansion together
			s.giveUp("has a $ in a brace expansion")
		}
	}
	if c.namesVariable() {
		s.acts(setsVariable)
		s.evaluates = true
	}
	s.add(c, depth)
}

func (s *script) add(c command, depth int) {
	if !s.inner {
		s.written = append(s.written, c)
	}
	s.follow(c, depth)
}

// namesVariable reports whether a builtin is given a variable to set or look up. PATH may be one, and a name's subscript can run commands.
func (c command) namesVariable() bool {
	mayBeV := func(w word) bool { return w.mayStartWith("-v") }
	switch c[0].literal {
	case "read", "mapfile", "readarray", "getopts", "unset", "export", "declare", "typeset", "local", "readonly", "let":
		return true
	case "printf":
		return len(c) > 1 && mayBeV(c[1])
	case "test", "[":
		return slices.ContainsFunc(c[1:], mayBeV)
	}
	return false
}

func (s *script) redirect(node *syntax.Redirect) {
	target := wordOf(node.Word)
	switch {
	case node.N == nil:
	case strings.HasPrefix(node.N.Value, "{"):
		s.acts(setsVariable)
	case len(node.N.Value) > 1: // some shells take it for an argument
		s.acts("redirects a descriptor above 9")
	}
	switch node.Op {
	case syntax.Hdoc, syntax.DashHdoc:
		s.hereDocument(node)
	case syntax.WordHdoc:
	case syntax.RdrIn:
		// Bash opens a socket for these names, and ~sys or ~+ can stand for /dev.
		name := target.literal
		elsewhere := target.wild || strings.HasPrefix(name, "~") && !strings.HasPrefix(name, "~/")
		if elsewhere || strings.Contains(name, "/dev/tcp") || strings.Contains(name, "/dev/udp") {
			s.acts("has a redirect that may open a connection")
		}
	case syntax.DplIn, syntax.DplOut:
		if !target.is("1") && !target.is("2") && !target.is("-") && !target.is("/dev/null") {
			s.acts("redirects into a file")
		}
	default:
		if !target.is("/dev/null") {
			s.acts("redirects into a file")
		}
	}
}

var plainDelimiter = regexp.MustCompile(`^(\\?[\w.-]+|'[\w .-]+'|"[\w .-]+")$`)

// hereDocument gives up wherever bash and the parser might end the text at different lines.
func (s *script) hereDocument(node *syntax.Redirect) {
	delimiter := s.source(node.Word)
	switch {
	case !plainDelimiter.MatchString(delimiter):
		s.giveUp("has a here-document with an unusual delimiter")
	case node.Hdoc == nil:
	case strings.ContainsAny(delimiter, `\'"`):
		s.verbatim = append(s.verbatim, spanOf(node.Hdoc))
	case strings.Contains(s.source(node.Hdoc), "\\\n"):
		s.giveUp("has a backslash at the end of a line in an unquoted here-document")
	}
}

// checkBareText looks at the text outside quotes for what a shell may read differently from the parser.
func (s *script) checkBareText() {
	bare := []byte(s.text)
	for _, at := range s.verbatim {
		clear(bare[min(int(at.from), len(bare)):min(int(at.to), len(bare))])
	}
	if strings.Contains(s.text, "\\\n") && joinedWord.Match(bare) {
		s.giveUp("continues a line in the middle of a word")
	}
	if strayDollar(string(bare)) {
		s.acts(expands)
	}
}

// Bash joins two lines before it reads a word or an operator, and the parser does not always.
var joinedWord = regexp.MustCompile(`(\\[ \t]|[^ \t])\\\n`)
