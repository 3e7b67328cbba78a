package cli

import (
	"errors"
	"io/fs"
	"maps"
	"os"
	"path/filepath"
	"slices"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/text"
)

func init() { register(validateCommand) }

// validation is what validate found.
type validation struct {
	Agents   []string  `json:"agents"` // those that load
	Errors   []finding `json:"errors"`
	Warnings []finding `json:"warnings"`
}

type finding struct {
	File    string `json:"file,omitempty"`
	Line    int    `json:"line,omitempty"`
	Message string `json:"message"`
}

func (f finding) String() string {
	if f.File == "" {
		return f.Message
	}
	return config.Faults{config.Fault(f)}.Error()
}

func findings(err error) []finding {
	faults, ok := errors.AsType[config.Faults](err)
	if !ok {
		return []finding{{Message: err.Error()}}
	}
	var all []finding
	for _, fault := range faults {
		all = append(all, finding(fault))
	}
	return all
}

func validateCommand(sh *shell) *cobra.Command {
	var noEnv bool
	cmd := &cobra.Command{
		Use: "validate [FILE...]", GroupID: setUp,
		ValidArgsFunction: cobra.FixedCompletions([]string{"yaml", "yml"}, cobra.ShellCompDirectiveFilterFileExt),
		Short:             "Check the settings and every agent file, offline",
		Long: "Check the settings and every agent file, or only the agent files that you name. Nothing is started.\n" +
			"Errors exit 1. Warnings, about what is legal but probably not meant, do not.",
		Example: "  assent validate\n  assent validate agents/bea.yaml\n  assent validate --no-env",
		RunE: func(_ *cobra.Command, files []string) error {
			load := config.LoadSettings
			if noEnv {
				load = config.LoadSettingsWithoutEnv
			}
			found := sh.validate(load, files)
			if err := emit(sh, found, sh.showValidation); err != nil || len(found.Errors) == 0 {
				return err
			}
			return exitCode(1)
		},
	}
	sh.jsonFlag(cmd)
	cmd.Flags().BoolVar(&noEnv, "no-env", false, "pass over values that need an unset variable, as in CI")
	return cmd
}

func (sh *shell) validate(load func(string) (*config.Settings, error), files []string) validation {
	found := validation{Agents: []string{}, Errors: []finding{}, Warnings: []finding{}}
	settings, err := load(sh.configPath)
	if err != nil {
		found.Errors = findings(err)
		return found
	}
	found.Warnings = append(found.Warnings, findings(settings.Warnings())...)
	catalog := config.OpenCatalog(settings)
	agents, broken := catalog.Agents(), catalog.Broken()
	if len(files) > 0 {
		agents, broken = nil, map[string]error{}
	}
	for _, file := range files {
		if agent, err := config.LoadAgent(file, settings); err != nil {
			broken[file] = err
		} else {
			agents = append(agents, agent)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(broken)) {
		found.Errors = append(found.Errors, findings(broken[name])...)
	}
	gate := gate.New(nil, settings, catalog)
	found.Warnings = append(found.Warnings, findings(gate.SharedWarnings())...)
	for _, agent := range agents {
		if faults := gate.Faults(agent, nil); len(faults) > 0 {
			found.Errors = append(found.Errors, findings(faults)...)
		} else {
			found.Agents = append(found.Agents, agent.Name)
		}
		found.Warnings = append(found.Warnings, findings(append(catalog.Warnings(agent), gate.Warnings(agent, nil)...))...)
	}
	if len(files) == 0 {
		found.Warnings = append(found.Warnings, savedAsText(settings.AgentsDir)...)
	}
	if len(agents)+len(broken) == 0 {
		found.Warnings = append(found.Warnings, finding{File: settings.AgentsDir, Message: "there is no agent file here; `assent init` writes one"})
	}
	if len(settings.Admins) == 0 && slices.ContainsFunc(agents, func(agent *config.Agent) bool { return agent.ProposeAfter > 0 }) {
		found.Warnings = append(found.Warnings, finding{Message: "no admins are set, so proposed rules wait in `assent proposals`; list admins in the settings to get them in Slack"})
	}
	return found
}

// savedAsText finds agent files to whose names an editor has added .txt.
func savedAsText(dir string) (warnings []finding) {
	names, _ := fs.Glob(os.DirFS(dir), "*.y*ml.txt")
	for _, name := range names {
		warnings = append(warnings, finding{File: filepath.Join(dir, name), Message: "is not read under this name; take .txt off its end"})
	}
	return warnings
}

func (sh *shell) showValidation(found validation) {
	for _, problem := range found.Errors {
		sh.printf("error: %s\n", problem)
	}
	for _, problem := range found.Warnings {
		sh.printf("warning: %s\n", problem)
	}
	sh.printf("%s valid, %s, %s.\n", text.Count(len(found.Agents), "agent"), text.Count(len(found.Errors), "error"), text.Count(len(found.Warnings), "warning"))
}
