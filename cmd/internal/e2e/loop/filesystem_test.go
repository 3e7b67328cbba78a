package loop

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/testkit/need"
)

func TestAScheduledAgentTidiesAFolderThroughTheOfficialFilesystemServer(t *testing.T) {
	server := need.Program(t, "mcp-server-filesystem")
	o := prepare(t, rig.Options{}, "")
	input := filepath.Join(o.Dir, "input.jsonl") // the server keeps no record, so tee does
	o.Agent(fmt.Sprintf(`schedule: "0 6 * * *"
servers:
  files: {command: sh, args: [-c, 'tee -a "$0" | "$1" "$2"', %q, %q, %q]}
rules:
  - {tool: files.list_directory, action: allow}
  - {tool: files.create_directory, action: allow}`, input, server, o.Files))
	for _, name := range []string{"invoice.pdf", "photo.jpg", "taxes.txt"} {
		o.put(name, "all of "+name)
	}
	archive := filepath.Join(o.Files, "archive")
	move := func(name string) modelsim.Call {
		return modelsim.Call{Tool: "files.move_file", Args: fmt.Sprintf(`{"source":%q,"destination":%q}`, filepath.Join(o.Files, name), filepath.Join(archive, name))}
	}
	o.Otherwise(func(c modelsim.Conversation) (reply modelsim.Reply) {
		switch c.Step {
		case 0:
			reply.Calls = rig.Step{
				{Tool: "files.list_directory", Args: fmt.Sprintf(`{"path":%q}`, o.Files)},
				{Tool: "files.create_directory", Args: fmt.Sprintf(`{"path":%q}`, archive)},
			}
		case 1:
			for line := range strings.SplitSeq(c.Results[0][0].Text, "\n") {
				if name, isFile := strings.CutPrefix(line, "[FILE] "); isFile {
					reply.Calls = append(reply.Calls, move(name))
				}
			}
		default:
			reply.Text = "Tidied."
		}
		return reply
	})
	o.scheduled()
	o.advanceTo(6)

	run := o.nthRun(1).ID
	invoice, photo := o.Card("invoice.pdf"), o.Card("photo.jpg")
	o.Card("taxes.txt")
	o.Tap(invoice, "approve")
	o.Decline(photo, "photos stay")
	o.Becomes(invoice, "It ran.")
	o.waiting(run, 1)
	o.Advance(pastTheDeadline)
	o.told(run, "invoice.pdf", "archive", "Successfully moved", `"photos stay"`, "expired")

	o.Must(errors.Join(o.Holds("archive/invoice.pdf", "all of invoice.pdf")(), o.Absent("invoice.pdf")()))
	received := o.sentTo(input)
	if len(received) != 3 || string(received[2].Args) != move("invoice.pdf").Args {
		t.Errorf("the server received %+v", received)
	}
	for name, denial := range map[string]rig.Denial{"photo.jpg": {State: record.Declined, By: rig.Owner}, "taxes.txt": {State: record.Expired}} {
		denial.Run, denial.Call, denial.Record = run, move(name), func() []toolsim.Call { return received }
		denial.Resource = func() error { return errors.Join(o.Holds(name, "all of "+name)(), o.Absent("archive/"+name)()) }
		o.Denied(denial)
	}
}

// sentTo reads the tool calls from a copy of a server's input.
func (o office) sentTo(path string) (calls []toolsim.Call) {
	input, err := os.ReadFile(path)
	o.Must(err)
	for line := range bytes.Lines(input) {
		var request struct {
			Method string
			Params struct {
				Name      string
				Arguments json.RawMessage
			}
		}
		if o.Must(json.Unmarshal(line, &request)); request.Method == "tools/call" {
			calls = append(calls, toolsim.Call{Tool: request.Params.Name, Args: request.Params.Arguments})
		}
	}
	return calls
}

func TestASandboxKeepsTheOfficialFilesystemServerFromTheGatesFiles(t *testing.T) {
	need.Program(t, "bwrap")
	server, node := realPath(t, need.Program(t, "mcp-server-filesystem")), realPath(t, need.Program(t, "node"))
	modules, _, _ := strings.Cut(server, "@modelcontextprotocol")
	o := prepare(t, rig.Options{}, "")
	o.put("private.txt", "in a folder that is not named")
	// The server itself allows every path, and the rules every call, so only the sandbox is in the way.
	o.Agent(fmt.Sprintf(`servers:
  files: {command: %q, args: [%q, /], sandbox: {write: [.], read: [%q, %q]}}
rules:
  - {tool: "files.*", action: allow}`, node, server, modules, filepath.Dir(filepath.Dir(node))))
	before, err := os.ReadFile(o.AgentPath("bea"))
	o.Must(err)
	o.Serve()
	read := func(path string) modelsim.Call {
		return modelsim.Call{Tool: "files.read_text_file", Args: fmt.Sprintf(`{"path":%q}`, path)}
	}
	write := func(name string) modelsim.Call {
		return modelsim.Call{Tool: "files.write_file", Args: fmt.Sprintf(`{"path":%q,"content":"changed"}`, filepath.Join(o.Dir, name))}
	}
	move := modelsim.Call{Tool: "files.move_file", Args: fmt.Sprintf(`{"source":%q,"destination":%q}`, filepath.Join(o.Dir, "agents"), filepath.Join(o.Dir, "old"))}
	run := o.Start(rig.Step{
		write("note.txt"), read(o.SettingsPath()), read(o.AgentPath("bea")), read(filepath.Join(o.Files, "private.txt")),
		write("agents/bea.yaml"), write(".env"), move,
	})
	o.told(run, "Successfully wrote", "EACCES", "ENOENT", "ENOENT", "EROFS", "EBUSY", "EBUSY")
	for name, want := range map[string]string{"note.txt": "changed", "agents/bea.yaml": string(before), ".env": ""} {
		if got, err := os.ReadFile(filepath.Join(o.Dir, name)); string(got) != want {
			t.Errorf("%s holds %q (%v)", name, got, err)
		}
	}
}

func realPath(t *testing.T, path string) string {
	path, err := filepath.EvalSymlinks(path)
	if err != nil {
		t.Fatal(err)
	}
	return path
}
