package rule

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

// manyKeys writes an object of n keys, whose last has the given value.
func manyKeys(n int, format string, last int) string {
	var members []string
	for i := range n - 1 {
		members = append(members, fmt.Sprintf(`"`+format+`":%d`, i, i))
	}
	return "{" + strings.Join(members, ",") + fmt.Sprintf(`,"last":%d}`, last)
}

func manyRules(n int, tool func(int) string) *config.Agent {
	agent := &config.Agent{Name: "bea"}
	for i := range n {
		agent.Rules = append(agent.Rules, config.Rule{
			Tool: tool(i), Action: config.Allow, Line: i + 1,
			When: map[string]config.Condition{"to": {Eq: json.RawMessage(fmt.Sprintf(`"%d@acme.example"`, i))}},
		})
	}
	return agent
}

func TestALargeObjectIsJudgedLikeASmallOne(t *testing.T) {
	p := policyWith(t, "", `{tool: s.set, when: {mail.to: {eq: boss}}, action: block}`)
	filler := strings.TrimPrefix(manyKeys(2*indexedFrom, "k%d", 0), "{")
	for start, want := range map[string]config.Action{
		`"mail":{"to":"boss"}`: config.Block, `"MAIL":{"To":"boss"}`: config.Block, `"Mail.to":"boss"`: config.Block,
		`"mail":{"to":"ana"}`: config.Ask, `"mail.too":"boss"`: config.Ask,
	} {
		same(t, start, p.Judge(record.Tool{Name: "s.set"}, argsFrom(t, "{"+start+","+filler)).Action, want)
	}
}

func TestALongFileStillWarnsOfRepeatsAndOfRulesBelowACatchAll(t *testing.T) {
	agent := manyRules(10*comparedRules, func(int) string { return "s.send" })
	middle, last := len(agent.Rules)/2, len(agent.Rules)-1
	agent.Rules[last].When = agent.Rules[middle].When
	warnings := Compile(agent).Warnings(nil)
	same(t, "warnings of a repeat", len(warnings), 1)
	mentions(t, "the repeat", warnings[0].Message, fmt.Sprintf("line %d matches", middle+1))

	agent.Rules[middle].When = nil
	same(t, "warnings below a catch-all", len(Compile(agent).Warnings(nil)), last-middle)
}

func BenchmarkProposeManyKeys(b *testing.B) {
	p, tool := policyWith(b, ""), record.Tool{Name: "s.set"}
	for _, n := range []int{500, 5000} {
		var approved []Args
		for last := range 3 {
			approved = append(approved, argsFrom(b, manyKeys(n, "k%d", last)))
		}
		b.Run(fmt.Sprint(n), func(b *testing.B) {
			for b.Loop() {
				proposal := p.Propose(tool, nil, approved, nil)
				if len(p.Describe(tool, proposal.Narrow)) == 0 || !p.Matcher(tool, proposal.Narrow...)(approved[2]) {
					b.Fatal("no rule covers the approvals")
				}
			}
		})
	}
}

func BenchmarkWarnOfManyRules(b *testing.B) {
	for name, tool := range map[string]func(int) string{
		"one tool":   func(int) string { return "s.send" },
		"many tools": func(i int) string { return fmt.Sprintf("s.send_%d", i) },
		"many globs": func(i int) string { return fmt.Sprintf("s.send_%d_*", i) },
	} {
		for _, n := range []int{1500, 15000} {
			agent := manyRules(n, tool)
			b.Run(fmt.Sprint(name, "/", n), func(b *testing.B) {
				for b.Loop() {
					if p := Compile(agent); len(p.Warnings(nil)) > 0 || p.Leak() != "" {
						b.Fatal("a sound file is warned of")
					}
				}
			})
		}
	}
}
