package cli

import (
	"log/slog"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/agents"
	"github.com/assent-bot/assent/cmd/internal/starter"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/grants"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(toolsCommand) }

// toolbox is what tools found.
type toolbox struct {
	Tools []view.ToolStanding `json:"tools"`
	Draft string              `json:"draft"` // it starts with the tools key only if the file has no entry under one
}

func toolsCommand(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "tools AGENT", GroupID: setUp, Args: takes("AGENT"), ValidArgsFunction: sh.completeAgent,
		Short: "List an agent's tools and what happens to their calls, and draft their facts",
		Long: "Start an agent's servers, and list each tool's arguments, its verdict, and what a grant or a learned rule would pin.\n" +
			"Then draft the facts of the tools that the file does not describe. No tool is called, and Redis is not needed.",
		Example: "  assent tools bea",
		RunE: func(cmd *cobra.Command, args []string) error {
			settings, err := sh.settings()
			if err != nil {
				return err
			}
			catalog := config.OpenCatalog(settings)
			agent, err := catalog.Agent(args[0])
			if err != nil {
				return err
			}
			gate := grants.New(nil, settings, catalog)
			sh.masking = gate.MaskAll
			runner := agents.New(nil, gate, settings, catalog, slog.New(slog.DiscardHandler))
			defer runner.Close()
			tools, err := runner.Tools(cmd.Context(), agent)
			if err != nil {
				return err
			}
			found := toolbox{Tools: gate.Standings(agent, tools)}
			if found.Draft = starter.Draft(found.Tools); found.Draft != "" && len(agent.Tools) == 0 {
				found.Draft = "tools:\n" + found.Draft
			}
			return emit(sh, found, func(found toolbox) { sh.showToolbox(agent, found) })
		},
	}
	sh.jsonFlag(cmd)
	return cmd
}

func (sh *shell) showToolbox(agent *config.Agent, found toolbox) {
	for _, tool := range found.Tools {
		sh.showTool(tool)
	}
	where := "to " + agent.Path
	if len(agent.Tools) > 0 {
		where = "under tools: in " + agent.Path
	}
	switch {
	case len(found.Tools) == 0:
		sh.printf("%s has no tools. Add an MCP server under servers in %s.\n", agent.Name, agent.Path)
	case found.Draft == "":
		sh.printf("The file describes every tool that the model is offered.\n")
	default:
		sh.printf("# A draft to add %s.\n# It rests on the servers' own claims, and a private read runs without asking, so check each line.\n%s", where, found.Draft)
	}
}

func (sh *shell) showTool(tool view.ToolStanding) {
	if sh.printf("%s: %s", view.OneLine(tool.Name), tool.Verdict); tool.Hidden {
		sh.printf(", so the model is not offered it")
	}
	sh.printf("\n")
	var arguments, pinned, free []string
	for _, argument := range tool.Arguments {
		kind := argument.Type
		if !argument.Required {
			kind += ", optional"
		}
		if arguments = append(arguments, argument.Name+" ("+kind+")"); argument.Pinned {
			pinned = append(pinned, argument.Name)
		} else {
			free = append(free, argument.Name)
		}
	}
	for _, line := range [][2]string{
		{"says", text.Cut(sh.mask(strings.Join(strings.Fields(tool.Description), " ")), 100)},
		{"takes", strings.Join(arguments, ", ")}, {"pinned", strings.Join(pinned, ", ")}, {"may vary", strings.Join(free, ", ")},
	} {
		if line[1] != "" {
			sh.printf("  %-9s %s\n", line[0]+":", view.OneLine(line[1]))
		}
	}
	sh.printf("\n")
}
