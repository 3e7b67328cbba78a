// Package connect writes the settings with which a client runs as an outside agent.
package connect

import (
	"crypto/rand"
	"embed"
	"encoding/json"
	"fmt"
	"net/url"
	"strconv"
	"strings"
	"time"
	"unicode"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/calendar"
)

// Clients are the names that Settings takes.
var Clients = []string{"claude", "codex", "gemini", "mcp"}

// LongestDeadline keeps a timeout within the 24 days that a JavaScript timer can hold.
const LongestDeadline = 21 * 24 * time.Hour

const (
	// margin separates an ask's expiry from the hook's deadline, and that from the client's timeout.
	margin = time.Minute
	// reportTimeout bounds a hook that only reports.
	reportTimeout = 30 * time.Second
	// codexEndTimeout is the most that Codex allows a hook at a session's end.
	codexEndTimeout = 3 * time.Second
)

//go:embed scripts
var scripts embed.FS

// object is JSON on its way out.
type object = map[string]any

// Options say which agent a client is to run as, and how.
type Options struct {
	Agent    *config.Agent
	URL      string        // the listener, as the client's machine reaches it
	Deadline time.Duration // how long the hook waits for an answer
	// WithToken writes the token into the settings. Otherwise they read it from ASSENT_TOKEN.
	WithToken bool
	// Report ends the run at each of the model's final answers, and posts that answer.
	Report bool
}

// Deadline is long enough for one of the agent's asks to expire, or for a hold to end.
func Deadline(agent *config.Agent) time.Duration {
	var hold time.Duration
	for _, rule := range agent.Rules {
		hold = max(hold, rule.Hold)
	}
	return min(agent.AskTimeout+hold+margin, LongestDeadline)
}

// Settings is a shell script that starts the named client, or for "mcp" the JSON entry that most MCP clients read.
func Settings(client string, options Options) (string, error) {
	s := settings{Options: options, client: client}
	if len(options.Agent.Servers) > 0 {
		// The hook lets this server's tools pass, so a repository must not be able to guess the name for a server of its own.
		s.server = "assent" + strings.ToLower(rand.Text()[:6])
	}
	switch client {
	case "claude":
		return s.claude()
	case "codex":
		return s.codex()
	case "gemini":
		return s.gemini()
	case "mcp":
		return s.mcp(), nil
	}
	return "", fmt.Errorf("there is no client named %q", client)
}

// PromptArguments show how to give the client's script a prompt, with nobody at the terminal.
func PromptArguments(client string) string {
	if client == "codex" {
		return `"PROMPT"`
	}
	return `-p "PROMPT"`
}

type settings struct {
	Options
	client string
	server string // the client's name for the agent's MCP route, if the agent has servers
}

// timeout is the client's own. It comes after the hook's deadline, because most clients run a call whose hook timed out.
func (s settings) timeout() time.Duration { return s.Deadline + margin }

func (s settings) route() string { return s.URL + "/v1/agents/" + s.Agent.Name + "/mcp" }

// dir is where the script keeps its files. It names the listener too, since two installations can have agents of one name.
func (s settings) dir() string {
	listener, _ := url.Parse(s.URL) // the caller has checked it
	plain := strings.Map(func(r rune) rune {
		if unicode.IsLetter(r) || unicode.IsDigit(r) || r == '.' {
			return r
		}
		return '-'
	}, listener.Host+listener.Path)
	return "$HOME/.config/assent/" + s.Agent.Name + "@" + plain
}

// hookCommand is for the events that report.
func (s settings) hookCommand() string {
	command := fmt.Sprintf(`assent hook %s --connection "%s/connection.yaml"`, s.client, s.dir())
	if s.server != "" {
		command += " --mcp-server " + s.server
	}
	return command
}

// gateCommand is for the event that decides. Exit code 2 with a message is the one failure that stops a call in every client.
func (s settings) gateCommand() string {
	return fmt.Sprintf(`%s --deadline %s || { echo "Assent gave no answer, so nothing ran." >&2; exit 2; }`, s.hookCommand(), calendar.FormatDuration(s.Deadline))
}

// reporting adds the event of the model's final answer to events, if that is to be posted.
func (s settings) reporting(answer string, events ...string) []string {
	if s.Report {
		return append(events, answer)
	}
	return events
}

func commandHook(fields object) []object {
	fields["type"] = "command"
	return []object{{"hooks": []object{fields}}}
}

func (s settings) httpServer(token string) object {
	return object{"type": "http", "url": s.route(), "headers": object{"Authorization": "Bearer " + token}, "timeout": s.timeout().Milliseconds()}
}

func (s settings) mcp() string {
	token := "${ASSENT_TOKEN}"
	if s.WithToken {
		token = s.Agent.Token
	}
	return encode(object{"mcpServers": object{"assent": s.httpServer(token)}}, "  ") + "\n"
}

func (s settings) claude() (string, error) {
	hooks := object{"PreToolUse": commandHook(object{"command": s.gateCommand(), "timeout": int(s.timeout().Seconds()), "onFailure": "block"})}
	for _, event := range s.reporting("Stop", "PostToolUse", "PostToolUseFailure", "SessionEnd") {
		hooks[event] = commandHook(object{"command": s.hookCommand(), "timeout": int(reportTimeout.Seconds())})
	}
	file, flags := object{"disableAllHooks": false, "hooks": hooks}, ""
	if s.server != "" {
		file["permissions"] = object{"allow": []string{"mcp__" + s.server}}
		flags = "--mcp-config " + quote(encode(object{"mcpServers": object{s.server: s.httpServer("${ASSENT_TOKEN}")}}, "")) + " \\\n  "
	}
	return s.script("Claude Code", encode(file, "  "), flags)
}

func (s settings) codex() (string, error) {
	hook := func(event, command string, timeout time.Duration) string {
		return fmt.Sprintf(`hooks.%s=[{hooks=[{type="command", timeout=%d, command=%q}]}]`, event, int(timeout.Seconds()), command)
	}
	overrides := []string{
		"features.hooks=true", `web_search="disabled"`, `sandbox_mode="workspace-write"`,
		// A model that calls tools from JavaScript would otherwise stop waiting after 30 seconds.
		fmt.Sprintf("features.code_mode.default_exec_yield_time_ms=%d", s.timeout().Milliseconds()),
		hook("PreToolUse", s.gateCommand(), s.timeout()), hook("SessionEnd", s.hookCommand(), codexEndTimeout),
	}
	for _, event := range s.reporting("Stop", "PostToolUse") {
		overrides = append(overrides, hook(event, s.hookCommand(), reportTimeout))
	}
	if s.server != "" {
		overrides = append(overrides, fmt.Sprintf(`mcp_servers.%s={url=%q, bearer_token_env_var="ASSENT_TOKEN", tool_timeout_sec=%d, default_tools_approval_mode="approve"}`,
			s.server, s.route(), int(s.timeout().Seconds())))
	}
	var flags strings.Builder
	for _, override := range overrides {
		flags.WriteString(" \\\n  -c " + quote(override))
	}
	return s.script("Codex", "", flags.String())
}

func (s settings) gemini() (string, error) {
	hooks := object{"BeforeTool": commandHook(object{"command": s.gateCommand(), "timeout": s.timeout().Milliseconds()})}
	for _, event := range s.reporting("AfterAgent", "AfterTool", "SessionEnd") {
		hooks[event] = commandHook(object{"command": s.hookCommand(), "timeout": reportTimeout.Milliseconds()})
	}
	file := object{"hooks": hooks, "security": object{"auth": object{"selectedType": "gemini-api-key"}}}
	if s.server != "" {
		file["mcpServers"] = object{s.server: s.httpServer("${ASSENT_TOKEN}")}
	}
	return s.script("Gemini CLI", encode(file, "  "), "")
}

func (s settings) script(title, file, flags string) (string, error) {
	start, err := scripts.ReadFile("scripts/start.sh")
	if err != nil {
		return "", err
	}
	rest, err := scripts.ReadFile("scripts/" + s.client + ".sh")
	if err != nil {
		return "", err
	}
	tokenLine := `[ -n "${ASSENT_TOKEN:-}" ] || fail "set ASSENT_TOKEN to the agent's token"`
	if s.WithToken {
		tokenLine = "ASSENT_TOKEN=" + quote(s.Agent.Token) + " # a secret: keep this file out of Git"
	}
	return strings.NewReplacer(
		"{{TITLE}}", title, "{{EXAMPLE}}", PromptArguments(s.client), "{{AGENT}}", s.Agent.Name, "{{URL}}", quote(strconv.Quote(s.URL)), "{{DIR}}", s.dir(),
		"{{TOKEN_LINE}}", tokenLine, "{{SETTINGS}}", file, "{{FLAGS}}", flags,
	).Replace(string(start) + string(rest)), nil
}

func encode(value object, indent string) string {
	var out strings.Builder
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", indent)
	_ = encoder.Encode(value) // it holds only text, numbers and booleans
	return strings.TrimSpace(out.String())
}

// quote makes one shell word of text.
func quote(text string) string { return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'" }
