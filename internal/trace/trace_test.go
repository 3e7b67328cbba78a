package trace

import (
	"encoding/json"
	"fmt"
	"os"
	"strings"
	"testing"
	"unicode/utf8"

	"pgregory.net/rapid"

	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/testkit/property"
)

func TestMain(m *testing.M) {
	property.Seed(300)
	os.Exit(m.Run())
}

func word(text string) Value   { return Value{Name: "order", Text: text} }
func number(text string) Value { return Value{Name: "order", Text: text, Number: true} }

func result(step int, args, body string) Text {
	return Text{Kind: record.InResult, Tool: "shop.lookup", Step: step, Args: args, Body: body}
}

func evidenceOf(value Value, secrets *mask.Masker, texts ...Text) record.Evidence {
	return Evidence([]Ask{{Values: []Value{value}, About: value}}, texts, secrets)[0]
}

func shown(reading *record.Reading) string {
	if reading == nil {
		return "nothing"
	}
	var lines []string
	for _, field := range reading.Fields {
		lines = append(lines, field.Path+"="+field.Value)
	}
	return reading.Text + strings.Join(lines, " ")
}

func TestAValueIsFoundOnlyWhole(t *testing.T) {
	t.Parallel()
	for _, test := range []struct {
		value   Value
		has     []string
		hasNone []string
	}{
		{number("48"), []string{"48", "pay 48.", `{"total":48.00}`, `"48"`, "4711,48,x", "$48", "orders/48", "订单48号", `a\n48`},
			[]string{"148", "480", "48.50", "1.48", "A-48", "-48", "48th", "48_1", "é48"}},
		{number("4.50"), []string{"4.5", "4.500"}, []string{"4.05", "45"}},
		{number("-12"), []string{"owes -12."}, []string{"12"}},
		{word("1.10"), []string{"v 1.10"}, []string{"1.1", "1.100"}},
		{word("ana@a.example"), []string{"<ana@a.example>", `\u003cana@a.example\u003e`, `to:\nana@a.example`, "“ana@a.example”", "mailto:ana@a.example"},
			[]string{"ana@a.example.net", "x.ana@a.example", "dana@a.example", "no-ana@a.example", "eve+ana@a.example", "Ana@a.example"}},
		{word("Q3 report.pdf"), []string{"in/Q3 report.pdf"}, []string{"FQ3 report.pdf", "x-Q3 report.pdf", "Q3 report.pdf.exe", "Q4 report.pdf"}},
		{word("northwind ltd"), []string{"northwind ltd."}, []string{"northwind ltda", "northwind ltd.x"}},
		{word("José 😀"), []string{"José 😀", `"Jos\u00e9 \ud83d\ude00"`}, []string{`"Jos\\u00e9 \ud83d\ude00"`}},
		{word("Jos"), nil, []string{`"Jos\u00e9"`}},
		{word("/srv/a"), []string{`"\/srv\/a"`}, nil},
		{word(`C:\new "x"`), []string{`C:\new "x"`, `"C:\\new \"x\""`}, nil},
		{word("東京"), []string{"私は東京に", `"\u6771\u4eac"`}, []string{"東大"}},
		{word("--"), nil, []string{"a -- b"}},
	} {
		for want, bodies := range map[bool][]string{true: test.has, false: test.hasNone} {
			for _, body := range bodies {
				if got := Holds(Text{Body: body}, test.value); got != want {
					t.Errorf("%q holds %q: %v, want %v", body, test.value.Text, got, want)
				}
			}
		}
	}
}

func TestAResultThatRepeatsItsOwnArgumentIsNoSource(t *testing.T) {
	t.Parallel()
	for body, want := range map[string]bool{
		"There is no order 4711":                    false,
		`{"error":"no order 4711","code":404}`:      false,
		`{"order":4711}`:                            false,
		`{"missing":[4711]}`:                        false,
		`{"order":4711,"status":"paid"}`:            true,
		"{\"status\":\"paid\",\n \"id\": \"4711\"}": true,
		`{"4711":{"status":"paid"}}`:                true,
	} {
		if got := Holds(result(1, `{"order":4711}`, body), number("4711")); got != want {
			t.Errorf("%s is a source: %v, want %v", body, got, want)
		}
	}
}

func TestTheSourceIsTheFirstTextAndTheRecordIsInTheLast(t *testing.T) {
	t.Parallel()
	const args = `{"order":4711}`
	listed, fetched, labelled := result(1, "{}", `[4711, 4712]`), result(2, args, "Order 4711 was refunded"), result(3, args, "Labelled 4711")
	fetched.Reads = true
	got := evidenceOf(number("4711"), nil, Text{Kind: record.InPrompt, Body: "Refund orders."}, listed, fetched, labelled)
	if got.Sources[0].Step != 1 || got.Read.Step != 2 || got.Read.Text != fetched.Body {
		t.Errorf("got %+v and %+v", got.Sources, got.Read)
	}
	got = evidenceOf(number("4711"), nil, Text{Kind: record.InInput, Body: "ticket on 4711"}, listed)
	if got.Sources[0].Kind != record.InInput || got.Read.Step != 1 {
		t.Errorf("got %+v and %+v", got.Sources, got.Read)
	}
	if got = evidenceOf(number("4799"), nil, listed); got.Sources[0].Kind != record.NotSeen || got.Read != nil {
		t.Errorf("got %+v and %+v", got.Sources, got.Read)
	}
}

func TestTheRecordIsTheSmallestObjectOrTheLinesNearby(t *testing.T) {
	t.Parallel()
	for name, test := range map[string][2]string{
		"in a list":            {`{"page":1,"all":[{"order":4711,"paid":true},{"order":4712,"replaces":4711}]}`, "order=4711 paid=true"},
		"plain before nested":  {`{"items":[{"sku":"a"}],"order":4711,"note":"a } b"}`, "order=4711 note=a } b items[0].sku=a"},
		"alone in its object":  {`{"key":{"id":4711},"status":"paid"}`, "status=paid key.id=4711"},
		"as a key":             {`{"4710":{"s":"open"},"4711": {"s":"paid"}}`, "s=paid"},
		"after prose":          {"He said \"see {this\nFound: {\"order\":4711,\"s\":\"paid\"} and more", "order=4711 s=paid"},
		"cut short":            {`[{"order":4711,"s":"paid"},{"order":4712,"s":"op`, "order=4711 s=paid"},
		"JSON inside a string": {`{"result":"[{\"order\":4710,\"s\":\"open\"},{\"order\":4711,\"s\":\"paid\"}]"}`, "order=4711 s=paid"},
		"a password":           {`{"order":4711,"api_key":"abc","s":"k-sesame"}`, "order=4711 api_key=[secret] s=[secret]"},
		"an escaped secret":    {`{"order":4711,"s":"k-\u0073esame"}`, "order=4711 s=[secret]"},
		"not JSON":             {"Order 4710\nopen\n\nOrder 4711\npaid by k-sesame\n\nOrder 4712", "Order 4711\npaid by [secret]"},
		"braces but no JSON":   {"{order: 4711, paid}", "{order: 4711, paid}"},
		"inside a secret":      {"key s3 4711 x9", "nothing"},
	} {
		if got := shown(evidenceOf(number("4711"), mask.New([]string{"k-sesame", "s3 4711 x9"}), result(1, "{}", test[0])).Read); got != test[1] {
			t.Errorf("%s: got %q, want %q", name, got, test[1])
		}
	}
}

func TestHugeDeepAndBinaryResultsGiveASmallRecord(t *testing.T) {
	t.Parallel()
	filler := strings.Repeat("word ", 20_000)
	for name, body := range map[string]string{
		"one long line":  filler + "4711 " + filler,
		"a long field":   `{"a":1,"body":"` + filler + "4711 " + filler + `"}`,
		"many fields":    `{"order":4711` + strings.Repeat(`,"`+strings.Repeat("k", 500)+`":"`+strings.Repeat("v", 900)+`"`, 200) + "}",
		"deep inside":    strings.Repeat(`{"a":`, 20_000) + "4711" + strings.Repeat("}", 20_000),
		"deep beside":    `{"order":4711,"a":` + strings.Repeat("[", 40_000) + strings.Repeat("]", 40_000) + "}",
		"never closed":   strings.Repeat("{[", 50_000) + "4711",
		"binary":         strings.Repeat("\x00\xff{\"\\", 20_000) + " 4711 \xfe",
		"in every place": strings.Repeat("4711 ", 20_000),
	} {
		reading := evidenceOf(number("4711"), nil, result(1, "{}", body)).Read
		if got := shown(reading); !strings.Contains(got, "4711") || len(got) > 2*longestRead {
			t.Errorf("%s: kept %d bytes: %.200q", name, len(got), got)
		}
	}
}

func TestAnyValueIsFoundInTheRecordThatHoldsIt(t *testing.T) {
	t.Parallel()
	pieces := rapid.SampledFrom([]string{"a", "n", "7", "0", " ", ".", "-", "@", `"`, `\`, "/", "<", "{", "}", ":", ",", "é", "東", "😀", `\u0041`})
	property.Check(t, func(t *rapid.T) {
		around := func(label string) string { return strings.Join(rapid.SliceOfN(pieces, 0, 5).Draw(t, label), "") }
		value := around("start") + "zq" + around("end")
		body, _ := json.Marshal([]map[string]string{{"note": around("before")}, {"order": value, "status": "paid"}, {"note": around("after")}})
		got := evidenceOf(word(value), nil, result(1, "{}", string(body)))
		if want := "order=" + value + " status=paid"; got.Sources[0].Kind != record.InResult || shown(got.Read) != want {
			t.Fatalf("in %s: got %+v and %q", body, got.Sources, shown(got.Read))
		}
	})
}

func FuzzEvidence(f *testing.F) {
	f.Add(`{"order":4711,"s":"{\"a\":4711}"}`, "4711")
	f.Add("a\n\nb \\ud83d {\"", "b \\")
	f.Fuzz(func(t *testing.T, body, value string) {
		reading := evidenceOf(word(value), nil, result(1, value, body)).Read
		if got := shown(reading); utf8.ValidString(body) && utf8.ValidString(value) && !utf8.ValidString(got) {
			t.Errorf("a character was cut in %q", got)
		}
	})
}

// BenchmarkEvidence traces 20 asks of three values each through 50 results of 100 KB. Each ask's record is in another result.
func BenchmarkEvidence(b *testing.B) {
	var texts []Text
	var asks []Ask
	size, order := 0, 100_000
	for step := range 50 {
		var records []string
		for length := 0; length < 100_000; order++ {
			records = append(records, fmt.Sprintf(
				`{"order":%d,"email":"customer%d@shop.example","total":%d.50,"status":"shipped","note":"Left with a neighbour at number %d.\nCall before delivery."}`,
				order, order, order%900, order%90))
			length += len(records[len(records)-1]) + 1
		}
		texts = append(texts, result(step+1, `{"page":1}`, "["+strings.Join(records, ",")+"]"))
		size += len(texts[step].Body)
		if id := fmt.Sprint(order - 1); step < 20 {
			asks = append(asks, Ask{About: number(id), Values: []Value{number(id), word("customer" + id + "@shop.example"), number(fmt.Sprint(step+10, ".50"))}})
		}
	}
	secrets := mask.New([]string{"xoxb-not-a-token", "sk-not-a-key"})
	b.SetBytes(int64(size))
	b.ReportAllocs()
	for b.Loop() {
		if evidence := Evidence(asks, texts, secrets); evidence[19].Read == nil {
			b.Fatal("no record was found")
		}
	}
}

func TestWhatIsNamedLikeASecretIsMaskedInARecord(t *testing.T) {
	for _, body := range []string{
		`{"id":"4711","secret_key":"hunter2"}`, `{"id":"4711","SecretAccessKey":"hunter2"}`, `{"id":"4711","x-api-key":"hunter2"}`,
		`{"id":"4711","token":{"value":"hunter2"}}`, `{"id":"4711","password":["hunter2"]}`, `{"id":"4711","config":"{\"password\":\"hunter2\"}"}`,
		`{"id":"4711","password":"my hunter2","notes":"cut sho`, "id: 4711\npassword: hunter2", "4711 at https://a.example/?token=hunter2&a=1",
		"id: 4711\nAuthorization: Bearer hunter2",
	} {
		if got := shown(evidenceOf(word("4711"), mask.New(), result(1, "{}", body)).Read); strings.Contains(got, "hunter2") || !strings.Contains(got, mask.Mark) {
			t.Errorf("%s is shown as %s", body, got)
		}
	}
	const plain = `{"id":"4711","tokens_used":12,"secretary":"Ana","authorization_status":"held"}`
	if got := shown(evidenceOf(word("4711"), mask.New(), result(1, "{}", plain)).Read); strings.Contains(got, mask.Mark) {
		t.Errorf("%s is shown as %s", plain, got)
	}
}
