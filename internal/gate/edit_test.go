package gate

import (
	"errors"
	"maps"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

type typed = map[string]string

func (d *desk) retype(call *record.Call, input typed) (*record.Call, error) {
	err := d.store.Update(d.t.Context(), func(tx *store.Tx) error { return d.Edit(tx, call.Card, owner, input) })
	return read(d, store.Call(record.EditID(call.ID)).OrNew), err
}

func strictDesk(t *testing.T) (*desk, record.Request) {
	d := newDesk(t, "rules:\n  - {tool: mail.post, when: {to: eve@e.example}, action: block, reason: not to Eve}")
	d.brief.Tools = append(d.brief.Tools, record.Tool{Name: "mail.post", Fingerprint: "first", Schema: []byte(`{"type":"object","required":["to"],"properties":{
		"to":{"type":"string"},"cc":{"type":"string"},"body":{"type":"string"},"speed":{"enum":["slow","fast"]},"copies":{"type":"integer","minimum":1,"maximum":5}}}`)})
	return d, request("post", `{"to":"ana@a.example","cc":"raj@a.example","body":"  Hi,\nbye\n","speed":"slow","copies":2}`)
}

func TestAnEditIsTrimmedAndCanLeaveOutWhatIsOptional(t *testing.T) {
	t.Parallel()
	d, post := strictDesk(t)
	edited, err := d.retype(d.one(post), typed{"to": " kim@a.example \n", "cc": " ", "body": "Hello,\nbye ", "speed": "slow\n", "copies": " 3 "})
	if want := `{"to":"kim@a.example","body":"  Hello,\nbye\n","speed":"slow","copies":3}`; err != nil || edited.Args != want || edited.State != record.Ready {
		t.Errorf("the edit is %s with %s (%v)", edited.State, edited.Args, err)
	}
}

func TestARefusedEditSaysWhyUnderTheFieldToBlame(t *testing.T) {
	t.Parallel()
	d, post := strictDesk(t)
	call := d.one(post)
	for _, test := range []struct{ input, want typed }{
		{typed{"body": "Hello", "to": "eve@e.example"}, typed{"to": `Not possible: the rule at line 7 blocks it: "not to Eve"`}},
		{typed{"body": "Hello", "to": ""}, typed{"to": "The tool needs this, so it cannot be empty"}},
		{typed{"cc": "", "copies": "9", "speed": "now"}, typed{"copies": "This must be a whole number, at least 1 and at most 5", "speed": "This must be slow or fast"}},
	} {
		edited, err := d.retype(call, test.input)
		if mistakes, _ := errors.AsType[record.FieldErrors](err); !maps.Equal(mistakes, record.FieldErrors(test.want)) || edited.ID != "" {
			t.Errorf("%q gave %v", test.input, err)
		}
	}
}

func TestAnEditAndAnApprovalThatCrossSayWhatWasSent(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "tools:\n  mail.send: {title: 'write to {args.to}'}")
	said := func(err error, want string) {
		t.Helper()
		if !record.IsRefusal(err, record.TooLate) || err.Error() != want {
			t.Errorf("got %v, want %s", err, want)
		}
	}
	approved := d.one(mail("ana@a.example", "Hello"))
	d.answer(approved, record.Approve)
	d.send(approved)
	_, err := d.retype(approved, typed{"to": "kim@a.example"})
	said(err, "Your edit was dropped. This was already approved by cli:owner; it ran. What was sent: write to ana@a.example")

	original := d.one(mail("ana@a.example", "Hello"))
	edited, err := d.retype(original, typed{"to": "kim@a.example"})
	d.must(err)
	d.send(edited)
	const made = `This was already edited and approved by cli:owner; it ran. What was sent: write to kim@a.example. In the edit, to became "kim@a.example"`
	for _, id := range []string{original.Card, original.ID} {
		said(d.store.View(t.Context(), func(tx *store.Tx) error { return d.CheckOpen(tx, id, owner) }), made)
	}
	_, err = d.retype(original, typed{"to": "kim@a.example"})
	said(err, made)
	_, err = d.retype(original, typed{"to": "raj@a.example"})
	said(err, "Your edit was dropped. "+made)
}

func TestAnEditOfWhatAPreviewLooksUpIsShownAgainBeforeItRuns(t *testing.T) {
	t.Parallel()
	d := newDesk(t, `tools:
  mail.read: {reversibility: read}
  mail.label: {title: 'label mail from {preview.from} as {args.name}', preview: {tool: mail.read, args: {id: '{args.id}'}}}`)
	lookUp := func(call *record.Call, args, from string) *record.Call {
		t.Helper()
		preview := read(d, store.Call(record.PreviewID(call.ID)).OrNew)
		if preview.Args != args {
			t.Fatalf("the look-up is of %q, want %s", preview.Args, args)
		}
		tool, _ := d.brief.Tool(preview.Tool)
		found := `{"from":"` + from + `"}`
		d.update(func(tx *store.Tx) error {
			_, err := d.Start(tx, preview.ID, tool)
			d.Finish(tx, preview.ID, record.Outcome{State: record.Done, Text: found, JSON: []byte(found)})
			reveal(tx, record.StepOf(call.ID))
			return err
		})
		return read(d, store.Call(call.ID).OrNew)
	}
	original := lookUp(d.one(request("label", `{"id":"m1","name":"paid"}`)), `{"id":"m1"}`, "Ana")
	edited, err := d.retype(original, typed{"id": "m2"})
	d.must(err)
	edited = lookUp(edited, `{"id":"m2"}`, "Raj")
	if edited.State != record.Waiting || edited.Card == original.Card || edited.Effect.Title != "label mail from Raj as paid" {
		t.Fatalf("the edit is %s on card %s, as %q", edited.State, edited.Card, edited.Effect.Title)
	}
	err = d.store.Update(t.Context(), func(tx *store.Tx) error {
		_, err := d.Decide(tx, record.Answer{ID: original.Card, Actor: owner, Choice: record.Approve})
		return err
	})
	if err == nil || !strings.Contains(err.Error(), "asked again on a new card") || d.send(edited) {
		t.Fatalf("a tap on the card from before the edit gave %v", err)
	}

	again, err := d.retype(edited, typed{"name": "late"})
	if err != nil || again.Effect.Title != "label mail from Raj as late" || !d.send(again) {
		t.Errorf("an edit that looks up the same is %s, as %q (%v)", again.State, again.Effect.Title, err)
	}
	stats := read(d, func(tx *store.Tx) view.Stats {
		return view.LoadStats(tx, []string{original.Agent}, original.At.Add(-time.Hour))
	})
	if figures := stats.Agents[0]; figures.Asks != 2 || figures.Approved != 2 {
		t.Errorf("each card was answered with an edit, but the stats say %s", figures.Summary())
	}
}

func TestAnEditInAReplyCannotRepeatWhatWasSentBeforeIt(t *testing.T) {
	t.Parallel()
	d := newDesk(t, "")
	sent, reply := d.one(mail("ana@a.example", "Hello")), d.begin()
	d.update(func(tx *store.Tx) error {
		memory := store.Memory(reply).Get(tx)
		memory.Tool(sent.Tool).Inherited = []string{sent.Digest}
		store.Memory(reply).Put(tx, memory)
		return nil
	})
	edited, err := d.retype(d.step(reply, mail("raj@a.example", "Hello"))[0], typed{"to": "ana@a.example"})
	if mistakes, _ := errors.AsType[record.FieldErrors](err); !strings.Contains(mistakes["to"], "already sent before this reply") || edited.ID != "" {
		t.Errorf("the edit is %q, with %v", edited.State, err)
	}
}
