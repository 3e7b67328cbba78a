//go:build real

package real

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"

	toolsim "github.com/assent-bot/assent/internal/sim/tool"
)

// checkout is the repository's root.
const checkout = "../../../.."

// buildDir holds the binary until the last test has ended.
var buildDir string

func TestMain(m *testing.M) {
	toolsim.RunIfChild()
	defer func() { _ = os.RemoveAll(buildDir) }()
	m.Run()
}

var buildOnce = sync.OnceValues(func() (path string, err error) {
	if buildDir, err = os.MkdirTemp("", "assent-real-"); err != nil {
		return "", err
	}
	path = filepath.Join(buildDir, "assent")
	if out, err := exec.Command("go", "build", "-C", checkout, "-o", path, "./cmd/assent").CombinedOutput(); err != nil {
		return "", fmt.Errorf("building assent: %w\n%s", err, out)
	}
	return path, nil
})

// binary builds the real assent, once for all tests, and returns its path.
func binary(t testing.TB) string {
	t.Helper()
	path, err := buildOnce()
	must(t, err)
	return path
}

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}
