package rule

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assent-bot/assent/config"
)

var writeFile = toolWith("s.write", `"path":{"type":"string"}`)

func TestAGuardOnAFolderCoversWhatIsUnderIt(t *testing.T) {
	for _, condition := range []string{
		`{glob: /srv/payroll/}`, `{glob: /srv/payroll}`, `{glob: [/x, /srv/payroll//]}`, `{glob: "/*/payroll"}`, `{glob: "/srv/pay*ll/"}`,
		`{glob: "/srv/{hr,payroll}"}`, `/srv/payroll/`, `{in: [/srv/payroll/]}`,
	} {
		for _, guard := range []config.Action{config.Block, config.AlwaysAsk, config.Ask} {
			p := policyWith(t, "", fmt.Sprintf(`{tool: s.write, when: {path: %s}, action: %s}`, condition, guard), `{tool: s.write, action: allow}`)
			for path, want := range map[string]config.Action{
				"/srv/payroll": guard, "/srv/payroll/may.csv": guard, "/srv//Payroll/2027/.may": guard, "payroll/may.csv": guard,
				"/srv/payroll-old/may.csv": config.Allow, "/srv/notes.md": config.Allow,
			} {
				same(t, condition+" on "+path, p.Judge(writeFile, argsFrom(t, `{"path":"`+path+`"}`)).Action, want)
			}
		}
	}
}

func TestAGuardOnOnePathOrOneLevelStaysThere(t *testing.T) {
	for _, condition := range []string{`/srv`, `"/"`, `{glob: "/srv/*"}`} {
		p := policyWith(t, "", `{tool: s.write, when: {path: `+condition+`}, action: block}`)
		same(t, condition, p.Judge(writeFile, argsFrom(t, `{"path":"/srv/a/b"}`)).Action, config.Ask)
	}
}

func TestAPermitOnAFolderStaysNarrowAndIsWarnedOf(t *testing.T) {
	for glob, want := range map[string]string{
		`/srv/out/`: `write "/srv/out/**"`, `/srv/out`: `write "/srv/out/**"`, `/srv/out.d/`: `write "/srv/out.d/**"`,
		`/srv/out.md`: "", `"/srv/*.md"`: "", `[/srv/in, "/srv/in/**"]`: "",
	} {
		p := policyWith(t, "", `{tool: s.write, when: {path: {glob: `+glob+`}}, action: allow}`)
		same(t, glob, p.Judge(writeFile, argsFrom(t, `{"path":"/srv/out/a.md"}`)).Action, config.Ask)
		var said []string
		for _, warning := range p.Warnings(nil) {
			said = append(said, warning.Message)
		}
		mentions(t, glob, strings.Join(said, "\n"), want)
	}
}

func TestPermittingNamesOnlyTheRulesThatMayShareACall(t *testing.T) {
	revoked := rulesFrom(t, `{"tool":"s.send","action":"allow","when":{"to":{"in":["ana@acme.example"]}}}`)
	for when, want := range map[string]string{
		`{to: {domain: acme.example}}`: "line 7", `{subject: Hi}`: "line 7", `{to: {eq: [ana@acme.example]}}`: "line 7",
		`{to: {domain: other.example}}`: "", `{to: raj@acme.example}`: "",
	} {
		p := policyWith(t, "", `{tool: s.send, when: `+when+`, action: allow}`, `{tool: s.send, action: ask}`, `{tool: s.send, action: allow}`)
		mentions(t, when, strings.Join(p.Permitting(send, revoked), ", "), want)
	}
}
