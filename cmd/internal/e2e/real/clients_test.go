//go:build real

package real

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
)

// codingAgent is a real client, and what points it at a scripted model.
type codingAgent struct {
	name, client string
	args         []string // MODEL stands for the model's address, here and in env
	env          []string
	shell        func(commands ...string) []plannedCall
	mcp          func(server, tool string, args fields) plannedCall
}

func each(tool, argument string) func(...string) []plannedCall {
	return func(commands ...string) (calls []plannedCall) {
		for _, command := range commands {
			calls = append(calls, plannedCall{tool: tool, args: fields{argument: command}})
		}
		return calls
	}
}

func codexOn(model string) []string {
	return []string{"-m", model, "-c", "model_provider=scripted", "-c", `model_providers.scripted={name="scripted", base_url="MODEL/v1", wire_api="responses"}`, "Work."}
}

var codingAgents = []codingAgent{
	{
		name: "claude", client: "claude", args: []string{"-p", "Work."}, shell: each("Bash", "command"),
		env: []string{"ANTHROPIC_BASE_URL=MODEL", "ANTHROPIC_API_KEY=scripted", "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC=1"},
		mcp: func(server, tool string, args fields) plannedCall {
			return plannedCall{tool: "mcp__" + server + "__" + tool, args: args}
		},
	},
	{
		name: "codex", client: "codex", args: codexOn("gpt-5.5"), shell: each("exec_command", "cmd"),
		mcp: func(server, tool string, args fields) plannedCall {
			return plannedCall{namespace: "mcp__" + server, tool: tool, args: args}
		},
	},
	{
		name: "codex-code-mode", client: "codex", args: codexOn("gpt-6.1-sol"),
		shell: func(commands ...string) []plannedCall {
			var calls []string
			for _, command := range commands {
				calls = append(calls, fmt.Sprintf("tools.exec_command({cmd: %q}).then(text, fault => text(String(fault)))", command))
			}
			return []plannedCall{{tool: "exec", code: "await Promise.all([" + strings.Join(calls, ", ") + "]);"}}
		},
		mcp: func(server, tool string, args fields) plannedCall {
			return plannedCall{tool: "exec", code: fmt.Sprintf("text(await tools.mcp__%s__%s(%s));", server, tool, encoded(args))}
		},
	},
	{
		name: "gemini", client: "gemini", args: []string{"-m", "gemini-2.5-flash", "-p", "Work."}, shell: each("run_shell_command", "command"),
		env: []string{"GOOGLE_GEMINI_BASE_URL=MODEL", "GEMINI_API_KEY=scripted", "GITHUB_SHA=0"}, // with which it strips the hook's environment
		mcp: func(server, tool string, args fields) plannedCall {
			return plannedCall{tool: "mcp_" + server + "_" + tool, args: args}
		},
	},
}

func forEachCodingAgent(t *testing.T, test func(*testing.T, codingAgent, workspace)) {
	installed(t, "ASSENT_REAL_CLIENTS")
	binary(t)
	for _, agent := range codingAgents {
		t.Run(agent.name, func(t *testing.T) {
			w := newWorkspace(t, agent.client)
			must(t, exec.Command("git", "init", "--quiet", w.folder).Run())
			test(t, agent, w)
		})
	}
}

func (a codingAgent) connect(w workspace, flags ...string) string {
	script, errs, code := w.CLI(append([]string{"connect", "ci", a.client, "--url", w.replica.URL}, flags...)...)
	if code != 0 {
		w.T.Fatal(errs)
	}
	return script
}

// start runs the script just as connect printed it.
func (a codingAgent) start(w workspace, script string, model *oneStep) (*os.Process, func() error) {
	clients, path := os.Getenv("ASSENT_REAL_CLIENTS"), filepath.Join(w.T.TempDir(), "start.sh")
	_, err := os.Stat(filepath.Join(clients, a.client)) // or PATH could lead to another copy
	w.Must(err)
	w.Must(os.WriteFile(path, []byte(script), 0o600))
	fill := func(texts []string) (filled []string) {
		for _, text := range texts {
			filled = append(filled, strings.ReplaceAll(text, "MODEL", model.url))
		}
		return filled
	}
	env := append(fill(a.env), "ASSENT_TOKEN="+workspaceToken, "PATH="+clients+":"+filepath.Dir(binary(w.T))+":/usr/bin:/bin")
	return w.start(env, "/bin/sh", append([]string{path}, fill(a.args)...)...)
}

func TestClientRunsOnlyWhatIsApproved(t *testing.T) {
	forEachCodingAgent(t, func(t *testing.T, agent codingAgent, w workspace) {
		model := startOneStep(t, agent.shell("touch approved.txt", "echo needs no card | tr a-z A-Z", "touch declined.txt", "touch draft.txt")...)
		_, wait := agent.start(w, agent.connect(w, "--report"), model)
		// All three are there before any is answered, though Claude Code has fired only the first hook.
		approved, declined, draft := w.Card("approved.txt"), w.Card("declined.txt"), w.Card("draft.txt")
		w.holds()
		w.edit(draft, "command", "touch edited.txt")
		w.Decline(declined, "not before the release")
		w.Tap(approved, "approve")
		must(t, wait())
		w.holds("approved.txt", "edited.txt")
		model.mustHaveHeard(t, "not before the release", "NEEDS NO CARD")
		w.Showing(lastWords)
		w.proven(3)
	})
}

func TestClientRunsNothingWhileAssentIsStopped(t *testing.T) {
	forEachCodingAgent(t, func(t *testing.T, agent codingAgent, w workspace) {
		w.replica.Stop()
		model := startOneStep(t, agent.shell("touch unasked.txt")...)
		_, wait := agent.start(w, agent.connect(w), model)
		must(t, wait())
		w.holds()
		model.mustHaveHeard(t, "cannot reach Assent")
	})
}

func TestClientThatIsKilledLeavesNoAsk(t *testing.T) {
	forEachCodingAgent(t, func(t *testing.T, agent codingAgent, w workspace) {
		process, wait := agent.start(w, agent.connect(w), startOneStep(t, agent.shell("touch late.txt", "touch later.txt")...))
		card, second := w.Card("late.txt"), w.Card("later.txt")
		// Codex is a Node program that passes signals on to the real one, which it cannot do with SIGKILL.
		signal := os.Kill
		if agent.client == "codex" {
			signal = os.Interrupt
		}
		must(t, process.Signal(signal))
		_ = wait()
		w.Until("the cards to close", func() bool { return !w.Slack.Current(card).Has("approve") && !w.Slack.Current(second).Has("approve") })
		w.Tap(card, "approve")
		w.holds()
	})
}

func TestClientRaisesOneCardForACallOfTheMCPRoute(t *testing.T) {
	forEachCodingAgent(t, func(t *testing.T, agent codingAgent, w workspace) {
		file, err := os.ReadFile(w.AgentPath("ci"))
		must(t, err)
		w.Write("ci", string(file)+"servers:\n  office: "+w.Office()+"\n")
		script := agent.connect(w)
		server := regexp.MustCompile(`--mcp-server (\w+)`).FindStringSubmatch(script)[1]
		_, wait := agent.start(w, script, startOneStep(t, agent.mcp(server, "office__refund", fields{"order": 4711, "amount": 20})))
		w.Tap(w.Card("4711"), "approve")
		must(t, wait())
		if orders := w.Ran("refund", "order"); len(orders) != 1 {
			t.Errorf("the server refunded %q", orders)
		}
	})
}
