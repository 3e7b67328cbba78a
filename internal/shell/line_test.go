package shell

import (
	"fmt"
	"strings"
	"testing"
)

var reads = Entries("ls", "cat", "grep", "head", "echo", "cd", "printf", "test", "git status", "sed -n")

func TestAListPermitsALineOfListedCommands(t *testing.T) {
	for _, text := range []string{
		"ls", "ls -la *.go src/[ab]?", "cd src && ls | head -5; echo done", "ls || echo none", "ls &", "! ls",
		"grep -E 'a|b; rm x' notes.txt", `grep "a$" x`, `grep -E "^a$|b" x`, `echo '$(rm a)' "\$HOME" \$x`, `"l"s`, `\ls`,
		"git status 2>&1", "cat a 2>/dev/null", "ls &>/dev/null", "ls >&2", "cat < notes.txt", "cat <<< text", "ls ~/src",
		"# look first\nls", "ls \\\n  -la", "(cd a; ls) && { ls; }", "if ls a; then cat a; else echo no; fi", "echo {} {a}",
		"cat <<'EOF'\n$(rm a) `rm a` \\\nEOF", "cat <<EOF | head\nplain\nEOF", "sed -n '1,5p' a", "printf '%s' -v", "test -f a",
	} {
		if line := Parse(text); !line.Only(reads) {
			t.Errorf("%q is not permitted: %s", text, line.Obstacle())
		}
	}
}

func TestAListPermitsNothingElseThatCouldAct(t *testing.T) {
	for obstacle, texts := range map[string][]string{
		"": {"ls; make", "lsblk", "git statusx", "git -C d status", "/bin/ls", "LS", "git", "timeout 5 ls", "ls | time ls", "git statu?", "cat <<'EOF' | make\nx\nEOF", "(ls; make)"},

		"no command":    {"", "# nothing", "</dev/null"},
		"$ expansion":   {"cat $(ls)", "cat `ls`", `echo "$HOME"`, "echo ${_@P}", "cat <(ls)", `echo $'\x41'`, `echo $"a"`, "cat <<EOF\n$(ls)\nEOF", "echo $=x"},
		"arithmetic":    {"echo $((_))", "echo $[_]", "[[ -v a ]]", "((a))", "let a", "coproc ls", "case a in a) ls;; esac"},
		"variable":      {"PATH=. ls", "a=1; ls", "export A=1", "for PATH in .; do ls; done", "printf -v PATH .; ls", "ls {a}>/dev/null", "test -v 'a[1]'", "printf *"},
		"into a file":   {"echo hi > a", "ls >> a", "ls &> a", "ls >| a", "ls >&a", "cat <> a", "ls 2>/dev/nul?", "ls >/dev/stderr", "{ ls; } > a", "ls >&7"},
		"connection":    {"cat < /dev/tcp/127.0.0.1/1", `cat < /dev/"udp"/127.0.0.1/1`, "cd /dev; cat < ~+/tcp/127.0.0.1/1", "cat < /dev/{tcp,}/a/1", "cat < $(ls)"},
		"after &>":      {"ls &>/dev/null make"},
		"above 9":       {"git 99999999999>/dev/null status"},
		"function":      {"ls() { cat; }"},
		"brace":         {"echo {a,b}", "echo {$,a}{_@P}", "echo {1..9}"},
		"not valid":     {"ls 'a", "ls &&", "ls \xff"},
		"carriage":      {"ls\r#;make", "ls\x00"},
		"backslash":     {"ls # a \\\nmake", "cat <<EOF\nE\\\nOF\nmake\nEOF"},
		"middle":        {"ls a\\\n#;make"},
		"extended glob": {"ls *(e:make:)"},
		"delimiter":     {"cat <<E'O'F\na\nEOF"},
	} {
		for _, text := range texts {
			if line := Parse(text); line.Only(reads) || !strings.Contains(line.Obstacle(), obstacle) {
				t.Errorf("%q: permitted is %v, and the obstacle %q, want %q", text, line.Only(reads), line.Obstacle(), obstacle)
			}
		}
	}
}

func TestAGuardFindsItsCommandWhereverItStands(t *testing.T) {
	for _, c := range []struct {
		entry         string
		holds, passes []string
	}{
		{
			"rm",
			[]string{
				"rm a", "ls && rm a", "echo $(rm a)", "echo `rm a`", "cat <(rm a)", "for f in a; do rm $f; done", "f() { rm a; }", "cat <<EOF\n$(rm a)\nEOF",
				"ls > $(rm a)", "echo ${x:-$(rm a)}", "/bin/rm a", `"$D"/rm a`, `\rm a`, "r''m a", "RM a", "r? a", "{rm,a}", `$'\x72m' a`, "x=rm; $x a", "A=1 rm a",
				"sh -c 'rm a'", `bash -lc "ls; sh -c 'rm a'"`, "bash -o pipefail -c 'rm a'", `sh -c "$x"`, "eval rm a", "echo rm a | sh", "bash <<EOF\nrm a\nEOF",
				"sudo -u me rm a", "env -i A=1 rm a", "timeout -s KILL 5 nice -n 1 rm a", "ls | xargs -0 rm", "ls | xargs -I X X", "ls | xargs env", "command rm a",
				`find . -exec rm {} \;`, "find . -exec sh -c 'rm a' ';'", "ssh host 'ls; rm a'", "echo rm a | sudo -s", "trap 'a=1; rm a' EXIT", "watch -n 1 'rm a'",
				"ls | time -f %e rm a", "env -S 'A=1 rm a'", "env -S'rm a'", `trap "r'm'" EXIT`, "trap 'r?' EXIT", "ssh host ls '; rm a'", "docker exec -it box rm a", "uv run rm a", "echo ${_@P}", "x='a[$(rm a)]'; echo $((x))", "alias x=rm", "ls 'a",
			},
			[]string{
				"echo rm", "grep 'a; rm b' c", "git rm a", "rmdir a", "cat <<'EOF' > a\n$(rm a)\nEOF", "echo $HOME $((1+i))", `"$D"/python a`, "bash build.sh",
				"sh -c 'echo rm'", "timeout 5 grep rm a", "ls | xargs grep rm", "ls | xargs -I {} grep a {}", "find . -name rm -exec grep rm {} +", "command -v rm",
				"docker rm box", "sudo ls", "source venv/bin/activate", "for f in *.py; do cat $f; done", "export A=1",
			},
		},
		{
			"git push",
			[]string{"git push", "git -C d push", "git -c a=b --no-pager push -f", "git --git-dir=d push", "CI=true git push", "git $x", `git "$x"`, "git pu*", "echo push | xargs git"},
			[]string{"git", "git log --grep push", "git stash push", "git -C d log push", "git pushx", `git log "$x"`, "git --git-dir=d log push", "git *.go", "legit push"},
		},
		{"gh pr merge", []string{"gh -R a/b pr merge 1", "gh pr -R a/b merge", "gh $x"}, []string{"gh pr view merge", "gh merge pr", "gh pr"}},
		{"find -delete", []string{"find . -name a -delete", "find $x", "find *"}, []string{"find . -name '*.go'", "find . -name *.go", "find . -depth -ls -type d"}},
		{"sed -i", []string{"sed -i s/a/b/ c", "sed -ni p c", "sed s/a/b/ -i.bak c"}, []string{"sed -n 1p file", "sed --silent p c", "sed -n p src/*"}},
		{"rm -rf", []string{"rm -rf a", "rm a -fr", "rm -r -v -f a"}, []string{"rm -r a", "rm a"}},
		{"git push --force", []string{"git push a --force", "git push --forc"}, []string{"git push --force-with-lease", "git log --force"}},
		{"git --output", []string{"git log --output=a", `git diff --output="$f"`}, []string{"git log --oneline", "git log -- a"}},
	} {
		for _, text := range c.holds {
			if !Parse(text).Any(Entries(c.entry)) {
				t.Errorf("%q does not hold for %q", c.entry, text)
			}
		}
		for _, text := range c.passes {
			if line := Parse(text); line.Any(Entries(c.entry)) {
				t.Errorf("%q holds for %q (%s)", c.entry, text, line.Unjudged())
			}
		}
	}
}

// oversized gives a line past each limit, by the words that name the limit.
func oversized() map[string][]string {
	nested := func(open, shut string, depth int) string {
		return strings.Repeat(open, depth) + "ls" + strings.Repeat(shut, depth)
	}
	return map[string][]string{
		"64 KiB":        {"ls " + strings.Repeat("a", maxBytes)},
		"32 deep":       {nested("( ", " )", maxNesting+1), nested("(", "", 60_000), nested("$(", ")", 20_000), nested("{ ", ";}", 15_000), nested("eval ", "", 40), nested("env ", "", 15_000)},
		"1000 commands": {strings.Repeat("ls;", maxCommands+1), nested("ls&&", "", 15_000), "env" + strings.Repeat(" -a b", 12_000)},
	}
}

func TestALinePastALimitCannotBeJudged(t *testing.T) {
	for limit, texts := range oversized() {
		for _, text := range texts {
			if line := Parse(text); !strings.Contains(line.Unjudged(), limit) || line.Only(reads) || !line.Any(Entries("rm")) {
				t.Errorf("%.30q…: got %q, want %q", text, line.Unjudged(), limit)
			}
		}
	}
	for _, text := range []string{
		"ls " + strings.Repeat("a", maxBytes-3), strings.Repeat("ls&&", maxCommands-1) + "ls", strings.Repeat("( ", maxNesting) + "ls" + strings.Repeat(" )", maxNesting),
	} {
		if line := Parse(text); !line.Only(reads) {
			t.Errorf("%.30q… is at a limit, and %s", text, line.Obstacle())
		}
	}
}

func TestHeadsNeverNameAProgramThatRunsAnything(t *testing.T) {
	for text, want := range map[string]string{
		"cd a && go test ./... | tail -5": "[cd go test tail]",
		"git status -s":                   "[git status]",
		"npm run build -- a":              "[npm run build]",
		"gh pr view 12":                   "[gh pr view]",
		"python3 -m pytest -x":            "[python3 -m pytest]",
		"python check.py a":               "[python check.py]",
		"bash .ci/run":                    "[bash .ci/run]",
		"./deploy staging":                "[./deploy staging]",
		"ls src":                          "[ls]",
	} {
		if got := fmt.Sprint(Parse(text).Heads()); got != want {
			t.Errorf("%q: got %s, want %s", text, got, want)
		}
	}
	for _, text := range []string{
		"git", "git -C d status", "/usr/bin/git --version", "sudo ls", "env", "env A=1 ls", "bash -c ls", "sh", "python", "python3.12 -c 'print(1)'", "python -",
		"node -e 1", "ls | xargs cat", "npx tsc", "uv run pytest", "docker exec a ls", "npm run", "sed -n 1p a", "awk 1 a", "find .", "make", "ls > a", "ls $x",
	} {
		if heads := Parse(text).Heads(); heads != nil {
			t.Errorf("%q gives %v", text, heads)
		}
	}
}

func BenchmarkJudge(b *testing.B) {
	lines := map[string]string{"usual": "cd src && grep -rn 'func main' . 2>/dev/null | head -20"}
	for limit, texts := range oversized() {
		for i, text := range texts {
			lines[fmt.Sprint("past ", limit, " ", i)] = text
		}
	}
	guards := Entries("git push", "rm", "sed -i")
	for name, text := range lines {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				line := Parse(text)
				line.Any(guards)
				line.Only(reads)
			}
		})
	}
}
