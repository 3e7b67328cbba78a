package hook

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"strings"

	"github.com/tidwall/gjson"
)

// largestEvent is generous, because the event after an edit holds the whole file.
const largestEvent = 64 << 20

// event is what a client writes to its hook. Each fills in some of the fields.
type event struct {
	Name       string          `json:"hook_event_name"`
	Session    string          `json:"session_id"`
	Folder     string          `json:"cwd"`
	Transcript string          `json:"transcript_path"`
	SubAgent   string          `json:"agent_id"`
	CallID     string          `json:"tool_use_id"`
	Tool       string          `json:"tool_name"`
	Input      json.RawMessage `json:"tool_input"`
	Response   json.RawMessage `json:"tool_response"`
	Error      json.RawMessage `json:"error"`
	MCP        struct {
		Server string `json:"server_name"`
		URL    string `json:"url"`
	} `json:"mcp_context"`
	LastMessage    string `json:"last_assistant_message"`
	PromptResponse string `json:"prompt_response"`
}

// readEvent gives up when ctx ends, since a client that never closes the input would otherwise time the hook out.
func readEvent(ctx context.Context, in io.Reader) (event, error) {
	var data []byte
	read := make(chan error, 1)
	go func() {
		var err error
		data, err = io.ReadAll(io.LimitReader(in, largestEvent))
		read <- err
	}()
	var e event
	select {
	case <-ctx.Done():
		return e, context.Cause(ctx)
	case err := <-read:
		if err == nil {
			err = json.Unmarshal(bytes.TrimPrefix(data, []byte("\ufeff")), &e)
		}
		if err != nil {
			return e, fmt.Errorf("the hook's input is not an event: %w", err)
		}
		return e, nil
	}
}

// outcome reads whether the tool succeeded, and its output as text where the shape is a known one.
func (e event) outcome(at moment) (ok bool, text string) {
	if at == afterFailure {
		return false, gjson.ParseBytes(e.Error).String()
	}
	response := gjson.ParseBytes(e.Response)
	field := func(path string) string { return response.Get(path).String() }
	switch {
	case response.Get("llmContent").Exists():
		failed := response.Get("error").IsObject() || strings.Contains(field("llmContent"), "\nExit Code: ")
		return !failed, cmp.Or(field("error.message"), field("llmContent"))
	case response.Get("stdout").Exists():
		return !response.Get("interrupted").Bool(), strings.TrimSpace(field("stdout") + "\n" + field("stderr"))
	}
	return !response.Get("isError").Bool(), response.String()
}
