package cli

import (
	"os"
	"regexp"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/cmd/internal/starter"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(toolsCommand) }

// toolbox is what tools found.
type toolbox struct {
	Tools []view.ToolStanding `json:"tools"`
	Draft string              `json:"draft"` // it starts with the tools key only if the file has none, and likewise holds a rules key
	// DraftRules goes at the end of the rules that the file has.
	DraftRules string   `json:"draft_rules,omitempty"`
	Notes      []string `json:"notes,omitempty"`
	StillAsk   int      `json:"still_ask"` // once the draft is pasted
	Offered    int      `json:"offered"`
}

// These find a key that has nothing under it yet.
var (
	toolsKey = regexp.MustCompile(`(?m)^tools:`)
	rulesKey = regexp.MustCompile(`(?m)^rules:`)
)

func toolsCommand(sh *shell) *cobra.Command {
	var full bool
	cmd := &cobra.Command{
		Use: "tools AGENT", GroupID: setUp, Args: takes("AGENT"), ValidArgsFunction: sh.completeAgent,
		Short: "List an agent's tools and what happens to their calls, and draft a block that frees the reads",
		Long: "Start an agent's servers, and list each tool's arguments, its verdict, and what a grant or a learned rule would pin.\n" +
			"Then draft the lines that let its reads run without asking. No tool is called, and Redis is needed only for a server's login.",
		Example: "  assent tools bea\n  assent tools bea --full",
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
			gate := gate.New(nil, settings, catalog)
			sh.masking = gate.MaskAll
			runner, closeRunner := app.OpenRunner(cmd.Context(), settings, catalog, agent)
			defer closeRunner()
			tools, err := runner.Tools(cmd.Context(), agent)
			if err != nil {
				return err
			}
			found, err := newToolbox(gate, agent, tools, full)
			if err != nil {
				return err
			}
			return emit(sh, found, func(found toolbox) { sh.showToolbox(agent, found) })
		},
	}
	cmd.Flags().BoolVar(&full, "full", false, "also draft a title, objects, secrets and a preview for each tool that still asks")
	sh.jsonFlag(cmd)
	return cmd
}

func newToolbox(gate *gate.Gate, agent *config.Agent, tools []record.Tool, full bool) (toolbox, error) {
	file, err := os.ReadFile(agent.Path)
	if err != nil {
		return toolbox{}, err
	}
	found := toolbox{Tools: gate.Standings(agent, tools)}
	draft := starter.NewDraft(agent, found.Tools, full)
	found.Draft, found.Notes = draft.Tools, draft.Notes
	if found.Draft != "" && len(agent.Tools) == 0 && !toolsKey.Match(file) {
		found.Draft = "tools:\n" + found.Draft
	}
	if draft.Rules != "" && len(agent.Rules) == 0 && !rulesKey.Match(file) {
		found.Draft += "rules:\n" + draft.Rules
	} else {
		found.DraftRules = draft.Rules
	}
	for _, tool := range gate.Standings(draft.Pasted, tools) {
		if !tool.Hidden {
			found.Offered++
		}
		if tool.Asks {
			found.StillAsk++
		}
	}
	return found, nil
}

// showToolbox writes all that follows the tools as YAML, so that its comments can be pasted along.
func (sh *shell) showToolbox(agent *config.Agent, found toolbox) {
	if len(found.Tools) == 0 {
		sh.printf("%s has no tools. Add an MCP server under servers in %s.\n", agent.Name, agent.Path)
		return
	}
	for _, tool := range found.Tools {
		sh.showTool(tool)
	}
	where, outcome := "under tools: in", "With this draft,"
	if strings.HasPrefix(found.Draft, "tools:") {
		where = "to"
	}
	if found.Draft == "" {
		outcome = "There is nothing to draft:"
	} else {
		sh.printf("# A draft to add %s %s. A read runs without asking, so check each line.\n%s", where, agent.Path, found.Draft)
	}
	if found.DraftRules != "" {
		sh.printf("# Add these at the end of rules:\n%s", found.DraftRules)
	}
	for _, note := range found.Notes {
		sh.printf("# %s\n", note)
	}
	sh.printf("# %s %d of %d still ask.\n", outcome, found.StillAsk, found.Offered)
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
		arguments = append(arguments, argument.Name+" ("+kind+")")
		if argument.Pinned {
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
