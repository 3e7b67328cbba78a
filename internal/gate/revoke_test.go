package gate

import (
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

const sendAsks = "rules:\n  - {tool: mail.send, action: ask}"

// elsewhere is a second gate on the same Redis, with its own copy of the files as they are now.
func (d *desk) elsewhere() *desk {
	d.t.Helper()
	dir := d.t.TempDir()
	d.must(os.CopyFS(dir, os.DirFS(filepath.Dir(filepath.Dir(d.path)))))
	settings, err := config.LoadSettings(filepath.Join(dir, "assent.yaml"))
	d.must(err)
	return &desk{Gate: New(d.store, settings, config.OpenCatalog(settings)), t: d.t, path: filepath.Join(dir, "agents", "bea.yaml"), brief: d.brief}
}

func (d *desk) text() string {
	d.t.Helper()
	text, err := os.ReadFile(d.path)
	d.must(err)
	return string(text)
}

func (d *desk) rewrite(text string) {
	d.t.Helper()
	d.must(os.WriteFile(d.path, []byte(text), 0o644))
	d.catalog.Reload()
	d.must(d.ReviewProposals(d.t.Context()))
}

func (d *desk) mailIs(want record.State, when string) {
	d.t.Helper()
	if call := d.one(mail(ana, "next")); call.State != want {
		d.t.Errorf("%s the call is %s, want %s", when, call.State, want)
	}
}

func (d *desk) listedRules() []view.Rule {
	return read(d, func(tx *store.Tx) []view.Rule { return d.Rules(tx, "bea") })
}

func (d *desk) learnRule() string {
	d.t.Helper()
	proposal := d.propose(mail(ana, "one"))
	d.accept(proposal)
	return proposal.ID
}

func (d *desk) revokeRule(id string) string {
	d.t.Helper()
	d.must(d.RevokeRule(d.t.Context(), id, owner))
	return read(d, func(tx *store.Tx) string { return d.AfterRevoke(tx, id) })
}

func TestARevokeBindsACopyThatWasDownEvenAfterTheProposalIsTrimmed(t *testing.T) {
	t.Parallel()
	d := newDesk(t, sendAsks)
	id := d.learnRule()
	down := d.elsewhere()
	d.revokeRule(id)
	d.ahead.Store(int64(d.settings.Retention + time.Hour))
	d.must(d.ReviewProposals(t.Context()))
	if read(d, store.Proposal(id).Exists) || len(d.listedRules()) > 0 {
		t.Error("the revoked proposal is still kept or listed")
	}

	down.must(down.ReviewProposals(t.Context()))
	down.mailIs(record.Waiting, "on the copy that was down")
	if rules := down.listedRules(); len(rules) != 1 || !rules[0].Revoked || len(rules[0].FileLines) != 1 {
		t.Errorf("the rules there are %+v", rules)
	}
	down.revokeRule(id)
	if down.text() != d.text() || len(down.listedRules()) > 0 {
		t.Errorf("revoking there too left:\n%s", down.text())
	}
}

func TestARevokeBindsAFileThatCannotBeWrittenUntilTheLineHasGone(t *testing.T) {
	t.Parallel()
	d := newDesk(t, sendAsks)
	without := d.text()
	id := d.learnRule()
	with, queued := d.text(), d.one(mail(ana, "queued"))
	d.must(os.Chmod(d.path, 0o444))
	if said := d.revokeRule(id); !strings.Contains(said, "These calls ask again. The file could not be changed") {
		t.Errorf("the revoke said: %s", said)
	}
	if d.send(queued) {
		t.Error("a call started under the revoked rule")
	}
	d.mailIs(record.Waiting, "while the file has the line")

	d.must(os.Chmod(d.path, 0o644))
	d.rewrite(without)
	d.rewrite(with)
	d.mailIs(record.Ready, "once a person has written the line anew")
}

func TestAcceptingARevokedRuleAgainLiftsItsMark(t *testing.T) {
	t.Parallel()
	d := newDesk(t, sendAsks)
	id := d.learnRule()
	d.must(os.Chmod(d.path, 0o444))
	d.revokeRule(id)
	d.learnRule()
	d.mailIs(record.Ready, "after the second acceptance")
	if rules := d.listedRules(); len(rules) != 1 || rules[0].Revoked {
		t.Errorf("the rules are %+v", rules)
	}
}

func TestALineThatReachesTheFileAfterItsRevokeAllowsNothing(t *testing.T) {
	t.Parallel()
	d := newDesk(t, sendAsks)
	proposal := d.propose(mail(ana, "one"))
	d.update(func(tx *store.Tx) error {
		proposal = store.Proposal(proposal.ID).Get(tx)
		return d.lastGood("bea").accept(tx, proposal, false, owner)
	})
	d.revokeRule(proposal.ID)
	d.must(d.splice("bea", learnedFrom(proposal), 3)) // and the accepting process dies
	d.catalog.Reload()
	d.mailIs(record.Waiting, "with the line in the file")
}

func TestARevokeThatLandsBeforeACommitIsNotMissedByIt(t *testing.T) {
	t.Parallel()
	permits := map[string]func(*desk) (revoke func()){
		"a rule": func(d *desk) func() {
			id := d.learnRule()
			d.must(os.Chmod(d.path, 0o444))
			return func() { d.revokeRule(id) }
		},
		"a grant": func(d *desk) func() {
			call := d.one(mail(ana, "one"))
			d.answer(call, record.ApproveGrant)
			return func() { d.update(func(tx *store.Tx) error { return d.RevokeGrant(tx, grantID(call), owner) }) }
		},
	}
	// overtaken runs a transition, and lets the revoke commit between its first reads and its commit.
	overtaken := func(d *desk, revoke func(), change func(*store.Tx) error) {
		d.update(func(tx *store.Tx) error {
			err := change(tx)
			revoke()
			revoke = func() {}
			return err
		})
	}
	for name, permit := range permits {
		t.Run(name+", judging", func(t *testing.T) {
			d := newDesk(t, sendAsks)
			revoke, run := permit(d), d.begin()
			overtaken(d, revoke, func(tx *store.Tx) error { return d.Judge(tx, run, run, []record.Request{mail(ana, "two")}) })
			if call := read(d, store.Call(record.CallIDs(run, 1, 1)[0]).Peek); call.State != record.Waiting {
				t.Errorf("the call is %s", call.State)
			}
		})
		t.Run(name+", starting", func(t *testing.T) {
			d := newDesk(t, sendAsks)
			revoke := permit(d)
			call := d.one(mail(ana, "two"))
			tool, _ := d.brief.Tool(call.Tool)
			overtaken(d, revoke, func(tx *store.Tx) error {
				_, err := d.Start(tx, call.ID, tool)
				return err
			})
			if call := read(d, store.Call(call.ID).Peek); call.State != record.Cancelled {
				t.Errorf("the call is %s", call.State)
			}
		})
	}
}

func TestARevokeNamesWhatStillLetsItsCallsThrough(t *testing.T) {
	t.Parallel()
	d := newDesk(t, sendAsks)
	before, id := d.text(), d.learnRule()
	d.rewrite(strings.Replace(d.text(), "ceiling: 50", "ceiling: 5", 1))
	if said := d.revokeRule(id); !strings.HasSuffix(said, "because of the rule at line 8.") {
		t.Errorf("beside a line edited by hand, the revoke said: %s", said)
	}

	d.rewrite(before)
	waiting := d.one(mail(ana, "grant"))
	id = d.learnRule()
	d.answer(waiting, record.ApproveGrant)
	d.answer(d.one(mail("raj@partner.example", "another scope")), record.ApproveGrant)
	if said := read(d, func(tx *store.Tx) string { return d.AfterRevoke(tx, grantID(waiting)) }); !strings.Contains(said, "the rule at line 8.") {
		t.Errorf("revoking the grant would say: %s", said)
	}
	if said := d.revokeRule(id); !strings.HasSuffix(said, "because of grant "+grantID(waiting)+".") {
		t.Errorf("beside a grant, the revoke said: %s", said)
	}
}

func TestAGrantEndedByAChangeIsListedSoAndDoesNotRevive(t *testing.T) {
	t.Parallel()
	replace := func(old, with string) func(*desk) {
		return func(d *desk) { d.rewrite(strings.Replace(d.text(), old, with, 1)) }
	}
	for name, change := range map[string]func(*desk){
		"the rule is edited":    replace("action: ask", "action: always_ask"),
		"the rule is gone":      replace(sendAsks, ""),
		"the server":            replace("mail-server", "other-server"),
		"a rule comes above it": replace("rules:\n", "rules:\n  - {tool: mail.send, action: allow}\n"),
		"the schema": func(d *desk) {
			d.must(d.ReviewGrants(d.t.Context(), "bea", []record.Tool{{Name: "mail.send", Fingerprint: "second"}}))
		},
	} {
		t.Run(name, func(t *testing.T) {
			d := newDesk(t, sendAsks)
			before := d.text()
			d.answer(d.one(mail(ana, "one")), record.ApproveGrant)
			d.rewrite(before + "  - {tool: mail.read, action: allow}\n")
			d.mailIs(record.Ready, "after a change to another tool's rules")
			d.rewrite(before)
			change(d)
			d.rewrite(before)
			if grants := read(d, func(tx *store.Tx) []view.Grant { return view.Grants(tx, "bea", 0) }); len(grants) != 1 || grants[0].Ended == "" {
				t.Errorf("the grants are %+v", grants)
			}
			d.mailIs(record.Waiting, "after the change was undone")
			d.answer(d.one(mail(ana, "again")), record.ApproveGrant)
			d.mailIs(record.Ready, "under a new grant")
		})
	}
}

func TestRetentionTrimsWhatLearningNoLongerNeeds(t *testing.T) {
	t.Parallel()
	d := newDesk(t, sendAsks)
	accepted := d.learnRule()
	dismissed := d.propose(request("read", `{"id":"m1"}`))
	d.update(func(tx *store.Tx) error {
		store.Message(record.ProposalSubject.Message(dismissed.ID)).Put(tx, &record.Message{})
		return d.Dismiss(tx, dismissed.ID, owner)
	})
	d.answer(d.one(request("archive", `{"id":"m1"}`)), record.Approve)
	left := func() (proposals, topics, messages int) {
		d.must(d.ReviewProposals(t.Context()))
		d.update(func(tx *store.Tx) error {
			proposals, topics, messages = len(store.IDs(tx, store.Proposal)), len(store.TopicIDs(tx)), len(store.IDs(tx, store.Message))
			return nil
		})
		return proposals, topics, messages
	}
	if proposals, topics, messages := left(); proposals != 2 || topics != 2 || messages != 1 {
		t.Errorf("at first there are %d proposals, %d topics and %d messages", proposals, topics, messages)
	}
	d.ahead.Store(int64(max(d.settings.Retention, history) + time.Hour))
	if proposals, topics, messages := left(); proposals != 1 || topics+messages != 0 {
		t.Errorf("in the end there are %d proposals, %d topics and %d messages", proposals, topics, messages)
	}
	d.revokeRule(accepted)
}
