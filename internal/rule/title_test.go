package rule

import (
	"encoding/json"
	"slices"
	"testing"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

func titled(title string) *Policy {
	return Compile(&config.Agent{Tools: []config.ToolFacts{{Tool: "shop.refund", Title: title}}})
}

func TestCentsAreShownExactly(t *testing.T) {
	t.Parallel()
	for amount, want := range map[string]string{
		"0": "0.00", "5": "0.05", "-5": "-0.05", "4800": "48.00", `"004800"`: "48.00", "4.8e3": "48.00", "123456789": "1,234,567.89", "48.5": "0.485",
		"9007199254740993": "90,071,992,547,409.93", "1e400": "1e400 (in cents)", `"48 EUR"`: "48 EUR (in cents)", "[100]": "100 (in cents)",
	} {
		args, err := Parse(`{"amount":` + amount + `}`)
		if got := titled("{args.amount|cents}").Effect(record.Tool{Name: "shop.refund"}, args, nil).Title; err != nil || got != want {
			t.Errorf("%s is shown as %q (%v), want %q", amount, got, err, want)
		}
	}
}

func TestOnlyShortPinnedValuesThatTheSchemaDidNotOfferAreTraced(t *testing.T) {
	t.Parallel()
	tool := record.Tool{Name: "shop.refund", Fingerprint: "traced", Schema: json.RawMessage(`{"properties":{
		"mode":{"enum":["full","part"]},"currency":{"default":"EUR"},"items":{"items":{"properties":{"size":{"enum":[10,20]}}}}}}`)}
	args, err := Parse(`{"amount":4800,"mode":"full","currency":"EUR","notify":true,"count":2,"note":"Sorry","key":"[secret]","memo":"a\nb",
		"items":[{"sku":"K-9","size":10}],"order":"A-1","again":"A-1"}`)
	if err != nil {
		t.Fatal(err)
	}
	for title, about := range map[string]string{"": "4800", "say {args.note}, pay {args.amount|cents} on {args.order}": "A-1", "return {args.items.sku}": "K-9"} {
		ask := titled(title).Traceable(tool, args)
		var got []string
		for _, value := range ask.Values {
			got = append(got, value.Text)
		}
		if !slices.Equal(got, []string{"4800", "K-9", "A-1"}) || ask.About.Text != about {
			t.Errorf("under %q, %q are traced and the call is about %q", title, got, ask.About.Text)
		}
	}
}

func TestAFilterThatDoesNothingIsWarnedOf(t *testing.T) {
	t.Parallel()
	for title, want := range map[string]string{
		"{args.amount|cents}": "", "{args.amount|euros}": "unknown filter", "{args.amount | cents}": "no spaces", "{amount|cents}": "Write {args.amount|cents}",
	} {
		said := ""
		for _, warning := range titled(title).Warnings(nil) {
			said += warning.Message
		}
		mentions(t, title, said, want)
	}
}
