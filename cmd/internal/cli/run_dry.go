package cli

import (
	"errors"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/cmd/internal/dryrun"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/redisserver"
)

func (sh *shell) dryRun(cmd *cobra.Command, trial dryrun.Trial) error {
	settings, err := sh.settings()
	if err != nil {
		return err
	}
	site := dryrun.Site{Settings: settings, Log: slog.NewTextHandler(sh.errs, &slog.HandlerOptions{Level: slog.LevelWarn})}
	if site.Catalog, err = trial.Catalog(settings); err != nil {
		return err
	}
	if site.Catalog.LastGood(trial.Agent).Outside {
		return fmt.Errorf("%s is an outside agent, so it has no dry run; `assent explain` says what its rules would do with a call", trial.Agent)
	}
	// Opening a private Redis that was never used would leave one behind.
	if !usesPrivateRedis(settings) || !absent(settings.DataDir) {
		switch a, err := sh.open(cmd, app.Options{}); {
		case err == nil:
			defer a.Close()
			site.Real = a.Store
		case !errors.Is(err, redisserver.ErrNotInstalled):
			return err
		}
	}
	sh.masking = gate.New(nil, settings, site.Catalog).MaskAll
	sh.notef("A dry run of %s has begun. Only reads that need no card are sent.", trial.Agent)
	report, err := site.Run(cmd.Context(), trial)
	if err != nil {
		return err
	}
	sh.printf("%s", report)
	if report.State != record.RunDone {
		return exitCode(1)
	}
	return nil
}
