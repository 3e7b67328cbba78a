package demo_test

import (
	"context"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/cli"
	"github.com/assent-bot/assent/cmd/internal/demo"
	"github.com/assent-bot/assent/config"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/testkit/need"
)

func assent(ctx context.Context, args ...string) (out, errs string, code int) {
	var stdout, stderr strings.Builder
	code = cli.Run(ctx, args, strings.NewReader(""), &stdout, &stderr)
	return stdout.String(), stderr.String(), code
}

func TestAutoTellsTheStoryAndLeavesNothingBehind(t *testing.T) {
	for name, says := range map[string]string{"Redis": "a private server", "only Go": "nothing is kept"} {
		t.Run(name, func(t *testing.T) {
			home, temp := t.TempDir(), t.TempDir()
			if name == "Redis" {
				need.Program(t, "redis-server", "valkey-server")
			} else {
				t.Setenv("PATH", home)
			}
			// None of the user's own settings would load.
			if err := os.WriteFile(filepath.Join(home, "assent.yaml"), []byte("no_such_key: ["), 0o600); err != nil {
				t.Fatal(err)
			}
			t.Chdir(home)
			t.Setenv("TMPDIR", temp)
			t.Setenv("SLACK_BOT_TOKEN", "not a token")
			t.Setenv("ASSENT_REDIS_URL", "not an address")

			out, errs, code := assent(t.Context(), "demo", "--auto")
			if code != 0 || errs != "" {
				t.Fatalf("exit %d: %s\n%s", code, errs, out)
			}
			for _, want := range []string{says, "a script", "made-up", "http://127.0.0.1:", "+ mail/outbox/", "action: allow", "Nobody reads this address", "wants to run git push", "Owner replies", "The story held"} {
				if !strings.Contains(out, want) {
					t.Errorf("%q is not in:\n%s", want, out)
				}
			}
			left, _ := filepath.Glob(filepath.Join(temp, "*"))
			if kept, _ := os.ReadDir(home); len(left) > 0 || len(kept) != 1 {
				t.Errorf("left behind: %q, and beside assent.yaml: %v", left, kept)
			}
		})
	}
}

func provide(t *testing.T, script modelsim.Script) (settingsPath string) {
	t.Helper()
	model, err := modelsim.Start(script)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(model.Close)
	provider, path := model.Provider(config.Chat), filepath.Join(t.TempDir(), "assent.yaml")
	text := fmt.Sprintf("redis: {url: 'unix:///nowhere'}\nproviders: {anthropic: {api: chat, base_url: %q, api_key: %q}}\n", provider.BaseURL, provider.APIKey)
	if err := os.WriteFile(path, []byte(text), 0o600); err != nil {
		t.Fatal(err)
	}
	return path
}

func TestAnotherModelIsHeldToTheSameStory(t *testing.T) {
	t.Parallel()
	altered := func(from, to string) modelsim.Script {
		return func(c modelsim.Conversation) modelsim.Reply {
			reply := demo.Script(c)
			for i := range reply.Calls {
				reply.Calls[i].Args = strings.ReplaceAll(reply.Calls[i].Args, from, to)
			}
			return reply
		}
	}
	for name, c := range map[string]struct {
		model  string
		script modelsim.Script
		code   int
		says   string
	}{
		"it follows the reason":   {"anthropic/other", demo.Script, 0, "Model:  anthropic/other"},
		"it ignores the reason":   {"anthropic/other", altered(`"to":"accounts@`, `"to":"sales@`), 1, "went wrong at part 3"},
		"it strays off the grant": {"anthropic/other", altered(`dispatch@supplier.example","subject":"Re: Friday`, `x@supplier.example","subject":"Re: Friday`), 1, "went wrong at part 4"},
		"it does nothing":         {"anthropic/other", modelsim.Steps(), 1, "went wrong at part 1"},
		"its provider refuses":    {"anthropic/other", func(modelsim.Conversation) modelsim.Reply { return modelsim.Reply{Status: 400} }, 1, "run failed"},
		"it does not exist":       {"anthropic/" + modelsim.MissingModel, demo.Script, 1, "has no model"},
		"it has no provider":      {"other", demo.Script, 2, "not PROVIDER/NAME"},
		"its provider is unknown": {"nobody/other", demo.Script, 2, `no provider "nobody"`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			out, errs, code := assent(t.Context(), "demo", "--auto", "--model", c.model, "--config", provide(t, c.script))
			if code != c.code || !strings.Contains(out+errs, c.says) || strings.Contains(out, "The story held") != (code == 0) {
				t.Errorf("exit %d, want %d and %q:\n%s%s", code, c.code, c.says, out, errs)
			}
		})
	}
}
