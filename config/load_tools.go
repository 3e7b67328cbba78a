package config

import (
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/bmatcuk/doublestar/v4"

	"github.com/assent-bot/assent/config/internal/strict"
)

const globCharacters = `*?[{\`

var (
	reversibilities = []Reversibility{Read, Free, Costly, Irreversible}
	reaches         = []Reach{Private, Team, External}

	placeholder      = regexp.MustCompile(`\{( *)([A-Za-z_]\w*)(\.[^{}]*)?( *)\}`)
	placeholderRoots = []string{"args", "preview", "result"}
)

func (r *agentReader) toolFacts(v strict.Value) ToolFacts {
	if err := r.checkToolPattern(v.Key); err != nil {
		v.Fault("%v", err)
	}
	f := v.Fields()
	title := f.Get("title")
	facts := ToolFacts{
		Tool:          v.Key,
		Title:         title.Text(""),
		Reversibility: strict.OneOf(f.Get("reversibility"), reversibilities, ""),
		Reach:         strict.OneOf(f.Get("reach"), reaches, ""),
		MayVary:       mayVary(f.Get("may_vary")),
		Objects:       filled(f.Get("objects")),
		Secret:        checkedTexts(f.Get("secret").Items(), nil),
		Preview:       r.callTemplate(f.Get("preview"), "args"),
		Undo:          r.callTemplate(f.Get("undo"), "args", "result"),
		FailedIf:      expression(f.Get("failed_if")),
		Line:          v.Line,
	}
	checkPlaceholders(title, []string{"args", "preview"})
	f.Done()
	return facts
}

func mayVary(v strict.Value) []string {
	if !v.Given() {
		return nil
	}
	if v.Null() {
		v.Fault("no value; write [] to pin every argument, or remove the key")
	}
	return append([]string{}, checkedTexts(v.Items(), nil)...)
}

func (r *agentReader) callTemplate(v strict.Value, roots ...string) *CallTemplate {
	if !v.Given() {
		return nil
	}
	f := v.Fields()
	tool, args := f.Need("tool", "SERVER.TOOL"), f.Get("args")
	f.Done()
	call := &CallTemplate{Tool: filled(tool), Args: json.RawMessage("{}")}
	if strings.ContainsAny(call.Tool, globCharacters) {
		tool.Fault("%.80q is a glob; name one tool", call.Tool)
	} else if err := r.checkToolPattern(call.Tool); err != nil && call.Tool != "" {
		tool.Fault("%v", err)
	}
	if args.Null() {
		return call
	}
	call.Args = args.JSON()
	if !args.IsMap() && (args.IsList() || !isOnePlaceholder(args.Text(""))) {
		args.Fault(`expected the call's arguments, such as {path: "{args.path}"}`)
	}
	checkPlaceholders(args, roots)
	return call
}

func isOnePlaceholder(text string) bool {
	return text != "" && placeholder.FindString(text) == text
}

// checkPlaceholders notes, at any depth, a placeholder that does not start with one of roots.
// A word in braces, such as {id}, is ordinary text.
func checkPlaceholders(v strict.Value, roots []string) {
	switch {
	case v.IsMap():
		for _, entry := range v.Entries() {
			checkPlaceholders(entry, roots)
		}
	case v.IsList():
		for _, item := range v.Items() {
			checkPlaceholders(item, roots)
		}
	case !v.Null():
		for _, match := range placeholder.FindAllStringSubmatch(v.Text(""), -1) {
			root, path := match[2], match[3]
			if path == "" && !slices.Contains(placeholderRoots, root) {
				continue
			}
			spaced := match[1]+match[4] != "" || strings.HasSuffix(path, " ")
			if !slices.Contains(roots, root) || spaced || strings.Contains(path+".", "..") {
				v.Fault("%.80q cannot be filled in here; write {%s.NAME}", match[0], strings.Join(roots, ".NAME} or {"))
			}
		}
	}
}

// checkToolPattern refuses a name or glob that no tool of the declared servers could match.
func (r *agentReader) checkToolPattern(pattern string) error {
	if err := checkGlob(pattern); err != nil {
		return err
	}
	if r.Outside { // its client's own tools can have any name
		return nil
	}
	literal, isGlob := pattern, false
	if at := strings.IndexAny(pattern, globCharacters); at >= 0 {
		literal, isGlob = pattern[:at], true
	}
	server, tool, dotted := strings.Cut(literal, ".")
	if !isGlob && tool == "" || strings.TrimSpace(pattern) != pattern {
		return fmt.Errorf("%.80q is not SERVER.TOOL; write it like mail.send, or mail.* for all of a server's tools", pattern)
	}
	if _, declared := r.serverLines[server]; declared || literal == "" {
		return nil
	}
	servers := slices.Sorted(maps.Keys(r.serverLines))
	if !dotted && slices.ContainsFunc(servers, func(name string) bool { return strings.HasPrefix(name, server) }) {
		return nil
	}
	if len(servers) == 0 {
		return fmt.Errorf("no server is named %.80q; declare it under servers", server)
	}
	return fmt.Errorf("no server is named %.80q; %s", server, strict.Suggest(server, servers))
}

func checkGlob(pattern string) error {
	if !doublestar.ValidatePattern(pattern) {
		return fmt.Errorf(`%.80q is not a valid glob; close each [ and {, or put \ before it`, pattern)
	}
	return nil
}
