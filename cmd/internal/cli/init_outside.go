package cli

import (
	"fmt"
	"regexp"
	"slices"

	"github.com/assent-bot/assent/cmd/internal/connect"
	"github.com/assent-bot/assent/cmd/internal/starter"
	"github.com/assent-bot/assent/internal/text"
)

func (sh *shell) initOutside(dir string, agent starter.Outside, ownerGiven bool) error {
	if !slices.Contains(connect.Clients, agent.Client) {
		return usagef("--outside: there are no rules for %q; name %s", agent.Client, text.Join(connect.Clients, "or"))
	}
	if !regexp.MustCompile(`^[A-Za-z0-9_-]{1,64}$`).MatchString(agent.Name) {
		return usagef("--name: %.80q cannot be a name; use up to 64 letters, digits, _ and -", agent.Name)
	}
	files, err := agent.Files()
	if err != nil {
		return badChoices(err)
	}
	if files, err = agent.Write(dir, files); err != nil {
		return err
	}
	sh.showWritten(dir, files)
	wrote := func(path string) bool {
		return slices.ContainsFunc(files, func(file starter.File) bool { return file.Path == path && !file.Kept })
	}
	if !ownerGiven {
		sh.printf("\nReplace %s with your Slack email, in the files above.\n", starter.SomeOwner)
	}
	if !wrote(".env") {
		sh.printf("\nAdd the agent's token to .env:\n  %s\n", agent.TokenLine())
	}
	steps := [][2]string{{"assent serve &", "or restart it, since it reads .env only when it starts"}}
	if wrote("assent.yaml") {
		steps = [][2]string{{"assent manifest", "gives the link that creates the Slack app, whose two tokens go in .env"}, {"assent serve &", "runs the daemon"}}
	}
	command, script := fmt.Sprintf("assent connect %s %s", agent.Name, agent.Client), fmt.Sprintf("~/%s-%s.sh", agent.Client, agent.Name)
	if agent.Client == "mcp" {
		steps = append(steps, [2]string{command, "prints the entry for your client, once the agent has servers"})
	} else {
		steps = append(steps,
			[2]string{command + " --with-token > " + script, "saves a script that starts the client"},
			[2]string{"sh " + script + " " + connect.PromptArguments(agent.Client), "run this in your project, and a card arrives in Slack"})
	}
	sh.showSteps(dir, steps)
	sh.printf("\nTo try it without Slack, leave its tokens empty and answer with `assent asks` and `assent approve`.\n")
	return nil
}
