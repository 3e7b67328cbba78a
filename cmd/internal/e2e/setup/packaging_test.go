package setup

import (
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"

	"github.com/assent-bot/assent/internal/testkit/need"
)

func output(t *testing.T, dir string, env []string, program string, args ...string) string {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), program, args...)
	cmd.Dir, cmd.Env = dir, append(os.Environ(), env...)
	out, err := cmd.CombinedOutput()
	if err != nil {
		t.Fatalf("%s: %v\n%s", cmd, err, out)
	}
	return string(out)
}

func TestCIBuildsWithTheDockerfilesCommand(t *testing.T) {
	t.Parallel()
	build := regexp.MustCompile(`(CGO_ENABLED=0 go build .*) -o \S+ (.*)`)
	image, ci := build.FindStringSubmatch(read(t, checkout, "Dockerfile")), build.FindStringSubmatch(read(t, checkout, ".ci/run"))
	if image == nil || ci == nil || image[1] != ci[1] || image[2] != ci[2] {
		t.Errorf("the Dockerfile builds with %q, and CI with %q", image, ci)
	}
	version := regexp.MustCompile(`(?m)^go (\d+\.\d+)`).FindStringSubmatch(read(t, checkout, "go.mod"))
	holds(t, read(t, checkout, "Dockerfile"), "FROM golang:"+version[1])
}

func TestTheImageIsGivenEveryPackageOfTheBinary(t *testing.T) {
	t.Parallel()
	packages := output(t, checkout, nil, "go", "list", "-deps", "-f", "{{if and .Module .Module.Main}}{{.ImportPath}}{{end}}", "./cmd/assent")
	admitted := read(t, checkout, ".dockerignore")
	for path := range strings.FieldsSeq(packages) {
		top, _, _ := strings.Cut(strings.TrimPrefix(path, "github.com/assent-bot/assent/"), "/")
		holds(t, admitted, "\n!"+top+"\n")
	}
}

func TestTheBinaryLeavesOutTheMakersSDKs(t *testing.T) {
	t.Parallel()
	for path := range strings.FieldsSeq(output(t, checkout, nil, "go", "list", "-deps", "./cmd/assent")) {
		if strings.HasPrefix(path, "github.com/anthropics/") || strings.HasPrefix(path, "github.com/openai/") {
			t.Errorf("the binary depends on %s, which is for tests only", path)
		}
	}
}

// checkLight judges a stripped binary, which still holds the names of its functions.
func checkLight(t *testing.T, binary string) {
	t.Helper()
	if len(binary) > 35_000_000 {
		t.Errorf("the stripped binary has %d bytes, and the limit is 35 MB", len(binary))
	}
	// Once a method can be looked up by any name, as a template does, the linker keeps them all.
	const used, unused = "slack.(*Client).AuthTestContext", "slack.(*Client).GetBillableInfo"
	if !strings.Contains(binary, used) {
		t.Errorf("the binary does not name %s, so this test cannot tell what it holds", used)
	}
	if strings.Contains(binary, unused) {
		t.Errorf("the linker kept %s, which nothing calls; build with -ldflags=-dumpdep, and look for <ReflectMethod>", unused)
	}
}

// It tests the last commit, and so finds a file that the build needs but Git was never given.
func TestInstalledFromACloneTheBinaryRunsTheDemo(t *testing.T) {
	t.Parallel()
	git := need.Program(t, "git")
	source, err := filepath.Abs(checkout)
	must(t, err)
	if _, err := os.Stat(filepath.Join(source, ".git")); err != nil {
		need.Skip(t, "this copy of the source is not a Git checkout")
	}
	clone, bin, elsewhere := t.TempDir(), t.TempDir(), t.TempDir()
	output(t, elsewhere, nil, git, "clone", "--quiet", "--depth", "1", "file://"+source, clone)
	output(t, clone, []string{"GOBIN=" + bin, "GOPROXY=off"}, "go", "install", "-buildvcs=true", "-ldflags=-s -w", "./cmd/assent")
	must(t, os.RemoveAll(clone))

	assent := filepath.Join(bin, "assent")
	checkLight(t, read(t, assent))
	holds(t, output(t, elsewhere, nil, assent, "version"), "assent version v")
	holds(t, output(t, elsewhere, nil, assent, "demo", "--auto"), "The story held")
	output(t, elsewhere, nil, assent, "init")
	holds(t, output(t, elsewhere, nil, assent, "validate"), "1 agent valid, 0 errors")
}
