package cli

import (
	"errors"
	"path/filepath"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/connect"
	"github.com/assent-bot/assent/cmd/internal/starter"
	"github.com/assent-bot/assent/config"
)

func init() { register(initCommand) }

func initCommand(sh *shell) *cobra.Command {
	var choices starter.Choices
	var outside starter.Outside
	cmd := &cobra.Command{
		Use: "init [DIR]", GroupID: setUp, Args: takes("[DIR]"),
		ValidArgsFunction: cobra.FixedCompletions(nil, cobra.ShellCompDirectiveFilterDirs),
		Short:             "Write a folder to start from",
		Long: "Write settings, a first agent and a few notes for it to tidy, here or in DIR. No file is ever overwritten.\n" +
			"With --outside, the agent is one that runs elsewhere, with rules for that client's tools. It can join a folder that has settings.",
		Example: "  assent init --owner you@example.com\n  assent init my-agents --owner U012AB3CD --channel '#approvals' --model openai/gpt-5.5\n" +
			"  assent init --outside claude --owner you@example.com",
		RunE: func(cmd *cobra.Command, args []string) error {
			dir := filepath.Dir(sh.configPath)
			if len(args) > 0 {
				dir = args[0]
			}
			if cmd.Flags().Changed("outside") {
				if cmd.Flags().Changed("model") {
					return usagef("an outside agent's client chooses its model; leave out --model")
				}
				outside.Choices = choices
				return sh.initOutside(dir, outside, cmd.Flags().Changed("owner"))
			}
			if cmd.Flags().Changed("name") {
				return usagef("--name goes with --outside")
			}
			files, err := starter.Files(choices)
			if err != nil {
				return badChoices(err)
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
	cmd.Flags().StringVar(&outside.Client, "outside", "", "write an agent that runs elsewhere, for claude, codex, gemini, or mcp for any other client")
	cmd.Flags().StringVar(&outside.Name, "name", starter.DefaultOutsideName, "the outside agent's name")
	_ = cmd.RegisterFlagCompletionFunc("outside", cobra.FixedCompletions(connect.Clients, cobra.ShellCompDirectiveNoFileComp)) // the flag exists
	return cmd
}

// badChoices words the faults of a file that was never written as faults of the flags.
func badChoices(err error) error {
	faults, ok := errors.AsType[config.Faults](err)
	if !ok {
		return err
	}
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
	secrets := "then fill in the Slack app's two tokens"
	if key := choices.KeyVariable(); key != "" {
		secrets += " and " + key
	}
	steps := [][2]string{
		{"assent manifest", "gives the link that creates the Slack app"},
		{"cp .env.example .env", secrets},
		{"assent doctor", "checks every connection"},
		{"assent serve &", "runs the daemon"},
		{"assent trigger tidy", "and a card arrives in Slack"},
	}
	if !ownerGiven {
		sh.printf("\nReplace %s with your Slack email, in assent.yaml and %s.\n", starter.SomeOwner, starter.AgentFile)
	}
	sh.showSteps(dir, steps)
	sh.printf("\nTo try it without Slack, leave those tokens empty and use `assent run tidy`.\n")
}

// showSteps prints commands to run in dir, each with a comment.
func (sh *shell) showSteps(dir string, steps [][2]string) {
	sh.printf("\nNext:\n")
	if filepath.Clean(dir) != "." {
		sh.printf("  cd %s\n", shellWord(dir))
	}
	width := 22
	for _, step := range steps {
		width = max(width, len(step[0]))
	}
	for _, step := range steps {
		sh.printf("  %-*s # %s\n", width, step[0], step[1])
	}
}

func shellWord(text string) string {
	if !strings.ContainsAny(text, " \t\n\"'\\$`&|;<>()*?[]#!{}") {
		return text
	}
	return "'" + strings.ReplaceAll(text, "'", `'\''`) + "'"
}
