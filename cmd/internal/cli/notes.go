package cli

import (
	"strings"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(notesCommand) }

func notesCommand(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "notes [AGENT]", GroupID: policy, Args: takes("[AGENT]"), ValidArgsFunction: sh.completeAgent,
		Short:   "List, add or remove what owners have asked agents to remember",
		Example: "  assent notes\n  assent notes add bea \"Initech is a customer\"\n  assent notes remove 5d41c02ab7e9",
	}
	cmd.AddCommand(&cobra.Command{
		Use: "add AGENT TEXT", Args: takesText("AGENT"), ValidArgsFunction: sh.completeAgent,
		Short: "Have every later run of an agent told something", Example: `  assent notes add bea "Initech is a customer"`,
		RunE: sh.changing(func(tx *store.Tx, a *app.App, args []string) (string, error) {
			if _, err := agentsNamed(a.Catalog, args); err != nil {
				return "", err
			}
			id, err := a.Gate.AddNote(tx, args[0], strings.Join(args[1:], " "), operator())
			return "Noted. To take it back: assent notes remove " + id, err
		}),
	}, &cobra.Command{
		Use: "remove ID", Args: takes("ID"), Short: "Make future runs no longer hear a note", Example: "  assent notes remove 5d41c02ab7e9",
		RunE: sh.changing(func(tx *store.Tx, a *app.App, args []string) (string, error) {
			for _, agent := range a.Catalog.Names() {
				if err := a.Gate.RemoveNote(tx, agent, args[0], operator()); !record.IsRefusal(err, record.NotFound) {
					return "Removed.", err
				}
			}
			return "", record.Refuse(record.NotFound, "There is no note %q; `assent notes` lists them", args[0])
		}),
	})
	return listing(sh, cmd, func(tx *store.Tx, a *app.App, args []string) ([]view.Note, error) {
		agents, err := agentsNamed(a.Catalog, args)
		notes := []view.Note{}
		for _, agent := range agents {
			notes = append(notes, a.Gate.Notes(tx, agent)...)
		}
		return notes, err
	}, func(notes []view.Note) {
		table(sh, "ID\tAGENT\tBY\tAT\tNOTE", "There is no note.", notes, func(n view.Note) []string {
			return []string{n.ID, n.Agent, n.By, clock(n.At), n.Text}
		})
	})
}
