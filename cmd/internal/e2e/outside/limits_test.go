package outside

import (
	"encoding/json"
	"fmt"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/outside/wire"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

func TestLimitsAndSecondApproversBindOutsideCallers(t *testing.T) {
	s := serve(t, `rules:
  - {tool: Pay, when: {amount: {min: 500}}, action: always_ask, approvals: 2}
  - {tool: Pay, action: allow, limits: [{sum: amount, max: 100, per: 1d}]}`)
	pay := func(amount int, wait string) wire.Ask {
		name := fmt.Sprint("pay-", amount)
		return wire.Ask{Tool: "Pay", Args: json.RawMessage(fmt.Sprintf(`{"amount":%d}`, amount)), Session: name, ID: name, Wait: wait}
	}
	s.gets(wire.Allow, pay(60, "0s"))
	s.at(s.Serve()).gets(wire.Pending, pay(41, "0s"))
	s.gets(wire.Allow, pay(40, "0s"))

	s.gets(wire.Pending, pay(912, "0s"))
	card := s.Card("amount: 912")
	s.Tap(card, "approve", slacksim.Twice())
	card = s.Becomes(card, "Agreed so far")
	s.gets(wire.Pending, pay(912, "0s"))
	s.Must(s.Slack.As(rig.Second).Tap(s.Ctx, card, "approve"))
	s.gets(wire.Allow, pay(912, ""))
}
