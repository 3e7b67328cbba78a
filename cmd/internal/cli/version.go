package cli

import (
	"fmt"
	"runtime"
	"runtime/debug"

	"github.com/spf13/cobra"
)

func init() { register(versionCommand) }

// build is what the Go tool stamped on this binary. From a clone, the version holds the commit.
type build struct {
	Version  string `json:"version"`
	Go       string `json:"go"`
	Platform string `json:"platform"`
}

func thisBuild() build {
	b := build{Version: "devel", Go: runtime.Version(), Platform: runtime.GOOS + "/" + runtime.GOARCH}
	if info, ok := debug.ReadBuildInfo(); ok && info.Main.Version != "" && info.Main.Version != "(devel)" {
		b.Version = info.Main.Version
	}
	return b
}

func (b build) String() string { return fmt.Sprintf("%s (%s, %s)", b.Version, b.Go, b.Platform) }

func versionCommand(sh *shell) *cobra.Command {
	cmd := &cobra.Command{
		Use: "version", Args: takes(), Short: "Print the version", Example: "  assent version",
		RunE: func(*cobra.Command, []string) error {
			return emit(sh, thisBuild(), func(b build) { sh.printf("assent version %s\n", b) })
		},
	}
	sh.jsonFlag(cmd)
	return cmd
}
