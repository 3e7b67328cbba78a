package starter

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/view"
)

// Names come from a server, so only plain ones are put in a placeholder.
var (
	plainArgument = regexp.MustCompile(`^[A-Za-z_][\w-]*$`)
	secretName    = regexp.MustCompile(`(?i)^(password|secret|api[_-]?key|access[_-]?token)$`)
	dryRunNames   = []string{"dryRun", "dry_run", "dry-run", "dryrun"}
)

const mostInTitle = 3

// card writes an entry with all that a tool's annotations and schema suggest for its card.
func card(tool view.ToolStanding) string {
	lines := slices.Concat([]string{"title: " + strconv.Quote(title(tool))}, lane(tool.Claims), fromSchema(tool))
	return fmt.Sprintf("  %s:\n    %s\n", yamlKey(escape(tool.Name)), strings.Join(lines, "\n    "))
}

func title(tool view.ToolStanding) string {
	_, name, _ := strings.Cut(tool.Name, ".")
	text := "use this tool"
	if words := wordsOf(name); len(words) > 0 {
		text = strings.Join(words, " ")
	}
	shown := names(tool, func(p view.ToolParameter) bool {
		return p.Required && p.Pinned && p.Type != "object" && !secretName.MatchString(p.Name)
	})
	if len(shown) == 0 {
		return text
	}
	for i, name := range shown {
		shown[i] = fmt.Sprintf("%s {args.%[1]s}", name)
	}
	return text + " (" + strings.Join(shown[:min(len(shown), mostInTitle)], ", ") + ")"
}

// lane never claims that a tool is free to undo: no annotation says so. Nor does it free a read, which is NewDraft's to judge.
func lane(claims *record.Claims) []string {
	if claims == nil || claims.ReadOnly {
		return []string{
			"# reversibility: read | free | costly | irreversible",
			"# reach: private | team | external",
		}
	}
	reversibility, effect := config.Costly, "it changes things, but destroys nothing"
	switch {
	case claims.Destructive:
		reversibility, effect = config.Irreversible, "it may destroy"
	case claims.OpenWorld:
		reversibility, effect = config.Irreversible, "it changes things outside"
	}
	reach, world := config.Private, "a closed world"
	if claims.OpenWorld {
		reach, world = config.External, "an open world"
	}
	return []string{
		fmt.Sprintf("%-28s # the server's claim: %s", "reversibility: "+string(reversibility), effect),
		fmt.Sprintf("%-28s # the server's claim: %s", "reach: "+string(reach), world),
	}
}

func fromSchema(tool view.ToolStanding) (lines []string) {
	if lists := names(tool, func(p view.ToolParameter) bool { return p.Required && p.Type == "array" }); len(lists) == 1 {
		lines = append(lines, "objects: "+strconv.Quote(lists[0]))
	}
	if secrets := names(tool, func(p view.ToolParameter) bool { return secretName.MatchString(p.Name) }); secrets != nil {
		lines = append(lines, "secret: ["+strings.Join(secrets, ", ")+"]")
	}
	switches := names(tool, func(p view.ToolParameter) bool { return p.Type == "boolean" && slices.Contains(dryRunNames, p.Name) })
	others := names(tool, func(p view.ToolParameter) bool { return p.Required && !slices.Contains(switches, p.Name) })
	// A preview that left out an optional argument would show some other call's effect.
	if len(switches) != 1 || len(others) != len(tool.Arguments)-1 || !plainKey.MatchString(tool.Name) {
		return lines
	}
	var args string
	for _, name := range others {
		args += fmt.Sprintf(`%s: "{args.%[1]s}", `, name)
	}
	return append(lines, fmt.Sprintf("preview: {tool: %s, args: {%s%s: true}}", tool.Name, args, switches[0]))
}

func names(tool view.ToolStanding, wanted func(view.ToolParameter) bool) (found []string) {
	for _, parameter := range tool.Arguments {
		if plainArgument.MatchString(parameter.Name) && wanted(parameter) {
			found = append(found, parameter.Name)
		}
	}
	return found
}
