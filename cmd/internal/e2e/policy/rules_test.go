package policy

import (
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// learn has a rule for mail to ana accepted, and returns what the command said.
func (o office) learn() string {
	o.T.Helper()
	o.approve(ana, ana, ana)
	return o.cli("proposals", "accept", o.proposal("send", 3).Value("accept_rule"))
}

func (o office) rules() []view.Rule { o.T.Helper(); return printed[[]view.Rule](o, "rules") }

func (o office) settled() {
	o.T.Helper()
	o.Until("the rule to leave Redis", func() bool { return !o.rules()[0].InRedis })
}

func TestAnAcceptedRuleAppliesOnAReplicaWithItsOwnFileUntilEveryFileHasIt(t *testing.T) {
	o := serve(t, sendAsks)
	before, elsewhere := o.file(), t.TempDir()
	o.Must(os.CopyFS(elsewhere, os.DirFS(o.Dir)))
	second := o.ServeFrom(filepath.Join(elsewhere, "assent.yaml"))
	deploy := func(text string) {
		o.Must(os.WriteFile(filepath.Join(elsewhere, "draft"), []byte(text), 0o644))
		o.Must(os.Rename(filepath.Join(elsewhere, "draft"), filepath.Join(elsewhere, "agents", "bea.yaml")))
		second.Catalog.Reload()
	}
	o.Until("both replicas", func() bool { return len(rig.Read(o.Rig, (*store.Tx).LiveReplicas)) == 2 })
	o.learn()
	o.Replicas()[0].Stop() // only the replica without the rule in its file is left to judge

	o.passes(rig.Mail(ana, "From Redis"))
	o.stopped(rig.Mail(raj, "Hello"))
	o.says(o.cli("rules"), "used 1 time", "in Redis until every replica's file has it")
	deploy(o.file())
	o.settled()
	o.passes(rig.Mail(ana, "From the file"))
	deploy(before)
	o.stopped(rig.Mail(ana, "Deleted"))
}

func TestOnceInTheFileARuleEndsWhenItsLineIsDeleted(t *testing.T) {
	o := serve(t, sendAsks)
	o.learn()
	o.settled()
	o.passes(rig.Mail(ana, "Now"))
	o.Agent(sendAsks)
	o.stopped(rig.Mail(ana, "No more"))
	o.says(o.cli("rules"), "No rule")
}

func TestWithAReadOnlyFileARuleStaysInRedisUntilItIsRevoked(t *testing.T) {
	o := serve(t, sendAsks)
	before := o.file()
	o.Must(os.Chmod(o.AgentPath("bea"), 0o444))
	o.says(o.learn(), "NOT written", "read-only", fmt.Sprint("Commit these lines above the rule at line ", o.line("action: ask")), "- {tool: office.send")
	o.Showing("Commit these lines")
	o.onlyGained(before, 0)
	o.passes(rig.Mail(ana, "Now"))
	o.says(o.cli("rules"), "used 1 time", "in Redis only", "Commit these lines")
	o.cli("rules", "revoke", o.rules()[0].ID)
	o.stopped(rig.Mail(ana, "No more"))
}

func TestARuleInRedisAnswersOnlyTheRuleThatAsked(t *testing.T) {
	o := serve(t, sendAsks)
	o.Must(os.Chmod(o.AgentPath("bea"), 0o444))
	o.learn()
	o.Agent("rules:\n  - {tool: office.send, when: {body: {matches: password}}, action: ask}\n  - {tool: office.send, action: ask}")
	o.passes(rig.Mail(ana, "Hello"))
	o.stopped(rig.Mail(ana, "The password is"))
}

func TestRevokingARuleTakesItOutOfTheFile(t *testing.T) {
	o := serve(t, sendAsks)
	before := o.file()
	o.learn()
	id, learned := o.rules()[0].ID, o.file()

	o.Write("bea", learned+"rulez: []\n")
	o.says(o.cli("rules", "revoke", id), "may still hold the rule")
	o.Write("bea", learned)
	o.says(o.cli("rules"), "revoked, but still at line")
	o.cli("rules", "revoke", id)
	o.onlyGained(before, 0)
	o.Replicas()[0].Catalog.Reload()
	o.stopped(rig.Mail(ana, "No more"))
	o.Showing("Revoked")
	o.refused("no accepted rule", "rules", "revoke", id)
}

func TestAHandEditAndTwoRulesAcceptedAtOnceAllSurvive(t *testing.T) {
	o := serve(t, sendAsks)
	o.approve(ana, ana, ana)
	for range 3 {
		o.asks(write("a", "one"), "approve")
	}
	ids := []string{o.proposal("send", 3).Value("accept_rule"), o.proposal("write", 3).Value("accept_rule")}
	o.Agent("rules:\n  # by hand\n  - {tool: office.refund, action: block}\n  - {tool: office.send, action: ask}")
	edited := o.file()
	var both sync.WaitGroup
	for _, id := range ids {
		both.Go(func() {
			if _, errs, code := o.CLI("proposals", "accept", id); code != 0 {
				t.Errorf("accepting %s: %s", id, errs)
			}
		})
	}
	both.Wait()
	o.onlyGained(edited, 4)
	o.passes(rig.Mail(ana, "Now"))
	o.passes(write("a", "two"))
}

func TestAcceptingKeepsAnchorsVariablesTheModeAndASymlink(t *testing.T) {
	const token = "token-0123456789abcdef"
	t.Setenv("POLICY_TEST_TOKEN", token)
	o := office{rig.New(t, rig.Options{})}
	o.Agent("token: ${POLICY_TEST_TOKEN}\nrules:\n  - {tool: office.refund, action: &asks ask}  # anchored\n  - {tool: office.send, action: *asks}")
	before, target := o.file(), filepath.Join(t.TempDir(), "bea.yaml")
	o.Must(os.WriteFile(target, []byte(before), 0o600))
	o.Must(os.Remove(o.AgentPath("bea")))
	o.Must(os.Symlink(target, o.AgentPath("bea")))
	o.Serve()

	const literal = "${POLICY_TEST_TOKEN}"
	o.approve(literal, literal, literal)
	o.cli("proposals", "accept", o.proposal("send", 3).Value("accept_rule"))
	o.onlyGained(before, 2)
	link, err := os.Readlink(o.AgentPath("bea"))
	o.Must(err)
	info, err := os.Stat(target)
	o.Must(err)
	if link != target || info.Mode().Perm() != 0o600 || strings.Contains(o.file(), token) {
		t.Errorf("the link leads to %q, the mode is %v, and the file is:\n%s", link, info.Mode(), o.file())
	}
	o.settled()
	o.passes(rig.Mail(literal, "Now"))
	o.stopped(rig.Mail(token, "Never"))
}

const mailRules = `rules:
  - {tool: office.send, when: {to: {domain: rival.example}}, action: block}
  - {tool: office.send, when: {to: ` + ana + `}, action: allow}
  - {tool: office.send, action: ask}`

func TestExplainAndTheCardSayWhyARuleDidNotMatch(t *testing.T) {
	o := serve(t, mailRules)
	copied := with(rig.Mail(ana, "Hello"), `"bcc":"`+raj+`"`)
	run := o.Start(rig.Step{copied})
	card := o.card(run)
	o.says(card.Shown(), fmt.Sprintf("line %d allows this", o.line(ana)), "bcc")
	o.says(o.cli("explain", "bea", "office.send", copied.Args), "ask:", fmt.Sprint("bea.yaml:", o.line("action: ask")),
		fmt.Sprintf("line %d:", o.line("rival")), "rival.example", fmt.Sprintf("line %d:", o.line(ana)), "bcc")
	o.answer(card, "approve_grant")
	o.says(o.cli("explain", "bea", "office.send", copied.Args), "covered by grant")
	o.says(o.cli("explain", "bea", "office.send", `{"to":"x@rival.example"}`), "block:")
	o.says(o.cli("explain", "bea", "office.send", `{"body":"Hello"}`), "refused:")
	o.refused("JSON", "explain", "bea", "office.send", `[1]`)
}

func TestReplayListsThePastCallsThatAChangedFileJudgesDifferently(t *testing.T) {
	o := serve(t, mailRules)
	o.passes(rig.Mail(ana, "Hello"))
	o.asks(rig.Mail(raj, "Hello"), "decline")
	o.approve(lee)
	changed := filepath.Join(t.TempDir(), "bea.yaml")
	o.Must(os.WriteFile(changed, []byte(strings.Replace(o.file(), ana, raj, 1)), 0o644))

	replay := printed[view.Replay](o, "replay", "bea", "--file", changed)
	var changes []string
	for _, change := range replay.Changes {
		changes = append(changes, fmt.Sprint(change.Title, ": ", change.State, ", ", change.Was, " to ", change.Now))
	}
	if replay.Calls != 3 || len(changes) != 2 {
		t.Errorf("of %d calls these change: %q", replay.Calls, changes)
	}
	o.says(strings.Join(changes, "\n"), raj+": declined, ask to allow", ana+": done, allow to ask")
	o.says(o.cli("replay", "bea"), "0 of 3 past calls")
	o.ran("send", "to", ana, lee)
}

func TestValidateWarnsOfRulesThatNeverDecide(t *testing.T) {
	t.Parallel()
	o := office{rig.New(t, rig.Options{})}
	o.Agent(`rules:
  - {tool: office.send, action: ask}
  - {tool: office.send, when: {to: ` + ana + `}, action: block}
  - {tool: office.refund, when: {amount: {eq: 5, min: 10}}, action: block}
  - {tool: office.move, action: notify}`)
	out := o.cli("validate")
	o.says(out, fmt.Sprintf("bea.yaml:%d", o.line(ana)), "never decides")
	o.says(out, fmt.Sprintf("bea.yaml:%d", o.line("amount")), "can never be met")
	o.says(out, fmt.Sprintf("bea.yaml:%d", o.line("notify")), "will ask instead")
}
