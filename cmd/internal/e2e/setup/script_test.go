package setup

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/rogpeppe/go-internal/testscript"
	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/config"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/testkit/need"
)

const (
	owner    = "U0OWNER"
	patience = 2 * time.Minute // only ends a script that would otherwise hang
)

func TestTheCommandsOffline(t *testing.T) {
	t.Parallel()
	runScripts(t, testscript.Params{Dir: "testdata/offline"})
}

func TestTheCommandsOnThePrivateRedis(t *testing.T) {
	t.Parallel()
	need.Program(t, "redis-server", "valkey-server")
	runScripts(t, testscript.Params{Dir: "testdata/private"})
}

func TestToolsDraftsFactsThatLoadAndSpareAsks(t *testing.T) {
	t.Parallel()
	need.Program(t, "mcp-server-filesystem")
	runScripts(t, testscript.Params{Files: []string{"testdata/tools.txtar"}})
}

func TestTheReadmesSetUpLeadsToACard(t *testing.T) {
	t.Parallel()
	need.Program(t, "redis-server", "valkey-server")
	need.Program(t, "mcp-server-filesystem")
	block := regexp.MustCompile("(?s)<!-- setup -->\n```sh\n(.*?)\n```").FindStringSubmatch(read(t, checkout, "README.md"))
	if block == nil {
		t.Fatal("README.md has no set-up block")
	}
	script := read(t, "testdata/readme.txtar")
	lines := strings.Split(block[1], "\n")
	if places := strings.Count(script, "\nREADME\n"); len(lines) != places {
		t.Fatalf("the README has %d commands, and the script has room for %d", len(lines), places)
	}
	for _, line := range lines {
		script = strings.Replace(script, "\nREADME\n", "\nexec "+line+"\n", 1)
	}
	path := filepath.Join(t.TempDir(), "readme.txtar")
	write(t, path, script)
	runScripts(t, testscript.Params{Files: []string{path}})
}

func runScripts(t *testing.T, params testscript.Params) {
	npx := offlineNpx(t)
	params.RequireExplicitExec = true
	params.Setup = func(env *testscript.Env) error {
		env.Setenv("PATH", filepath.Dir(npx)+string(os.PathListSeparator)+env.Getenv("PATH"))
		return surround(env)
	}
	params.Cmds = map[string]func(*testscript.TestScript, bool, []string){
		"exits": exits, "until": until, "json": checkJSON, "capture": capture, "expand": expand, "append": appendTo, "card": card,
	}
	testscript.Run(t, params)
}

// surround points every address at a stand-in on loopback. The model plays the file named plan.
func surround(env *testscript.Env) error {
	slack, err := slacksim.Start(slacksim.Options{
		Scopes: []string{"app_mentions:read", "chat:write", "commands", "im:history", "users:read", "users:read.email"},
		Users:  []slacksim.User{{ID: owner, Name: "owner", Email: "you@example.com"}},
	})
	if err != nil {
		return err
	}
	env.Defer(slack.Close)
	model, err := modelsim.Start(func(c modelsim.Conversation) modelsim.Reply { return planned(env.WorkDir)(c) })
	if err != nil {
		return err
	}
	env.Defer(model.Close)
	env.Values["slack"] = slack

	command, args := toolsim.Command(toolsim.Options{Record: filepath.Join(env.WorkDir, "calls.jsonl"), Dir: env.WorkDir})
	for i, arg := range args {
		args[i] = strconv.Quote(arg)
	}
	for name, value := range map[string]string{
		"ASSENT_HTTP_LISTEN": "127.0.0.1:0", "ASSENT_SLACK_API_URL": slack.APIURL(),
		"ASSENT_PROVIDERS_ANTHROPIC_BASE_URL": model.Provider(config.Messages).BaseURL,
		"MODEL_KEY":                           model.Provider(config.Messages).APIKey,
		"BOT_TOKEN":                           slacksim.BotToken, "APP_TOKEN": slacksim.AppToken,
		"OFFICE": fmt.Sprintf("{command: %q, args: [%s]}", command, strings.Join(args, ", ")),
	} {
		env.Setenv(name, value)
	}
	assent, err := exec.LookPath("assent")
	env.Setenv("ONLY_ASSENT", filepath.Dir(assent))
	return err
}

// planned reads a step from each line: a tool, a space and its arguments.
func planned(dir string) modelsim.Script {
	plan, _ := os.ReadFile(filepath.Join(dir, "plan")) // with none, the model does nothing
	var steps [][]modelsim.Call
	for line := range strings.Lines(string(plan)) {
		tool, args, _ := strings.Cut(strings.TrimSpace(line), " ")
		steps = append(steps, []modelsim.Call{{Tool: tool, Args: args}})
	}
	return modelsim.Steps(steps...)
}

// exits CODE PROGRAM ARGS...
func exits(ts *testscript.TestScript, _ bool, args []string) {
	err, code := ts.Exec(args[1], args[2:]...), 0
	if exit, ok := errors.AsType[*exec.ExitError](err); ok {
		code, err = exit.ExitCode(), nil
	}
	if ts.Check(err); strconv.Itoa(code) != args[0] {
		ts.Fatalf("it exited with %d", code)
	}
}

// until REGEXP PROGRAM ARGS... repeats a command until its output matches.
func until(ts *testscript.TestScript, _ bool, args []string) {
	wanted, deadline := regexp.MustCompile(args[0]), time.Now().Add(patience)
	for pace := time.Tick(100 * time.Millisecond); time.Now().Before(deadline); <-pace {
		if ts.Exec(args[1], args[2:]...) == nil && wanted.MatchString(ts.ReadFile("stdout")) {
			return
		}
	}
	ts.Fatalf("it never printed %q", args[0])
}

// json PATH VALUE checks that the output is one JSON value, and what it holds at a path.
func checkJSON(ts *testscript.TestScript, _ bool, args []string) {
	out := ts.ReadFile("stdout")
	if got := gjson.Get(out, args[0]).String(); !gjson.Valid(out) || got != args[1] {
		ts.Fatalf("%s is %q", args[0], got)
	}
}

// capture VARIABLE [PATH] keeps the output, or what its JSON holds at a path.
func capture(ts *testscript.TestScript, _ bool, args []string) {
	value := strings.TrimSpace(ts.ReadFile("stdout"))
	if len(args) > 1 {
		value = gjson.Get(value, args[1]).String()
	}
	if value == "" {
		ts.Fatalf("there is nothing to capture")
	}
	ts.Setenv(args[0], value)
}

// expand FILE... fills in the script's variables.
func expand(ts *testscript.TestScript, _ bool, files []string) {
	for _, file := range files {
		ts.Check(os.WriteFile(ts.MkAbs(file), []byte(os.Expand(ts.ReadFile(file), ts.Getenv)), 0o600))
	}
}

// append FILE TEXT adds a line.
func appendTo(ts *testscript.TestScript, _ bool, args []string) {
	ts.Check(os.WriteFile(ts.MkAbs(args[0]), []byte(ts.ReadFile(args[0])+args[1]+"\n"), 0o600))
}

// card ACTION [tap] waits for a message that has a button, and prints it or taps it as the owner.
func card(ts *testscript.TestScript, _ bool, args []string) {
	slack := ts.Value("slack").(*slacksim.Server)
	ctx, cancel := context.WithTimeout(context.Background(), patience)
	defer cancel()
	message, err := slack.Await(ctx, func(m slacksim.Message) bool { return m.Has(args[0]) })
	ts.Check(err)
	fmt.Fprintf(ts.Stdout(), "in %s\n%s\n", message.Channel, message.Shown())
	if len(args) > 1 {
		ts.Check(slack.AwaitConnections(ctx, 1))
		ts.Check(slack.As(owner).Tap(ctx, message, args[0]))
	}
	if rejected := slack.Rejected(); len(rejected) > 0 {
		ts.Fatalf("Slack refused %q", rejected)
	}
}
