package model

import (
	"fmt"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/internal/text"
)

// Providers share no codes for why they refuse a request, so their words are all there is to go by.
const (
	fumbledCall = "tool_use_failed" // Groq's code, which we also give to the others' ways of saying so
	cutByOllama = "ollama cut the prompt"
)

func (f *fault) says(phrases ...string) bool {
	return slices.ContainsFunc(phrases, func(phrase string) bool { return strings.Contains(f.said, phrase) })
}

func (f *fault) contextFull() bool {
	return f.status == http.StatusRequestEntityTooLarge || f.says(cutByOllama,
		"context_length", "context length", "context window", "context size", "context limit", "maximum model length",
		"prompt is too long", "input is too long", "maximum prompt length", "input token count", "reduce the length of the messages")
}

// toolPosition finds the last index in tools.17.input_schema, tools[17].parameters or tools[0].function_declarations[17].
var toolPosition = regexp.MustCompile(`.*(?:tools|function_declarations)[.\[](\d+)`)

// explain adds the cause and the fix to a refusal that no change of ours could meet.
func (s *step) explain(f *fault) error {
	advise := func(format string, args ...any) { f.text += ". " + fmt.Sprintf(format, args...) }
	raise := "Give the model a larger context"
	if f.says(cutByOllama) {
		raise = "Start Ollama with a larger OLLAMA_CONTEXT_LENGTH"
	}
	tool, option := s.refusedTool(f), s.options.namedIn(f.said)
	switch {
	case f.temporary:
	case f.contextFull() && len(s.req.Turns) == 1:
		advise("The model's context is too small for the first request, which has about %s tokens with its %s. %s, or offer fewer tools with a server's only key",
			text.Number(s.sent/bytesPerToken), text.Count(len(s.tools), "tool"), raise)
	case f.contextFull():
		advise("The model's context is full, even with every result shortened. %s, or give the agent less to do in one run", raise)
	case f.says(fumbledCall):
		advise("That was try %d at this step. If it keeps happening, take a model that is better at calling tools", maxFumbles)
	case tool != "":
		advise("That is the tool %s: leave it out with its server's only key", tool)
	case f.says("schema", "grammar"):
		advise("It does not say of which tool: narrow them down with the servers' only keys")
	case f.says("does not support tools", "support tool use"):
		advise("Take a model that can call tools")
	case f.says("tools") && f.says("too long", "at most", "maximum number"):
		advise("The agent has %s: offer fewer with a server's only key", text.Count(len(s.tools), "tool"))
	case option != "":
		advise("Check %s in the agent's model_options", option)
	}
	return f
}

// refusedTool is the tool that a refusal points to, by its place or by its wire name.
func (s *step) refusedTool(f *fault) string {
	if found := toolPosition.FindStringSubmatch(f.said); found != nil {
		if at, err := strconv.Atoi(found[1]); err == nil && at < len(s.tools) {
			return s.tools[at].full
		}
	}
	words := strings.FieldsFunc(f.said, func(r rune) bool { return !isWireRune(r) })
	for _, t := range s.tools {
		if slices.Contains(words, strings.ToLower(t.name)) {
			return t.full
		}
	}
	return ""
}
