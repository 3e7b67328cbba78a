package gate

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/view"
)

// Standings says what an agent's file does with each tool, and which arguments a yes would pin.
func (g *Gate) Standings(file *config.Agent, tools []record.Tool) []view.ToolStanding {
	a, standings := g.compile(file), []view.ToolStanding{}
	for _, tool := range tools {
		standings = append(standings, a.standing(tool))
	}
	return standings
}

func (a *agent) standing(tool record.Tool) view.ToolStanding {
	parameters := view.ToolParameters(tool.Schema)
	free := a.freeArguments(tool, parameters)
	for i := range parameters {
		parameters[i].Pinned = !slices.Contains(free, parameters[i].Name)
	}
	facts, written := a.policy.Facts(tool), a.policy.Facts(record.Tool{Name: tool.Name})
	named := slices.ContainsFunc(a.Tools, func(entry config.ToolFacts) bool { return entry.Tool == tool.Name })
	noArguments, _ := rule.Parse("{}") // which always parses
	plain, verdict := a.policy.Judge(tool, noArguments), a.policy.Standing(tool)
	asksByDefault := strings.HasPrefix(verdict, string(config.Ask)) || strings.HasPrefix(verdict, string(config.AlwaysAsk))
	return view.ToolStanding{
		Name: tool.Name, Description: tool.Description, Arguments: parameters, Claims: tool.Claims, Schema: tool.Schema,
		Verdict: verdict, Hidden: a.policy.Hidden(tool), Asks: asksByDefault && plain.Action != config.Allow,
		Declared: named || facts.Reversibility != "" && facts.Reach != "",
		InFile: view.ToolInFile{
			Reversibility: string(written.Reversibility), Reach: string(written.Reach),
			Named: named, Ruled: plain.Rule != nil && len(plain.Rule.When) == 0,
		},
	}
}

// freeArguments takes the scope of a call that gives every argument.
func (a *agent) freeArguments(tool record.Tool, parameters []view.ToolParameter) []string {
	sample := map[string]json.RawMessage{}
	for _, parameter := range parameters {
		sample[parameter.Name] = json.RawMessage("0")
		if strings.Contains(parameter.Type, "string") {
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
