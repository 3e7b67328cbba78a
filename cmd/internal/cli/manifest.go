package cli

import (
	"encoding/json"
	"net/url"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/bot"
	"github.com/assent-bot/assent/config"
)

func init() { register(manifestCommand) }

const createApp = "https://api.slack.com/apps?new_app=1&manifest_json="

func manifestCommand(sh *shell) *cobra.Command {
	var address string
	cmd := &cobra.Command{
		Use: "manifest", GroupID: setUp, Args: takes(),
		Short: "Print the Slack app's manifest, and the link that creates the app",
		Long: "Print the Slack app's manifest, and the link that creates the app from it. With --json, print the manifest alone.\n" +
			"It asks only for the scopes that your owners and admins need, so print it again if you add the first email or user group.",
		Example: "  assent manifest\n  assent manifest --http https://assent.example.com",
		RunE: func(_ *cobra.Command, _ []string) error {
			requestURL, err := slackEndpoint(address)
			if err != nil {
				return err
			}
			settings, err := sh.settings()
			if err != nil {
				return err
			}
			catalog := config.OpenCatalog(settings)
			if len(catalog.Broken()) > 0 {
				sh.notef("Not every agent file loads, so scopes that its owners need may be missing. `assent validate` says why.")
			}
			return emit(sh, bot.Manifest(settings, catalog.Agents(), requestURL), func(manifest json.RawMessage) {
				sh.showManifest(manifest, requestURL != "")
			})
		},
	}
	cmd.Flags().StringVar(&address, "http", "", "have Slack deliver to this public `URL`, instead of over Socket Mode; with no path, /slack is added")
	sh.jsonFlag(cmd)
	return cmd
}

func slackEndpoint(address string) (string, error) {
	if address == "" {
		return "", nil
	}
	u, err := url.Parse(address)
	if err != nil || u.Scheme != "https" || u.Hostname() == "" {
		return "", usagef("--http needs the public https address of serve, such as https://assent.example.com")
	}
	if strings.Trim(u.Path, "/") == "" {
		u.Path = "/slack"
	}
	return u.String(), nil
}

func (sh *shell) showManifest(manifest json.RawMessage, overHTTP bool) {
	indented, _ := json.MarshalIndent(manifest, "", "  ") // it is JSON already
	link := createApp + strings.ReplaceAll(url.QueryEscape(string(manifest)), "+", "%20")
	sh.printf("%s\n\n1. Open this link, pick your workspace and create the app:\n\n%s\n\n", indented, link)
	sh.printf("2. Under Install App, install it. Its Bot User OAuth Token (xoxb-) is SLACK_BOT_TOKEN in .env.\n")
	if overHTTP {
		sh.printf("3. Under Basic Information, its Signing Secret is SLACK_SIGNING_SECRET. Leave SLACK_APP_TOKEN empty.\n" +
			"   Once serve is running, verify the Request URL under Event Subscriptions.\n")
	} else {
		sh.printf("3. Under Basic Information, generate an App-Level Token (xapp-) with the scope connections:write. It is SLACK_APP_TOKEN.\n")
	}
	sh.printf("4. If an agent has a channel or a report_channel, type /invite @assent there. Then run `assent doctor`.\n")
}
