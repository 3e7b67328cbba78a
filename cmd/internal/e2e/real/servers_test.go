//go:build real

package real

import (
	"fmt"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/need"
)

// orderPages serves a page with a button at any path, and records the pages on which it was clicked.
type orderPages struct {
	mutex   sync.Mutex
	clicked []string
}

func (p *orderPages) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if r.Method == http.MethodPost {
		p.mutex.Lock()
		defer p.mutex.Unlock()
		p.clicked = append(p.clicked, r.URL.Path)
	}
	fmt.Fprint(w, `<!doctype html><title>Order</title><form method="post"><button id="pay">Pay</button></form>`)
}

func (p *orderPages) clicks() []string {
	p.mutex.Lock()
	defer p.mutex.Unlock()
	return slices.Clone(p.clicked)
}

func TestServerPlaywrightClicksOnItsOwnRunsPage(t *testing.T) {
	server, chromium := need.Program(t, "playwright-mcp"), need.Program(t, "chromium")
	pages := &orderPages{}
	web := httptest.NewServer(pages)
	defer web.Close()
	r := rig.New(t, rig.Options{})
	const loopbackOnly = `{"browser":{"launchOptions":{"args":["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"]}}}`
	must(t, os.WriteFile(filepath.Join(r.Dir, "browser.json"), []byte(loopbackOnly), 0o600))
	r.Serve()

	// The second agent opens its page while the first's click waits.
	runs := map[string]string{}
	for _, agent := range []string{"ana", "bob"} {
		r.Named(agent, fmt.Sprintf(`servers:
  browser:
    command: %q
    args: [--headless, --isolated, --no-sandbox, --executable-path, %q, --config, browser.json]
    stateful: true
rules:
  - {tool: browser.browser_navigate, action: allow}
  - {tool: browser.browser_take_screenshot, action: allow}`, server, chromium))
		runs[agent] = r.Play(agent, modelsim.Steps(
			rig.Step{{Tool: "browser.browser_navigate", Args: fmt.Sprintf(`{"url":"%s/%s"}`, web.URL, agent)}},
			rig.Step{{Tool: "browser.browser_click", Args: fmt.Sprintf(`{"target":"#pay","element":"the order of %s"}`, agent)}},
			rig.Step{{Tool: "browser.browser_take_screenshot", Args: `{"scale":"css"}`}},
		))
		r.Card("the order of " + agent)
	}
	r.Tap(r.Card("the order of ana"), "approve")
	told := r.Finish(runs["ana"])
	r.Decline(r.Card("the order of bob"), "not this one")
	r.Finish(runs["bob"])
	if clicks := pages.clicks(); !slices.Equal(clicks, []string{"/ana"}) {
		t.Errorf("the clicks landed on %q, and the model was told %q", clicks, told)
	}
	var images []record.Image
	for _, output := range rig.Read(r, store.Outputs(runs["ana"]).All) {
		images = append(images, output.Images...)
	}
	if len(images) != 1 || images[0].MediaType != "image/png" {
		t.Errorf("the screenshot gave %d images, and the model was told %q", len(images), told)
	}
}

func TestServerInPythonCommitsOnlyWhatWasApproved(t *testing.T) {
	need.Program(t, "bwrap")
	server := need.Program(t, "mcp-server-git")
	environment := filepath.Dir(filepath.Dir(server))
	python, err := filepath.EvalSymlinks(filepath.Join(environment, "bin/python"))
	must(t, err)
	r := rig.New(t, rig.Options{})
	git := func(args ...string) string {
		out, err := exec.Command("git", append([]string{"-C", r.Files}, args...)...).CombinedOutput()
		if err != nil {
			t.Fatalf("git %q: %v\n%s", args, err, out)
		}
		return strings.TrimSpace(string(out))
	}
	git("init")
	git("config", "user.name", "Test")
	git("config", "user.email", "test@example.com")
	git("commit", "--allow-empty", "--message", "Begin")
	must(t, os.WriteFile(filepath.Join(r.Files, "notes.txt"), []byte("notes"), 0o600))
	git("add", "notes.txt")
	r.Agent(fmt.Sprintf(`servers:
  git: {command: %q, cwd: %q, sandbox: {write: [%[2]q], read: [%q, %q]}}
rules:
  - {tool: git.git_status, action: allow}`, server, r.Files, environment, filepath.Dir(filepath.Dir(python))))
	r.Serve()

	run := r.Start(
		rig.Step{{Tool: "git.git_status", Args: `{"repo_path":"."}`}},
		rig.Step{{Tool: "git.git_create_branch", Args: `{"repo_path":".","branch_name":"unwanted"}`}},
		rig.Step{{Tool: "git.git_commit", Args: `{"repo_path":".","message":"Add the notes"}`}},
	)
	r.Decline(r.Card("unwanted"), "no new branch")
	card := r.Card("Add the notes")
	if log := git("log", "--format=%s"); log != "Begin" {
		t.Errorf("before the approval, the log is %q", log)
	}
	r.Tap(card, "approve")
	told := r.Finish(run)
	if log := git("log", "--format=%s"); log != "Add the notes\nBegin" || git("branch", "--list", "unwanted") != "" || !strings.Contains(told[0], "notes.txt") {
		t.Errorf("the log is %q, and the model was told %q", log, told)
	}
}
