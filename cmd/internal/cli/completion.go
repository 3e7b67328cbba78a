package cli

import "github.com/spf13/cobra"

var completionExamples = map[string]string{
	"bash":       "  source <(assent completion bash)",
	"zsh":        "  source <(assent completion zsh)",
	"fish":       "  assent completion fish | source",
	"powershell": "  assent completion powershell | Out-String | Invoke-Expression",
}

// addBuiltIns adds Cobra's help and completion commands now, so that they have examples and exit codes like the rest.
func addBuiltIns(root *cobra.Command) {
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "help":
			cmd.Example = "  assent help doctor"
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		case "completion":
			cmd.Short, cmd.Example = "Print the completion script for a shell", completionExamples["bash"]
			cmd.RunE = func(*cobra.Command, []string) error { return usagef("name a shell: bash, zsh, fish or powershell") }
			for _, shell := range cmd.Commands() {
				shell.Example = completionExamples[shell.Name()]
			}
		}
	}
}
