package cli

import (
	"context"
	"errors"
	"log/slog"
	"sync"
	"time"

	"github.com/spf13/cobra"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/cmd/internal/dryrun"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

func init() { register(runCommand) }

const (
	lookEvery = 50 * time.Millisecond
	stopGrace = 10 * time.Second
)

func runCommand(sh *shell) *cobra.Command {
	var input, file string
	var dry bool
	cmd := &cobra.Command{
		Use: "run AGENT", GroupID: running, Args: takes("AGENT"), ValidArgsFunction: sh.completeAgent,
		Short: "Do one run in the foreground, asking on the terminal",
		Long: "Do one run now, and answer its asks here. Nothing goes to Slack.\nIf a serve is running it does the work; otherwise this command does. Ctrl-C stops the run.\n" +
			"With --dry-run, only reads that need no card are sent, and every other call is listed with its verdict. Nothing is kept.",
		Example: "  assent run bea --input \"only today's mail\"\n  assent run bea --dry-run --file /tmp/bea.yaml",
		RunE: func(cmd *cobra.Command, args []string) error {
			if dry {
				return sh.dryRun(cmd, dryrun.Trial{Agent: args[0], File: file, Input: input, By: operator()})
			}
			if cmd.Flags().Changed("file") {
				return errors.New("--file needs --dry-run: a real run uses the file that is in place")
			}
			a, err := sh.open(cmd, app.Options{MayForget: true, Log: slog.NewTextHandler(sh.errs, &slog.HandlerOptions{Level: slog.LevelWarn})})
			if err != nil {
				return err
			}
			defer a.Close()
			if a.Forgetful {
				sh.notef("No Redis is installed, so nothing is kept: grants, notes and the ledger end with this run.")
			}
			run := &record.Run{Agent: args[0], Origin: record.FromTerminal, By: operator().ID, Input: input}
			if err := a.Store.Update(cmd.Context(), func(tx *store.Tx) error { return a.Runner.Begin(tx, run) }); err != nil {
				return err
			}
			sh.printf("Run %s of %s has begun.\n", run.ID, run.Agent)
			return sh.attend(cmd.Context(), a, run.ID)
		},
	}
	cmd.Flags().StringVar(&input, "input", "", "text for the run's opening message")
	cmd.Flags().BoolVar(&dry, "dry-run", false, "send only reads that need no card, and list the other calls")
	cmd.Flags().StringVar(&file, "file", "", "with --dry-run, a changed copy of the agent's file")
	_ = cmd.MarkFlagFilename("file", "yaml", "yml") // fails only for a flag that does not exist
	return cmd
}

// glance is a foreground run at one moment.
type glance struct {
	closing *view.Closing // set once it has ended
	gone    bool
	asks    []view.Card
	notices []string
	served  bool
}

func look(tx *store.Tx, a *app.App, id string) glance {
	run := store.Run(id).Peek(tx)
	if run != nil && run.State != record.RunLive {
		return glance{closing: view.LoadClosing(tx, id), notices: view.Notices(tx, id)}
	}
	return glance{gone: run == nil, asks: view.StepAsks(tx, a.Catalog, id), served: len(tx.LiveReplicas()) > 0}
}

// attend stays with a run until it ends. An interrupt stops the run, and waits a little for that to take effect.
func (sh *shell) attend(interrupted context.Context, a *app.App, id string) error {
	ctx, cancel := context.WithCancel(context.WithoutCancel(interrupted))
	var workers sync.WaitGroup
	defer workers.Wait()
	defer cancel()
	work := sync.OnceFunc(func() { workers.Go(func() { a.Work(ctx) }) })
	defer context.AfterFunc(interrupted, func() {
		sh.notef("\nStopping the run.")
		if err := a.Store.Update(ctx, func(tx *store.Tx) error { return a.Runner.Stop(tx, id, operator()) }); err != nil {
			sh.notef("assent: %v", err)
		}
		time.AfterFunc(stopGrace, cancel)
	})()

	prompt := newPrompt(ctx, sh, a, interrupted.Done())
	for {
		a.Catalog.Reload()
		now, err := store.Read(ctx, a.Store, func(tx *store.Tx) glance { return look(tx, a, id) })
		switch {
		case err != nil:
			return err
		case now.gone:
			return record.Refuse(record.NotFound, "Run %s is no longer in Redis", id)
		case now.closing != nil:
			return sh.conclude(now)
		case !now.served:
			work()
		}
		if err := prompt.attend(ctx, now.asks); err != nil {
			return err
		}
	}
}

func (sh *shell) conclude(end glance) error {
	sh.printf("\n%s", end.closing.Details())
	if len(end.notices) > 0 {
		sh.printf("Some calls can be undone within 24 hours: assent revert %s\n", end.closing.ID)
	}
	if end.closing.State != record.RunDone {
		return exitCode(1)
	}
	return nil
}
