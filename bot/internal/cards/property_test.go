package cards

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/slack-go/slack"
	"pgregory.net/rapid"

	"github.com/assent-bot/assent/internal/builtin"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/testkit/property"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

const longestCard = 10_000

var pieces = []string{
	"word ", "x", " ", "\n", "\r\n", "\t", "é", "😀", "<", "&amp;", "```", "*bold*", "\u202e", "\u200b", "\x00",
	"<!channel>", "<@U0EVIL>", "<#C0EVIL>", "@here ", "#general ", "https://evil.example/a ", "<https://evil.example|bank>", "www.evil.example ", "eve@evil.example ",
}

// anyText is whatever a model, a tool or a person might write: empty, short, or far too long.
var anyText = rapid.Custom(func(t *rapid.T) string {
	unit := strings.Join(rapid.SliceOfN(rapid.SampledFrom(pieces), 0, 5).Draw(t, "pieces"), "")
	return strings.Repeat(unit, rapid.SampledFrom([]int{1, 1, 1, 7, 70, 400}).Draw(t, "times"))
})

var someText = anyText.Filter(func(text string) bool { return text != "" })

// texts deals from a small hand, which keeps a card with hundreds of values quick to make.
func texts(t *rapid.T) func() string {
	hand, next := rapid.SliceOfN(anyText, 1, 7).Draw(t, "texts"), 0
	return func() string { next++; return hand[next%len(hand)] }
}

func anyCard(t *rapid.T) *view.Card {
	s, count := texts(t), rapid.SampledFrom([]int{1, 1, 1, 1, 2, 6, 11, 20}).Draw(t, "calls")
	arguments := rapid.SampledFrom([]int{0, 1, 2, 4, 14, 15, 80}).Draw(t, "arguments") / count
	open, reviewed := rapid.Bool().Draw(t, "open"), rapid.Bool().Draw(t, "reviewed")
	preview := rapid.SampledFrom([]record.State{"", record.Done, record.Failed}).Draw(t, "preview")
	calls := refunds(count)
	for i := range calls {
		call := &calls[i]
		call.Effect.Title, call.Effect.Places = someText.Draw(t, "title"), []string{s()}
		call.Covers, call.Why, call.Escalated, call.Remarks, call.Fields = s(), s(), reviewed, []string{s(), s()}, nil
		for n := range arguments {
			value := s()
			editable := view.Visible(value) == value && text.Length(value) <= longestInput
			call.Fields = append(call.Fields, view.Field{Name: fmt.Sprint(n, text.Cut(s(), 300)), Value: value, Editable: editable, Pinned: n%3 > 0})
		}
		if rapid.Bool().Draw(t, "traced") {
			call.Evidence = &record.Evidence{
				Sources: []record.Source{{Value: s(), Kind: record.NotSeen}, {Value: s(), Kind: record.InResult, Tool: s(), Step: 1}},
				Read:    &record.Reading{About: s(), Tool: s(), Text: s(), Fields: slices.Repeat([]record.ReadField{{Path: s(), Value: s()}}, 20)},
			}
		} else if count > 1 || preview == "" {
			call.Client, call.Session, call.Builtin = s(), s(), builtin.Call{Command: s()}
			if reviewed {
				call.Builtin = builtin.Call{Diff: s()}
			}
		}
		if reviewed {
			call.Review = &record.Review{
				Evidence: s(), RejectedOptions: []string{s()}, MissingEvidence: s(), Reversibility: s(),
				StopConditions: []record.Stop{{Signal: record.SignalArgument, Name: "path", Glob: s()}},
			}
		}
		if preview != "" {
			call.Preview = &record.Preview{State: preview, Text: s()}
		}
		if !open {
			*call = ended(*call, record.Declined, view.Ending{Verb: "Declined", By: owner, Reason: s(), Rest: s()})
		}
	}
	if rapid.IntRange(0, 4).Draw(t, "hold") == 4 {
		return held(cardOf(calls...)).Private()
	}
	return cardOf(calls...).Private()
}

// safe checks what holds for every message, and returns what its blocks show.
func safe(t failer, message Message) string {
	t.Helper()
	posted := accepted(t, message)
	inertButForOwner(t, posted.Live())
	shown := slacksim.Message{Blocks: posted.Blocks}.Shown()
	if length := text.Length(shown); length > longestCard {
		t.Fatalf("the blocks show %d characters", length)
	}
	drawn := sketch(t, message.Blocks)
	if strings.ContainsAny(drawn+message.Text, "\u202e\x00") || strings.ContainsRune(drawn, utf8.RuneError) {
		t.Fatalf("a hidden or a broken character is in %q", drawn)
	}
	if strings.Contains(shown, "in Details") && !posted.Has(Details) && !posted.Has(More) {
		t.Fatalf("it points to Details and does not offer them:\n%s", shown)
	}
	return drawn
}

func inertButForOwner(t failer, live []string) {
	t.Helper()
	if live = slices.DeleteFunc(live, func(target string) bool { return target == "<@"+owner+">" }); len(live) > 0 {
		t.Fatalf("%q came alive", live)
	}
}

// wholeOrMarked checks that text follows a label either whole, or cut with a mark.
func wholeOrMarked(t failer, drawn, label, s string) {
	t.Helper()
	if strings.Contains(drawn, label+s) {
		return
	}
	for at, r := range drawn {
		if r != '…' {
			continue
		}
		for start := strings.LastIndex(drawn[:at], label); start >= 0; start = strings.LastIndex(drawn[:start], label) {
			if strings.HasPrefix(s, drawn[start+len(label):at]) {
				return
			}
		}
	}
	t.Fatalf("%q is neither whole nor marked as cut after %q in:\n%s", text.Cut(s, 200), label, drawn)
}

// readPages turns every page of Details, and returns all that they hold.
func readPages(t failer, text string) string {
	t.Helper()
	var read strings.Builder
	for page, more := 0, true; more; page++ {
		modal := Page("card/c", text, page)
		shown := acceptedView(t, modal, modal.Blocks)
		inertButForOwner(t, shown.Live())
		for _, block := range modal.Blocks.BlockSet {
			if rich, ok := block.(*slack.RichTextBlock); ok {
				read.WriteString(rich.Elements[0].(*slack.RichTextPreformatted).Elements[0].(*slack.RichTextSectionTextElement).Text)
			}
		}
		if more = shown.Has(NextPage); more && shown.Value(NextPage) != fmt.Sprint("card/c ", page+1) {
			t.Fatalf("page %d leads to %q", page, shown.Value(NextPage))
		}
	}
	return read.String()
}

// unbroken drops line breaks, since a page's block may end at one.
func unbroken(text string) string { return strings.ReplaceAll(text, "\n", "") }

func TestAnyAskMakesASafeCardThatMarksItsCuts(t *testing.T) {
	t.Parallel()
	property.Check(t, func(t *rapid.T) {
		card := anyCard(t)
		drawn, first := safe(t, Ask(card, owners)), card.Calls[0]
		wholeOrMarked(t, drawn, "**Bea", strings.TrimPrefix(card.Headline(), "Bea"))
		if card.Batch() {
			if ticks := accepted(t, Ask(card, owners)).Values(Tick); card.Open && !card.Hold && len(ticks) != len(card.Calls) {
				t.Fatalf("%d boxes for %d calls", len(ticks), len(card.Calls))
			}
			return
		}
		if !card.Open {
			first.Evidence = nil
		}
		values := first.Values()
		shorts, longs, left, _ := choose(values, argumentsRoom)
		for _, value := range shorts {
			if !strings.Contains(drawn, pathOf(value)+": "+value.Shown("    | ")) {
				t.Fatalf("the short value %q is not whole in:\n%s", value.Text, drawn)
			}
		}
		for _, value := range longs {
			wholeOrMarked(t, drawn, "    "+pathOf(value)+": ", value.Shown("    | "))
		}
		if len(longs) > 0 && slices.ContainsFunc(left, short) {
			t.Fatalf("a long value is shown, and a short one is not:\n%s", drawn)
		}
		if len(left) > 0 && !strings.Contains(drawn, fmt.Sprintf("+%d more value", len(left))) {
			t.Fatalf("%d values are left out unsaid:\n%s", len(left), drawn)
		}
		if !card.Open {
			return
		}
		for _, field := range view.Account(first.Review) {
			wholeOrMarked(t, drawn, "**"+field.Name+": **", view.OneLine(field.Value))
		}
		if first.Preview != nil && first.Preview.State == record.Done {
			wholeOrMarked(t, drawn, "**Preview**\n    ", view.Indent(strings.TrimSpace(first.Preview.Text), "    "))
		}
	})
}

func TestEveryValueCanBeReadWholeInDetails(t *testing.T) {
	t.Parallel()
	property.Check(t, func(t *rapid.T) {
		card := anyCard(t)
		card.Calls = card.Calls[:min(len(card.Calls), 2)]
		read := unbroken(readPages(t, card.Details()))
		if read != unbroken(card.Details()) {
			t.Fatalf("the pages hold %d bytes of %d", len(read), len(unbroken(card.Details())))
		}
		for _, call := range card.Calls {
			for _, field := range call.Fields {
				if !strings.Contains(read, unbroken(view.Indent(field.Value, "  | "))) {
					t.Fatalf("the value of %q is not whole in Details", field.Name)
				}
			}
		}
	})
}

func TestAnyAskMakesFormsAndListsThatSlackAccepts(t *testing.T) {
	t.Parallel()
	property.Check(t, func(t *rapid.T) {
		card := anyCard(t)
		if !card.Open {
			return
		}
		forms := []slack.ModalViewRequest{DeclineForm(card, card.ID)}
		if len(editable(card)) > 0 {
			forms = append(forms, EditForm(card, card.ID))
		}
		for _, form := range forms {
			inertButForOwner(t, acceptedView(t, form, form.Blocks).Live())
		}
		many := slices.Repeat([]view.Card{*card}, 13)
		for i := range many {
			many[i].ID = fmt.Sprint(card.ID, i)
		}
		safe(t, Reminder(many, owners, false))
	})
}

func TestAnyReportIsSafe(t *testing.T) {
	t.Parallel()
	property.Check(t, func(t *rapid.T) {
		text, lines := texts(t), rapid.SampledFrom([]int{1, 2, 11, 40}).Draw(t, "lines")
		state := rapid.SampledFrom([]record.RunState{record.RunDone, record.RunFailed}).Draw(t, "state")
		closing := &view.Closing{Run: view.Run{ID: "run1", Agent: "bea", State: state, Answer: anyText.Draw(t, "answer"), Why: text()}}
		done, offer := notice(), proposal()
		done.Calls, done.Failure, done.RevertedBy = nil, text(), owner
		offer.Narrow, offer.Wider = view.Option{Leak: text()}, &view.Option{More: text(), Leak: text()}
		for range rapid.IntRange(0, 7).Draw(t, "groups") {
			closing.Groups = append(closing.Groups, view.Group{Name: "Ran", Lines: slices.Repeat([]view.Line{{Title: text(), Detail: text()}}, lines)})
		}
		for range lines {
			done.Calls = append(done.Calls, view.Noticed{Title: text(), Problem: text()})
			offer.Approvals = append(offer.Approvals, view.Approval{By: owner, At: morning, Title: text()})
			for _, option := range []*view.Option{&offer.Narrow, offer.Wider} {
				option.Words, option.Lines = append(option.Words, text()), append(option.Lines, "- "+text())
			}
		}
		safe(t, Closing(closing, owners))
		safe(t, Notice(&done))
		safe(t, Proposal(offer))
		safe(t, Text(someText.Draw(t, "reply"), owner))
	})
}
