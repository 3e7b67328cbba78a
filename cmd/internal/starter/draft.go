package starter

import (
	"cmp"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// Names come from a server, so only plain ones are written bare.
var (
	plainKey   = regexp.MustCompile(`^[A-Za-z][\w.-]*$`)
	globSyntax = regexp.MustCompile(`[*?\[\]{},\\]`)
)

// longestList is how many characters of names one entry takes before another begins.
const longestList = 80

// Draft is what to add to an agent's file so that its reads stop asking.
type Draft struct {
	Tools string   // entries, indented to go under the tools key
	Rules string   // items, indented to go at the end of the rules key
	Notes []string // why tools that look like reads still ask
	// Pasted is the agent as it would be with the draft in its file.
	Pasted *config.Agent

	covered map[string]bool // by tool
}

// group is tools of one server that get the same entry.
type group struct {
	server  string
	guessed bool
	reach   config.Reach // empty where the file gives one
	unless  string       // the arguments that turn a call into a write, with commas between them
}

// NewDraft drafts for the tools whose lane the file leaves open. With full, it also drafts the other tools' cards.
func NewDraft(agent *config.Agent, tools []view.ToolStanding, full bool) *Draft {
	pasted := *agent
	pasted.Tools, pasted.Rules = slices.Clone(agent.Tools), slices.Clone(agent.Rules)
	d := &Draft{Pasted: &pasted, covered: map[string]bool{}}
	names := map[string][]string{} // each server's tools, by their own names
	for _, tool := range tools {
		server, name, _ := strings.Cut(tool.Name, ".")
		names[server] = append(names[server], name)
	}
	var order []group
	members := map[group][]string{}
	for _, tool := range tools {
		server, name, _ := strings.Cut(tool.Name, ".")
		g, frees := d.place(tool, readingOf(tool, names[server]))
		if !frees {
			continue
		}
		if members[g] == nil {
			order = append(order, g)
		}
		members[g], d.covered[tool.Name] = append(members[g], name), true
	}
	for _, g := range order {
		patterns := escaped(members[g])
		// Where the file leaves tools out, a glob could match writes that are not in sight.
		if server := agent.Servers[g.server]; server.Only == nil && server.Except == nil {
			patterns = withGlobs(members[g], names[g.server])
		}
		for _, list := range inLines(patterns) {
			d.free(g, list)
		}
	}
	for _, tool := range tools {
		if full && !tool.Declared && !tool.Hidden && !d.covered[tool.Name] {
			d.Tools += card(tool)
		}
	}
	return d
}

// place returns the group of a tool that the draft frees. For a doubtful read it says why not.
func (d *Draft) place(tool view.ToolStanding, r reading) (g group, frees bool) {
	file := tool.InFile
	if !r.reads || tool.Hidden || file.Ruled || file.Reversibility != "" || file.Reach == string(config.External) {
		return g, false
	}
	if r.doubt != "" {
		d.holdBack(tool, r.doubt)
		return g, false
	}
	server, _, _ := strings.Cut(tool.Name, ".")
	g = group{server: server, guessed: tool.Claims == nil, unless: strings.Join(r.writesWith, ",")}
	switch {
	case file.Reach != "":
	case tool.Claims != nil && !tool.Claims.OpenWorld:
		g.reach = config.Private
	default:
		g.reach = config.Team
	}
	return g, tool.Asks || g.unless != ""
}

// holdBack keeps a doubtful read asking, also where trust_annotations has freed it.
func (d *Draft) holdBack(tool view.ToolStanding, doubt string) {
	if !tool.Asks && tool.InFile.Named {
		return
	}
	d.Notes = append(d.Notes, fmt.Sprintf("%s is not freed: %s.", view.OneLine(tool.Name), view.OneLine(doubt)))
	if !tool.Asks {
		d.addFacts(config.ToolFacts{Tool: escape(tool.Name), Reach: config.External}, "its annotations would let it run unasked")
		d.covered[tool.Name] = true
	}
}

func (d *Draft) free(g group, patterns []string) {
	key := g.server + "." + patterns[0]
	// A key cannot be in the file twice, but a list of one means the same.
	if len(patterns) > 1 || slices.ContainsFunc(d.Pasted.Tools, func(entry config.ToolFacts) bool { return entry.Tool == key }) {
		key = g.server + ".{" + strings.Join(patterns, ",") + "}"
	}
	basis := "the server's claim"
	if g.guessed {
		basis = "guessed from the name"
	}
	if g.unless == "" {
		d.addFacts(config.ToolFacts{Tool: key, Reversibility: config.Read, Reach: g.reach}, basis)
		return
	}
	// Only the rule frees these, so a draft that is pasted in part frees no write.
	arguments := strings.Split(g.unless, ",")
	d.addFacts(config.ToolFacts{Tool: key, Reversibility: config.Costly, Reach: g.reach}, "writes if given "+text.Join(arguments, "or"))
	rule := config.Rule{Tool: key, When: map[string]config.Condition{}, OtherArgs: config.OtherArgsAllow, Action: config.Allow}
	for _, argument := range arguments {
		rule.When[argument] = config.Condition{Present: new(false)}
	}
	d.Pasted.Rules = append(d.Pasted.Rules, rule)
	d.Rules += fmt.Sprintf("  - %s   # %s\n", rule, basis)
}

func (d *Draft) addFacts(facts config.ToolFacts, comment string) {
	var values []string
	if facts.Reversibility != "" {
		values = append(values, "reversibility: "+string(facts.Reversibility))
	}
	if facts.Reach != "" {
		values = append(values, "reach: "+string(facts.Reach))
	}
	d.Pasted.Tools = append(d.Pasted.Tools, facts)
	d.Tools += fmt.Sprintf("  %s: {%s}   # %s\n", yamlKey(facts.Tool), strings.Join(values, ", "), comment)
}

// withGlobs writes names that share a reading verb as one glob, such as get_*, if it matches no other of all.
func withGlobs(names, all []string) (patterns []string) {
	for _, name := range names {
		pattern, stem := escape(name), verbStem(name)
		outside := func(other string) bool { return !strings.HasPrefix(other, stem) }
		matched := slices.DeleteFunc(slices.Clone(all), outside)
		if stem != "" && len(matched) > 1 && !slices.ContainsFunc(matched, func(other string) bool { return !slices.Contains(names, other) }) {
			pattern = escape(stem) + "*"
		}
		if !slices.Contains(patterns, pattern) {
			patterns = append(patterns, pattern)
		}
	}
	// Globs first, since they say the most.
	slices.SortStableFunc(patterns, func(a, b string) int { return cmp.Compare(strings.Count(b, "*"), strings.Count(a, "*")) })
	return patterns
}

func inLines(patterns []string) (lines [][]string) {
	length := longestList
	for _, pattern := range patterns {
		length += len(pattern)
		if length > longestList {
			lines, length = append(lines, nil), len(pattern)
		}
		lines[len(lines)-1] = append(lines[len(lines)-1], pattern)
	}
	return lines
}

func escape(name string) string { return globSyntax.ReplaceAllString(name, `\$0`) }

func escaped(names []string) []string {
	patterns := make([]string, len(names))
	for i, name := range names {
		patterns[i] = escape(name)
	}
	return patterns
}

func yamlKey(pattern string) string {
	if plainKey.MatchString(pattern) {
		return pattern
	}
	return strconv.QuoteToASCII(pattern)
}
