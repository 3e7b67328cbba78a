package starter

import (
	"encoding/json"
	"path/filepath"
	"testing"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/gate"
)

// outsideRules writes a client's folder, and returns what its rules do with a call.
func outsideRules(t *testing.T, client string) func(tool, args string) string {
	dir, agent := t.TempDir(), Outside{Choices: Choices{Owner: SomeOwner}, Name: "ci", Client: client}
	check := func(err error) {
		t.Helper()
		if err != nil {
			t.Fatal(err)
		}
	}
	files, err := agent.Files()
	check(err)
	_, err = agent.Write(dir, files)
	check(err)
	settings, err := config.LoadSettings(filepath.Join(dir, "assent.yaml"))
	check(err)
	g := gate.New(nil, settings, config.OpenCatalog(settings))
	return func(tool, args string) string {
		explanation, err := g.Explain(nil, "ci", tool, args)
		check(err)
		return explanation.Action
	}
}

func TestTheStartingRulesAllowNoCommandThatWrites(t *testing.T) {
	t.Parallel()
	reads := []string{
		"ls -la", "cd src && grep -rn TODO . | head -20", "find . -name '*.go' -type f", "rg -n 'a|b' src", "cat a 2>/dev/null", "wc -l src/*.go",
		"git status --short", "git diff --stat HEAD~1", "git log --oneline -5", "git show HEAD:README.md", "nl -ba a.go | tail -n +20",
	}
	writes := []string{
		"sed -i s/a/b/ f", "sed -n 'w f' g", "sed -n '1e touch f' g", "sort -o f g", "uniq g f", `awk 'BEGIN { system("touch f") }'`, "tee f", "xargs rm", "printf -v PATH .",
		"find . -delete", "find . -rm", `find . -exec touch f \;`, "find . -execdir touch f {} +", `find . -ok touch f \;`, `find . -okdir touch f \;`,
		"find . -fprint f", "find . -fprint0 f", "find . -fprintf f %p", "find . -fls f", `find . "-del"ete`, `find . -del\ete`, "find . -{delete,print}", "find . *",
		"git log --output=f", "git log -1 --output f", "git diff --output=f", "git diff HEAD --outp=f", "git show --output=f", "git log *",
		"git -c core.pager=x log", "git -c core.fsmonitor=x status", "git branch -D a", "git grep -O a", "git stash", "git push",
		"rg --pre ./x a", "rg a --pre=./x", "rg --hostname-bin=./x a", "grep --filter='*:./x' a", "grep --save-config", "grep --pager=./x a", "grep --config=f a",
		"echo a > f", "echo a >> f", "cat <<END > f\na\nEND", "ls; touch f", "ls $(touch f)", "cat <(touch f)", "GIT_EXTERNAL_DIFF=./x git diff", "./ls", "cat f > /dev/tcp/127.0.0.1/9",
	}
	for client, tool := range map[string]string{"claude": "Bash", "codex": "Bash", "gemini": "run_shell_command"} {
		action := outsideRules(t, client)
		for allowed, commands := range map[bool][]string{true: reads, false: writes} {
			for _, command := range commands {
				args, _ := json.Marshal(map[string]string{"command": command})
				if got := action(tool, string(args)); (got == "allow") != allowed {
					t.Errorf("%s: %q gets %s", client, command, got)
				}
			}
		}
	}
}

func TestTheStartingRulesKnowEachClientsTools(t *testing.T) {
	t.Parallel()
	for client, calls := range map[string][][3]string{
		"claude": {
			{"Read", `{"file_path": "/srv/a"}`, "allow"}, {"Agent", `{"prompt": "Look."}`, "allow"}, {"Agent", `{"prompt": "Look.", "isolation": "remote"}`, "ask"},
			{"Bash", `{"command": "ls", "description": "List", "timeout": 5}`, "allow"}, {"Bash", `{"command": "ls", "dangerouslyDisableSandbox": true}`, "ask"},
			{"Bash", `{"command": "git -C a push"}`, "always_ask"}, {"Write", `{"file_path": "/srv/a", "content": ""}`, "ask"},
			{"Edit", `{"file_path": "/srv/a"}`, "ask"}, {"WebFetch", `{"url": "https://a.example"}`, "ask"}, {"mcp__a__b", "{}", "ask"},
		},
		"codex": {{"update_plan", "{}", "allow"}, {"apply_patch", `{"command": "*** Begin Patch"}`, "ask"}, {"Bash", `{"command": "apply_patch <<'END'\nEND"}`, "ask"}},
		"gemini": {
			{"read_file", `{"file_path": "a"}`, "allow"}, {"run_shell_command", `{"command": "ls", "dir_path": "src"}`, "allow"},
			{"write_file", `{"file_path": "a"}`, "ask"}, {"replace", `{"file_path": "a"}`, "ask"}, {"web_fetch", `{"prompt": "a"}`, "ask"},
		},
		"mcp": {{"deploy", "{}", "ask"}},
	} {
		action := outsideRules(t, client)
		for _, call := range calls {
			if got := action(call[0], call[1]); got != call[2] {
				t.Errorf("%s: %s %s gets %s, want %s", client, call[0], call[1], got, call[2])
			}
		}
	}
}
