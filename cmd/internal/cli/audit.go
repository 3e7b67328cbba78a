package cli

import (
	"bufio"
	"encoding/csv"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"iter"
	"regexp"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/calendar"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(auditCommand) }

func auditCommand(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "audit [AGENT]", GroupID: looking, Args: takes("[AGENT]"), ValidArgsFunction: sh.completeAgent,
		Short:   "Export every call, with what permitted it and who answered",
		Example: "  assent audit --since 30d --csv > calls.csv\n  assent audit refunds --since 2026-10-01 --until 2026-12-31 --json",
	}
	since, until := &moment{}, &moment{dayEnds: true}
	cmd.Flags().Var(since, "since", "the first day, such as 2026-10-01; or a time, or how long ago, such as 30d")
	cmd.Flags().Var(until, "until", "the last day, or a time, or how long ago")
	cmd.Flags().Bool("csv", false, "print CSV, as by default")
	sh.jsonFlag(cmd)
	cmd.MarkFlagsMutuallyExclusive("csv", "json")
	cmd.RunE = sh.connected(func(cmd *cobra.Command, a *app.App, args []string) error {
		audit := view.Audit{Since: since.from(a.Store.Now()), Until: until.from(a.Store.Now()), Masker: a.Gate.RunMasker}
		if !audit.Until.IsZero() && !audit.Since.Before(audit.Until) {
			return errors.New("--since is not before --until, so no call could match; swap them")
		}
		err := a.Store.View(cmd.Context(), func(tx *store.Tx) (err error) {
			audit.Agent, err = agentFilter(tx, a.Catalog, args)
			return err
		})
		if err != nil {
			return err
		}
		out, write := bufio.NewWriter(sh.out), writeAuditCSV
		if sh.json {
			write = writeAuditJSON
		}
		return errors.Join(write(out, audit.Rows(cmd.Context(), a.Store)), out.Flush())
	})
	return cmd
}

func writeAuditJSON(out io.Writer, rows iter.Seq2[view.AuditRow, error]) error {
	encoder := json.NewEncoder(out)
	encoder.SetEscapeHTML(false)
	fmt.Fprintln(out, "[")
	comma := ""
	for row, err := range rows {
		if err != nil {
			return err
		}
		fmt.Fprint(out, comma)
		if err := encoder.Encode(row); err != nil {
			return err
		}
		comma = ","
	}
	_, err := fmt.Fprintln(out, "]")
	return err
}

func writeAuditCSV(out io.Writer, rows iter.Seq2[view.AuditRow, error]) error {
	sheet := csv.NewWriter(out)
	defer sheet.Flush()
	if err := sheet.Write(strings.Fields("at agent call kind tool title args permitted_by permit answers who who_id reason outcome")); err != nil {
		return err
	}
	for row, err := range rows {
		if err != nil {
			return err
		}
		var choices, names, ids []string
		for _, answer := range row.Answers {
			choices, names, ids = append(choices, string(answer.Choice)), append(names, answer.Name), append(ids, answer.ID)
		}
		cells := []string{row.At.UTC().Format(time.RFC3339)}
		for _, cell := range []string{row.Agent, row.Call, string(row.Kind), row.Tool, row.Title, string(row.Args), string(row.PermittedBy), row.Permit,
			strings.Join(choices, ", "), strings.Join(names, ", "), strings.Join(ids, ", "), row.Reason, row.Outcome} {
			cells = append(cells, asText(cell))
		}
		if err := sheet.Write(cells); err != nil {
			return err
		}
	}
	return nil
}

var (
	// A spreadsheet reads a cell that starts otherwise as a formula, a number or a date.
	startsAsText = regexp.MustCompile(`^([\pL{]|[a-z0-9]{12}\.\d|$)`)
	// Where the list separator is a semicolon, a cell also starts after one, and after a line break.
	innerFormula = regexp.MustCompile(`([;\t\n][ "]*)([-=+@])`)
)

func asText(cell string) string {
	cell = innerFormula.ReplaceAllString(view.Visible(cell), "$1'$2")
	if !startsAsText.MatchString(cell) {
		return "'" + cell
	}
	return cell
}

// moment is a flag that takes a day, a time or how long ago.
type moment struct {
	dayEnds bool // a day stands for its end
	at      time.Time
	ago     time.Duration
}

func (m *moment) String() string { return "" }
func (m *moment) Type() string   { return "when" }

func (m *moment) Set(text string) (err error) {
	if m.at, err = time.ParseInLocation(time.DateOnly, text, time.Local); err == nil {
		if m.dayEnds {
			m.at = m.at.AddDate(0, 0, 1)
		}
		return nil
	}
	if m.at, err = time.Parse(time.RFC3339, text); err == nil {
		return nil
	}
	if m.ago, err = calendar.ParseDuration(text); err != nil {
		return errors.New("write a day such as 2026-10-01, a time such as 2026-10-01T08:00:00Z, or how long ago, such as 30d")
	}
	return nil
}

func (m *moment) from(now time.Time) time.Time {
	if m.ago > 0 {
		return now.Add(-m.ago)
	}
	return m.at
}
