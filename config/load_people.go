package config

import (
	"slices"
	"strings"

	"github.com/assent-bot/assent/config/internal/strict"
	"github.com/assent-bot/assent/internal/calendar"
	"github.com/assent-bot/assent/internal/text"
)

// people reads a list of people, each once.
func people(v strict.Value, ifEmpty string) (list []string) {
	if v.Given() && v.Empty() {
		v.Fault("%s", ifEmpty)
	}
	for _, person := range checkedTexts(v.OneOrMore(), checkPerson) {
		if !slices.ContainsFunc(list, func(other string) bool { return strings.EqualFold(other, person) }) {
			list = append(list, person)
		}
	}
	return list
}

func (r *agentReader) readBackup(v strict.Value) {
	if !v.Given() {
		return
	}
	f := v.Fields()
	after := f.Need("after", "10m")
	r.Backup = &Backup{After: duration(after, 0), To: people(f.Need("to", "[deputy@example.com]"), "name at least one person, or remove backup")}
	f.Done()
	if r.Backup.After >= r.AskTimeout {
		after.Fault("an ask expires after %s, before the backups would get it; write a shorter time, or raise ask_timeout", calendar.FormatDuration(r.AskTimeout))
	}
}

func (r *agentReader) answerers() []string {
	if r.Backup == nil {
		return r.Owners
	}
	return slices.Compact(slices.Sorted(slices.Values(slices.Concat(r.Owners, r.Backup.To))))
}

func checkApprovals(rule Rule, approvals, approvers strict.Value, answerers []string) {
	if rule.Approvers != nil {
		answerers = rule.Approvers
	}
	switch {
	case approvals.Given() && rule.Action != Ask && rule.Action != AlwaysAsk:
		approvals.Fault("only a rule that asks can need approvals; remove the key, or write action: always_ask")
	case rule.Approvers != nil && rule.Approvals < 2:
		approvers.Fault("approvers goes with approvals of 2 or more; add that, or make these people owners")
	case tooFew(answerers, rule.Approvals):
		approvals.Fault("this needs %d different people, but only %s could approve; list more under approvers", rule.Approvals, text.List(answerers))
	}
}

// tooFew is false where it cannot be known offline: a user group may hold anyone.
func tooFew(people []string, needed int) bool {
	isGroup := func(who string) bool {
		return groupHandle.MatchString(who) || slackID.MatchString(who) && who[0] == 'S'
	}
	return len(people) > 0 && len(people) < needed && !slices.ContainsFunc(people, isGroup)
}
