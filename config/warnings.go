package config

import (
	"fmt"
	"maps"
	"reflect"
	"slices"

	"github.com/assent-bot/assent/internal/text"
)

// Warnings lists what loaded from the settings file and .env, but is probably not meant.
func (s *Settings) Warnings() Faults { return s.warnings }

// Warnings lists what loaded from an agent's file but is probably not meant, in the file's order.
// The agent need not be one of the catalog's. Gate.Warnings covers its rules.
func (c *Catalog) Warnings(agent *Agent) Faults {
	warnings := slices.Clone(agent.warnings)
	for _, name := range slices.Sorted(maps.Keys(agent.Servers)) {
		if others := c.sharers(agent, agent.Servers[name]); len(others) > 0 {
			warnings = append(warnings, Fault{agent.Path, agent.serverLines[name], fmt.Sprintf(
				"%s: this server is shared with %s, so one agent's call can land on what another has open; "+
					"write stateful: true for a browser or the like, or stateful: false if it keeps nothing between calls", name, someOf(others))})
		}
	}
	slices.SortStableFunc(warnings, func(a, b Fault) int { return a.Line - b.Line })
	return warnings
}

// sharers names the other agents that use the same process or session, unless the file has said whether that matters.
func (c *Catalog) sharers(agent *Agent, server Server) (names []string) {
	if server.Stateful != nil || server.OAuth != nil {
		return nil
	}
	for _, other := range c.Agents() {
		if other.Name != agent.Name && slices.ContainsFunc(slices.Collect(maps.Values(other.Servers)), server.sharesWith) {
			names = append(names, other.Name)
		}
	}
	return names
}

func (s Server) sharesWith(other Server) bool {
	return s.Command == other.Command && s.URL == other.URL && (other.Stateful == nil || !*other.Stateful) &&
		reflect.DeepEqual(s.connection(), other.connection())
}

// connection is the entry without the keys that agents which share a server may differ in.
func (s Server) connection() Server {
	s.Only, s.Except, s.Timeout, s.TrustAnnotations, s.Reach, s.Stateful = nil, nil, 0, false, "", nil
	return s
}

func someOf(names []string) string {
	const shown = 3
	if len(names) > shown {
		names = append(names[:shown], text.Count(len(names)-shown, "other agent"))
	}
	return text.List(names)
}
