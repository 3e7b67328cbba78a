// Package cli is the assent command, one file to a subcommand.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
)

// The groups of the help page.
const (
	setUp   = "setup"
	running = "running"
	asking  = "asking"
	policy  = "policy"
	looking = "looking"
)

var commands []func(*shell) *cobra.Command

// register adds subcommands. Each file does so for its own.
func register(makers ...func(*shell) *cobra.Command) { commands = append(commands, makers...) }

// exitCode ends the command with that code, once it has said all that it has to.
type exitCode int

func (c exitCode) Error() string { return fmt.Sprintf("exit status %d", int(c)) }

// usageError is a mistake in how the command was called.
type usageError struct{ error }

func usagef(format string, args ...any) error { return usageError{fmt.Errorf(format, args...)} }

// Main runs the process's command line and returns its exit code. A second interrupt ends it at once.
func Main() int {
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(200) // the heap is so small that the default collects all the time
	}
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	context.AfterFunc(ctx, stop)
	return Run(ctx, os.Args[1:], os.Stdin, os.Stdout, os.Stderr)
}

// Run runs one command line. It returns 0 for success, 1 for a failure or a no, and 2 for wrong usage.
func Run(ctx context.Context, args []string, in io.Reader, out, errs io.Writer) int {
	sh := &shell{in: in, out: out, errs: errs}
	root := newRoot(sh)
	root.SetArgs(append([]string{}, args...))

	began := false
	root.PersistentPreRun = func(*cobra.Command, []string) { began = true }
	command, err := root.ExecuteContextC(ctx)
	code, quiet := errors.AsType[exitCode](err)
	_, misused := errors.AsType[usageError](err)
	switch {
	case err == nil || quiet:
		return int(code)
	case misused || !began:
		fmt.Fprintf(errs, "assent: %v\nUsage: %s\nRun '%s --help' for more.\n", err, command.UseLine(), command.CommandPath())
		return 2
	}
	fmt.Fprintf(errs, "assent: %s\n", sh.mask(err.Error()))
	return 1
}

func newRoot(sh *shell) *cobra.Command {
	root := &cobra.Command{
		Use:   "assent",
		Short: "Run LLM agents on schedules, and approve what they do from Slack",
		Example: `  assent demo     # the whole product, with no accounts
  assent init     # a folder to start from`,
		Version: thisBuild().String(), SilenceUsage: true, SilenceErrors: true,
	}
	root.SetOut(sh.out)
	root.SetErr(sh.errs)
	root.PersistentFlags().StringVar(&sh.configPath, "config", "", "the settings file (default: assent.yaml in the working folder)")
	_ = root.MarkPersistentFlagFilename("config", "yaml", "yml") // fails only for a flag that does not exist
	root.AddGroup(
		&cobra.Group{ID: setUp, Title: "Setting up:"}, &cobra.Group{ID: running, Title: "Running agents:"},
		&cobra.Group{ID: asking, Title: "Answering without Slack:"}, &cobra.Group{ID: policy, Title: "What is permitted:"},
		&cobra.Group{ID: looking, Title: "What happened:"})
	for _, newCommand := range commands {
		root.AddCommand(newCommand(sh))
	}
	addBuiltIns(root)
	return root
}

// takes checks for the named arguments, of which those in brackets may be left out.
func takes(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > len(names) {
			return fmt.Errorf("did not expect %q", args[len(names)])
		}
		if len(args) < len(names) && names[len(args)][0] != '[' {
			return fmt.Errorf("%s is missing", names[len(args)])
		}
		return nil
	}
}
