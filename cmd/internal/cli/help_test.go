package cli

import (
	"io"
	"regexp"
	"strings"
	"testing"

	"github.com/spf13/cobra"
)

var (
	exampleCall = regexp.MustCompile(`assent ((?:"[^"]*"|'[^']*'|[^#|>)"'\n])*)`)
	exampleWord = regexp.MustCompile(`"[^"]*"|'[^']*'|\S+`)
)

func freshRoot() *cobra.Command { return newRoot(&shell{out: io.Discard, errs: io.Discard}) }

func eachCommand(cmd *cobra.Command, visit func(*cobra.Command)) {
	visit(cmd)
	for _, sub := range cmd.Commands() {
		eachCommand(sub, visit)
	}
}

func TestEveryCommandHasAnExampleThatItWouldAccept(t *testing.T) {
	eachCommand(freshRoot(), func(cmd *cobra.Command) {
		own := false
		for _, call := range exampleCall.FindAllStringSubmatch(cmd.Example, -1) {
			found, rest, err := freshRoot().Find(exampleWord.FindAllString(call[1], -1))
			if err == nil {
				err = found.ParseFlags(rest)
			}
			if err == nil {
				err = found.ValidateArgs(found.Flags().Args())
			}
			if err != nil {
				t.Errorf("%s: %q: %v", cmd.CommandPath(), call[0], err)
			}
			own = own || strings.HasPrefix(found.CommandPath(), cmd.CommandPath())
		}
		if !own || cmd.Short == "" {
			t.Errorf("%s lacks a summary, or an example of itself", cmd.CommandPath())
		}
	})
}
