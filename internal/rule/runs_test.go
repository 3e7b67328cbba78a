package rule

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

var bash = record.Tool{Name: "Bash"}

// outsideWith loads an outside agent, whose first rule is at firstRuleLine.
func outsideWith(t failer, rules ...string) *Policy {
	t.Helper()
	file := "name: ci\noutside: true\ntoken: a-token-that-is-long-enough\nowners: [U0OWNER]\nservers: {s: {command: server}}\n"
	if len(rules) > 0 {
		file += "rules:\n  - " + strings.Join(rules, "\n  - ") + "\n"
	}
	return load(t, file)
}

func shellCall(t failer, line string) Args { return argsFrom(t, `{"command":`+text.Quote(line)+`}`) }

const (
	guardPush = `{tool: Bash, when: {command: {runs: ["git push", rm]}}, action: always_ask}`
	allowList = `{tool: Bash, when: {command: {runs: [ls, cat, "git status"]}}, action: allow}`
)

func TestRunsPermitsEveryCommandAndGuardsAny(t *testing.T) {
	p := outsideWith(t, guardPush, allowList)
	for raw, want := range map[string]config.Action{
		`{"command":"ls | cat","description":"Look"}`: config.Allow,
		`{"command":"ls; make"}`:                      config.Ask,
		`{"command":"ls","unsandboxed":true}`:         config.Ask,
		`{"description":"No command"}`:                config.Ask,
		`{"command":"ls && git -C d push"}`:           config.AlwaysAsk,
		`{"command":"ls 'a"}`:                         config.AlwaysAsk,
		`{"command":["cat","ls"]}`:                    config.AlwaysAsk,
		`{"command":7}`:                               config.AlwaysAsk,
		`{"command":"ls","Command ":"x"}`:             config.Ask,
		`{"COMMAND":"rm a"}`:                          config.AlwaysAsk,
	} {
		same(t, raw, p.Judge(bash, argsFrom(t, raw)).Action, want)
	}
	mentions(t, "why", p.Judge(bash, shellCall(t, "ls 'a")).Why, "line 7 says always_ask, and holds because the command line is not valid bash")
}

func TestExplainAndNearMissSayWhatKeptALineFromItsList(t *testing.T) {
	p := outsideWith(t, guardPush, allowList)
	misses := p.Explain(bash, shellCall(t, "ls > out"))
	same(t, "guard", misses[0].Why, `it needs "command" running "git push" or "rm"`)
	same(t, "list", misses[1].Why, `it needs "command" running nothing but "ls", "cat" and "git status", and the line redirects into a file`)
	for line, want := range map[string]string{
		"ls > out": "line 8 allows this command in part, but not in a line that redirects into a file",
		"ls; make": "line 8 allows this command in part, but not in a line that has a command that is not listed",
		"make":     "",
	} {
		same(t, line, p.NearMiss(bash, shellCall(t, line)), want)
	}
}

func TestAMissSaysThatTheWholeValueMustMatch(t *testing.T) {
	p := policyWith(t, "", `{tool: s.query, when: {db: main, sql: {matches: "^SELECT"}}, action: allow}`)
	tool, args := record.Tool{Name: "s.query"}, argsFrom(t, `{"db":"main","sql":"SELECT 1"}`)
	mentions(t, "explain", p.Explain(tool, args)[0].Why, `"sql" matching ^SELECT as a whole`)
	mentions(t, "near miss", p.NearMiss(tool, args), "but not with this sql (the whole value must match)")
}

func TestWarningsAboutCommandsAndSQL(t *testing.T) {
	for _, c := range []struct {
		want  string
		rules []string
	}{
		{"", []string{guardPush, allowList, `{tool: Read, action: allow}`, `{tool: "mcp__*", action: ask}`}},
		{"also permits a second command", []string{`{tool: Bash, when: {command: {glob: "git status*"}}, action: allow}`}},
		{"also permits a second command", []string{`{tool: Bash, when: {command: {matches: 'ls \S+'}}, action: allow}`}},
		{"", []string{`{tool: Bash, when: {command: {matches: 'ls [\w/]+'}}, action: allow}`}},
		{"", []string{`{tool: Bash, when: {command: {matches: 'rm .*'}}, action: block}`}},
		{"", []string{`{tool: Bash, when: {command: {runs: ls, matches: '.*src.*'}}, action: allow}`}},
		{"read-only database user", []string{`{tool: db, when: {sql: {matches: '(?is)select .*'}}, action: allow}`}},
		{"read-only database user", []string{`{tool: db, when: {query: {glob: 'SELECT *'}}, action: allow}`}},
		{"", []string{`{tool: search, when: {query: {matches: 'from:.*'}}, action: allow}`}},
		{"never decides", []string{allowList, `{tool: Bash, when: {command: {runs: ["git status -s"]}}, action: allow}`}},
		{"never decides", []string{guardPush, `{tool: Bash, when: {command: {runs: ["git push origin"]}}, action: allow}`}},
		{"", []string{guardPush, `{tool: Bash, when: {command: {runs: ["git push", ls]}}, action: allow}`}},
		{`line 7 permits "git push" before`, []string{`{tool: Bash, when: {command: {runs: git}}, action: allow}`, guardPush}},
		{"notify will ask instead", []string{`{tool: Write, action: notify}`}},
		{"no server offers", []string{`{tool: s.none, action: allow}`}},
		{"which the agent runs itself", []string{`{tool: Mail, when: {to: {seen_in: crm.lookup}}, action: allow}`}},
	} {
		var got []string
		for _, warning := range outsideWith(t, c.rules...).Warnings([]record.Tool{send}) {
			got = append(got, warning.Message)
		}
		mentions(t, fmt.Sprint(c.rules), strings.Join(got, "\n"), c.want)
	}
}

func TestListsOverlapOnlyWhereOneEntryStartsAnother(t *testing.T) {
	list := func(entry string) config.Rule {
		return config.Rule{Action: config.Allow, When: map[string]config.Condition{"command": {Runs: []string{entry}}}}
	}
	overlaps := Overlaps([]config.Rule{list("git status")})
	same(t, "git", overlaps(list("git")), true)
	same(t, "git log", overlaps(list("git log")), false)
	same(t, "a grant's line", overlaps(rulesFrom(t, `{"action":"allow","when":{"command":{"eq":"git status -s"}}}`)[0]), true)
}

func TestAScopePinsTheFolderAndIgnoresTheDescription(t *testing.T) {
	p := outsideWith(t)
	scope := func(folder, raw string) record.Scope {
		return p.Scope(bash, argsFrom(t, raw).In(Context{Folder: folder}), mask.New(), nil)
	}
	granted := scope("/srv/a", `{"command":"make"}`)
	same(t, "with a description", Covers(granted, scope("/srv/a", `{"command":"make","description":"Build"}`)), true)
	same(t, "another folder", Covers(granted, scope("/srv/b", `{"command":"make"}`)), false)
	same(t, "no folder", Covers(granted, scope("", `{"command":"make"}`)), false)
	same(t, "another command", Covers(granted, scope("/srv/a", `{"command":"make clean"}`)), false)
	same(t, "another free text", Covers(granted, scope("/srv/a", `{"command":"make","content":"x"}`)), false)
}

func TestTheWiderRuleForCommandsIsARunsList(t *testing.T) {
	const asksAboutPush = `{tool: Bash, when: {command: {runs: "git push"}}, action: ask}`
	for _, c := range []struct {
		asker, declined, want string
		approved              []string
	}{
		{approved: []string{"go test ./a", "cd b && go test | tail", "go vet"}, want: "[cd go test go vet tail]"},
		{approved: []string{"git status", "git status", "git status"}, want: "[git status]"},
		{approved: []string{"ls a", "python -c 1", "ls b", "ls > c", "ls d"}, want: "[ls]"},
		{approved: []string{"python /srv/a.py", "python /srv/b.py", "python -c 1"}},
		{approved: []string{"sudo ls /a/b.c", "sudo ls /a/c.c", "sudo ls /a/d.c"}},
		{approved: []string{"git -C a log", "git -C b log", "git -C c log"}},
		{approved: []string{"rm a", "rm b", "rm c"}, declined: "rm -r /srv"},
		{approved: []string{"git push a", "git push b", "git push c"}, asker: asksAboutPush, want: "[git push]"},
		{approved: []string{"git push a", "git push b", "rm a; git push"}, asker: asksAboutPush}, // rm alone is not the asker's to give
	} {
		p, asker := outsideWith(t), (*config.Rule)(nil)
		if c.asker != "" {
			p = outsideWith(t, c.asker)
			asker = &p.agent.Rules[0]
		}
		var approved, declined []Args
		for _, line := range c.approved {
			approved = append(approved, shellCall(t, line))
		}
		if c.declined != "" {
			declined = append(declined, shellCall(t, c.declined))
		}
		proposal, got := p.Propose(bash, asker, approved, declined), ""
		if proposal.Wider != nil {
			got = fmt.Sprint(proposal.Wider.When["command"].Runs)
			described := argsFrom(t, `{"description":"Anew","command":`+text.Quote(c.approved[0])+`}`)
			same(t, "as written", outsideWith(t, proposal.Wider.String()).Judge(bash, described).Action, config.Allow)
		}
		same(t, fmt.Sprint(c.approved), got, c.want)
		same(t, "narrow", every(approved, p.Matcher(bash, proposal.Narrow...)), true)
	}
}
