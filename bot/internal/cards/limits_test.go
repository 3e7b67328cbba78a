package cards

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/view"
)

func TestEightyLongArgumentsMakeACardAndAreWholeInDetails(t *testing.T) {
	t.Parallel()
	call := mail()
	call.Fields = nil
	for i := range 80 {
		call.Fields = append(call.Fields, view.Field{Name: fmt.Sprint("arg", i), Value: fmt.Sprint(strings.Repeat("<", 2990), i), Editable: true})
	}
	card := cardOf(call)
	if drawn := safe(t, Ask(card, owners)); !strings.Contains(drawn, " more values, in Details") {
		t.Errorf("the card does not count what it leaves out:\n%s", drawn)
	}
	form := EditForm(card, card.ID)
	acceptedView(t, form, form.Blocks)
	read := readPages(t, card.Details())
	for _, field := range call.Fields {
		if !strings.Contains(read, field.Name+": "+field.Value) {
			t.Errorf("%s is not whole in Details", field.Name)
		}
	}
}

func TestHomeFitsAndSaysWhereAListGoesOn(t *testing.T) {
	t.Parallel()
	grantsOnly, full := Desk{Owned: 1, Agents: desk().Agents[:1]}, desk()
	for i := range MostOnHome + 1 {
		grantsOnly.Grants = append(grantsOnly.Grants, with(desk().Grants[0], func(g *view.Grant) { g.ID = fmt.Sprint(i) }))
		full.Asks = append(full.Asks, with(*cardOf(refunds(20)...), func(card *view.Card) { card.ID = fmt.Sprint(i) }))
		full.Proposals = append(full.Proposals, with(proposal(), func(p *view.Proposal) { p.ID = fmt.Sprint(i) }))
	}
	full.Grants = grantsOnly.Grants
	for cuts, crowded := range map[int]Desk{1: grantsOnly, 3: full} {
		home := Home(crowded)
		if shown := acceptedView(t, home, home.Blocks).Shown(); strings.Count(shown, "There are more.") != cuts {
			t.Errorf("want %d lists marked as cut:\n%s", cuts, shown)
		}
	}
}

func TestTicksCountOnlyWhenSlackReportsEveryList(t *testing.T) {
	t.Parallel()
	card := cardOf(refunds(12)...)
	list := func(calls ...string) map[string]slack.BlockAction {
		var boxes slack.BlockAction
		for _, call := range calls {
			boxes.SelectedOptions = append(boxes.SelectedOptions, slack.OptionBlockObject{Value: call})
		}
		return map[string]slack.BlockAction{Tick: boxes}
	}
	first, second, foreign := itemsPrefix(card.ID)+"0", itemsPrefix(card.ID)+"1", itemsPrefix("other")+"a"
	for name, test := range map[string]struct {
		state map[string]map[string]slack.BlockAction
		want  []string
	}{
		"both lists":          {map[string]map[string]slack.BlockAction{first: list("1"), second: list(), foreign: list("9")}, []string{"1"}},
		"no state":            {},
		"one list is missing": {state: map[string]map[string]slack.BlockAction{first: list("1"), foreign: list("9")}},
		"nothing is ticked":   {state: map[string]map[string]slack.BlockAction{first: list(), second: list()}},
	} {
		ticked, err := Ticked(batchBlock(card), test.state)
		if !slices.Equal(ticked, test.want) || record.IsRefusal(err, record.NotPossible) != (test.want == nil) {
			t.Errorf("%s: got %q and %v, want %q", name, ticked, err, test.want)
		}
	}
}
