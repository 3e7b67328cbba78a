package rig

import (
	"context"
	"io"
	"strings"

	"github.com/assent-bot/assent/cmd/internal/cli"
)

// CLI runs a command against the rig, and returns its output, what it said beside that, and its exit code.
func (r *Rig) CLI(args ...string) (out, errs string, code int) { return r.Type("", args...) }

// Type is CLI with input.
func (r *Rig) Type(input string, args ...string) (out, errs string, code int) {
	var stdout, stderr logBuffer
	code = cli.Run(r.Ctx, append(args, "--config", r.SettingsPath()), strings.NewReader(input), &stdout, &stderr)
	return stdout.String(), stderr.String(), code
}

// Terminal is a command that is running, with a person in front of it.
type Terminal struct {
	// Interrupt is Ctrl-C.
	Interrupt func()

	rig      *Rig
	keyboard *io.PipeWriter
	shown    logBuffer
	code     chan int
}

// Converse starts a command.
func (r *Rig) Converse(args ...string) *Terminal {
	ctx, interrupt := context.WithCancel(r.Ctx)
	input, keyboard := io.Pipe()
	t := &Terminal{Interrupt: interrupt, rig: r, keyboard: keyboard, code: make(chan int, 1)}
	go func() { t.code <- cli.Run(ctx, append(args, "--config", r.SettingsPath()), input, &t.shown, &t.shown) }()
	return t
}

// Await waits until the command has printed text.
func (t *Terminal) Await(text string) {
	t.rig.T.Helper()
	t.rig.Until("the terminal to show "+text, func() bool { return strings.Contains(t.shown.String(), text) })
}

// Answer waits for a prompt, and then types.
func (t *Terminal) Answer(prompt, keys string) {
	t.rig.T.Helper()
	t.Await(prompt)
	_, err := io.WriteString(t.keyboard, keys)
	t.rig.Must(err)
}

// Exit waits for the command's exit code.
func (t *Terminal) Exit() int {
	defer t.keyboard.Close()
	return <-t.code
}
