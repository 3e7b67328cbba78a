package tools

import (
	"bytes"
	"encoding/base64"
	"image"
	"image/png"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/assent-bot/assent/internal/record"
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
			Done, "[9007199254740993]\n" + `{"a":1}`, "[9007199254740993]",
		},
		"structured content alone": {`{"content":[],"structuredContent":{"a":1.10}}`, Done, `{"a":1.10}`, `{"a":1.10}`},
		"structured content beside a summary": {
			`{"content":[{"type":"text","text":"2 tickets"}],"structuredContent":{"ids":[7,9]}}`, Done, "2 tickets\n" + `{"ids":[7,9]}`, `{"ids":[7,9]}`,
		},
		"structured content that the text has said": {
			`{"content":[{"type":"text","text":"{ \"b\": 1, \"a\": 2 }"}],"structuredContent":{"a":2,"b":1}}`, Done, `{ "b": 1, "a": 2 }`, `{ "b": 1, "a": 2 }`,
		},
		"structured content one digit apart": {
			`{"content":[{"type":"text","text":"[9007199254740992]"}],"structuredContent":{"result":[9007199254740993]}}`,
			Done, "[9007199254740992]\n" + `{"result":[9007199254740993]}`, "[9007199254740992]",
		},
		"a wrapped text": {`{"content":[{"type":"text","text":"42"}],"structuredContent":{"result":"42"}}`, Done, "42", `{"result":"42"}`},
		"a wrapped list": {
			`{"content":[{"type":"text","text":"a"},{"type":"text","text":"b"}],"structuredContent":{"result":["a","b"]}}`, Done, "a\nb", `{"result":["a","b"]}`,
		},
		"an error's details": {`{"isError":true,"content":[{"type":"text","text":"no"}],"structuredContent":{"code":7}}`, Failed, "no\n" + `{"code":7}`, ""},
		"resources and links": {
			`{"content":[{"type":"resource","resource":{"uri":"a:b","text":"x"}},{"type":"resource","resource":{"uri":"a:c","mimeType":"text/csv","blob":"eQ=="}},` +
				`{"type":"resource_link","uri":"a:d","name":"Q3","description":"The report"}]}`,
			Done, "[resource a:b]\nx\n[resource text/csv a:c]\ny\n[resource_link a:d: Q3: The report]", `"x\ny"`,
		},
		"what is left out": {
			`{"content":[{"type":"text","text":"x"},{"type":"audio","mimeType":"audio/wav","data":"AA=="},{"type":"hologram"}]}`,
			Done, "x\n[audio audio/wav is left out: Assent passes on only text and images]\n[hologram is left out: Assent passes on only text and images]", `"x"`,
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

func pngBlock(t *testing.T, width, padding int) (block, data string) {
	var file bytes.Buffer
	check(t, png.Encode(&file, image.NewGray(image.Rect(0, 0, width, 1))))
	data = base64.StdEncoding.EncodeToString(append(file.Bytes(), make([]byte, padding)...))
	return `{"type":"image","mimeType":"image/jpeg","data":"` + data + `"}`, data
}

func TestAnImageArrivesOnceAndUnderItsRealType(t *testing.T) {
	block, data := pngBlock(t, 1, 0)
	got := readResult([]byte(`{"content":[` + block + `],"structuredContent":{"content":[` + block + `]}}`))
	if !slices.Equal(got.Images, []record.Image{{MediaType: "image/png", Data: data}}) || strings.Contains(got.Text, data) {
		t.Fatalf("got %+v", got)
	}
}

func TestAnImageThatAProviderWouldRefuseIsSaidToBeLeftOut(t *testing.T) {
	small, _ := pngBlock(t, 1, 0)
	wide, _ := pngBlock(t, maxImageSide+1, 0)
	heavy, _ := pngBlock(t, 1, maxImageBytes/2)
	for why, test := range map[string]struct {
		blocks []string
		kept   int
	}{
		"8001 by 1 pixels": {[]string{wide, small}, 1},
		"at most 8 images": {slices.Repeat([]string{small}, maxImages+1), maxImages},
		"bytes together":   {[]string{heavy, heavy}, 1},
		"not base64":       {[]string{`{"type":"image","data":"?"}`}, 0},
		"not a PNG":        {[]string{`{"type":"image","mimeType":"image/svg+xml","data":"PHN2Zy8+"}`}, 0},
	} {
		got := readResult([]byte(`{"content":[` + strings.Join(test.blocks, ",") + `]}`))
		if got.Outcome != Done || len(got.Images) != test.kept || strings.Count(got.Text, "left out") != 1 || !strings.Contains(got.Text, why) {
			t.Errorf("%s: got %d images and %q", why, len(got.Images), got.Text)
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
