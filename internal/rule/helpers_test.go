package rule

import (
	"encoding/json"
	"strings"
	"testing"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

// failer is what testing.TB and rapid.T share.
type failer interface {
	Helper()
	Fatalf(format string, args ...any)
}

const header = "name: bea\nmodel: anthropic/claude-sonnet-5-5\nprompt: Work.\nowners: [U0OWNER]\n" +
	"servers: {s: {command: server}, trusted: {command: server, trust_annotations: true}}\n"

// firstRuleLine is where policyWith's first rule stands.
const firstRuleLine = 7

func load(t failer, file string) *Policy {
	t.Helper()
	agent, err := config.ParseAgent("bea.yaml", []byte(file), config.DefaultSettings("."))
	if err != nil {
		t.Fatalf("loading\n%s\n%v", file, err)
	}
	return Compile(agent)
}

// policyWith loads an agent with these rules, and these entries under tools.
func policyWith(t failer, facts string, rules ...string) *Policy {
	t.Helper()
	file := header
	if len(rules) > 0 {
		file += "rules:\n  - " + strings.Join(rules, "\n  - ") + "\n"
	}
	if facts != "" {
		file += "tools: {" + facts + "}\n"
	}
	return load(t, file)
}

// rulesFrom reads rules as they are stored, which also admits those that the loader would refuse.
func rulesFrom(t failer, text string) []config.Rule {
	t.Helper()
	var rules []config.Rule
	if err := json.Unmarshal([]byte("["+text+"]"), &rules); err != nil {
		t.Fatalf("reading %s: %v", text, err)
	}
	return rules
}

func argsFrom(t failer, raw string) Args {
	t.Helper()
	args, err := Parse(raw)
	if err != nil {
		t.Fatalf("parsing %s: %v", raw, err)
	}
	return args
}

func allArgs(t failer, raws []string) []Args {
	t.Helper()
	var all []Args
	for _, raw := range raws {
		all = append(all, argsFrom(t, raw))
	}
	return all
}

func toolWith(name, properties string) record.Tool {
	return record.Tool{Name: name, Schema: json.RawMessage(`{"type":"object","properties":{` + properties + `}}`)}
}

var send = toolWith("s.send", `"to":{"type":"string"},"bcc":{"type":"string"},"subject":{"type":"string"},"body":{"type":"string"}`)

func same[T comparable](t testing.TB, what string, got, want T) {
	t.Helper()
	if got != want {
		t.Errorf("%s:\n got %v\nwant %v", what, got, want)
	}
}

// mentions checks that text holds part, or is empty if part is.
func mentions(t testing.TB, what, text, part string) {
	t.Helper()
	if !strings.Contains(text, part) || part == "" && text != "" {
		t.Errorf("%s: got %q, want %q", what, text, part)
	}
}

func message(err error) string {
	if err == nil {
		return ""
	}
	return err.Error()
}
