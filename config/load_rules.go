package config

import (
	"encoding/json"
	"fmt"
	"math/big"
	"regexp"
	"strings"

	"github.com/assent-bot/assent/config/internal/strict"
)

var (
	actions   = []Action{Allow, Notify, Ask, AlwaysAsk, Block}
	otherArgs = []OtherArgs{OtherArgsAllow, OtherArgsForbid}

	domainName   = regexp.MustCompile(`^(\*\.)?[\pL\pM\pN_-]+(\.[\pL\pM\pN_-]+)*\.?$`)
	hugeExponent = regexp.MustCompile(`[eE][-+]?0*[1-9]\d{3}`)
)

// sharedRules reads the settings' rules, which know neither an agent's servers nor its people.
func sharedRules(v strict.Value) (rules []Rule) {
	for _, item := range v.Items() {
		rule := readRule(item, checkGlob, nil)
		if rule.permits() {
			item.Fault("a rule here binds every agent, so it can only guard; write block, always_ask or ask, or move it to an agent's file")
		}
		rules = append(rules, rule)
	}
	return rules
}

func (r Rule) permits() bool { return r.Action == Allow || r.Action == Notify }

// readRule reads one rule. The answerers are those who can approve if it names nobody.
func readRule(v strict.Value, checkTool func(string) error, answerers []string) Rule {
	f := v.Fields()
	tool, hold, ceiling := f.Need("tool", "SERVER.TOOL"), f.Get("hold"), f.Get("ceiling")
	when, limits, approvals, approvers := f.Get("when"), f.Get("limits"), f.Get("approvals"), f.Get("approvers")
	rule := Rule{
		Tool:      filled(tool),
		When:      conditions(when, checkTool),
		OtherArgs: strict.OneOf(f.Get("other_args"), otherArgs, ""),
		Action:    strict.OneOf(f.Need("action", "ask"), actions, ""),
		Reason:    f.Get("reason").Text(""),
		Hold:      duration(hold, 0),
		Ceiling:   ceiling.Int(1, 0),
		Limits:    readLimits(limits),
		Approvals: approvals.Int(1, 0),
		Approvers: people(approvers, "nobody could approve; name some people, or remove the key"),
		Line:      v.Line,
	}
	trust := f.Get("trust_destinations")
	rule.TrustDestinations = trust.Bool()
	f.Done()
	if err := checkTool(rule.Tool); err != nil && rule.Tool != "" {
		tool.Fault("%v", err)
	}
	if rule.Action == "" {
		return rule
	}
	if hold.Given() && rule.Action != Notify {
		hold.Fault("only a notify rule can hold a call; remove hold, or write action: notify")
	}
	if ceiling.Given() && !rule.permits() {
		ceiling.Fault("only an allow or notify rule has a ceiling; remove it")
	}
	if trust.Given() && !rule.permits() {
		trust.Fault("only an allow or notify rule lets data go anywhere unasked; remove it")
	}
	if limits.Given() && rule.Action == Block {
		limits.Fault("a block rule lets no call through, so there is nothing to limit; remove limits, or write action: allow")
	}
	for _, condition := range rule.When {
		if condition.SeenIn != nil && !rule.permits() {
			when.Fault("seen_in belongs in an allow or notify rule, since an agent could avoid a guard by not looking the value up; remove it")
		}
	}
	checkApprovals(rule, approvals, approvers, answerers)
	return rule
}

func conditions(v strict.Value, checkTool func(string) error) map[string]Condition {
	if v.Given() && v.Null() {
		v.Fault("no conditions follow, so the rule would cover every call; add some, or remove the key")
	}
	entries := v.Entries()
	if len(entries) == 0 {
		return nil
	}
	when := make(map[string]Condition, len(entries))
	for _, entry := range entries {
		when[entry.Key] = condition(entry, checkTool)
	}
	return when
}

func condition(v strict.Value, checkTool func(string) error) Condition {
	if !v.IsMap() {
		return Condition{Eq: v.JSON()}
	}
	if v.Empty() {
		v.Fault("the condition is empty; write {any: true} for any value, or {eq: {}} for an empty object")
	}
	f := v.Fields()
	c := Condition{
		Eq:      f.Get("eq").JSON(),
		Glob:    checkedTexts(notEmpty(f.Get("glob")).OneOrMore(), checkGlob),
		Domain:  checkedTexts(notEmpty(f.Get("domain")).OneOrMore(), checkDomain),
		Matches: expression(f.Get("matches")),
		Runs:    checkedTexts(notEmpty(f.Get("runs")).OneOrMore(), checkCommandWords),
		SeenIn:  checkedTexts(notEmpty(f.Get("seen_in")).OneOrMore(), func(source string) error { return checkSource(source, checkTool) }),
	}
	for _, item := range notEmpty(f.Get("in")).Items() {
		c.In = append(c.In, item.JSON())
	}
	c.Min, c.Max = bounds(f.Get("min"), f.Get("max"))
	if present := f.Get("present"); present.Given() {
		c.Present = new(present.Bool())
	}
	anyValue := f.Get("any")
	c.Any = anyValue.Bool()
	if anyValue.Given() && !c.Any {
		anyValue.Fault("false requires nothing; write any: true, or present: false for an argument that must be absent")
	}
	f.Done()
	return c
}

func checkCommandWords(words string) error {
	if strings.ContainsAny(words, "|&;<>()$`*?\"'\\\n") {
		return fmt.Errorf(`%.80q is not a command's first words; write plain words, such as "git status", with no quotes, wildcards or operators`, words)
	}
	return nil
}

func checkSource(source string, checkTool func(string) error) error {
	tool, path, hasPath := strings.Cut(source, ":")
	switch {
	case source == "input":
		return nil
	case !strings.Contains(tool, ".") || hasPath && strings.Contains("."+path+".", ".."):
		return fmt.Errorf(`%.80q names no source; write input, a tool such as crm.lookup, or a field of its result such as "crm.lookup:contact.email"`, source)
	}
	return checkTool(tool)
}

func checkDomain(domain string) error {
	if !domainName.MatchString(domain) {
		return fmt.Errorf("%.80q is not a domain; write it like acme.example, with no @, * or https://", domain)
	}
	return nil
}

func expression(v strict.Value) string {
	text, ok := v.Scalar()
	if !ok {
		return ""
	}
	if _, err := regexp.Compile(text); err != nil {
		v.Fault("%.200q; write an RE2 expression, in single quotes", strings.TrimPrefix(err.Error(), "error parsing regexp: "))
	} else if text == "" {
		v.Fault(`the expression is empty; write "^$" for empty text`)
	}
	return text
}

func bounds(lower, upper strict.Value) (least, most json.Number) {
	least, most = bound(lower), bound(upper)
	if least == "" || most == "" {
		return least, most
	}
	from, _ := new(big.Rat).SetString(least.String())
	to, _ := new(big.Rat).SetString(most.String())
	if from.Cmp(to) > 0 {
		lower.Fault("%s is above max %s, so nothing can match; swap them", least, most)
	}
	return least, most
}

// bound refuses numbers that would be slow to compare exactly.
func bound(v strict.Value) json.Number {
	number := v.Number()
	if len(number) > 1000 || hugeExponent.MatchString(number.String()) {
		v.Fault("the number is out of range; stay within 1,000 digits")
		return ""
	}
	return number
}
