package grants

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/grants/internal/rule"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/view"
)

// Standings says what an agent's file does with each tool, and which arguments a yes would pin.
func (g *Gate) Standings(file *config.Agent, tools []record.Tool) []view.ToolStanding {
	a, standings := g.compile(file), []view.ToolStanding{}
	for _, tool := range tools {
		parameters := view.ToolParameters(tool.Schema)
		free := a.freeArguments(tool, parameters)
		for i := range parameters {
			parameters[i].Pinned = !slices.Contains(free, parameters[i].Name)
		}
		facts := a.policy.Facts(tool)
		standings = append(standings, view.ToolStanding{
			Name: tool.Name, Description: tool.Description, Arguments: parameters, Claims: tool.Claims,
			Verdict: a.policy.Standing(tool), Hidden: a.policy.Hidden(tool),
			Declared: facts.Reversibility != "" && facts.Reach != "" ||
				slices.ContainsFunc(file.Tools, func(entry config.ToolFacts) bool { return entry.Tool == tool.Name }),
		})
	}
	return standings
}

// freeArguments takes the scope of a call that gives every argument.
func (a *agent) freeArguments(tool record.Tool, parameters []view.ToolParameter) []string {
	sample := map[string]json.RawMessage{}
	for _, parameter := range parameters {
		if sample[parameter.Name] = json.RawMessage("0"); strings.Contains(parameter.Type, "string") {
			sample[parameter.Name] = json.RawMessage(`"text"`)
		}
	}
	encoded, _ := json.Marshal(sample) // both values are JSON
	args, err := rule.Parse(string(encoded))
	if err != nil { // names that differ only in case
		return nil
	}
	return a.policy.Scope(tool, args, a.masker, nil).Vary
}
