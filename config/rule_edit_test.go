package config

import (
	"encoding/binary"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var learned = Rule{Tool: "mail.new", Action: Allow}

func at(index int) func(*Agent) (int, error) {
	return func(a *Agent) (int, error) { return min(index, len(a.Rules)), nil }
}

func isLearned(r Rule) bool { return r.Tool == learned.Tool }

func agentFileWith(t *testing.T, text string) string {
	return write(t, filepath.Join(t.TempDir(), "bea.yaml"), text)
}

// In these layouts, lines that start with + are the ones that AddRules must add.
var layouts = []struct {
	name, text string
	index      int
}{
	{"above the rule's own comment", head + "rules:\n  - {tool: mail.a, action: ask}\n\n+  # Why\n+  - NEW\n  # About b,\n  # at length.\n  - {tool: mail.b, action: ask}\n", 1},
	{"at the end, before the next key", "rules:\n- tool: mail.a\n  action: ask\n+# Why\n+- NEW\n\n# The model.\n" + head, 1},
	{"a dash on its own line", head + "rules: &r\n+    # Why\n+    - NEW\n    -\n      tool: mail.a\n      action: ask\n", 0},
	{"after text that looks like a comment", head + "rules:\n  - tool: mail.a\n    action: ask\n    reason: |\n      # one\n+  # Why\n+  - NEW\n", 1},
	{"after text that keeps blank lines", head + "rules:\n  - tool: mail.a\n    action: ask\n    reason: |+\n      a\n\n+  # Why\n+  - NEW\n", 1},
	{"above an alias", head + "rules:\n  - &a {tool: mail.a, action: ask}\n+  # Why\n+  - NEW\n  - *a\n", 1},
	{"after a line separator", head + "rules:\n  - {tool: mail.a, action: ask, reason: \"a\u2028   b\"}\n+  # Why\n+  - NEW\n  - {tool: mail.b, action: ask}\n", 1},
	{"a bare key", "rules:  # none yet\n+  # Why\n+  - NEW\n" + head, 0},
	{"no key", "---\n" + head + "tools:\n    mail.a: {}\n+rules:\n+    # Why\n+    - NEW\n...\n", 0},
	{"inside brackets", head + "rules: [\n+  # Why\n+  NEW,\n  {tool: mail.a, action: ask}\n  ]\n", 0},
	{"at the end of brackets", head + "rules: [\n  {tool: mail.a, action: ask}\n+  # Why\n+  , NEW\n  ]\n", 1},
}

func beforeAndAfter(layout string) (before, after string) {
	for line := range strings.Lines(layout) {
		if added, ok := strings.CutPrefix(line, "+"); ok {
			after += strings.Replace(added, "NEW", learned.String(), 1)
		} else {
			before, after = before+line, after+line
		}
	}
	return before, after
}

func TestAddRulesOnlyAddsLines(t *testing.T) {
	windows := func(text string) string { return "\ufeff" + strings.ReplaceAll(text, "\n", "\r\n") }
	for _, c := range layouts {
		t.Run(c.name, func(t *testing.T) {
			for _, saved := range []func(string) string{strings.Clone, windows} {
				before, after := beforeAndAfter(c.text)
				path := agentFileWith(t, saved(before))
				for range 2 {
					must(t, AddRules(path, defaults, []Rule{learned, learned}, "Why", at(c.index)))
					same(t, read(t, path), saved(after))
				}
				must(t, RemoveRules(path, defaults, isLearned, "Wh"))
				if c.name != "no key" {
					same(t, read(t, path), saved(before))
				}
			}
		})
	}
}

func TestAddRulesToAFileWithNoFinalNewline(t *testing.T) {
	const start, rules = "model: ollama/x\nowners: U1\n", "rules:\n  # a - b\n  - {tool: \"*\", action: ask}\n"
	for before, after := range map[string]string{
		start + "prompt: Work.":      start + "prompt: Work.\n" + rules,
		start + "prompt: |\n  Work.": start + rules + "prompt: |\n  Work.",
	} {
		path := agentFileWith(t, before)
		must(t, AddRules(path, defaults, []Rule{{Tool: "*", Action: Ask}}, "a\n-\u2028b", at(0)))
		same(t, read(t, path), after)
	}
}

func TestRefusedEditsSayWhyAndChangeNothing(t *testing.T) {
	for _, c := range []struct {
		text string
		rule Rule
		want string
	}{
		{head + "rules: []\n", learned, "layout"},
		{head + "rules: null\n", learned, "layout"},
		{head + "rules: [{tool: mail.a, action: ask}]\n", learned, "layout"},
		{head + "schedule: &none []\nrules: *none\n", learned, "alias"},
		{head + "<<: {rules: []}\n", learned, "alias"},
		{inUTF16(head, binary.LittleEndian), learned, "save it as UTF-8"},
		{head + "ceiling: lots\n", learned, "bea.yaml:5:"},
		{head, Rule{Tool: "gone.send", Action: Allow}, "no server is named"},
		{head, Rule{Tool: "mail.a", Action: Allow, When: map[string]Condition{"x": {Eq: json.RawMessage("1}, y: {eq: 2")}}}, "would not load"},
		{head, Rule{Tool: "mail.a", Action: Allow, Reason: "\xff"}, "cannot carry"},
	} {
		path := agentFileWith(t, c.text)
		mentions(t, AddRules(path, defaults, []Rule{c.rule}, "Why", at(0)), c.want)
		same(t, read(t, path), c.text)
	}

	path := agentFileWith(t, head+"rules:\n  - tool: mail.new\n    action: allow\n")
	before := read(t, path)
	mentions(t, RemoveRules(path, defaults, isLearned, "Why"), "layout", "line 6")
	lapsed := errors.New("lapsed")
	same(t, errors.Is(AddRules(path, defaults, nil, "", func(*Agent) (int, error) { return 0, lapsed }), lapsed), true)
	must(t, os.Chmod(path, 0o444))
	mentions(t, AddRules(path, defaults, []Rule{{Tool: "mail.b", Action: Ask}}, "Why", at(0)), "read-only")
	same(t, read(t, path), before)
}

func TestRemoveRulesKeepsOtherPeoplesComments(t *testing.T) {
	path := agentFileWith(t, head+"rules:\n  # Mine.\n  - {tool: mail.new, action: allow}\n")
	must(t, RemoveRules(path, defaults, isLearned, "Accepted"))
	same(t, read(t, path), head+"rules:\n  # Mine.\n")
}

func TestAHandEditMadeMeanwhileSurvives(t *testing.T) {
	path := agentFileWith(t, head)
	edited := head + "rules:\n  - {tool: mail.byhand, action: block}\n"
	var once sync.Once
	must(t, AddRules(path, defaults, []Rule{learned}, "", func(a *Agent) (int, error) {
		once.Do(func() { write(t, path, edited) })
		return len(a.Rules), nil
	}))
	same(t, read(t, path), edited+"  - "+learned.String()+"\n")
}

func TestRulesAcceptedAtOnceAllSurvive(t *testing.T) {
	const processes, each = 3, 8
	if path := os.Getenv("RULE_WRITER_FILE"); path != "" {
		var writers sync.WaitGroup
		for i := range each {
			rule := Rule{Tool: fmt.Sprintf("mail.p%d_%d", os.Getpid(), i), Action: Allow}
			writers.Go(func() { same(t, AddRules(path, defaults, []Rule{rule}, "Why", at(0)), nil) })
		}
		writers.Wait()
		return
	}
	path := agentFileWith(t, head)
	var children sync.WaitGroup
	for range processes {
		child := exec.Command(os.Args[0], "-test.run=^"+t.Name()+"$")
		child.Env = append(os.Environ(), "RULE_WRITER_FILE="+path)
		children.Go(func() {
			if out, err := child.CombinedOutput(); err != nil {
				t.Errorf("%v: %s", err, out)
			}
		})
	}
	children.Wait()
	same(t, len(mustParse(t, read(t, path)).Rules), processes*each)
	entries, err := os.ReadDir(filepath.Dir(path))
	must(t, err)
	same(t, len(entries), 1)
}

func TestAddRulesKeepsModeLinkAnchorsAndVariables(t *testing.T) {
	t.Setenv("T_TOKEN", "must-not-be-written")
	before := head + "token: ${T_TOKEN}\nrules:\n  - &ask {tool: mail.a, action: ask}\n  - {<<: *ask, tool: mail.b}\n"
	target := agentFileWith(t, before)
	must(t, os.Chmod(target, 0o600))
	link := filepath.Join(t.TempDir(), "bea.yaml")
	must(t, os.Symlink(target, link))

	must(t, AddRules(link, defaults, []Rule{learned}, "", at(2)))

	same(t, read(t, target), before+"  - "+learned.String()+"\n")
	info, err := os.Stat(target)
	must(t, err)
	same(t, info.Mode(), 0o600)
	leadsTo, err := os.Readlink(link)
	must(t, err)
	same(t, leadsTo, target)
}
