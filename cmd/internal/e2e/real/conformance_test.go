//go:build real

package real

import (
	"bufio"
	"cmp"
	"encoding/json"
	"flag"
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
)

// conformanceGaps are the scenarios that must fail. docs/oauth.md says why.
var conformanceGaps = []string{
	"elicitation-sep1034-client-defaults",
	"auth/basic-cimd",
	"auth/client-credentials-jwt",
	"auth/cross-app-access-complete-flow",
	"auth/2025-03-26-oauth-metadata-backcompat",
}

// TestConformance runs each of the suite's client scenarios. The suite starts this test again as its client.
func TestConformance(t *testing.T) {
	if scenario := os.Getenv("MCP_CONFORMANCE_SCENARIO"); scenario != "" {
		conformanceClient(t, scenario, flag.Arg(0))
		return
	}
	listed, err := exec.Command("conformance", "list", "--client").Output()
	must(t, err)
	scenarios := regexp.MustCompile(`(?m)^\s*- (\S+)`).FindAllStringSubmatch(string(listed), -1)
	if len(scenarios) != 26 {
		t.Fatalf("the suite lists %d scenarios:\n%s", len(scenarios), listed)
	}
	self, err := os.Executable()
	must(t, err)
	for _, found := range scenarios {
		scenario := found[1]
		t.Run(scenario, func(t *testing.T) {
			suite := exec.Command("conformance", "client", "--scenario", scenario, "--timeout", "120000",
				"--command", fmt.Sprintf("%q -test.run=^TestConformance$ -test.v", self))
			suite.Dir, suite.Env = t.TempDir(), append(os.Environ(), "CONFORMANCE_ASSENT="+binary(t))
			out, err := suite.CombinedOutput()
			_, results, _ := strings.Cut(string(out), "Test Results:")
			t.Log(strings.Join(strings.Fields(results), " "))
			if gap := slices.Contains(conformanceGaps, scenario); gap && err == nil {
				t.Errorf("it passes now, so take it off the list here and in the manual:\n%s", out)
			} else if !gap && err != nil {
				t.Errorf("%v:\n%s", err, out)
			}
		})
	}
}

// conformanceClient does what a user would: it writes an agent file, runs the agent, and logs in when told to.
func conformanceClient(t *testing.T, scenario, url string) {
	r := rig.New(t, rig.Options{NoSlack: true})
	oauth := ""
	if given := gjson.Parse(os.Getenv("MCP_CONFORMANCE_CONTEXT")); given.Get("client_secret").Exists() {
		grant := "authorization_code"
		if strings.Contains(scenario, "client-credentials") {
			grant = "client_credentials"
		}
		oauth = fmt.Sprintf(", oauth: {grant: %s, client_id: %s, client_secret: %s}", grant, given.Get("client_id").Raw, given.Get("client_secret").Raw)
	}
	r.Agent(fmt.Sprintf("servers:\n  suite: {url: %q%s}\nrules:\n  - {tool: suite.*, action: allow}", url, oauth))
	assent := func(args ...string) *exec.Cmd {
		return exec.CommandContext(r.Ctx, os.Getenv("CONFORMANCE_ASSENT"), append(args, "--config", r.SettingsPath())...)
	}
	r.Otherwise(callEveryTool)

	const mostLogins = 2 // the second is for more scope
	for logins := 0; ; logins++ {
		out, err := assent("run", "bea").CombinedOutput()
		t.Logf("run: %v\n%s", err, out)
		if !strings.Contains(string(out), "assent login bea suite") {
			if err != nil && !strings.Contains(string(out), "no tools") { // one scenario's server has none
				t.Fatal("the run failed")
			}
			return
		}
		if logins == mostLogins {
			t.Fatal("no login satisfies the server")
		}
		conformanceLogin(t, assent("login", "bea", "suite"))
	}
}

// conformanceLogin runs the login command, and opens the address that it prints.
func conformanceLogin(t *testing.T, login *exec.Cmd) {
	printed, err := login.StdoutPipe()
	must(t, err)
	login.Stderr = os.Stderr
	must(t, login.Start())
	for lines := bufio.NewScanner(printed); lines.Scan(); {
		if address := strings.TrimSpace(lines.Text()); strings.HasPrefix(address, "http") {
			response, err := http.Get(address)
			must(t, err)
			response.Body.Close()
		}
	}
	must(t, login.Wait())
}

// callEveryTool is a model that calls each tool once, with 1 for each required argument, and reports what it was told.
func callEveryTool(conversation modelsim.Conversation) modelsim.Reply {
	var reply modelsim.Reply
	for _, result := range slices.Concat(conversation.Results...) {
		reply.Text += result.Text + "\n"
	}
	if conversation.Step > 0 {
		return modelsim.Reply{Text: cmp.Or(reply.Text, "Nothing to do.")}
	}
	for _, tool := range conversation.Tools {
		args := map[string]int{}
		for _, name := range gjson.GetBytes(tool.Schema, "required").Array() {
			args[name.Str] = 1
		}
		encoded, _ := json.Marshal(args) // a map of numbers always encodes
		reply.Calls = append(reply.Calls, modelsim.Call{Tool: tool.Name, Args: string(encoded)})
	}
	return reply
}
