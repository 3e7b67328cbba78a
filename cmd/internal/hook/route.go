package hook

import (
	"context"
	"slices"
	"strings"

	"github.com/assent-bot/assent/cmd/internal/caller"
)

// routed reports whether a call goes to the agent's own MCP route, which the client knows as server. In doubt it does not.
func (c Client) routed(ctx context.Context, connection caller.Connection, server string, e event) bool {
	if c.namesServers {
		return server != "" && e.MCP.Server == server && e.MCP.URL == connection.MCPRoute()
	}
	tool, ok := toolOf(server, e.Tool)
	if !ok {
		return false
	}
	// The tools of a server named SERVER__OTHER begin the same way. The route's go on with one of the agent's servers.
	agent, err := connection.Check(ctx)
	return err == nil && slices.ContainsFunc(agent.Servers, func(name string) bool {
		return strings.HasPrefix(tool, name+"__") || strings.HasPrefix(tool, strings.ReplaceAll(name, "-", "_")+"__") // as Codex spells it
	})
}

// toolOf reads the TOOL in mcp__SERVER__TOOL.
func toolOf(server, name string) (tool string, ok bool) {
	tool, ok = strings.CutPrefix(name, "mcp__"+server+"__")
	return tool, ok && server != ""
}
