package cli

import (
	"bufio"
	"context"
	"fmt"
	"maps"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/oauth"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(loginCommand, logoutCommand) }

func loginCommand(sh *shell) *cobra.Command {
	return &cobra.Command{
		Use: "login AGENT SERVER", GroupID: setUp, Args: takes("AGENT", "SERVER"), ValidArgsFunction: sh.completeLogin,
		Short: "Log an agent in to a server that takes OAuth",
		Long: "Print an address to open in a browser, on any machine, and store the tokens in Redis for every replica.\n" +
			"The account may have changed, so this ends the server's grants, and calls of runs that began earlier are not sent to it.",
		Example: "  assent login bea notion",
		RunE:    sh.connected(sh.login),
	}
}

func logoutCommand(sh *shell) *cobra.Command {
	return &cobra.Command{
		Use: "logout AGENT SERVER", GroupID: setUp, Args: takes("AGENT", "SERVER"), ValidArgsFunction: sh.completeLogin,
		Short:   "Remove an agent's login to a server, and end that server's grants",
		Example: "  assent logout bea notion",
		RunE:    sh.connected(sh.logout),
	}
}

func (sh *shell) login(cmd *cobra.Command, a *app.App, args []string) error {
	target, err := loginTarget(a.Catalog, args[0], args[1])
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(cmd.Context())
	defer cancel()
	login, err := target.Authorize(ctx, a.Store, sh.person(ctx))
	if err != nil {
		return fmt.Errorf("logging in to server %q: %w", target.Name, err)
	}
	var ended int
	if err := a.Store.Update(ctx, func(tx *store.Tx) (err error) {
		target.Save(tx, login)
		ended, err = endGrants(tx, a, target)
		return err
	}); err != nil {
		return fmt.Errorf("storing the login: %w", err)
	}
	sh.printf("%s is logged in to %s.%s\n", target.Agent, target.Name, grantsEnded(ended))
	if login.RefreshToken == "" && !login.Expires.IsZero() && !target.Unattended() {
		sh.notef("No refresh token came with it, so the login ends at %s. Some providers give one only for the scope offline_access, "+
			"and Google only with oauth: {params: {access_type: offline, prompt: consent}}.", clock(login.Expires))
	}
	return nil
}

// person is whoever is at the terminal. Nothing is read from them before they are shown the address.
func (sh *shell) person(ctx context.Context) oauth.Person {
	pasted := make(chan string)
	return oauth.Person{
		Pasted: pasted,
		Retry:  func(why error) { sh.notef("Still waiting: %v.", why) },
		Show: func(address string, scopes []string) {
			asked := ""
			if len(scopes) > 0 {
				asked = " It asks for " + view.OneLine(text.List(scopes)) + "."
			}
			sh.printf("Open this address in a browser, on any machine, and log in.%s\n\n  %s\n\n"+
				"If the browser then cannot connect, paste the address from its address bar here.\n", asked, view.OneLine(address))
			go sh.sendLines(ctx, pasted)
		},
	}
}

func (sh *shell) sendLines(ctx context.Context, to chan<- string) {
	for lines := bufio.NewScanner(sh.in); lines.Scan(); {
		if strings.TrimSpace(lines.Text()) == "" {
			continue
		}
		select {
		case to <- lines.Text():
		case <-ctx.Done():
			return
		}
	}
}

func (sh *shell) logout(cmd *cobra.Command, a *app.App, args []string) error {
	// A login outlives its server's entry, and can still be removed.
	target, unknown := loginTarget(a.Catalog, args[0], args[1])
	var login *record.Login
	var ended int
	err := a.Store.Update(cmd.Context(), func(tx *store.Tx) (err error) {
		login = target.Remove(tx)
		if login == nil {
			return unknown
		}
		ended, err = endGrants(tx, a, target)
		return err
	})
	switch {
	case err != nil:
		return err
	case login == nil:
		sh.printf("%s was not logged in to %s.\n", target.Agent, target.Name)
		return nil
	}
	sh.printf("%s is logged out of %s.%s\n", target.Agent, target.Name, grantsEnded(ended))
	if target.Unattended() {
		sh.notef("Its next run gets a new token, for as long as the entry has client credentials.")
	} else if err := target.Revoke(cmd.Context(), login); err != nil {
		sh.notef("The tokens are deleted here, but were not revoked: %s. Remove Assent from the account's connected apps too.", sh.mask(err.Error()))
	}
	return nil
}

// loginTarget finds a server that can take a login. Even with an error, the target has its names.
func loginTarget(catalog *config.Catalog, agentName, name string) (oauth.Target, error) {
	target := oauth.Target{Agent: agentName, Name: name}
	agent, err := catalog.Agent(agentName)
	if err != nil {
		return target, err
	}
	server, declared := agent.Servers[name]
	switch {
	case !declared && len(loginServers(agent)) == 0:
		return target, fmt.Errorf("%s has no server %q; add it, with its url, under servers in %s", agentName, name, agent.Path)
	case !declared:
		return target, fmt.Errorf("%s has no server %q; it can log in to %s", agentName, name, text.Join(loginServers(agent), "or"))
	case server.URL == "":
		return target, fmt.Errorf("server %q is started by a command, and only one with a url takes a login; give it its key under env", name)
	case !oauth.Applies(server):
		return target, fmt.Errorf("server %q has an Authorization header, or a user in its url; remove that from %s to log in", name, agent.Path)
	}
	target.Server = server
	return target, nil
}

func loginServers(agent *config.Agent) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(agent.Servers)), func(name string) bool { return !oauth.Applies(agent.Servers[name]) })
}

// endGrants revokes the live grants for a server's tools, and returns how many there were.
func endGrants(tx *store.Tx, a *app.App, target oauth.Target) (ended int, err error) {
	for _, grant := range view.Grants(tx, target.Agent, 0) {
		if !strings.HasPrefix(grant.Tool, target.Name+".") {
			continue
		}
		if err := a.Gate.RevokeGrant(tx, grant.ID, operator()); err != nil {
			return 0, err
		}
		ended++
	}
	return ended, nil
}

func grantsEnded(count int) string {
	if count == 0 {
		return ""
	}
	return " That ended " + text.Count(count, "grant") + "."
}

// completeLogin offers agents, and then the agent's servers that can take a login.
func (sh *shell) completeLogin(cmd *cobra.Command, args []string, typed string) ([]cobra.Completion, cobra.ShellCompDirective) {
	if settings, err := sh.settings(); err == nil && len(args) == 1 {
		if agent, err := config.OpenCatalog(settings).Agent(args[0]); err == nil {
			return loginServers(agent), cobra.ShellCompDirectiveNoFileComp
		}
	}
	return sh.completeAgent(cmd, args, typed)
}
