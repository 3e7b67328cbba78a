package setup

import (
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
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
