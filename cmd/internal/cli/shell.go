package cli

import (
	"cmp"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/user"
	"strings"
	"text/tabwriter"
	"time"

	"github.com/spf13/cobra"
	"golang.org/x/term"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/calendar"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/redisserver"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// shell is what every command works with.
type shell struct {
	in         io.Reader
	out, errs  io.Writer
	configPath string
	json       bool
	masking    func(string) string // set once the secrets are known
}

func (sh *shell) settings() (*config.Settings, error) { return config.LoadSettings(sh.configPath) }

func (sh *shell) mask(text string) string {
	if sh.masking == nil {
		return text
	}
	return sh.masking(text)
}

// open connects to Redis. The caller closes the App.
func (sh *shell) open(cmd *cobra.Command, options app.Options) (*app.App, error) {
	settings, err := sh.settings()
	if err != nil {
		return nil, err
	}
	// Otherwise a command typed in the wrong folder would leave a Redis there, and report that all is empty.
	if usesPrivateRedis(settings) && absent(settings.DataDir) && absent(settings.AgentsDir) {
		return nil, fmt.Errorf("there is no agents folder at %q; go to Assent's folder, pass --config, or start one with `assent init`", settings.AgentsDir)
	}
	if options.Log == nil {
		options.Log = slog.NewTextHandler(sh.errs, &slog.HandlerOptions{Level: slog.LevelError})
	}
	a, err := app.Open(cmd.Context(), settings, options)
	if errors.Is(err, redisserver.ErrNotInstalled) {
		return nil, fmt.Errorf("redis.url (ASSENT_REDIS_URL) is not set, and %w", err)
	} else if err != nil {
		return nil, err
	}
	sh.masking = a.Gate.MaskAll
	return a, nil
}

func usesPrivateRedis(settings *config.Settings) bool {
	return settings.Redis.URL == "" && settings.Redis.Sentinel.Master == ""
}

func absent(path string) bool {
	_, err := os.Stat(path)
	return errors.Is(err, os.ErrNotExist)
}

// connected makes a command of do, which needs Redis.
func (sh *shell) connected(do func(*cobra.Command, *app.App, []string) error) func(*cobra.Command, []string) error {
	return func(cmd *cobra.Command, args []string) error {
		a, err := sh.open(cmd, app.Options{})
		if err != nil {
			return err
		}
		defer a.Close()
		return do(cmd, a, args)
	}
}

// changing makes a command of one commit, which returns what to print once it has succeeded.
func (sh *shell) changing(change func(*store.Tx, *app.App, []string) (string, error)) func(*cobra.Command, []string) error {
	return sh.connected(func(cmd *cobra.Command, a *app.App, args []string) error {
		var said string
		err := a.Store.Update(cmd.Context(), func(tx *store.Tx) (err error) {
			said, err = change(tx, a, args)
			return err
		})
		if err == nil {
			sh.printf("%s\n", said)
		}
		return err
	})
}

// listing makes cmd one that reads data and prints it: with show, or as JSON under --json.
func listing[T any](sh *shell, cmd *cobra.Command, read func(*store.Tx, *app.App, []string) (T, error), show func(T)) *cobra.Command {
	sh.jsonFlag(cmd)
	cmd.RunE = sh.connected(func(cmd *cobra.Command, a *app.App, args []string) error {
		var data T
		err := a.Store.View(cmd.Context(), func(tx *store.Tx) (err error) {
			data, err = read(tx, a, args)
			return err
		})
		if err != nil {
			return err
		}
		return emit(sh, data, show)
	})
	return cmd
}

func (sh *shell) jsonFlag(cmd *cobra.Command) {
	cmd.Flags().BoolVar(&sh.json, "json", false, "print JSON")
}

// emit prints data with show, or as JSON under --json.
func emit[T any](sh *shell, data T, show func(T)) error {
	if !sh.json {
		show(data)
		return nil
	}
	encoder := json.NewEncoder(sh.out)
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(data)
}

func (sh *shell) printf(format string, args ...any) { fmt.Fprintf(sh.out, format, args...) }

// notef says something beside the output, where a script does not read it.
func (sh *shell) notef(format string, args ...any) { fmt.Fprintf(sh.errs, format+"\n", args...) }

// table prints a row for each item under a heading with tabs in it, or empty if there is none.
func table[T any](sh *shell, heading, empty string, items []T, row func(T) []string) {
	if len(items) == 0 {
		sh.printf("%s\n", empty)
		return
	}
	aligned := tabwriter.NewWriter(sh.out, 0, 0, 2, ' ', 0)
	fmt.Fprintln(aligned, heading)
	for _, item := range items {
		cells := row(item)
		for i, cell := range cells {
			cells[i] = view.OneLine(cmp.Or(cell, "-"))
		}
		fmt.Fprintln(aligned, strings.Join(cells, "\t"))
	}
	aligned.Flush()
}

func isTerminal[Stream any](stream Stream) bool {
	file, ok := any(stream).(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

func clock(at time.Time) string {
	if at.IsZero() {
		return ""
	}
	return at.Local().Format("2006-01-02 15:04:05 MST")
}

func operator() record.Actor {
	name := cmp.Or(os.Getenv("USER"), "unknown")
	if current, err := user.Current(); err == nil {
		name = current.Username
	}
	return record.Operator(name)
}

// agentsNamed is the one agent in args, which must exist, or all of them.
func agentsNamed(catalog *config.Catalog, args []string) ([]string, error) {
	if len(args) == 0 {
		return catalog.Names(), nil
	}
	if _, err := catalog.Agent(args[0]); err != nil && catalog.Broken()[args[0]] == nil {
		return nil, err
	}
	return args[:1], nil
}

// agentFilter is the agent in args, or empty for all. One whose file is gone is accepted while it has runs.
func agentFilter(tx *store.Tx, catalog *config.Catalog, args []string) (string, error) {
	if len(args) == 0 {
		return "", nil
	}
	if _, err := agentsNamed(catalog, args); err != nil && store.Runs(args[0]).Count(tx) == 0 {
		return "", err
	}
	return args[0], nil
}

// completeAgent offers agents' names for the first argument.
func (sh *shell) completeAgent(_ *cobra.Command, args []string, _ string) ([]cobra.Completion, cobra.ShellCompDirective) {
	settings, err := sh.settings()
	if err != nil || len(args) > 0 {
		return nil, cobra.ShellCompDirectiveNoFileComp
	}
	return config.OpenCatalog(settings).Names(), cobra.ShellCompDirectiveNoFileComp
}

// span is a flag that takes a duration as agent files write it.
type span time.Duration

func (s *span) String() string { return calendar.FormatDuration(time.Duration(*s)) }
func (s *span) Type() string   { return "duration" }

func (s *span) Set(text string) error {
	d, err := calendar.ParseDuration(text)
	*s = span(d)
	return err
}

func sinceFlag(cmd *cobra.Command, days int) *span {
	since := new(span(time.Duration(days) * 24 * time.Hour))
	cmd.Flags().Var(since, "since", "how far back to look")
	return since
}

// limit is the flag that bounds a listing.
type limit struct{ most uint }

func limitFlag(cmd *cobra.Command, most uint) *limit {
	l := &limit{}
	cmd.Flags().UintVar(&l.most, "limit", most, "list at most this many; 0 lists all")
	return l
}

// note says when a listing may have been cut.
func (l *limit) note(sh *shell, listed int) {
	if l.most > 0 && listed == int(l.most) {
		sh.notef("There may be more than these %d; raise --limit.", listed)
	}
}
