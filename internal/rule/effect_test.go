package rule

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

func TestTitle(t *testing.T) {
	long := strings.Repeat("x", 100)
	for _, tt := range []struct{ title, args, preview, want string }{
		{``, `{"to":"ana@a.example","n":5.0,"body":"x"}`, ``, "use s.send with to: ana@a.example, n: 5"},
		{``, `{}`, ``, "use s.send"},
		{`send {args.subject} to {args.to}`, `{"subject":"a\n{args.to}","to":["a","b","c","d","e","f"]}`, ``, "send a {args.to} to a, b, c and 3 more"},
		{`{args.x.y} {args.gone} {preview.name}`, `{"x":[{"y":1},{"y":2}]}`, ``, "1 and 2 ? ?"},
		{`delete {preview.name}`, `{}`, `{"name":"Standup"}`, "delete Standup"},
		{`delete {preview.name}`, `{}`, `"{\"name\":\"Standup\"}"`, "delete Standup"},
		{`delete {preview}{preview.name}`, `{}`, `"Standup"`, "delete Standup?"},
		{`{args.to}`, `{"to":"` + long + `@b.example"}`, ``, long[:29] + "…" + long[:19] + "@b.example"},
	} {
		p := Compile(&config.Agent{Tools: []config.ToolFacts{{Tool: "s.send", Title: tt.title}}})
		same(t, tt.title+tt.args, p.Effect(send, argsFrom(t, tt.args), json.RawMessage(tt.preview)).Title, tt.want)
	}
	many := argsFrom(t, strings.ReplaceAll(`{"a":"*","b":"*","c":"*","d":"*"}`, "*", long))
	mentions(t, "many arguments", policyWith(t, "").Effect(send, many, nil).Title, " and 2 more arguments")
}

func TestObjectsAndAudience(t *testing.T) {
	for _, tt := range []struct{ objects, args, want string }{
		{"", `{"ids":[1,2]}`, "1 [] []"},
		{"ids", `{"ids":[1,2,3]}`, "3 [] []"},
		{"ids", `{"IDS":[1,[2,3]]}`, "3 [] []"},
		{"ids", `{"ids":[]}`, "1 [] []"},
		{"ids", `{}`, "1 [] []"},
		{"a.ids", `{"a":[{"ids":[1,2]},{"ids":[3]}]}`, "3 [] []"},
		{"to", `{"to":"\"Doe, A\" <A@x.example>, b@x.example","cc":["a@x.example"],"body":"c@x.example"}`, "2 [a@x.example b@x.example] []"},
		{"to", `{"to":"a@x.example b@x.example"}`, "2 [a@x.example b@x.example] []"},
		{"", `{"channel_id":"C01","room":"#ops","colour":"#ff0000","u":["https://u@X.example/a","https://x.example/b"]}`, "1 [] [C01 #ops x.example]"},
	} {
		p := Compile(&config.Agent{Tools: []config.ToolFacts{{Tool: "s.send", Objects: tt.objects}}})
		e := p.Effect(send, argsFrom(t, tt.args), nil)
		same(t, tt.args, fmt.Sprint(e.Objects, e.People, e.Places), tt.want)
	}
}

func TestFill(t *testing.T) {
	args := argsFrom(t, `{"n":9007199254740993.0,"list":[ 1, "a" ],"s":"{args.n}\"","none":null}`)
	for _, tt := range []struct {
		template, result, want string
		can                    bool
	}{
		{`{"a":"{args.n}","b":["{args.list}"],"dry":true}`, ``, `{"a":9007199254740993.0,"b":[[ 1, "a" ]],"dry":true}`, true},
		{`{"a":"{args.s}","b":"<{args.s}{args.list.0}>"}`, ``, `{"a":"{args.n}\"","b":"<{args.n}\"1>"}`, true},
		{`{"a":"{args.none}","b":"{other}","c":""}`, ``, `{"a":null,"b":"{other}","c":""}`, true},
		{`{"id":"{result.event.id}"}`, `{"event":{"id":7}}`, `{"id":7}`, true},
		{`{"id":"{result.id}"}`, `"{\"id\":7}"`, `{"id":7}`, true},
		{`{"id":"{result.id}"}`, `"done"`, "no value for {result.id}", true},
		{`{"a":"{args.gone}"}`, ``, "no value for {args.gone}", false},
		{`{"a":"dir/{args.none}"}`, ``, "no value for {args.none}", false},
	} {
		template := config.CallTemplate{Tool: "s.undo", Args: json.RawMessage(tt.template)}
		got, err := Fill(template, args, json.RawMessage(tt.result))
		mentions(t, tt.template, got.Raw()+message(err), tt.want)
		same(t, "can fill "+tt.template, CanFill(template, args), tt.can)
	}
}

func TestAPreviewChangesNothing(t *testing.T) {
	const declared = `"dryRun":{"type":"boolean"}`
	for _, tt := range []struct{ facts, args, properties, want string }{
		{`reversibility: read`, `{}`, ``, ""},
		{`reach: team`, `{dryRun: true}`, declared, ""},
		{`reach: team`, `{dry_run: true}`, `"dry_run":{"anyOf":[{"type":"boolean"},{"type":"null"}]}`, ""},
		{`reach: team`, `{dryrun: true}`, declared, "for real"},
		{`reach: team`, `{dryRun: true}`, ``, "for real"},
		{`reach: team`, `{dryRun: true}`, `"dryRun":{"type":"string"}`, "for real"},
		{`reach: team`, `{dryRun: "true"}`, declared, "could change"},
		{`reach: team`, `{dryRun: "{args.dry}"}`, declared, "could change"},
		{`reversibility: free`, `{dryRun: false}`, declared, "could change"},
	} {
		p := policyWith(t, `s.look: {`+tt.facts+`}, s.send: {preview: {tool: s.look, args: `+tt.args+`}}`)
		mentions(t, tt.args+tt.properties, message(p.CheckPreview(send, toolWith("s.look", tt.properties))), tt.want)
		mentions(t, "another tool", message(p.CheckPreview(send, record.Tool{Name: "s.other"})), "not the preview")
	}
}
