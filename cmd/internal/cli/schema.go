package cli

import (
	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/config"
)

func init() { register(schemaCommand) }

func schemaCommand(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "schema", GroupID: setUp, Args: takes(),
		Short:   "Print the JSON Schema of agent files, for editors",
		Long:    "Print the JSON Schema of agent files. An editor finds it from this first line in the file:\n\n  # yaml-language-server: $schema=../agent.schema.json",
		Example: "  assent schema > agent.schema.json",
		RunE: func(*cobra.Command, []string) error {
			schema, err := config.AgentSchema()
			if err == nil {
				_, err = sh.out.Write(schema)
			}
			return err
		},
	}
	cmd.Flags().Bool("json", false, "print JSON, as it always does")
	return cmd
}
