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
	if warnings := d.gate.Warnings(agent, tools); len(warnings) > 0 {
		d.faults(subject, view.Doubtful, warnings)
	} else if complete {
		d.say(subject, view.Healthy, "every tool and argument that they name exists", "")
	}
}

func (d *doctor) checkServer(ctx context.Context, agent *config.Agent, name string) ([]record.Tool, bool) {
	subject, server := fmt.Sprintf("Server %s of %s", name, agent.Name), agent.Servers[name]
	alone := *agent
	alone.Servers = map[string]config.Server{name: server}
	tools, err := d.runner.Tools(ctx, &alone)
	if err != nil {
		d.say(subject, view.Unhealthy, err.Error(), serverFix(server, agent.Path))
		return nil, false
	}
	missing := slices.DeleteFunc(slices.Clone(server.Only), func(wanted string) bool {
		return strings.ContainsAny(wanted, `*?[{\`) || slices.ContainsFunc(tools, func(tool record.Tool) bool { return tool.Name == name+"."+wanted })
	})
	if len(missing) > 0 {
		d.say(subject, view.Doubtful, fmt.Sprintf("only lists %s, which the server does not offer", text.List(missing)),
			fmt.Sprintf("Remove only for a moment, and `assent tools %s` lists every name.", agent.Name))
	} else {
		d.say(subject, view.Healthy, text.Count(len(tools), "tool"), "")
	}
	return tools, true
}

func serverFix(server config.Server, file string) string {
	switch server.Command {
	case "":
		return "Check its url and headers in " + file + "."
	case "npx":
		return "Check that Node.js is installed, and try its command and args from " + file + " by hand."
	}
	return "Try its command and args from " + file + " by hand."
}
