package rule

import (
	"cmp"
	"fmt"
	"path"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

// Warning is something in an agent's file that loads, but cannot do what it seems to.
type Warning struct {
	File    string // of the settings, if the line is theirs
	Line    int
	Message string
}

// inspection collects the warnings about one file. Its tools are nil offline.
type inspection struct {
	policy   *Policy
	tools    []record.Tool
	earlier  earlierRules
	warnings []Warning

	permitsCommands []*matcher // the earlier rules that do so by runs
}

// Warnings inspects the rules and facts, in the order of their lines. With nil tools it skips
// what only the servers can tell.
func (p *Policy) Warnings(tools []record.Tool) []Warning {
	in := &inspection{policy: p, tools: tools, earlier: earlierRules{}}
	for i := range p.rules {
		in.rule(&p.rules[i])
	}
	for _, entry := range p.facts {
		in.facts(entry)
	}
	slices.SortStableFunc(in.warnings, func(a, b Warning) int { return cmp.Compare(a.Line, b.Line) })
	return slices.Compact(in.warnings)
}

func (in *inspection) warn(line int, format string, args ...any) {
	in.warnings = append(in.warnings, Warning{Line: line, Message: fmt.Sprintf(format, args...)})
}

// matching returns the tools that a pattern names, and warns if the servers have none.
func (in *inspection) matching(line int, text string) []record.Tool {
	pattern := toolPattern(text)
	found := slices.DeleteFunc(slices.Clone(in.tools), func(tool record.Tool) bool { return !pattern.matches(toolName(tool.Name)) })
	if in.tools != nil && len(found) == 0 && !in.policy.CallerRuns(text) {
		in.warn(line, "no server offers a tool named %q: `assent tools %s` lists them", text, in.policy.agent.Name)
	}
	return found
}

func (in *inspection) argument(line int, tools []record.Tool, named, name string) {
	if allLack(tools, name) {
		in.warn(line, "%s has no argument %q: `assent tools %s` lists them", named, name, in.policy.agent.Name)
	}
}

func (in *inspection) rule(m *matcher) {
	line := m.rule.Line
	if earlier := in.earlier.shadowing(m); earlier != nil {
		in.warn(line, "this rule never decides, because %s matches all its calls first: move it up, or remove it", earlier.place())
	}
	in.earlier.add(m)
	tools := in.matching(line, m.rule.Tool)
	for i := range m.conditions {
		c := &m.conditions[i]
		in.contradiction(line, c)
		in.lateGuard(m, c)
		in.argument(line, tools, m.rule.Tool, c.name.Value())
		if permits(m.rule.Action) {
			in.bareFolders(line, c, m.rule.When[c.name.Value()].Glob)
			in.wildcards(m, c)
		}
		for _, source := range c.sources {
			in.source(line, source)
		}
	}
	if m.rule.Action != config.Notify || m.rule.Hold > 0 {
		return
	}
	if (in.tools == nil || in.policy.CallerRuns(m.rule.Tool)) && (m.tool.literal() || !slices.ContainsFunc(in.policy.facts, func(e factsEntry) bool { return e.Undo != nil })) {
		tools = []record.Tool{{Name: m.rule.Tool}}
	}
	var asking []string
	for _, tool := range tools {
		if in.policy.action(m.rule, tool) == config.Ask {
			asking = append(asking, tool.Name)
		}
	}
	if len(asking) > 0 {
		in.warn(line, "notify will ask instead for %s: declare an undo under tools, or give the rule a hold", someOf(asking, "and"))
	}
}

func (in *inspection) contradiction(line int, c *condition) {
	if fault := c.contradiction(); fault != "" {
		in.warn(line, "the condition on %q can never be met: %s", c.name.Value(), fault)
	}
}

func (in *inspection) source(line int, source string) {
	switch tool, _, _ := strings.Cut(source, ":"); {
	case tool == inputSource:
	case in.policy.CallerRuns(tool) && !strings.ContainsAny(tool, globSyntax):
		in.warn(line, "seen_in never counts a result of %s, which the agent runs itself: name a tool of one of its servers", tool)
	default:
		in.matching(line, tool)
	}
}

// LimitFaults finds the limits, in the agent's rules or the settings', that count an argument which their tools lack.
func (p *Policy) LimitFaults(tools []record.Tool) []Warning {
	var faults []Warning
	for _, m := range slices.Concat(p.rules, p.shared) {
		if m.rule.Limits == nil {
			continue
		}
		named := slices.DeleteFunc(slices.Clone(tools), func(tool record.Tool) bool { return !m.tool.matches(toolName(tool.Name)) })
		for _, limit := range m.rule.Limits {
			for _, name := range []string{limit.Sum, limit.By} {
				if name != "" && allLack(named, name) {
					faults = append(faults, Warning{File: m.file, Line: m.rule.Line, Message: fmt.Sprintf(
						"%s has no argument %q, so the limit can count no call: `assent tools %s` lists them", m.rule.Tool, name, p.agent.Name)})
				}
			}
		}
	}
	return slices.Compact(faults)
}

func allLack(tools []record.Tool, name string) bool {
	return len(tools) > 0 && every(tools, func(tool record.Tool) bool { return schemaOf(tool).top.lacks(name) })
}

// bareFolders warns of a permitting glob that seems to mean a folder's contents, and names only the folder.
func (in *inspection) bareFolders(line int, c *condition, globs []string) {
	for _, glob := range globs {
		looksLikeFile := !strings.HasSuffix(glob, "/") && path.Ext(glob) != ""
		if !namesFolder(glob) || looksLikeFile {
			continue
		}
		contents := newPathGlob(contentsOf(glob))
		if !slices.ContainsFunc(c.globs, func(g pathGlob) bool { return g.includes(&contents) }) && contents.anchor != anchorUnknown {
			in.warn(line, "the glob %q permits that path alone, and nothing under it: write %q for a folder's contents, or use eq for one path", glob, contentsOf(glob))
		}
	}
}

// contradiction says why no value that a call gives can meet a condition, if that is so.
func (c *condition) contradiction() string {
	fits := func(l literal) bool { return l.kind == kindNull || c.accepts(&l.value) }
	switch {
	case c.broken:
		return "part of it is empty or malformed"
	case c.min != nil && c.max != nil && c.min.compare(*c.max) > 0:
		return "min is above max"
	case c.bounded() && c.textual():
		return "min and max need a number, while glob, domain, matches and runs need a string"
	case c.globs != nil && every(c.globs, func(g pathGlob) bool { return g.anchor == anchorUnknown }):
		return "its glob is malformed or holds .., which no cleaned path does"
	case c.domains != nil && every(c.domains, unreachableDomain):
		return "write the domain alone and in ASCII, as acme.example or *.acme.example"
	case c.eq != nil && !fits(*c.eq), c.eq == nil && c.in != nil && !slices.ContainsFunc(c.in, fits):
		return "no value that it lists passes all its tests"
	default:
		return ""
	}
}

func unreachableDomain(domain string) bool {
	host, ok := plainHost(strings.TrimPrefix(domain, "*."))
	return !ok || !strings.HasSuffix(domain, host)
}

func (in *inspection) facts(entry factsEntry) {
	tools := in.matching(entry.Line, entry.Tool)
	names := slices.Concat(entry.MayVary, entry.Secret)
	if entry.Objects != "" {
		names = append(names, entry.Objects)
	}
	texts := []string{in.title(entry)}
	for _, template := range []*config.CallTemplate{entry.Preview, entry.Undo} {
		if template != nil {
			texts = append(texts, string(template.Args))
			in.template(entry.Line, template)
		}
	}
	for _, text := range placeholder.FindAllString(strings.Join(texts, "\n"), -1) {
		if source, path := splitPlaceholder(text); source == "args" && path != "" && !strings.ContainsAny(path, "0123456789") {
			names = append(names, path)
		}
	}
	slices.Sort(names)
	for _, name := range slices.Compact(names) {
		in.argument(entry.Line, tools, entry.Tool, name)
	}
	for _, name := range entry.MayVary {
		declared := func(tool record.Tool) bool { return schemaOf(tool).top.property(name).declared() }
		if strings.Contains(name, ".") && !slices.ContainsFunc(tools, declared) {
			in.warn(entry.Line, "may_vary takes top-level arguments, so %q lets nothing inside an argument vary: name the whole argument, or leave it pinned", name)
		}
	}
	if entry.Preview != nil {
		in.preview(entry, tools)
	}
}

func (in *inspection) template(line int, t *config.CallTemplate) {
	targets := in.matching(line, escapeGlob(t.Tool))
	if in.policy.Hidden(record.Tool{Name: t.Tool}) {
		in.warn(line, "the rules block %s, so it cannot serve as a preview or an undo", t.Tool)
	}
	if args := parseLoose(t.Args); args != nil {
		for _, m := range args.members {
			in.argument(line, targets, t.Tool, m.name)
		}
	}
}

func (in *inspection) preview(entry factsEntry, tools []record.Tool) {
	p, name := in.policy, entry.Preview.Tool
	if in.tools == nil {
		reversibility := p.Facts(record.Tool{Name: name}).Reversibility
		mayClaim := reversibility == "" && p.server(name).TrustAnnotations
		if reversibility != config.Read && !mayClaim && dryRunArgument(entry.Preview) == "" {
			in.warn(entry.Line, "the preview will be refused: declare %q as reversibility: read, or set its dry-run argument to true", name)
		}
		return
	}
	target := slices.IndexFunc(in.tools, func(tool record.Tool) bool { return tool.Name == name })
	of := slices.IndexFunc(tools, func(tool record.Tool) bool { return p.Facts(tool).Preview == entry.Preview })
	if target < 0 || of < 0 {
		return
	}
	if err := p.CheckPreview(tools[of], in.tools[target]); err != nil {
		in.warn(entry.Line, "the preview will be refused: %v", err)
	}
}
