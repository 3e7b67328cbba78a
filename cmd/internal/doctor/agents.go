package doctor

import (
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// checkTools starts each server, and holds the file's rules and facts against what they offer.
func (d *doctor) checkTools(ctx context.Context, agent *config.Agent) {
	d.faults("File of "+agent.Name, view.Doubtful, d.catalog.Warnings(agent))
	tools, complete := []record.Tool{}, true
	for _, name := range slices.Sorted(maps.Keys(agent.Servers)) {
		offered, ok := d.checkServer(ctx, agent, name)
		tools, complete = append(tools, offered...), complete && ok
	}
	subject := "Rules of " + agent.Name
	if !complete {
		tools = nil
		d.say(subject, view.Unchecked, "the names of tools and arguments need every server's answer", "")
	}
	faults, warnings := d.gate.Faults(agent, tools), d.gate.Warnings(agent, tools)
	switch {
	case len(faults)+len(warnings) > 0:
		d.faults(subject, view.Unhealthy, faults)
		d.faults(subject, view.Doubtful, warnings)
	case agent.Outside && complete:
		d.say(subject, view.Healthy, "no fault was found, though only the client knows the names of its own tools", "")
	case complete:
		d.say(subject, view.Healthy, "every tool and argument that they name exists", "")
	}
}

func (d *doctor) checkServer(ctx context.Context, agent *config.Agent, name string) ([]record.Tool, bool) {
	subject, server := fmt.Sprintf("Server %s of %s", name, agent.Name), agent.Servers[name]
	if folder := exposedFolder(d.settings, server); folder != "" && server.Sandbox == nil {
		d.say(subject, view.Doubtful, "it is given "+folder+", which holds Assent's own files, so a call could read .env or rewrite the rules",
			"Give it another folder, or add sandbox to its entry, which hides those files.")
	}
	alone := *agent
	alone.Servers = map[string]config.Server{name: server}
	tools, err := d.runner.Tools(ctx, &alone)
	var taskOnly []string
	if err == nil {
		taskOnly, err = d.runner.TaskOnlyTools(ctx, &alone)
	}
	if err != nil {
		d.say(subject, view.Unhealthy, err.Error(), serverFix(server, agent.Path, err))
		return nil, false
	}
	if len(taskOnly) > 0 {
		d.say(subject, view.Doubtful, "Assent does not support MCP tasks, so it leaves out what only runs as one: "+text.List(taskOnly),
			"To silence this, list such tools under the server's except key.")
	}
	missing := slices.DeleteFunc(slices.Clone(server.Only), func(wanted string) bool {
		full := name + "." + wanted
		return strings.ContainsAny(wanted, `*?[{\`) || !server.Admits(wanted) || slices.Contains(taskOnly, full) ||
			slices.ContainsFunc(tools, func(tool record.Tool) bool { return tool.Name == full })
	})
	listEveryName := fmt.Sprintf("Remove only and except for a moment, and `assent tools %s` lists every name.", agent.Name)
	switch {
	case len(missing) > 0:
		d.say(subject, view.Doubtful, fmt.Sprintf("only lists %s, which the server does not offer", text.List(missing)), listEveryName)
	case len(tools) > 0:
		d.say(subject, view.Healthy, text.Count(len(tools), "tool"), "")
	case server.Only != nil || server.Except != nil:
		d.say(subject, view.Doubtful, "its only or except key leaves no tools", listEveryName)
	default:
		d.say(subject, view.Doubtful, "it lists no tools that Assent can use", "Check that its entry turns them on, or remove it: Assent uses no resources or prompts.")
	}
	return tools, true
}

func serverFix(server config.Server, file string, err error) string {
	switch {
	case server.Sandbox != nil, strings.Contains(err.Error(), "assent login"):
		return "" // these errors hold their own fix
	case server.Command == "":
		return "Check its url and headers in " + file + "."
	case server.Command == "npx":
		return "Check that Node.js is installed, and try its command and args from " + file + " by hand."
	}
	return "Try its command and args from " + file + " by hand."
}
