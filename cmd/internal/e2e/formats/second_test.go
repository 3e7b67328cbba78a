package formats

import (
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/outside/wire"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/store"
)

// What format 2 added: limits, agreements, memos, replies, costs and outside sessions.

const (
	memo       = "Order 11 is refunded."
	pendingAsk = `{"tool":"Bash","args":{"command":"make deploy"},"id":"call_2","session":"job-1","folder":"/srv/app","client":"a script","wait":"%s"}`
)

func refund(order, amount int) modelsim.Call {
	return rig.Call("refund", fmt.Sprintf(`{"order":%d,"amount":%d}`, order, amount))
}

func (in installation) ask(daemon *rig.Replica, body string) (answer wire.Answer) {
	request := must(http.NewRequestWithContext(in.Ctx, http.MethodPost, daemon.URL+"/v1/agents/ci/asks", strings.NewReader(body)))
	request.Header.Set("Authorization", "Bearer not-a-real-token-of-ci")
	response, err := http.DefaultClient.Do(request)
	in.Must(err)
	defer response.Body.Close()
	in.Must(json.NewDecoder(response.Body).Decode(&answer))
	return answer
}

// workAsATeam leaves a memo, a reply, a refund that counts, another that has one yes of two, and an outside ask that is pending.
func (in installation) workAsATeam(daemon *rig.Replica) {
	remember := modelsim.Call{Tool: "assent.remember", Args: fmt.Sprintf(`{"text":%q}`, memo)}
	first := in.Ended(in.Play("refunds", modelsim.Steps(rig.Step{refund(11, 40), remember})))
	if out, errs, code := in.CLI("reply", first.ID, "Thank you."); code != 0 {
		in.T.Fatalf("reply exits %d: %s%s", code, out, errs)
	}
	in.Ended(rig.Read(in.Rig, store.Run(first.ID).OrNew).ContinuedBy)

	in.Play("refunds", modelsim.Steps(rig.Step{rig.Call("search", `{"query":"large orders"}`)}, rig.Step{refund(12, 900)}))
	card := in.Card("amount: 900")
	in.Tap(card, "approve")
	in.Until("the first yes", func() bool {
		return len(rig.Read(in.Rig, store.Call(record.FirstCall(card.Value("approve"))).OrNew).Agreed) == 1
	})

	in.ask(daemon, `{"tool":"Read","args":{"file_path":"Makefile"},"id":"call_1","session":"job-1"}`)
	in.ask(daemon, fmt.Sprintf(pendingAsk, "0s"))
	in.Card("make deploy")
}

// leaveRouteKeys adds what the MCP route keeps only while a client is connected.
func (in installation) leaveRouteKeys() {
	in.change(func(tx *store.Tx) error {
		store.Relay("gone.1.1").PutFor(tx, &record.Relay{AwaitedUntil: tx.Now(), Result: json.RawMessage(`{"content":[]}`)}, time.Minute)
		store.GivenUp("a-request").PutFor(tx, new(tx.Now()), time.Minute)
		tx.Signal("gone.1.1")
		store.Tied("gone").Add(tx, "gone.1.1")
		store.TiedReplicas.Add(tx, "gone", tx.Now())
		return nil
	})
}

func TestWhatFormat2AddedStillBinds(t *testing.T) {
	t.Parallel()
	in := install(t)
	in.load(readSet("testdata/format-2.txt"))
	in.Otherwise(modelsim.Steps())
	waiting := func(agent string) string {
		return rig.Read(in.Rig, func(tx *store.Tx) []string { return store.Asks(agent).All(tx, store.Span{}) })[0]
	}
	approve := func(card, person string) error { // their cards are in a Slack that is gone
		actor := record.Actor{ID: person, Among: func(people []string) bool { return slices.Contains(people, person) }}
		return in.App.Store.Update(in.Ctx, func(tx *store.Tx) error {
			_, err := in.App.Gate.Decide(tx, record.Answer{ID: card, Actor: actor, Choice: record.Approve})
			return err
		})
	}
	joint, outside := waiting("refunds"), waiting("ci")
	daemon := in.Serve()

	if approve(joint, rig.Owner) == nil {
		t.Error("the first approver was counted again")
	}
	in.Must(approve(joint, rig.Second))
	in.Ended(record.RunOf(joint))

	again := in.Play("refunds", modelsim.Steps(rig.Step{refund(11, 39)}))
	in.Decline(in.Card("amount: 39"), "It is refunded.")
	in.Ended(again)
	if orders := in.Ran("refund", "order"); !slices.Equal(orders, []string{"12"}) {
		t.Errorf("refunded %q, want only the order that two people approved", orders)
	}
	if opening := in.Heard(again).Opening; !strings.Contains(opening, memo) {
		t.Errorf("the stored memo is not in the opening:\n%s", opening)
	}

	in.Must(approve(outside, rig.Owner))
	for _, want := range []wire.Decision{wire.Allow, wire.Deny} {
		if answer := in.ask(daemon, fmt.Sprintf(pendingAsk, "1m")); answer.Decision != want {
			t.Errorf("the stored ask gets %+v, want %s", answer, want)
		}
	}
}
