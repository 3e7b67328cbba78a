package rule

import (
	"fmt"
	"regexp"
	"regexp/syntax"
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/shell"
)

var (
	commandWords = []string{"command", "commands", "cmd"}
	sqlWords     = []string{"sql", "statement"}
	sqlStart     = regexp.MustCompile(`(?i)(^|[^a-z])(select|explain|pragma)([^a-z]|$)`)
)

func (it *item) shellLine() *shell.Line {
	if it.line == nil {
		it.line = shell.Parse(it.text)
	}
	return it.line
}

// testRuns needs any command of a line for a guard, and every one for a permit.
func (c *condition) testRuns(it *item) answer {
	if c.guards && it.shellLine().Any(c.runs) || !c.guards && it.shellLine().Only(c.runs) {
		return yes
	}
	return no
}

// lineOf returns the shell line that a call gives for a runs condition, or nil.
func (c *condition) lineOf(in *call) *shell.Line {
	if c.runs == nil {
		return nil
	}
	l := &in.leaves(c.name)[0]
	if l.source != given || l.value.kind != kindString {
		return nil
	}
	return l.items[0].shellLine()
}

// runsObstacle completes "the line …" with why it fails a permitting runs condition, or is empty.
func (c *condition) runsObstacle(in *call) string {
	line := c.lineOf(in)
	switch {
	case line == nil, c.guards, line.Only(c.runs):
		return ""
	case line.Obstacle() != "":
		return line.Obstacle()
	}
	return "has a command that is not listed"
}

// doubtAboutLine says why a guard holds for a line in which none of its commands may stand, or is empty.
func (m *matcher) doubtAboutLine(in *call) string {
	for i := range m.conditions {
		if line := m.conditions[i].lineOf(in); line != nil && line.Unjudged() != "" {
			return fmt.Sprintf(", and holds because the command line %s, and so cannot be judged", line.Unjudged())
		}
	}
	return ""
}

func entriesWithin(inner, outer []shell.Entry) bool {
	return outer == nil || inner != nil && every(inner, func(e shell.Entry) bool { return e.Within(outer) })
}

func entriesApart(a, b []shell.Entry) bool {
	return every(a, func(e shell.Entry) bool { return !e.Within(b) }) && every(b, func(e shell.Entry) bool { return !e.Within(a) })
}

func isCommand(m member) bool {
	return m.value.kind == kindString && slices.Contains(commandWords, m.folded)
}

// wildcards warns of a permitting glob or matches on a command or on SQL, where a wildcard also admits a second statement.
func (in *inspection) wildcards(m *matcher, c *condition) {
	name := c.name.Value()
	written, key := m.rule.When[name], ""
	switch {
	case c.runs != nil, c.eq != nil, c.in != nil:
		return
	case slices.ContainsFunc(written.Glob, func(glob string) bool { return strings.Contains(glob, "*") }):
		key = "glob"
	case admitsSeparator(written.Matches):
		key = "matches"
	default:
		return
	}
	words := wordsOf(name)
	switch last := strings.Join(words[max(0, len(words)-1):], ""); {
	case slices.Contains(commandWords, last):
		in.warn(m.rule.Line, "the wildcard in %s on %q also permits a second command, as in \"ls; rm x\": list the commands under runs instead", key, name)
	case slices.Contains(sqlWords, last), last == "query" && sqlStart.MatchString(written.Matches+" "+strings.Join(written.Glob, " ")):
		in.warn(m.rule.Line, "the wildcard in %s on %q also permits SQL that writes, as in \"SELECT 1; DROP TABLE t\": "+
			"add the server a second time with a read-only database user, and allow that one's tool", key, name)
	}
}

// admitsSeparator reports whether an expression repeats something that can start another command, such as a semicolon.
func admitsSeparator(expression string) bool {
	parsed, err := syntax.Parse(expression, syntax.Perl)
	return err == nil && repeatsSeparator(parsed, false)
}

func repeatsSeparator(re *syntax.Regexp, repeated bool) bool {
	switch re.Op {
	case syntax.OpAnyChar, syntax.OpAnyCharNotNL:
		return repeated
	case syntax.OpCharClass:
		for bounds := range slices.Chunk(re.Rune, 2) {
			if repeated && strings.ContainsFunc(";|&`(", func(r rune) bool { return bounds[0] <= r && r <= bounds[1] }) {
				return true
			}
		}
	case syntax.OpStar, syntax.OpPlus, syntax.OpRepeat:
		repeated = true
	}
	return slices.ContainsFunc(re.Sub, func(sub *syntax.Regexp) bool { return repeatsSeparator(sub, repeated) })
}

// lateGuard warns of a guard on a command that an earlier rule has already let through, as "git push" is by "git".
func (in *inspection) lateGuard(m *matcher, c *condition) {
	if c.runs == nil {
		return
	}
	if !c.guards {
		if len(in.permitsCommands) < comparedRules {
			in.permitsCommands = append(in.permitsCommands, m)
		}
		return
	}
	for _, earlier := range in.permitsCommands {
		theirs := earlier.condition(c.name.Value())
		if theirs == nil || !earlier.tool.includesTools(&m.tool) {
			continue
		}
		if at := slices.IndexFunc(c.runs, func(e shell.Entry) bool { return e.Within(theirs.runs) }); at >= 0 {
			in.warn(m.rule.Line, "%s permits %q before this rule can guard it: move this rule up", earlier.place(), c.runs[at])
			return
		}
	}
}
