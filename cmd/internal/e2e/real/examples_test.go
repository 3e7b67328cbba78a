//go:build real

package real

import (
	"encoding/json"
	"flag"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/runner"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/view"
)

var updateToolLists = flag.Bool("update-tool-lists", false, "rewrite cmd/internal/starter/testdata from the real servers")

// exampleModules is where .ci/real.d/examples.sh installs the servers.
func exampleModules(t *testing.T) string {
	t.Helper()
	dir, err := filepath.Abs(filepath.Join(checkout, ".ci/tools/examples/node_modules"))
	must(t, err)
	return dir
}

// The servers are only asked for their tools, in a sandbox that has no network.
func TestExampleToolListsAreTheRealServers(t *testing.T) {
	modules := exampleModules(t)
	node, err := exec.LookPath("node")
	must(t, err)
	for name, program := range map[string]string{
		"filesystem": "mcp-server-filesystem", "github": "mcp-server-github", "notion": "notion-mcp-server", "playwright": "playwright-mcp",
	} {
		t.Run(name, func(t *testing.T) {
			settings := config.DefaultSettings(t.TempDir())
			agent, err := config.ParseAgent("a.yaml", fmt.Appendf(nil,
				"model: openai/m\nprompt: p\nowners: [U0A]\nservers: {s: {command: %q, args: [%q], sandbox: {read: [%q, %q]}}}",
				node, filepath.Join(modules, ".bin", program), modules, filepath.Dir(node)), settings)
			must(t, err)
			catalog := config.OpenCatalog(settings)
			runner := runner.New(nil, gate.New(nil, settings, catalog), settings, catalog, slog.New(slog.DiscardHandler))
			defer runner.Close()
			tools, err := runner.Tools(t.Context(), agent)
			must(t, err)

			var listed strings.Builder
			for _, tool := range tools {
				tool.Description, tool.Fingerprint = "", ""
				must(t, json.NewEncoder(&listed).Encode(tool))
			}
			path := filepath.Join(checkout, "cmd/internal/starter/testdata", name+".jsonl")
			if *updateToolLists {
				must(t, os.WriteFile(path, []byte(listed.String()), 0o644))
			}
			kept, err := os.ReadFile(path)
			if must(t, err); string(kept) != listed.String() {
				t.Errorf("%s is not what the server lists; run this test with -update-tool-lists", path)
			}
		})
	}
}

func TestExamplesPassDoctorOnTheirRealServers(t *testing.T) {
	dir := t.TempDir()
	must(t, os.CopyFS(dir, os.DirFS(filepath.Join(checkout, "examples"))))
	// A hosted server needs an account, so those examples stay out.
	settings := config.DefaultSettings(dir)
	t.Setenv("GITHUB_TOKEN", "made-up")
	t.Setenv("RECEIPTS_DIR", t.TempDir())
	var local []string
	for _, agent := range config.OpenCatalog(settings).Agents() {
		for name, server := range agent.Servers {
			if server.URL != "" {
				must(t, os.Remove(agent.Path))
			} else {
				local = append(local, fmt.Sprintf("Server %s of %s", name, agent.Name), "Rules of "+agent.Name)
			}
		}
	}
	if len(local) == 0 {
		t.Fatal("no example starts a server")
	}
	// The real npx finds the pinned versions here, and may not download others.
	must(t, os.Symlink(exampleModules(t), filepath.Join(dir, "node_modules")))
	must(t, os.WriteFile(filepath.Join(dir, "package.json"), []byte("{}"), 0o600))
	must(t, os.WriteFile(filepath.Join(dir, ".npmrc"), []byte("offline=true\nupdate-notifier=false\n"), 0o600))
	// The Gmail server starts only once it has some client's keys.
	home := t.TempDir()
	must(t, os.Mkdir(filepath.Join(home, ".gmail-mcp"), 0o700))
	must(t, os.WriteFile(filepath.Join(home, ".gmail-mcp/gcp-oauth.keys.json"), []byte(`{"installed": {"client_id": "made-up"}}`), 0o600))
	model, err := modelsim.Start(modelsim.Steps())
	must(t, err)
	defer model.Close()

	doctor := exec.CommandContext(t.Context(), binary(t), "doctor", "--json")
	doctor.Dir, doctor.Env = dir, []string{
		"PATH=" + os.Getenv("PATH"), "HOME=" + home, "RECEIPTS_DIR=" + os.Getenv("RECEIPTS_DIR"), "ASSENT_HTTP_LISTEN=127.0.0.1:0",
		"ASSENT_PROVIDERS_ANTHROPIC_BASE_URL=" + model.Provider(config.Messages).BaseURL, "ANTHROPIC_API_KEY=" + model.Provider(config.Messages).APIKey,
	}
	out, err := doctor.Output()
	if err != nil {
		t.Fatalf("%v\n%s", err, out)
	}
	var checks []view.Check
	must(t, json.Unmarshal(out, &checks))
	for _, check := range checks {
		t.Logf("%s: %s: %s", check.Health, check.Subject, check.Detail)
		local = slices.DeleteFunc(local, func(subject string) bool { return subject == check.Subject })
		if check.Health != view.Healthy && check.Subject != "Slack" {
			t.Errorf("%s is not healthy", check.Subject)
		}
	}
	if len(local) > 0 {
		t.Errorf("doctor did not check %q", local)
	}
}
