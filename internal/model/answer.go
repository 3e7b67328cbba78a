package model

import (
	"regexp"
	"strings"

	"github.com/assent-bot/assent/internal/record"
)

// The tags between which open models leave their thinking in an answer.
const (
	thoughtStart = `(?:<(?:think|thinking|thought|reasoning)>|\[THINK\])`
	thoughtEnd   = `(?:</(?:think|thinking|thought|reasoning)>|\[/THINK\])`
)

var (
	// A thought begins a line. One that was cut off has no end.
	thought = regexp.MustCompile(`(?ms)^[ \t]*` + thoughtStart + `.*?(?:` + thoughtEnd + `|\z)`)
	// Some templates open the tag themselves, so the answer holds only its end.
	openedThought = regexp.MustCompile(`(?s)\A.*?(?:\n` + thoughtEnd + `|` + thoughtEnd + `[ \t\r]*(?:\n|\z))`)

	callMarkup = regexp.MustCompile(`<\|?tool_calls?\b|<\|tool_calls?_|<function[=_ ]|<invoke |\[TOOL_CALLS\]|<\|python_tag\|>|<｜tool▁call|to=functions\.|` + "```tool_")
	callFields = regexp.MustCompile(`["'](?:arguments|parameters|args|input)["']\s*:`)
)

// withoutThoughts is an answer as its owners should read it.
func withoutThoughts(answer string) string {
	if !strings.Contains(answer, "<") && !strings.Contains(answer, "THINK]") {
		return answer
	}
	return strings.TrimSpace(openedThought.ReplaceAllString(thought.ReplaceAllString(answer, ""), ""))
}

// misstep says why the text of a turn without calls is no answer, or is empty if it is one.
// A server that fails to parse a model's call passes it on as text. A report may name a tool, or quote a tag, but seldom does both.
func misstep(answer string, names map[string]string) record.Misstep {
	answer = strings.TrimSpace(answer)
	if answer == "" || answer == noText { // a model may copy our stand-in from its last turn
		return record.EmptyReply
	}
	markup := callMarkup.FindStringIndex(answer)
	if markup != nil && markup[0] == 0 {
		return record.CallAsText
	}
	shaped := markup != nil || callFields.MatchString(answer)
	for wire, full := range names {
		_, own, _ := strings.Cut(full, ".")
		named := shaped && (strings.Contains(answer, wire) || strings.Contains(answer, quote(full)) || strings.Contains(answer, quote(own)))
		if named || strings.HasPrefix(strings.TrimLeft(answer, "[`"), wire+"(") {
			return record.CallAsText
		}
	}
	return ""
}
