package policy

import (
	"encoding/csv"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/view"
)

func TestTheAuditHasARowForEachCallAndNoFormula(t *testing.T) {
	o := serve(t, "tools:\n  office.send: {title: '{args.to}', secret: [body]}\nrules:\n  - {tool: office.write, action: allow}")
	const reason = "=1+1, \"no\";@SUM(A1)\n-really"
	run := o.Start(rig.Step{write("a.txt", "A"), rig.Mail(ana, "the password"), rig.Mail("+raj@partner.example", "Hello")})
	cards := o.cards(run, 2)
	o.Tap(cards[0], "approve")
	o.Decline(cards[1], reason)
	o.Ended(run)

	rows := printed[[]view.AuditRow](o, "audit", "bea")
	if len(rows) != 3 || rows[0].PermittedBy != record.ByRule || rows[1].PermittedBy != record.ByOwner || rows[1].Outcome != "done" ||
		rows[1].Answers[0].ID != rig.Owner || rows[1].Answers[0].Name == "" || rows[2].Reason != reason || rows[2].Outcome != "declined" {
		t.Fatalf("the audit is %+v", rows)
	}
	text := o.cli("audit", "--csv")
	sheet, err := csv.NewReader(strings.NewReader(text)).ReadAll()
	o.Must(err)
	if len(sheet) != 4 || !slices.Contains(sheet[3], "'+raj@partner.example") || !slices.Contains(sheet[3], "'=1+1, \"no\";'@SUM(A1)\n'-really") {
		t.Errorf("the sheet is:\n%s", text)
	}
	if strings.Contains(text, "the password") {
		t.Errorf("the sheet shows a secret argument:\n%s", text)
	}
}

func TestTheAuditKeepsToItsPeriod(t *testing.T) {
	o := serve(t, "rules:\n  - {tool: office.write, action: allow}")
	o.passes(write("early.txt", "A"))
	between := o.App.Store.Now().Add(time.Hour).Format(time.RFC3339)
	o.Advance(2 * time.Hour)
	o.passes(write("late.txt", "B"))
	for flag, want := range map[string]string{"--until": "early.txt", "--since": "late.txt"} {
		if rows := printed[[]view.AuditRow](o, "audit", flag, between); len(rows) != 1 || !strings.Contains(string(rows[0].Args), want) {
			t.Errorf("%s gives %+v", flag, rows)
		}
	}
	if rows := printed[[]view.AuditRow](o, "audit", "--until", "2020-01-01"); len(rows) != 0 {
		t.Errorf("an empty period gives %+v", rows)
	}
	o.refused("swap them", "audit", "--since", "2021-01-01", "--until", "2020-01-01")
	o.refused("no such agent", "audit", "cal")
}

func TestTheAuditMasksWhatALaterCallShowedToBeASecret(t *testing.T) {
	const password = "hunter2-hunter2"
	o := serve(t, "tools:\n  office.send: {secret: [body]}\n  office.write: {title: 'note {args.content}'}\nrules:\n  - {tool: 'office.*', action: allow}")
	o.Ended(o.Start(rig.Step{write("a.txt", password)}, rig.Step{rig.Mail(ana, password)}))
	if sheet := o.cli("audit"); strings.Contains(sheet, password) || !strings.Contains(sheet, "a.txt") {
		t.Errorf("the sheet is:\n%s", sheet)
	}
}

func TestTheAuditNamesWhoActedOnEachCallAndNobodyElse(t *testing.T) {
	o := serve(t, movesNotify)
	o.put("in", "kept")
	run := o.Start(rig.Step{write("no.txt", "A")}, rig.Step{write("no.txt", "A"), write("draft.txt", "B")}, rig.Step{move("in", "out")})
	o.Decline(o.Card("no.txt"), "never")
	second := o.Slack.As(rig.Second)
	form, err := second.Open(o.Ctx, o.Card("draft.txt"), "more", slacksim.Choose("Edit"))
	o.Must(err)
	_, err = second.Submit(o.Ctx, form, slacksim.Form{Text: map[string]string{"path": "final.txt"}})
	o.Must(err)
	o.Ended(run)
	o.cli("revert", run, "--reason", "wrong folder")
	o.Until("the undo", func() bool { return len(o.Calls("move")) == 2 })

	var got []string
	rows := printed[[]view.AuditRow](o, "audit")
	for _, row := range rows {
		acts := ""
		for _, answer := range row.Answers {
			acts += string(answer.Choice) + " by " + answer.ID
		}
		got = append(got, acts)
	}
	if want := []string{"decline by " + rig.Owner, "", "edit by " + rig.Second, "approve by " + rig.Second, ""}; len(got) != 6 || !slices.Equal(got[:5], want) {
		t.Fatalf("the audit has %q, not %q and an undo", got, want)
	}
	if undo := rows[5]; !strings.HasPrefix(got[5], "revert by cli:") || undo.Reason != "wrong folder" || undo.Permit != rows[4].Call {
		t.Errorf("the undo's row is %+v", undo)
	}
}
