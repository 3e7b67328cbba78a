package cli

import (
	"fmt"
	"path/filepath"
	"strings"

	"github.com/rogpeppe/go-internal/diff"
	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(rulesCommand) }

func rulesCommand(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "rules [AGENT]", GroupID: policy, Args: takes("[AGENT]"), ValidArgsFunction: sh.completeAgent,
		Short:   "List or revoke the rules that admins have accepted",
		Example: "  assent rules\n  assent rules --patch | git apply --allow-empty\n  assent rules revoke p4q7r2st5uvw",
	}
	cmd.AddCommand(&cobra.Command{
		Use: "revoke ID", Args: takes("ID"), Short: "End an accepted rule, and take it out of the agent's file", Example: "  assent rules revoke p4q7r2st5uvw",
		RunE: sh.connected(func(cmd *cobra.Command, a *app.App, args []string) error {
			id, _, _ := strings.Cut(args[0], ".")
			if err := a.Gate.RevokeRule(cmd.Context(), id, operator()); err != nil {
				return err
			}
			after, err := store.Read(cmd.Context(), a.Store, func(tx *store.Tx) string { return a.Gate.AfterRevoke(tx, id) })
			if err != nil {
				return fmt.Errorf("the rule is revoked, but what else allows its calls could not be read: %w", err)
			}
			sh.printf("Revoked. %s\n", view.OneLine(after))
			return nil
		}),
	})
	listing(sh, cmd, func(tx *store.Tx, a *app.App, args []string) ([]view.Rule, error) {
		agents, err := agentsNamed(a.Catalog, args)
		rules := []view.Rule{}
		for _, agent := range agents {
			rules = append(rules, a.Gate.Rules(tx, agent)...)
		}
		return rules, err
	}, func(rules []view.Rule) {
		for _, rule := range rules {
			if rule.Revoked {
				sh.printf("Rule %s of %s: revoked, but still %s\n  Revoked by %s on %s. It allows nothing; delete these lines:\n", rule.ID, rule.Agent, rule.Where(), rule.By, clock(rule.At))
			} else {
				sh.printf("Rule %s of %s: used %s, kept %s\n  Accepted by %s on %s\n", rule.ID, rule.Agent, text.Count(rule.Uses, "time"), rule.Where(), rule.By, clock(rule.At))
			}
			if rule.Problem != "" && len(rule.FileLines) == 0 {
				sh.printf("  The file was not written: %s. Commit these lines:\n", rule.Problem)
			}
			sh.printf("  %s\n", view.Visible(strings.Join(rule.Lines, "\n  ")))
		}
		if len(rules) == 0 {
			sh.printf("No rule has been accepted.\n")
		}
	})
	patch, list := cmd.Flags().Bool("patch", false, "print a diff that brings the agent files up to date with accepted and revoked rules"), cmd.RunE
	cmd.MarkFlagsMutuallyExclusive("patch", "json")
	cmd.RunE = func(cmd *cobra.Command, args []string) error {
		if *patch {
			return sh.connected(sh.printPatch)(cmd, args)
		}
		return list(cmd, args)
	}
	return cmd
}

func (sh *shell) printPatch(cmd *cobra.Command, a *app.App, args []string) error {
	agents, err := agentsNamed(a.Catalog, args)
	if err != nil {
		return err
	}
	var patch []byte
	for _, agent := range agents {
		path, old, changed, err := a.Gate.UpToDate(cmd.Context(), agent)
		if err != nil {
			return fmt.Errorf("no patch was made, because of %s: %w", agent, err)
		}
		if inside, err := filepath.Rel(a.Settings.Dir, path); err == nil {
			path = filepath.ToSlash(inside)
		}
		patch = append(patch, diff.Diff("a/"+path, old, "b/"+path, changed)...)
	}
	if len(patch) == 0 {
		sh.notef("The agent files are up to date.")
	}
	_, err = sh.out.Write(patch)
	return err
}
