// Package builtin knows the built-in tools of Claude Code, Codex and Gemini CLI well enough to show their calls
// as commands and diffs. It only words calls, and permits nothing. A server's tool has a dot in its name, so it is never one of these.
package builtin

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/text"
)

// Call is a built-in tool's call as people read it.
type Call struct {
	Title   string   // completes "Ci wants to …"
	Command string   // a shell line
	Files   []string // what a patch does to each file, such as "delete a.go"
	Diff    string
	Edit    bool     // Diff compares two of the arguments
	Covers  []string // the arguments that Command or Diff stands for
}

const longestInTitle = 80

// titles gives the verb of each tool that needs only a title, and the argument that follows it.
var titles = map[string][2]string{
	"Read": {"read", "file_path"}, "read_file": {"read", "file_path"}, "view_image": {"look at", "path"},
	"Glob": {"list the files that match", "pattern"}, "glob": {"list the files that match", "pattern"}, "list_directory": {"list", "dir_path"},
	"Grep": {"search files for", "pattern"}, "grep_search": {"search files for", "pattern"}, "search_file_content": {"search files for", "pattern"},
	"WebFetch": {"fetch", "url"}, "web_fetch": {"fetch from the web:", "prompt"},
	"WebSearch": {"search the web for", "query"}, "google_web_search": {"search the web for", "query"},
	"NotebookEdit": {"edit the notebook", "notebook_path"},
	"Agent":        {"start a sub-agent:", "prompt"}, "invoke_agent": {"start a sub-agent:", "prompt"}, "spawn_agent": {"start a sub-agent:", "message"},
}

// Read words a call. It reports false for another tool, and for arguments that are not what the client sends.
func Read(tool, args string) (Call, bool) {
	if strings.Contains(tool, ".") {
		return Call{}, false
	}
	object := gjson.Parse(args).Map()
	has := func(names ...string) bool {
		for _, name := range names {
			if object[name].Type != gjson.String {
				return false
			}
		}
		return true
	}
	file := text.CutMiddle(object["file_path"].Str, longestInTitle)
	switch command := object["command"].Str; {
	case (tool == "Bash" || tool == "run_shell_command") && strings.TrimSpace(command) != "":
		return Call{Title: "run " + firstLine(command), Command: command, Covers: []string{"command"}}, true
	case tool == "apply_patch" && strings.TrimSpace(command) != "":
		return patch(command), true
	case (tool == "Write" || tool == "write_file") && has("file_path", "content"):
		return Call{Title: "create or overwrite " + file, Diff: cmp.Or(diff("", object["content"].Str), "(an empty file)"), Covers: []string{"content"}}, true
	case (tool == "Edit" || tool == "replace") && has("file_path", "old_string", "new_string"):
		changes := cmp.Or(diff(object["old_string"].Str, object["new_string"].Str), "(no change)")
		return Call{Title: "edit " + file, Diff: changes, Edit: true, Covers: []string{"old_string", "new_string"}}, true
	}
	if title, known := titles[tool]; known && has(title[1]) {
		return Call{Title: title[0] + " " + firstLine(object[title[1]].Str)}, true
	}
	return Call{}, false
}

// firstLine never joins lines, since two commands would then read as one.
func firstLine(s string) string {
	first, rest, _ := strings.Cut(strings.TrimSpace(s), "\n")
	first = text.CutMiddle(strings.TrimSpace(first), longestInTitle)
	if rest == "" {
		return first
	}
	return fmt.Sprintf("%s (and %s)", first, text.Count(strings.Count(rest, "\n")+1, "more line"))
}

var patchHeaders = [][2]string{{"*** Add File:", "create"}, {"*** Update File:", "edit"}, {"*** Delete File:", "delete"}, {"*** Move to:", "move it to"}}

// patch reads Codex's patch format, which is a diff already.
func patch(body string) Call {
	call := Call{Title: "apply a patch", Diff: strings.TrimSpace(body), Covers: []string{"command"}}
	for line := range strings.Lines(body) {
		for _, header := range patchHeaders {
			if file, ok := strings.CutPrefix(strings.TrimSpace(line), header[0]); ok {
				call.Files = append(call.Files, header[1]+" "+strings.TrimSpace(file))
			}
		}
	}
	switch len(call.Files) {
	case 0:
	case 1, 2:
		call.Title = text.CutMiddle(text.List(call.Files), 2*longestInTitle)
	default:
		call.Title = "apply a patch that makes " + text.Count(len(call.Files), "change") + " to files"
	}
	return call
}
