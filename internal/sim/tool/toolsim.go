// Package toolsim is a real MCP server for tests and benchmarks. It writes down each call as it
// starts, and so is a witness that does not depend on Assent's own ledger.
package toolsim

import (
	"context"
	"encoding/json"
	"fmt"
	"os"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
)

const childMarker = "toolsim-child"

// Options say where a server records its calls and where its tools act.
type Options struct {
	Record string     // the record file, which several servers may share; empty records nothing
	Dir    string     // the folder of write, move, read and wait
	OnCall func(Call) // runs once a call is recorded, before its tool; Command cannot pass it on
}

// Serve answers on standard input and output until they close or ctx ends.
func Serve(ctx context.Context, options Options) error {
	crash := func(*mcp.CallToolRequest) { os.Exit(3) }
	return newServer(ctx, options, crash).Run(ctx, &mcp.StdioTransport{})
}

// Command gives the command and arguments that make the running program serve over stdio.
// That program must call RunIfChild.
func Command(options Options) (command string, args []string) {
	command, err := os.Executable()
	if err != nil {
		command = os.Args[0]
	}
	return command, []string{childMarker, "record=" + options.Record, "dir=" + options.Dir}
}

// RunIfChild serves and exits if this process was started from Command. Call it first in main or TestMain.
func RunIfChild() {
	if len(os.Args) != 4 || os.Args[1] != childMarker {
		return
	}
	options := Options{Record: os.Args[2][len("record="):], Dir: os.Args[3][len("dir="):]}
	if err := Serve(context.Background(), options); err != nil {
		fmt.Fprintln(os.Stderr, "toolsim:", err)
		os.Exit(1)
	}
	os.Exit(0)
}

// newServer builds the server. Calls that are still waiting end with life.
func newServer(life context.Context, options Options, crash func(*mcp.CallToolRequest)) *mcp.Server {
	server := mcp.NewServer(&mcp.Implementation{Name: "toolsim", Version: "1"}, nil)
	for _, tool := range allTools(folder(options.Dir)) {
		server.AddTool(tool.describe(), func(ctx context.Context, request *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
			call := Call{Tool: tool.name, Args: request.Params.Arguments, At: time.Now(), PID: os.Getpid()}
			if err := appendCall(options.Record, call); err != nil {
				return nil, err
			}
			if options.OnCall != nil {
				options.OnCall(call)
			}
			if tool.name == "crash" {
				crash(request)
			}
			ctx, cancel := context.WithCancel(ctx)
			defer cancel()
			defer context.AfterFunc(life, cancel)()
			return answer(ctx, tool, call.Args), nil
		})
	}
	return server
}

func answer(ctx context.Context, tool tool, raw json.RawMessage) *mcp.CallToolResult {
	var args arguments
	var text string
	var err error
	if len(raw) > 0 {
		err = json.Unmarshal(raw, &args)
	}
	if err == nil {
		text, err = tool.run(ctx, args)
	}
	if err != nil {
		text = err.Error()
	}
	return &mcp.CallToolResult{IsError: err != nil, Content: []mcp.Content{&mcp.TextContent{Text: text}}}
}
