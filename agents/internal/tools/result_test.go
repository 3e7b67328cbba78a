package tools

import (
	"strings"
	"testing"
	"unicode/utf8"
)

func TestReadResult(t *testing.T) {
	for name, test := range map[string]struct {
		raw        string
		outcome    Outcome
		text, json string
	}{
		"plain text": {`{"content":[{"type":"text","text":"42"}]}`, Done, "42", `"42"`},
		"JSON text before structured content": {
			`{"content":[{"type":"text","text":"[9007199254740993]"}],"structuredContent":{"a":1}}`,
			Done, "[9007199254740993]", "[9007199254740993]",
		},
		"structured content alone": {`{"content":[],"structuredContent":{"a":1.10}}`, Done, `{"a":1.10}`, `{"a":1.10}`},
		"mixed content": {
			`{"content":[{"type":"resource","resource":{"uri":"a:b","text":"x"}},{"type":"image","mimeType":"image/png","data":"AA=="},` +
				`{"type":"resource","resource":{"uri":"a:c","blob":"AA=="}},{"type":"hologram"}]}`,
			Done, "x\n[image image/png]\n[resource a:c]\n[hologram]", `"x\n[image image/png]\n[resource a:c]\n[hologram]"`,
		},
		"broken UTF-8":    {"{\"structuredContent\":[\"\xff\"]}", Done, "[\"\uFFFD\"]", "[\"\uFFFD\"]"},
		"nothing":         {`{"structuredContent":null}`, Done, "", `""`},
		"a silent error":  {`{"isError":true}`, Failed, "the tool reported an error and gave no reason", ""},
		"an unknown kind": {`{"resultType":"later"}`, Unknown, `the server's answer is of the unknown type "later"`, ""},
	} {
		got := readResult([]byte(test.raw))
		if got.Outcome != test.outcome || got.Text != test.text || string(got.JSON) != test.json {
			t.Errorf("%s: got %s, %q, %s", name, got.Outcome, got.Text, got.JSON)
		}
	}
}

func TestCutLeavesWholeCharacters(t *testing.T) {
	if full := strings.Repeat("x", maxResult); cut(full) != full {
		t.Error("a result at the limit was cut")
	}
	for shift := range 4 {
		if got := cut(strings.Repeat("x", shift) + strings.Repeat("🙂", maxResult)); !utf8.ValidString(got) || len(got) > maxResult+200 {
			t.Errorf("shifted by %d, got %d bytes, valid: %v", shift, len(got), utf8.ValidString(got))
		}
	}
}

func TestTheResponseIsFoundAmongEvents(t *testing.T) {
	const stream = ": hello\r\n\r\nid: 1\r\ndata:\r\n\r\n" +
		"data: {\"id\":1,\"method\":\"ping\"}\r\n\r\n" +
		"event: message\r\ndata: {\"id\":1,\r\ndata: \"result\":{}}\r\n\r\n"
	if got := responseIn([]byte(stream)); got == nil || string(got.Result) != "{}" {
		t.Errorf("got %+v", got)
	}
	if got := responseIn([]byte(stream[:len(stream)-5])); got != nil {
		t.Errorf("half a response gave %+v", got)
	}
}
