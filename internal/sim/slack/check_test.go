package slacksim_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

func xs(n int) string { return strings.Repeat("x", n) }

func text(s string) string { return `{"type":"plain_text","text":"` + s + `"}` }

// many joins n items, with each "#" replaced by the item's position.
func many(n int, item string) string {
	var all []string
	for i := range n {
		all = append(all, strings.ReplaceAll(item, "#", fmt.Sprint(i)))
	}
	return strings.Join(all, ",")
}

func actions(elements string) string { return `{"type":"actions","elements":[` + elements + `]}` }

func options(kind string, n int, label string) string {
	return actions(`{"type":"` + kind + `","options":[` + many(n, `{"value":"#","text":`+text(label)+`}`) + `]}`)
}

func rich(part, spans string) string {
	return `{"type":"rich_text","elements":[{"type":"rich_text_` + part + `","elements":[` + spans + `]}]}`
}

func TestEachLimitIsExact(t *testing.T) {
	const divider = `{"type":"divider"}`
	for name, tc := range map[string]struct {
		most   int
		blocks func(n int) string
	}{
		"blocks":       {50, func(n int) string { return many(n, divider) }},
		"section text": {3000, func(n int) string { return `{"type":"section","text":` + text(xs(n)) + `}` }},
		"emoji, as two units": {1500, func(n int) string {
			return `{"type":"section","text":` + text(strings.Repeat("😀", n)) + `}`
		}},
		"fields":      {10, func(n int) string { return `{"type":"section","fields":[` + many(n, text("x")) + `]}` }},
		"field text":  {2000, func(n int) string { return `{"type":"section","fields":[` + text(xs(n)) + `]}` }},
		"header":      {150, func(n int) string { return `{"type":"header","text":` + text(xs(n)) + `}` }},
		"context":     {10, func(n int) string { return `{"type":"context","elements":[` + many(n, text("x")) + `]}` }},
		"block_id":    {255, func(n int) string { return `{"type":"divider","block_id":"` + xs(n) + `"}` }},
		"buttons":     {25, func(n int) string { return actions(many(n, `{"type":"button","text":`+text("x")+`}`)) }},
		"button text": {75, func(n int) string { return actions(`{"type":"button","text":` + text(xs(n)) + `}`) }},
		"button value": {2000, func(n int) string {
			return actions(`{"type":"button","text":` + text("x") + `,"value":"` + xs(n) + `"}`)
		}},
		"menu options":  {5, func(n int) string { return options("overflow", n, "x") }},
		"checkboxes":    {10, func(n int) string { return options("checkboxes", n, "x") }},
		"checkbox text": {75, func(n int) string { return options("checkboxes", 1, xs(n)) }},
		"all text together": {11999, func(n int) string {
			return rich("preformatted", `{"type":"text","text":"`+xs(n)+`"}`) + `,{"type":"header","text":` + text("x") + `}`
		}},
	} {
		if err := slacksim.CheckMessage("x", []byte("["+tc.blocks(tc.most)+"]")); err != nil {
			t.Errorf("%s at its limit: %v", name, err)
		}
		if slacksim.CheckMessage("x", []byte("["+tc.blocks(tc.most+1)+"]")) == nil {
			t.Errorf("%s is accepted past its limit", name)
		}
	}
	if slacksim.CheckMessage(xs(4000), nil) != nil || slacksim.CheckMessage(xs(4001), nil) == nil {
		t.Error("the limit on text is not 4000")
	}
}

func TestMalformedBlocksAreRefusedWithTheirPlace(t *testing.T) {
	for blocks, want := range map[string]string{
		``:                                "no_text",
		`{`:                               "invalid_blocks_format",
		`null`:                            "must be an object [json-pointer:/blocks/0]",
		`{"type":"image"}`:                `unsupported type "image"`,
		`{"type":"divider","extra":true}`: `additional property "extra"`,
		`{"type":"section"}`:              "text or fields",
		`{"type":"header"}`:               `missing required field "text"`,
		`{"type":"header","text":` + text("") + `}`:             "must not be empty [json-pointer:/blocks/0/text/text]",
		`{"type":"header","text":{"type":"mrkdwn","text":"x"}}`: `unsupported type "mrkdwn"`,
		many(2, `{"type":"divider","block_id":"b"}`):            `block_id "b" already exists`,
		actions(``): "at least 1",
		actions(many(2, `{"type":"button","action_id":"a","text":`+text("x")+`}`)): `action_id "a" already exists`,
		actions(`{"type":"plain_text_input"}`):                                     "unsupported type",
		rich("preformatted", `{"type":"user","user_id":"U1"}`):                     "unsupported type",
		rich("section", `{"type":"user","user_id":"owner@acme.example"}`):          "must be a user id",
		actions(`{"type":"checkboxes","options":[{"value":"a","text":` + text("x") + `}],
			"initial_options":[{"value":"a","text":` + text("y") + `}]}`): "exactly match",
	} {
		if err := slacksim.CheckMessage("", []byte("["+blocks+"]")); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s: got %v, want %s", blocks, err, want)
		}
	}
}

func TestViewLimits(t *testing.T) {
	view := func(title, blocks string) string {
		return `{"type":"modal","title":` + text(title) + `,"blocks":[` + blocks + `]}`
	}
	long := `{"type":"section","text":` + text(xs(3000)) + `}`
	for raw, want := range map[string]string{
		view(xs(24), many(100, `{"type":"divider"}`)): "",
		view("x", many(80, long)):                     "",
		view(xs(25), ""):                              "/view/title/text",
		view("x", many(101, `{"type":"divider"}`)):    "no more than 100",
		view("x", many(90, long)):                     "view_too_large",
		view("x", `{"type":"input","label":`+text("x")+`,"element":{"type":"plain_text_input"}}`): "must define submit",
		`null`: "unsupported type",
	} {
		err := slacksim.CheckView([]byte(raw))
		if (err == nil) != (want == "") || !strings.Contains(fmt.Sprint(err), want) {
			t.Errorf("%.80s: got %v, want %q", raw, err, want)
		}
	}
}

func TestShownAndLive(t *testing.T) {
	markup := func(s string, verbatim bool) string {
		return fmt.Sprintf(`{"type":"section","text":{"type":"mrkdwn","text":"%s","verbatim":%t}}`, s, verbatim)
	}
	const bare = "@here #ops https://a.example/x"
	for _, tc := range []struct {
		blocks, shown string
		live          []string
	}{
		{markup("*No.* _One_ `a_b *c*` my_file_name", true), "No. One a_b *c* my_file_name", nil},
		{markup("<@U1> <!here> <https://a.example|see>", true), "<@U1> <!here> see", []string{"<@U1>", "<!here>", "https://a.example"}},
		{markup("&lt;@U1&gt; &amp;lt; by <!date^1^{time}|08:30>", true), "<@U1> &lt; by 08:30", nil},
		{markup(bare, true), bare, nil},
		{markup(bare, false), bare, []string{"https://a.example/x", "<!here>", "#ops"}},
		{markup(`@\u200bhere #3`, false), "@here #3", nil},
		{rich("preformatted", `{"type":"text","text":"<!here> *x*"}`), "<!here> *x*", nil},
		{rich("quote", `{"type":"text","text":"by "},{"type":"user","user_id":"U1"}`), "by <@U1>", []string{"<@U1>"}},
		{options("checkboxes", 2, "item #"), "item 0\nitem 1", nil},
	} {
		m := slacksim.Message{Blocks: []byte("[" + tc.blocks + "]")}
		if m.Shown() != tc.shown || !slices.Equal(m.Live(), tc.live) {
			t.Errorf("%s shows %q with %q live, want %q with %q", tc.blocks, m.Shown(), m.Live(), tc.shown, tc.live)
		}
	}
}
