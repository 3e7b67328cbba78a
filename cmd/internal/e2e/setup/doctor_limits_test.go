package setup

import (
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/view"
)

func TestDoctorFailsOnALimitOverAnArgumentThatTheToolLacks(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: "rules:\n  - {tool: '*.refund', action: ask, limits: [{max: 1, by: customer, per: 1d}]}\n"})
	r.Agent("rules:\n  - {tool: office.refund, action: allow, limits: [{sum: amout, max: 100, per: 1d}, {sum: amount, by: order, max: 50, per: 1d}]}")
	d := diagnose(t, r, 1)
	d.says("Rules of bea", view.Unhealthy, `office.refund has no argument "amout"`)
	d.says("Rules of bea", view.Unhealthy, `*.refund has no argument "customer"`)
	d.says("Rules of bea", view.Unhealthy, "assent.yaml")
}

func TestDoctorCountsTheAccountsThatCouldApprove(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Slack: slacksim.Options{
		Scopes: []string{"chat:write", "commands", "usergroups:read"},
		Groups: []slacksim.Group{{ID: "S0FINANCE", Handle: "finance", Members: []string{rig.Admin}}},
	}})
	const twoOf = "rules:\n  - {tool: office.refund, action: always_ask, approvals: 2, approvers: "
	r.Named("small", twoOf+`["@finance"]}`)
	r.Named("twice", twoOf+`["@finance", `+rig.Admin+"]}")
	r.Named("enough", twoOf+`["@finance", `+rig.Owner+"]}")
	d := diagnose(t, r, 1)
	d.says("Approvers of small", view.Unhealthy, "Slack has 1 account for @finance")
	d.says("Approvers of twice", view.Unhealthy, "twice.yaml:")
	d.says("Approvers of enough", view.Healthy, "2 could approve")
}

func TestDoctorHoldsARuleForEveryAgentAgainstTheToolsThatEachHas(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{Settings: "rules:\n  - {tool: '*.refund', action: ask, approvals: 3}\n"})
	r.Agent("")
	diagnose(t, r, 1).says("Rules of bea", view.Unhealthy, "needs 3 different people, but for bea only")
}
