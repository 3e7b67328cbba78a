package hook

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/internal/outside/wire"
)

// A Client is a coding agent, as far as its hooks differ from the others'.
type Client struct {
	title string // for the card
	// Deadline comes before the timeout that the client gives a hook by default, after which it would run the call.
	Deadline time.Duration
	events   map[string]moment
	allow    func(event, wire.Answer) (output, error)
	deny     func(reason string) output
	// oneAtATime is set if the client fires no hook until the call before has run.
	oneAtATime bool
	// noCallIDs is set if its events do not say which call they are about.
	noCallIDs bool
	// namesServers is set if its events say which MCP server a call goes to.
	namesServers bool
	// silentYes is set if a yes cannot carry words for the model, so that an owner's notes must wait for a no.
	silentYes bool
}

// moment is what an event says has happened.
type moment int

const (
	beforeCall moment = iota + 1
	afterCall
	afterFailure
	finalAnswer
	sessionEnd
)

var clients = map[string]Client{
	"claude": {
		title: "Claude Code", Deadline: 9*time.Minute + 30*time.Second, allow: claudeAllow, deny: claudeDeny, oneAtATime: true,
		events: map[string]moment{"PreToolUse": beforeCall, "PostToolUse": afterCall, "PostToolUseFailure": afterFailure, "Stop": finalAnswer, "SessionEnd": sessionEnd},
	},
	"codex": {
		title: "Codex", Deadline: 9*time.Minute + 30*time.Second, allow: codexAllow, deny: claudeDeny,
		events: map[string]moment{"PreToolUse": beforeCall, "PostToolUse": afterCall, "Stop": finalAnswer, "SessionEnd": sessionEnd},
	},
	"gemini": {
		title: "Gemini CLI", Deadline: 45 * time.Second, allow: geminiAllow, deny: geminiDeny, noCallIDs: true, namesServers: true, silentYes: true,
		events: map[string]moment{"BeforeTool": beforeCall, "AfterTool": afterCall, "AfterAgent": finalAnswer, "SessionEnd": sessionEnd},
	},
}

// Names lists the clients.
func Names() []string { return slices.Sorted(maps.Keys(clients)) }

// Named finds a client.
func Named(name string) (Client, bool) {
	client, ok := clients[name]
	return client, ok
}

// output is what a client reads from a hook. Each uses some of the fields.
type output struct {
	Decision string   `json:"decision,omitempty"`
	Reason   string   `json:"reason,omitempty"`
	Specific specific `json:"hookSpecificOutput,omitzero"`
}

type specific struct {
	Event        string          `json:"hookEventName"`
	Decision     string          `json:"permissionDecision,omitempty"`
	Reason       string          `json:"permissionDecisionReason,omitempty"`
	UpdatedInput json.RawMessage `json:"updatedInput,omitempty"`
	Context      string          `json:"additionalContext,omitempty"`
	ToolInput    json.RawMessage `json:"tool_input,omitempty"`
}

func claudeDeny(reason string) output {
	return output{Specific: specific{Event: "PreToolUse", Decision: "deny", Reason: reason}}
}

func claudeAllow(_ event, answer wire.Answer) (output, error) {
	allow, told := specific{Event: "PreToolUse", Decision: "allow"}, answer.Notes
	if answer.Edited {
		allow.UpdatedInput = answer.Args
		told = append([]string{"An owner edited this call before approving it. It ran with these arguments: " + string(answer.Args)}, told...)
	}
	allow.Context = strings.Join(told, "\n")
	return output{Specific: allow}, nil
}

// codexAllow says "allow" only with an edit. Codex counts a bare one as a failed hook, and takes silence as a yes.
func codexAllow(e event, answer wire.Answer) (output, error) {
	allow, err := claudeAllow(e, answer)
	switch {
	case answer.Edited:
	case len(answer.Notes) > 0:
		allow.Specific.Decision = ""
	default:
		allow = output{}
	}
	return allow, err
}

func geminiDeny(reason string) output { return output{Decision: "deny", Reason: reason} }

// geminiAllow refuses an edit that removes an argument, because Gemini CLI merges the edit into the model's arguments.
func geminiAllow(e event, answer wire.Answer) (output, error) {
	if !answer.Edited {
		return output{Decision: "allow"}, nil
	}
	var asked, approved map[string]json.RawMessage
	if err := json.Unmarshal(e.Input, &asked); err != nil {
		return output{}, err
	}
	if err := json.Unmarshal(answer.Args, &approved); err != nil {
		return output{}, err
	}
	for name := range asked {
		if _, kept := approved[name]; !kept {
			return output{}, fmt.Errorf("an owner removed the argument %q, which a hook cannot do here; they approved %s", name, answer.Args)
		}
	}
	return output{Decision: "allow", Specific: specific{Event: "BeforeTool", ToolInput: answer.Args}}, nil
}
