package rig

import (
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

// Converse starts a command. It returns a function that waits for a prompt and then types, and one that waits for the exit code.
func (r *Rig) Converse(args ...string) (answer func(prompt, keys string), exit func() int) {
	var shown logBuffer
	input, keyboard := io.Pipe()
	code := make(chan int, 1)
	go func() { code <- cli.Run(r.Ctx, append(args, "--config", r.SettingsPath()), input, &shown, &shown) }()
	answer = func(prompt, keys string) {
		r.T.Helper()
		r.Until("the prompt "+prompt, func() bool { return strings.Contains(shown.String(), prompt) })
		_, err := io.WriteString(keyboard, keys)
		r.Must(err)
	}
	return answer, func() int {
		r.Must(keyboard.Close())
		return <-code
	}
}
