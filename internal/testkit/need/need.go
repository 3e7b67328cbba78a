// Package need lets a test say what it needs of the machine, and makes every skip visible.
//
// Without -v, go test drops all output of a package that passes, so each reason is also
// written to the terminal, once per package. With no terminal, or when the result comes from
// the test cache, only -v shows it. ASSENT_NO_SKIPS turns every skip into a failure.
package need

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"
)

var installHints = map[string]string{
	"redis-server":          "apt install redis-server, or brew install redis",
	"valkey-server":         "apt install valkey-server, or brew install valkey",
	"chromium":              "apt install chromium, or brew install --cask google-chrome",
	"bwrap":                 "apt install bubblewrap",
	"node":                  "apt install nodejs, or brew install node",
	"mcp-server-filesystem": "npm install -g @modelcontextprotocol/server-filesystem",
}

// Program returns the path of the first of names that is on PATH, and otherwise skips the test.
func Program(t testing.TB, names ...string) string {
	t.Helper()
	for _, name := range names {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	Skip(t, fmt.Sprintf("%s is not on PATH (%s)", strings.Join(names, " or "), installHint(names)))
	return ""
}

// Skip skips the test and says why, or fails it if ASSENT_NO_SKIPS is set.
func Skip(t testing.TB, why string) {
	t.Helper()
	report(t, "skipping tests", why)
	t.Skip(why)
}

// StandIn says that the test goes on with something less than the real part,
// or fails it if ASSENT_NO_SKIPS is set.
func StandIn(t testing.TB, why string) {
	t.Helper()
	report(t, "using a stand-in", why)
	t.Log(why)
}

func installHint(names []string) string {
	for _, name := range names {
		if hint, ok := installHints[name]; ok {
			return hint
		}
	}
	return "install it with your package manager"
}

var announced sync.Map

func report(t testing.TB, what, why string) {
	t.Helper()
	if os.Getenv("ASSENT_NO_SKIPS") != "" {
		t.Fatalf("%s, and ASSENT_NO_SKIPS is set", why)
	}
	if _, again := announced.LoadOrStore(why, true); again || testing.Verbose() {
		return
	}
	terminal, err := os.OpenFile("/dev/tty", os.O_WRONLY, 0)
	if err != nil {
		return
	}
	defer terminal.Close()
	pkg := strings.TrimSuffix(filepath.Base(os.Args[0]), ".test")
	fmt.Fprintf(terminal, "note\t%s: %s, first in %s: %s\n", pkg, what, t.Name(), why)
}
