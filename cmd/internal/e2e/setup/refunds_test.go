package setup

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

func TestTheRefundsExampleDoesWhatItsCommentSays(t *testing.T) {
	t.Parallel()
	finance := []string{"U0FAY", "U0FRED"}
	r := rig.New(t, rig.Options{Slack: slacksim.Options{
		Users:  []slacksim.User{{ID: rig.Owner, Email: "you@example.com"}},
		Groups: []slacksim.Group{{ID: "S0FINANCE", Handle: "finance", Members: finance}},
	}})
	r.Write("refunds", strings.NewReplacer(
		"anthropic/claude-sonnet-5-5", "local/scripted", "schedule:", "# schedule:",
		"shop:\n    url: https://shop.example/mcp\n    only: [list_requests, get_order, refund]", "shop: "+r.Office(),
	).Replace(read(t, checkout, "examples/agents/refunds.yaml")))
	r.Serve()

	refund := func(order, amount int) []modelsim.Call {
		return []modelsim.Call{{Tool: "shop.refund", Args: fmt.Sprintf(`{"order":%d,"amount":%d}`, order, amount)}}
	}
	run := r.Play("refunds", modelsim.Steps(refund(4711, 4800), refund(4711, 900), refund(4712, 60000)))
	again := r.Card("refund 9.00 on order 4711")
	holds(t, again.Shown(), "would pass the limit on calls for each order", "48.00 of 1000.00")
	r.Decline(again, "Once is enough.")
	large := r.Card("refund 600.00 on order 4712")
	for _, person := range finance {
		r.Must(r.Slack.As(person).Tap(r.Ctx, large, "approve"))
	}
	r.Ended(run)
	if amounts := r.Ran("refund", "amount"); !slices.Equal(amounts, []string{"4800", "60000"}) {
		t.Errorf("the shop refunded %q", amounts)
	}
	out, _, _ := r.CLI("audit", "refunds", "--csv")
	holds(t, out, append(finance, "Once is enough.")...)
}
