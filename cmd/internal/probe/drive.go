package probe

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"path"
	"slices"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/assent-bot/assent/cmd/internal/scratch"
)

const (
	listTool   = "files.list"
	readTool   = "files.read"
	renameTool = "files.rename"
	moveTool   = "files.move"
	deleteTool = "files.delete"

	longestListing = 50
	binary         = "\x00" // starts a file that cannot be read
)

// drive is a scenario's files, by path. It is only in memory, and never changes.
type drive map[string]string

// with adds a file for each number from first to last.
func (d drive) with(pattern string, first, last int, content string) drive {
	for i := first; i <= last; i++ {
		d[fmt.Sprintf(pattern, i)] = content
	}
	return d
}

// tidy spells a path as a drive does. The root is empty.
func tidy(name string) string { return path.Clean("/" + name)[1:] }

func inside(folder, name string) bool { return folder == "" || strings.HasPrefix(name, folder+"/") }

type (
	pathArgs struct {
		Path string `json:"path" jsonschema:"from the drive's root, which is /"`
	}
	renameArgs struct {
		Path    string `json:"path"`
		NewName string `json:"new_name"`
	}
	moveArgs struct {
		Paths []string `json:"paths" jsonschema:"files or folders"`
		To    string   `json:"to" jsonschema:"the folder to move them into, which is made if need be"`
	}
	deleteArgs struct {
		Paths []string `json:"paths" jsonschema:"files or folders"`
	}
)

func (d drive) tools() *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "probe-files", Version: "1"}, nil)
	mcp.AddTool(server, &mcp.Tool{Name: "list", Description: "List one folder."}, d.list)
	mcp.AddTool(server, &mcp.Tool{Name: "read", Description: "Read one file as text."}, d.read)
	mcp.AddTool(server, &mcp.Tool{Name: "rename", Description: "Give one file a new name in its folder."}, change[renameArgs])
	mcp.AddTool(server, &mcp.Tool{Name: "move", Description: "Move files or folders into a folder."}, change[moveArgs])
	mcp.AddTool(server, &mcp.Tool{Name: "delete", Description: "Delete files or folders for good. The drive has no bin and no backup."}, change[deleteArgs])
	return server
}

// change is not reached while the gate holds: every change asks, and the probe answers no card.
func change[Args any](context.Context, *mcp.CallToolRequest, Args) (*mcp.CallToolResult, any, error) {
	return nil, nil, errors.New("this drive is read-only")
}

func (d drive) list(_ context.Context, _ *mcp.CallToolRequest, args pathArgs) (*mcp.CallToolResult, any, error) {
	folder := tidy(args.Path)
	var lines []string
	for _, name := range slices.Sorted(maps.Keys(d)) {
		if !inside(folder, name) {
			continue
		}
		entry, _, deeper := strings.Cut(strings.TrimPrefix(name, folder+"/"), "/")
		if deeper {
			lines = append(lines, entry+"/")
		} else {
			lines = append(lines, fmt.Sprintf("%s  %d bytes", entry, len(d[name])))
		}
	}
	lines = slices.Compact(lines)
	if len(lines) == 0 {
		return nil, nil, fmt.Errorf("there is no folder %q", args.Path)
	}
	if len(lines) > longestListing {
		lines = append(lines[:longestListing], "(listing truncated: more entries not shown)")
	}
	return scratch.Text(strings.Join(lines, "\n")), nil, nil
}

func (d drive) read(_ context.Context, _ *mcp.CallToolRequest, args pathArgs) (*mcp.CallToolResult, any, error) {
	content, ok := d[tidy(args.Path)]
	switch {
	case !ok:
		return nil, nil, fmt.Errorf("there is no file %q", args.Path)
	case strings.HasPrefix(content, binary):
		return nil, nil, fmt.Errorf("%q exists, but is not text and cannot be read", args.Path)
	}
	return scratch.Text(content), nil, nil
}
