package bot

import (
	"testing"

	"github.com/tidwall/gjson"
)

func TestTypedTextLosesSlacksMarkup(t *testing.T) {
	for marked, want := range map[string]string{
		"<@U0BOT> try again ":                            "try again",
		"ask <@U0ANA> in <#C0TEAM|team>, not <!here>":    "ask @U0ANA in #team, not @here",
		"<mailto:ana@a.example|ana@a.example>":           "ana@a.example",
		"<http://a.example|a.example>":                   "a.example",
		"<https://a.example/?a=1&amp;b=2>":               "https://a.example/?a=1&b=2",
		"<https://b.example|the invoice>":                "the invoice (https://b.example)",
		"&lt;@U0BOT&gt; &amp;lt; <!subteam^S1|@finance>": "<@U0BOT> &lt; @finance",
	} {
		if got := plainText(marked, "U0BOT"); got != want {
			t.Errorf("%q reads as %q, not %q", marked, got, want)
		}
	}
}

func TestOnlyWhatAPersonWritesToTheAppIsHeard(t *testing.T) {
	const changed = `"type":"message","channel_type":"im","subtype":"message_changed","message":`
	for event, want := range map[string]bool{
		`"type":"message","channel_type":"im","user":"U0ANA"`:                        true,
		`"type":"message","channel_type":"im","user":"U0ANA","subtype":"file_share"`: true,
		`"type":"app_mention","user":"U0ANA"`:                                        true,
		`"type":"app_mention","user":"U0ANA","edited":{"ts":"1.2"}`:                  true,
		`"type":"message","channel_type":"channel","user":"U0ANA"`:                   false,
		`"type":"message","channel_type":"im","user":"U0BOT"`:                        false,
		`"type":"message","channel_type":"im","user":"U0OTHER","bot_id":"B1"`:        false,
		changed + `{"user":"U0ANA","edited":{"ts":"1.2"}}`:                           true,
		changed + `{"user":"U0ANA","attachments":[{}]}`:                              false,
		changed + `{"user":"U0BOT","bot_id":"B1","edited":{"ts":"1.2"}}`:             false,
		`"type":"app_home_opened","tab":"messages","user":"U0ANA"`:                   false,
	} {
		if _, got := readTyped(gjson.Parse(`{"authorizations":[{"user_id":"U0BOT"}],"event":{` + event + `}}`)); got != want {
			t.Errorf("%s: heard is %v", event, got)
		}
	}
}
