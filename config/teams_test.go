package config

import (
	"strings"
	"testing"
	"time"
)

const outsideHead = "outside: true\nowners: [U0OWNER]\ntoken: a-long-token\n"

func TestLimitsApproversAndCostsAreRead(t *testing.T) {
	agent := mustParse(t, head+`backup: {after: 10m, to: deputy@acme.example}
price: {input: 2, output: 0.10}
max_cost: {day: 5}
rules:
  - {tool: mail.pay, action: always_ask, approvals: 2}
  - {tool: mail.pay, action: ask, approvals: 3, approvers: ["@finance"]}
  - {tool: mail.pay, when: {to: {seen_in: [input, "mail.find:contact.email"]}}, action: allow, limits: [{sum: amount, max: 0.10, by: order, per: 30d}]}
`)
	same(t, *agent.Backup, Backup{After: 10 * time.Minute, To: []string{"deputy@acme.example"}})
	same(t, *agent.Price, Price{Input: "2", CachedInput: "2", Output: "0.10"})
	same(t, agent.MaxCost, MaxCost{Day: "5"})
	same(t, agent.Rules[2].Limits, []Limit{{Sum: "amount", Max: "0.10", By: "order", Per: 30 * 24 * time.Hour}})
	again := mustParse(t, head+"backup: {after: 1m, to: U0DEPUTY}\nrules:\n  - "+strings.Join(ruleLines(agent.Rules), "\n  - "))
	same(t, ruleLines(again.Rules), ruleLines(agent.Rules))
}

func TestAnOutsideAgentNeedsNoModelAndNamesItsClientsTools(t *testing.T) {
	agent := mustParse(t, outsideHead+"rules:\n  - {tool: Bash, when: {command: {runs: git status}}, action: allow}")
	same(t, agent.MaxLiveRuns, 100)
	same(t, agent.Rules[0].When["command"].Runs, []string{"git status"})
}

func TestKeysThatCannotWorkAreFaults(t *testing.T) {
	rule := func(rest string) string { return head + "rules:\n  - {tool: mail.pay, " + rest + "}" }
	for text, want := range map[string]string{
		rule("action: ask, approvals: 2"):                                        "only U0OWNER could approve",
		rule("action: ask, approvals: 2, approvers: [a@b.example, A@b.example]"): "only a@b.example could approve",
		rule("action: allow, approvals: 2"):                                      "only a rule that asks",
		rule("action: ask, approvers: [U0A, U0B]"):                               "goes with approvals",
		rule("action: block, limits: [{max: 1, per: 1d}]"):                       "nothing to limit",
		rule("action: allow, limits: [{max: 1.5, per: 1d}]"):                     "write a whole number",
		rule("action: allow, limits: [{sum: n, max: -1, per: 1d}]"):              "0 or more",
		rule("action: allow, limits: [{max: 1}]"):                                "per is missing",
		rule("action: allow, limits: [{max: 1, per: 401d}]"):                     "400d or less",
		rule("action: block, when: {to: {seen_in: input}}"):                      "allow or notify",
		rule("action: allow, when: {to: {seen_in: prompt}}"):                     "names no source",
		rule("action: allow, when: {to: {seen_in: male.find}}"):                  `no server is named "male"`,
		rule(`action: allow, when: {command: {runs: "git *"}}`):                  "no quotes, wildcards or operators",
		head + "backup: {after: 30m, to: U0DEPUTY}":                              "before the backups would get it",
		head + "max_cost: {run: 1}":                                              "no price is built in",
		head + "price: {input: 1, output: 1}\nmax_cost: 5":                       "{run: 0.50, day: 5}",
		strings.Replace(head, "mail:", "assent:", 1) + "memory: true":            "rename the server",
		outsideHead + "schedule: '@daily'":                                       "runs elsewhere",
		outsideHead + "review: required":                                         "no place for a review",
		"outside: true\nowners: [U0OWNER]":                                       "token is missing",
	} {
		_, err := ParseAgent("bea.yaml", []byte(text), defaults)
		mentions(t, err, "bea.yaml:", want)
	}
}

func TestTheSettingsRulesCanOnlyGuard(t *testing.T) {
	path := write(t, t.TempDir()+"/assent.yaml", "rules:\n  - {tool: '*.refund', action: always_ask, approvals: 2}\n")
	settings, err := LoadSettings(path)
	must(t, err)
	same(t, ruleLines(settings.Rules), []string{`{tool: "*.refund", action: always_ask, approvals: 2}`})
	same(t, settings.RulesPath, path)

	_, err = LoadSettings(write(t, path, "http: {tls_cert: a.pem}\nwrite_rules: never\nrules:\n  - {tool: '*', action: allow}\n"))
	mentions(t, err, "assent.yaml:1", "add http.tls_key", "assent.yaml:2", "true or false", "assent.yaml:4", "can only guard")
}
