// Package setup tests what a newcomer meets: the commands, the starter folder, the examples and the packaging.
package setup

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/rogpeppe/go-internal/testscript"

	"github.com/assent-bot/assent/cmd/internal/cli"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
)

const checkout = "../../../.."

func TestMain(m *testing.M) {
	toolsim.RunIfChild()
	testscript.Main(m, map[string]func(){"assent": func() { os.Exit(cli.Main()) }})
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func read(t testing.TB, path ...string) string {
	t.Helper()
	data, err := os.ReadFile(filepath.Join(path...))
	must(t, err)
	return string(data)
}

func write(t testing.TB, path, text string) {
	t.Helper()
	must(t, os.MkdirAll(filepath.Dir(path), 0o755))
	must(t, os.WriteFile(path, []byte(text), 0o644))
}

func holds(t testing.TB, text string, parts ...string) {
	t.Helper()
	for _, part := range parts {
		if !strings.Contains(text, part) {
			t.Errorf("%q is not in:\n%s", part, text)
		}
	}
}

// offlineNpx stands in for npx, which would download. It runs the installed filesystem server, if that is the one asked for.
func offlineNpx(t testing.TB) string {
	t.Helper()
	_, version, _ := strings.Cut(read(t, checkout, ".ci/package.json"), `server-filesystem": "`)
	version, _, _ = strings.Cut(version, `"`)
	path := filepath.Join(t.TempDir(), "npx")
	write(t, path, fmt.Sprintf(`#!/bin/sh
[ "$1 $2" = "-y @modelcontextprotocol/server-filesystem@%s" ] || { echo "$2 is not the version in .ci/package.json" >&2; exit 1; }
shift 2
exec mcp-server-filesystem "$@"
`, version))
	must(t, os.Chmod(path, 0o755))
	return path
}
