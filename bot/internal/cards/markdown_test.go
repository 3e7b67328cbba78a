package cards

import (
	"fmt"
	"strings"
	"testing"

	"github.com/tidwall/gjson"
	"pgregory.net/rapid"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/testkit/property"
	"github.com/assent-bot/assent/internal/view"
)

func answering(answer string) Message {
	return Closing(&view.Closing{Run: view.Run{ID: "run1", Agent: "bea", State: record.RunDone, Answer: answer}}, owners)
}

func TestClosingsLookAsRecorded(t *testing.T) {
	goldenFile(t, "closing", func(g *golden) {
		g.message("an answer in Markdown", answering("## Morning mail\n\n**3 invoices** are late:\n\n- Initech, [invoice 12](https://shop.example/12)\n  - `48.00` due\n- Globex\n\n"+
			"> Pay by Friday, <!channel>\n\n```\nERROR 550\n```\n\n| Who | Sum |\n|---|---|\n| Ana | 20 |"))
		read := view.Line{Title: "look up order 4711", Read: true}
		g.message("what changed comes first", Closing(&view.Closing{
			Run: view.Run{ID: "run1", Agent: "bea", State: record.RunStopped, Answer: "One refund is left."}, StoppedBy: owner,
			Groups: []view.Group{
				{Name: "Failed", Lines: []view.Line{{Title: "refund Globex", Detail: "card expired\ncode 54"}}},
				{Name: "Ran", Lines: []view.Line{read, read, {Title: "refund Initech"}}},
			},
		}, owners))
		g.message("an outside agent", Closing(&view.Closing{
			Run:    view.Run{ID: "run1", Agent: "ci", State: record.RunDone, Origin: record.FromOutside},
			Groups: []view.Group{{Name: "Allowed, outcome not reported", Lines: []view.Line{{Title: "run git push"}}}},
		}, owners))
		g.message("a reminder whose asks have ended", SpentReminder("bea"))
		g.message("a late answer", Reply(record.Aside{Text: "This was already answered", By: owner, After: "; of its 8 calls, 7 ran and 1 was declined"}))
	})
}

func TestMarkdownKeepsItsWordsAndShowsEachAddress(t *testing.T) {
	t.Parallel()
	for answer, want := range map[string]string{
		"[your bank](https://evil.example/a_b)":              "your bank (https://evil.example/a_b)",
		"[https://bank.example](https://evil.example)":       "https://bank.example (https://evil.example)",
		"[https://a.example](https://a.example)!":            "https://a.example!",
		"![logo](https://evil.example/?q=1&amp;r=2)":         "logo (https://evil.example/?q=1&r=2)",
		"see [this][1]\n\n[1]: https://a.example":            "see this (https://a.example)",
		"<https://a.example> <@U0ADMIN> @here <!everyone>":   "https://a.example <@U0ADMIN> @here <!everyone>",
		"<a href=\"https://evil.example\">bank</a>":          `<a href="https://evil.example">bank</a>`,
		"2 * 3 \\* 4, snake_case_name, `a\\*b` &lt; &#8238;": `2 * 3 * 4, snake_case_name, a\*b < \u{202E}`,
		"one\r\ntwo":             "one\ntwo",
		"- [x] done\n- [ ] left": "☑ done\n☐ left",
	} {
		posted := accepted(t, answering(answer))
		if !strings.Contains(posted.Shown(), "\n"+want+"\n") || len(posted.Live()) > 0 {
			t.Errorf("%q shows as:\n%s\nwith %q alive, want %q", answer, posted.Shown(), posted.Live(), want)
		}
	}
}

func TestANumberedListGoesOnAfterAnInnerOne(t *testing.T) {
	t.Parallel()
	drawn := gjson.ParseBytes(encode(t, markdown("3. ***a***\n   - ~~b~~\n4. c", answerShare, answerLines)))
	got := fmt.Sprint(drawn.Get("#.[style,indent,offset]"), drawn.Get("#.elements.0.elements.0.style"))
	if want := `[["ordered",0,2],["bullet",1,0],["ordered",0,3]] [{"bold":true,"italic":true},{"strike":true}]`; got != want {
		t.Errorf("got %s", got)
	}
}

func TestAnyMarkdownIsSafeAndMarksItsCut(t *testing.T) {
	t.Parallel()
	piece := rapid.OneOf(someText, rapid.SampledFrom([]string{
		"*", "**a** ", "_b_ ", "`", "```\n", "> ", "- ", "1. ", "    ", "\n", "\n\n", "# ", "[a](https://a.example) ", "[", "](", "|a|b|\n|-|-|\n", "<div>", "---\n", "&#0;", " ",
	}))
	property.Check(t, func(t *rapid.T) {
		part := strings.Join(rapid.SliceOfN(piece, 1, 8).Draw(t, "pieces"), "")
		answer := strings.Repeat(part, rapid.SampledFrom([]int{1, 3, 60, 900}).Draw(t, "times")) + "\n\nTHE END"
		if drawn := safe(t, answering(answer)); !strings.Contains(drawn, "THE END") && !strings.Contains(drawn, answerCut) {
			t.Fatalf("the end is missing, unsaid:\n%s", drawn)
		}
	})
}
