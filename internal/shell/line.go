// Package shell reads a bash command line without running it, and says which commands it holds.
//
// It answers two questions, and errs to the safe side of each: Only says whether a line surely runs nothing but
// listed commands, and Any whether it may run one of them.
package shell

import (
	"errors"
	"fmt"
	"io"
	"runtime"
	"slices"
	"strings"

	"mvdan.cc/sh/v3/syntax"
)

// A line past one of these limits cannot be judged.
const (
	maxBytes    = 64 << 10
	maxNesting  = 32
	maxCommands = 1000
)

var errTooDeep = fmt.Errorf("is nested more than %d deep", maxNesting)

// Line is a command line that has been read.
type Line struct {
	written  []command // as they stand in the line
	possible []command // those, and what they may start in turn
	effect   string    // the first thing besides its commands by which the line could act
	unjudged string    // why nobody can tell what it runs

	statements int
	scripts    int  // bytes of the scripts inside it
	evaluates  bool // it has bash evaluate text as arithmetic or as a variable's name
	quotesCode bool // some literal text in it would run a command if it were evaluated
}

// command is a program and its arguments. It is never empty.
type command []word

// Parse reads a line. One that is malformed or past a limit is returned too, and cannot be judged.
func Parse(text string) *Line {
	l := &Line{}
	l.read(text, 0)
	if l.evaluates && l.quotesCode {
		l.giveUp("may evaluate quoted text as a command")
	}
	return l
}

// Unjudged completes "the line …" with why nobody can tell what it runs, or is empty.
func (l *Line) Unjudged() string { return l.unjudged }

// Obstacle completes "the line …" with why no list of commands can permit it, or is empty.
func (l *Line) Obstacle() string {
	switch {
	case l.effect != "":
		return l.effect
	case l.unjudged != "":
		return l.unjudged
	case len(l.written) == 0:
		return "has no command"
	}
	return ""
}

// Only reports whether every command of the line starts with an entry, and nothing else in it could act.
func (l *Line) Only(entries []Entry) bool {
	return l.Obstacle() == "" && !slices.ContainsFunc(l.written, func(c command) bool {
		return !slices.ContainsFunc(entries, c.startsWith)
	})
}

// Partly reports whether some command of the line starts with an entry.
func (l *Line) Partly(entries []Entry) bool {
	return slices.ContainsFunc(l.written, func(c command) bool { return slices.ContainsFunc(entries, c.startsWith) })
}

// Any reports whether the line may run a command that an entry names, or cannot be judged.
func (l *Line) Any(entries []Entry) bool {
	return l.unjudged != "" || slices.ContainsFunc(l.possible, func(c command) bool {
		return slices.ContainsFunc(entries, c.mayBe)
	})
}

func (l *Line) giveUp(why string) {
	if l.unjudged == "" {
		l.unjudged = why
	}
}

func (l *Line) acts(how string) {
	if l.effect == "" {
		l.effect = how
	}
}

// read adds the commands of the line itself, at depth 0, or of a script that it hands to another shell.
func (l *Line) read(text string, depth int) {
	if depth > 0 {
		l.scripts += len(text)
	}
	if len(text) > maxBytes || l.scripts > 2*maxBytes {
		l.giveUp(fmt.Sprintf("is longer than %d KiB", maxBytes>>10))
		return
	}
	// The parser takes a carriage return for a space and drops a NUL. Bash does neither.
	if strings.ContainsAny(text, "\r\x00") {
		l.giveUp("holds a carriage return or a NUL")
		return
	}
	file, err := syntax.NewParser(syntax.KeepComments(true)).Parse(shallowReader{strings.NewReader(text)}, "")
	switch {
	case errors.Is(err, errTooDeep):
		l.giveUp(errTooDeep.Error())
	case err != nil:
		l.giveUp("is not valid bash")
	default:
		s := &script{Line: l, text: text, inner: depth > 0}
		s.walk(file, depth)
		s.checkBareText()
	}
}

// shallowReader stops the parser, which has no limit of its own, once it has recursed far past maxNesting.
type shallowReader struct{ io.Reader }

func (r shallowReader) Read(p []byte) (int, error) {
	const maxFrames = 100 * maxNesting
	if runtime.Callers(maxFrames, make([]uintptr, 1)) > 0 {
		return 0, errTooDeep
	}
	return r.Reader.Read(p)
}
