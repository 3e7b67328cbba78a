package shell

import (
	"context"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/assent-bot/assent/internal/testkit/need"
	"github.com/assent-bot/assent/internal/testkit/property"
)

func TestMain(m *testing.M) {
	property.Seed(100)
	os.Exit(m.Run())
}

// The programs that a line can find are stand-ins, which only note that they were started.
var (
	standIns = []string{"look", "tool", "harm"}
	wrapping = []string{"bash", "sh", "env", "xargs", "nice", "timeout"} // the real ones, which can start only the stand-ins
	listed   = Entries("look", "tool show", "echo", "cd", "printf", "test", "true", "false")
	guarded  = Entries("harm", "tool push", "look -x")
)

const standIn = `#!/usr/bin/sh
line=${0##*/}
for word; do line="$line` + "\x1f" + `$word"; done
printf '%s\036' "$line" >>/log/started
`

// witness runs lines in bash, under bubblewrap: with no network, in an empty folder, and with nothing else that it can change.
type witness struct{ bwrap, programs, scratch string }

func newWitness(t testing.TB) witness {
	w := witness{bwrap: need.Program(t, "bwrap"), programs: t.TempDir(), scratch: t.TempDir()}
	for _, name := range standIns {
		must(t, os.WriteFile(filepath.Join(w.programs, name), []byte(standIn), 0o755))
	}
	for _, name := range wrapping {
		path, err := filepath.EvalSymlinks(need.Program(t, name))
		must(t, err)
		must(t, os.Symlink(path, filepath.Join(w.programs, name)))
	}
	if started, _ := w.run(t, "look 'a b' c"); len(started) != 1 || !slices.Equal(started[0], []string{"look", "a b", "c"}) {
		need.Skip(t, "bubblewrap cannot run bash here")
	}
	return w
}

type failer interface {
	Fatalf(format string, args ...any)
}

func must(t failer, err error) {
	if err != nil {
		t.Fatalf("%v", err)
	}
}

// run returns the words of each program that the line started, also of one that was not found, and the files that it made.
func (w witness) run(t failer, line string) (started [][]string, made []os.DirEntry) {
	dir, err := os.MkdirTemp(w.scratch, "")
	must(t, err)
	defer os.RemoveAll(dir)
	work, log := filepath.Join(dir, "work"), filepath.Join(dir, "log")
	must(t, os.Mkdir(work, 0o755))
	must(t, os.Mkdir(log, 0o755))

	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	const notFound = `() { local IFS=$'\x1f'; printf '%s\036' "$*" >>/log/started; return 127; }`
	// The pipe stays open until the last background command has ended.
	_, _ = exec.CommandContext(ctx, w.bwrap, "--unshare-all", "--die-with-parent", "--new-session", "--clearenv",
		"--ro-bind", "/usr", "/usr", "--ro-bind-try", "/bin", "/bin", "--ro-bind-try", "/lib", "/lib", "--ro-bind-try", "/lib64", "/lib64",
		"--dev", "/dev", "--proc", "/proc", "--tmpfs", "/tmp", "--ro-bind", w.programs, "/programs", "--bind", work, "/work", "--bind", log, "/log",
		"--remount-ro", "/", "--chdir", "/work", "--setenv", "PATH", "/programs", "--setenv", "HOME", "/work",
		"--setenv", "BASH_FUNC_command_not_found_handle%%", notFound,
		"/programs/bash", "-c", `bash -c -- "$0" 9>&1 >/dev/null 2>&1 | while read -r; do :; done`, line).Output() // a line may well fail

	record, _ := os.ReadFile(filepath.Join(log, "started")) // there is none if nothing started
	for entry := range strings.SplitSeq(string(record), "\x1e") {
		if entry != "" {
			started = append(started, strings.Split(entry, "\x1f"))
		}
	}
	made, err = os.ReadDir(work)
	must(t, err)
	return started, made
}

// checkPermit holds a permitted line to what bash does with it, and returns how many programs started.
func (w witness) checkPermit(t failer, text string) int {
	started, made := w.run(t, text)
	for _, words := range started {
		if !Entry(words).Within(listed) {
			t.Fatalf("%q is permitted, and bash started %q", text, words)
		}
	}
	if len(made) > 0 {
		t.Fatalf("%q is permitted, and bash made the file %q", text, made[0].Name())
	}
	return len(started)
}

// checkGuard does the same for a line that the guard lets pass.
func (w witness) checkGuard(t failer, text string) int {
	started, _ := w.run(t, text)
	for _, words := range started {
		if Entry(words).Within(guarded) || words[0] == "look" && slices.Contains(words, "-x") {
			t.Fatalf("%q passes the guard, and bash started %q", text, words)
		}
	}
	return len(started)
}

func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }

// lines draws from a grammar of bash that ends every loop. In a form, @ is a line, % a command, and # a quoted line.
func lines(depth int) *rapid.Generator[string] {
	simple := rapid.Custom(func(t *rapid.T) string {
		program := rapid.SampledFrom([]string{
			"look", "look", "look", "echo", "tool show", "tool show", `l"oo"k`, `\look`, "tool", "tool push", "tool -C a push", "harm", "h'ar'm",
			"/programs/harm", "/programs/h?rm", "$v", "${v:-harm}", "{harm,a}", `$'\x68arm'`, "printf", "cd", "true",
		}).Draw(t, "program")
		words := rapid.SliceOfN(rapid.SampledFrom([]string{
			"a", "harm", "push", "-x", "-v", "PATH", "*", "'a; harm'", `"a | harm"`, `'$(harm)'`, `"\$(harm)"`, `a\;harm`, `"a$"`, "a#b", "$v", `"$v"`, "${_@P}",
			"$((_))", "{a,-x}", "{$,}{_@P}", "~", "\\\n", "2>&1", ">/dev/null", "&>/dev/null", ">a", ">>a", ">&a", "<>a", "</dev/null", "<<<a", "{v}>/dev/null",
		}), 0, 3).Draw(t, "words")
		return strings.Join(append([]string{program}, words...), " ")
	})
	if depth == 0 {
		return simple
	}
	inner := lines(depth - 1)
	return rapid.Custom(func(t *rapid.T) string {
		form := rapid.SampledFrom([]string{
			"%", "@; @", "@ && @", "@ || @", "% | @", "% & @", "@\n@", "( @\n)", "{ @\n}", "! %", "time %", "if @\nthen @\nelse @\nfi", "while false; do @\ndone",
			"for v in harm; do @\ndone", "v=harm; @", "v=push %", "f() { @\n}; f", "echo $( @\n)", "echo \"$( @\n)\"", "echo `%`", "look <( @\n)", "look #",
			"look <<E\n$( @\n)\nE\n%", "look <<'Q'\n@\nQ\n%", "look <<E\nE\\\n\n%\nE\n%", "sh -c #", "bash -ec #", "eval #", "echo # | sh", "trap # EXIT",
			"env v=1 %", "nice -n 1 %", "timeout 60 %", "command %", "exec %", "echo push | xargs %", "look \x01 a\n@", "look \x01 a \\\n@", "look\r\x01;%",
		}).Draw(t, "form")
		var out strings.Builder
		for _, r := range form {
			switch r {
			case '@':
				out.WriteString(inner.Draw(t, "line"))
			case '%':
				out.WriteString(simple.Draw(t, "command"))
			case '#':
				out.WriteString(quote(inner.Draw(t, "script")))
			case '\x01':
				out.WriteByte('#')
			default:
				out.WriteRune(r)
			}
		}
		return out.String()
	})
}

// agrees has bash run the first of some drawn lines that a judgement lets through, so that nearly every check runs one.
func agrees(t *testing.T, lets func(*Line) bool, check func(witness, failer, string) int) {
	w, started := newWitness(t), 0
	drawn := rapid.OneOf(lines(1), lines(2))
	property.Check(t, func(t *rapid.T) {
		for range 100 {
			if text := drawn.Draw(t, "text"); lets(Parse(text)) {
				started += check(w, t, text)
				return
			}
		}
	})
	if started < 30 {
		t.Errorf("only %d programs started, which shows little", started)
	}
}

func TestBashRunsOnlyListedCommandsForAPermittedLine(t *testing.T) {
	agrees(t, func(line *Line) bool { return line.Only(listed) }, witness.checkPermit)
}

func TestBashRunsNoGuardedCommandForALineThatPasses(t *testing.T) {
	agrees(t, func(line *Line) bool { return !line.Any(guarded) }, witness.checkGuard)
}

// FuzzPermittedLine runs only lines that are permitted, since any other might never end or might call a real program by its path.
func FuzzPermittedLine(f *testing.F) {
	for _, seed := range []string{
		"look a && tool show 'b; harm' | look \"c\\\"; harm\" 2>&1", "look <<'E'\nharm\nE\nlook # harm", "look <<-E\n\t\\$(harm)\n\tE\n", "look a \\\n harm",
		"if look; then (echo \\`harm\\`); else { look [a]* </dev/null; }; fi", "look \"a$\" \\$v; ! time look <<<'${_@P}' &", "look; harm", "echo $(harm) >a",
	} {
		f.Add(seed)
	}
	w := newWitness(f)
	f.Fuzz(func(t *testing.T, text string) {
		line := Parse(text)
		line.Any(guarded)
		if heads := line.Heads(); heads != nil && (!line.Only(heads) || !line.Any(heads)) {
			t.Fatalf("%q does not match its own heads, %q", text, heads)
		}
		endless := strings.Contains(text, "while") || strings.Contains(text, "until") || strings.Contains(text, "printf")
		if line.Only(listed) && !endless && !strings.ContainsAny(text, "\x1e\x1f") {
			w.checkPermit(t, text)
		}
	})
}
