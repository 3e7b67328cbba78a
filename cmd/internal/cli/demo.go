package cli

import (
	"log/slog"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/demo"
)

func init() { register(demoCommand) }

func demoCommand(sh *shell) *cobra.Command {
	options := demo.Options{Pause: 5 * time.Second}
	cmd := &cobra.Command{
		Use: "demo", GroupID: setUp, Args: takes(),
		Short: "Try the whole product, with a local Slack page and no accounts",
		Long: "Run the real daemon on made-up mail in a scratch folder, and answer its asks on a local stand-in for Slack.\n" +
			"The model is a script. Your agents, Slack and Redis are left alone, and nothing is kept.\n" +
			"With --model your settings are read, for the provider's address and key only.",
		Example: "  assent demo\n  assent demo --auto\n  assent demo --model anthropic/claude-sonnet-5-5",
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := sh.findProvider(&options); err != nil {
				return err
			}
			options.Out, options.Log = sh.out, slog.NewTextHandler(sh.errs, &slog.HandlerOptions{Level: slog.LevelError})
			return demo.Run(cmd.Context(), options)
		},
	}
	cmd.Flags().BoolVar(&options.Auto, "auto", false, "play the owner and the admin, print the story, and exit 1 if it goes wrong")
	cmd.Flags().StringVar(&options.Model, "model", "", "use a real model, as `PROVIDER/NAME`, in place of the script")
	return cmd
}

func (sh *shell) findProvider(options *demo.Options) (err error) {
	if options.Model == "" {
		return nil
	}
	provider, name, _ := strings.Cut(options.Model, "/")
	if name == "" {
		return usagef("--model %q is not PROVIDER/NAME; write it like anthropic/claude-sonnet-5-5", options.Model)
	}
	if options.Providers, err = sh.settings(); err != nil {
		return err
	}
	if _, known := options.Providers.Providers[provider]; !known {
		return usagef("there is no provider %q; use anthropic, openai, gemini or ollama, or add it under providers in assent.yaml", provider)
	}
	return nil
}
