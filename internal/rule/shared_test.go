package rule

import (
	"fmt"
	"testing"

	"github.com/assent-bot/assent/config"
)

// under binds an agent's rules to shared ones, which are given as they are stored.
func under(t *testing.T, shared string, own ...string) *Policy {
	settings := &config.Settings{Rules: rulesFrom(t, shared), RulesPath: "/etc/assent.yaml"}
	for i := range settings.Rules {
		settings.Rules[i].Line = i + 2
	}
	return policyWith(t, "", own...).Under(settings)
}

func TestTheStricterActionWinsAndSharedRulesWinATie(t *testing.T) {
	for i, own := range []string{"allow", "notify, hold: 1m", "ask", "always_ask", "block"} {
		for j, shared := range byStrictness[2:] {
			verdict := under(t, fmt.Sprintf(`{"tool":"*.send","action":%q}`, shared), "{tool: s.send, action: "+own+"}").Judge(send, Args{})
			same(t, fmt.Sprint(own, " under ", shared), verdict.Action, byStrictness[max(i, j+2)])
			same(t, "the settings decide", verdict.File != "", j+2 >= i)
		}
	}
	p := under(t, `{"tool":"s.send","action":"ask"},{"tool":"s.*","when":{"to":{"eq":"eve"}},"action":"block"}`, "{tool: s.send, action: ask}")
	same(t, "a later shared rule", p.Judge(send, argsFrom(t, `{"to":"eve"}`)).Why, "line 3 of assent.yaml says block")
	id := p.Judge(send, Args{}).RuleID
	_, own := p.Index(id)
	same(t, "an equal rule of the agent's has another id", own, false)
	same(t, "shared", p.Shared(id), true)
}

func TestApprovalsWinByThemselves(t *testing.T) {
	for _, c := range []struct{ shared, own, want string }{
		{`"action":"ask","approvals":2`, "action: always_ask", "always_ask 2 []"},
		{`"action":"ask","approvals":2`, "action: allow", "always_ask 2 []"},
		{`"action":"always_ask"`, "action: ask, approvals: 2, approvers: [U0A, U0B]", "always_ask 2 [U0A U0B]"},
		{`"action":"ask","approvals":2,"approvers":["@finance"]`, "action: ask, approvals: 3, approvers: [U0A, U0B, U0C]", "always_ask 3 [@finance]"},
		{`"action":"ask","approvals":2,"when":{"to":{"eq":"eve"}}`, "action: ask", "ask 0 []"},
	} {
		verdict := under(t, `{"tool":"s.send",`+c.shared+`}`, "{tool: s.send, "+c.own+"}").Judge(send, Args{})
		same(t, c.shared+" over "+c.own, fmt.Sprint(verdict.Action, " ", verdict.Approvals, " ", verdict.Approvers), c.want)
	}
}

func TestSharedRulesCountInWhatIsSaidOfATool(t *testing.T) {
	const reads, sends = "{tool: s.read, action: allow}", "{tool: s.send, action: allow}"
	asks := under(t, `{"tool":"s.send","action":"ask"}`, reads, sends)
	same(t, "standing", asks.Standing(send), "ask (line 2 of assent.yaml)")
	same(t, "can ask", asks.CanAsk(send), true)
	same(t, "leak", asks.Leak(), "")
	same(t, "hidden", under(t, `{"tool":"s.send","action":"block"}`, sends).Hidden(send), true)
	some := under(t, `{"tool":"s.send","when":{"to":{"eq":"eve"}},"action":"block"}`, reads, sends)
	same(t, "standing", some.Standing(send), "allow (line 8), unless line 2 of assent.yaml matches")
	mentions(t, "leak", some.Leak(), "s.send")
}

func TestTheReadAndSendWarningIsAcknowledgedRuleByRule(t *testing.T) {
	const reads, inside = "{tool: s.read, action: allow}", "{tool: s.send, when: {to: {domain: a.example}}, action: notify, hold: 1m"
	const trusted, outside = inside + ", trust_destinations: true}", "{tool: s.send, when: {to: {domain: b.example}}, action: allow}"
	mentions(t, "not weighed", policyWith(t, "", reads, inside+"}").Leak(), "trust_destinations: true")
	mentions(t, "weighed", policyWith(t, "", reads, trusted).Leak(), "")
	mentions(t, "another rule", policyWith(t, "", reads, trusted, outside).Leak(), "s.send")
	same(t, "id", ID(policyWith(t, "", trusted).agent.Rules[0]), ID(policyWith(t, "", inside+"}").agent.Rules[0]))
	for _, own := range []string{inside + "}", trusted} {
		mentions(t, "a proposal beside "+own, policyWith(t, "", reads, own).LeakAdded(send, policyWith(t, "", outside).agent.Rules, nil), "reach outside with s.send")
	}
}

func TestSharedRulesWhoseApproversCompeteAreWarnedOf(t *testing.T) {
	rule := func(tool, when, group string) string {
		return fmt.Sprintf(`{"tool":%q,"when":{%s},"action":"ask","approvals":2,"approvers":[%q]}`, tool, when, group)
	}
	small, large := rule("s.pay", `"amount":{"min":500}`, "@leads"), rule("s.pay", `"amount":{"min":5000}`, "@finance")
	for rules, want := range map[string]int{
		small + "," + large: 1,
		large + "," + small: 0,
		rule("s.pay", `"amount":{"min":500,"max":4999}`, "@leads") + "," + large: 0,
		rule("s.*", "", "@ops") + "," + rule("*.pay", "", "@finance"):            1,
		rule("s.*", "", "@finance") + "," + large:                                0,
		rule("s.send", "", "@ops") + "," + large:                                 0,
	} {
		same(t, rules, len(SharedWarnings(&config.Settings{Rules: rulesFrom(t, rules)})), want)
	}
}
