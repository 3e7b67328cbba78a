package cli

import (
	"errors"
	"fmt"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/starter"
	"github.com/assent-bot/assent/config"
)

func init() { register(initCommand) }

func initCommand(sh *shell) *cobra.Command {
	var choices starter.Choices
	cmd := &cobra.Command{
		Use: "init [DIR]", GroupID: setUp, Args: takes("[DIR]"),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		Short:             "Write a folder to start from",
		Long:              "Write settings, a first agent and a few notes for it to tidy, here or in DIR. No file is ever overwritten.",
		Example:           "  assent init --owner you@example.com\n  assent init my-agents --owner U012AB3CD --channel '#approvals' --model openai/gpt-5.5",
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := filepath.Dir(sh.configPath)
			if len(args) > 0 {
				dir = args[0]
			}
			files, err := starter.Files(choices)
			if faults, ok := errors.AsType[config.Faults](err); ok {
				return badChoices(faults)
			} else if err != nil {
				return err
			}
			if err := starter.Write(dir, files); err != nil {
				return err
			}
			sh.showWritten(dir, files)
			sh.showNextSteps(dir, choices, cmd.Flags().Changed("owner"))
			return nil
		},
	}
	cmd.Flags().StringVar(&choices.Owner, "owner", starter.SomeOwner, "who answers asks and accepts rules: the email or member id of a Slack account")
	cmd.Flags().StringVar(&choices.Model, "model", starter.DefaultModel, "PROVIDER/MODEL, from anthropic, openai, gemini, ollama, or local for a server at 127.0.0.1:8080")
	cmd.Flags().StringVar(&choices.Channel, "channel", "", "where cards go, as an id or '#name' (default: a direct message)")
	return cmd
}

// badChoices words the faults of a file that was never written as faults of the flags.
func badChoices(faults config.Faults) error {
	asFlag := strings.NewReplacer("owners", "--owner", "model", "--model", "channel", "--channel")
	var lines []string
	for _, fault := range faults {
		key, message, _ := strings.Cut(fault.Message, ": ")
		lines = append(lines, asFlag.Replace(key)+": "+message)
	}
	return usagef("%s", strings.Join(lines, "\n"))
}

func (sh *shell) showWritten(dir string, files []starter.File) {
	for _, file := range files {
		switch path := filepath.Join(dir, file.Path); {
		case !file.Kept:
			sh.printf("Wrote %s\n", path)
		case file.Path == ".gitignore":
			sh.printf("Kept your %s; see that it lists .env and .assent/\n", path)
		default:
			sh.printf("Kept your %s\n", path)
		}
	}
}

func (sh *shell) showNextSteps(dir string, choices starter.Choices, ownerGiven bool) {
	var steps [][2]string
	if filepath.Clean(dir) != "." {
		steps = append(steps, [2]string{"cd " + shellWord(dir), ""})
	}
	secrets := "then fill in the Slack app's two tokens"
	if key := choices.KeyVariable(); key != "" {
		secrets += " and " + key
	}
	steps = append(steps, [][2]string{
		{"assent manifest", "gives the link that creates the Slack app"},
		{"cp .env.example .env", secrets},
		{"assent doctor", "checks every connection"},
		{"assent serve &", "runs the daemon"},
		{"assent trigger tidy", "and a card arrives in Slack"},
	}...)
	if !ownerGiven {
		sh.printf("\nReplace %s with your Slack email, in assent.yaml and %s.\n", starter.SomeOwner, starter.AgentFile)
	}
	sh.printf("\nNext:\n")
	for _, step := range steps {
		if step[1] != "" {
			step[0] = fmt.Sprintf("%-22s # %s", step[0], step[1])
		}
		sh.printf("  %s\n", step[0])
	}
	sh.printf("\nTo try it without Slack, leave those tokens empty and use `assent run tidy`.\n")
}

func shellWord(text string) string {
	if !strings.ContainsAny(text, " \t\n\"'\\$`&|;<>()*?[]#!{}") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
