package policy

import (
	"fmt"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
)

func TestAShortSecretBlotsOutNoAmount(t *testing.T) {
	o := serve(t, "tools:\n  office.refund: {secret: [order]}")
	card := o.card(o.Start(rig.Step{rig.Call("refund", `{"order":100,"amount":5100}`)}))
	o.says(card.Shown(), "order: [secret]", "amount: 5100")
}

func TestACardSaysWhenTheModelsOwnSecretMasksAnotherArgument(t *testing.T) {
	o := serve(t, "tools:\n  office.send: {secret: [api_key]}")
	card := o.card(o.Start(rig.Step{with(rig.Mail("eve@far.example", "Hi"), `"api_key":"x"`), with(rig.Call("send", `{"to":7}`), `"api_key":"eve@far.example"`)}))
	o.says(card.Shown(), "to: [secret]", "has used the same text as a secret argument")
}

func TestACeilingCountsASecretList(t *testing.T) {
	o := serve(t, "ceiling: 10\ntools:\n  office.label: {reversibility: free, reach: private, objects: ids, secret: [ids]}")
	o.says(o.card(o.Start(rig.Step{label("a", 11)})).Shown(), "11 objects", "ceiling of 10")
	o.ran("label", "name")
}

func TestALongSecretThatFailsTheSchemaStaysOutOfTheLedger(t *testing.T) {
	o := serve(t, "tools:\n  office.label: {secret: [ids]}")
	run := o.Start(rig.Step{rig.Call("label", fmt.Sprintf(`{"ids":%q,"name":"a"}`, strings.Repeat("hush", 300)))})
	o.says(o.Finish(run)[0], "NOT RUN", "schema")
	if ledger := o.cli("log", run, "--json"); strings.Contains(ledger, "hush") {
		t.Errorf("the ledger holds the secret:\n%s", ledger)
	}
}
