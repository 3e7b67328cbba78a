package hook

import (
	"bytes"
	"encoding/json"
	"io"
	"os"
	"path/filepath"

	"github.com/tidwall/gjson"
	"github.com/tidwall/sjson"

	"github.com/assent-bot/assent/cmd/internal/caller"
	"github.com/assent-bot/assent/internal/outside/wire"
)

const (
	// transcriptTail is how much of a transcript is read, so that a long session costs no more than a short one.
	transcriptTail = 512 << 10
	// mostLooks bounds the wait for a step that the model is still writing. They are about a second apart.
	mostLooks = 120
)

// laterCalls reads the calls that follow e's in its step from Claude Code's transcript, but not those to the MCP route.
// The format is no contract. If it cannot be read, each call simply asks when its own hook fires.
func laterCalls(e event, mcpServer string) caller.Others {
	if e.Transcript == "" || e.Session == "" || e.CallID == "" || e.SubAgent != "" {
		return nil
	}
	looks := 0
	return func() ([]wire.Other, bool) {
		looks++
		calls, complete := readStep(readTail(e.Transcript), e.CallID)
		var others []wire.Other
		room := wire.MaxBody - 2*wire.MaxArgs
		for _, call := range calls {
			call.Args = withFullPath(call.Args, e.Folder)
			size := len(call.ID) + len(call.Tool) + len(call.Args)
			_, routed := toolOf(mcpServer, call.Tool)
			if !routed && len(call.Args) <= wire.MaxArgs && size <= room && len(others) < wire.MaxOthers {
				others, room = append(others, call), room-size
			}
		}
		return others, !complete && looks < mostLooks
	}
}

// readTail returns nothing for a file that cannot be read. Its first line may be cut.
func readTail(path string) []byte {
	info, err := os.Stat(path)
	if err != nil || !info.Mode().IsRegular() {
		return nil
	}
	file, err := os.Open(path)
	if err != nil {
		return nil
	}
	defer file.Close()
	tail := make([]byte, min(info.Size(), transcriptTail))
	n, _ := io.ReadFull(io.NewSectionReader(file, info.Size()-int64(len(tail)), int64(len(tail))), tail)
	return tail[:n]
}

// readStep finds the calls after the one with that id, and whether the model has finished the step.
// Each line holds some blocks of a message, and the lines of one step share the message's id.
func readStep(transcript []byte, callID string) (later []wire.Other, complete bool) {
	start := bytes.Index(transcript, []byte(callID))
	if start < 0 {
		return nil, false
	}
	step := ""
	for line := range bytes.Lines(transcript[bytes.LastIndexByte(transcript[:start], '\n')+1:]) {
		if !gjson.ValidBytes(line) || gjson.GetBytes(line, "type").Str != "assistant" {
			continue
		}
		message := gjson.GetBytes(line, "message")
		id := message.Get("id").Str
		if step != "" && id != step {
			continue
		}
		for _, block := range message.Get(`content.#(type=="tool_use")#`).Array() {
			call := wire.Other{ID: block.Get("id").Str, Tool: block.Get("name").Str, Args: json.RawMessage(block.Get("input").Raw)}
			if call.ID == callID {
				step = id
			} else if step != "" && call.ID != "" && call.Tool != "" && block.Get("input").IsObject() {
				later = append(later, call)
			}
		}
		complete = complete || step != "" && message.Get("stop_reason").Str != ""
	}
	return later, complete
}

// withFullPath does to a relative file_path what Claude Code does before it fires the call's hook.
func withFullPath(args json.RawMessage, folder string) json.RawMessage {
	path := gjson.GetBytes(args, "file_path").Str
	if path == "" || filepath.IsAbs(path) {
		return args
	}
	if changed, err := sjson.SetBytes(args, "file_path", filepath.Join(folder, path)); err == nil {
		return changed
	}
	return args
}
