package policy

import (
	"os/exec"
	"strings"
	"testing"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/testkit/need"
)

func TestAFileKeptInGitChangesOnlyThroughThePatch(t *testing.T) {
	need.Program(t, "git")
	o := serveWith(t, rig.Options{Settings: "write_rules: false"}, sendAsks)
	apply := func() {
		t.Helper()
		git := exec.Command("git", "apply")
		git.Dir, git.Stdin = o.Dir, strings.NewReader(o.cli("rules", "--patch"))
		if out, err := git.CombinedOutput(); err != nil {
			t.Fatalf("%v: %s", err, out)
		}
	}
	before := o.file()
	o.says(o.learn(), "assent rules --patch")
	o.passes(rig.Mail(ana, "The rule applies from Redis"))
	o.says(o.cli("rules", "--patch"), "+++ b/agents/bea.yaml", "+  # Accepted by", "after 3 approvals", "+  - {tool: office.send")
	if o.file() != before {
		t.Fatalf("the file was written:\n%s", o.file())
	}
	apply()
	o.settled()
	if patch := o.cli("rules", "--patch"); patch != "" {
		t.Errorf("a file that is up to date gets a patch:\n%s", patch)
	}

	patched := o.file()
	o.says(o.cli("rules", "revoke", o.rules()[0].ID), "assent rules --patch")
	o.stopped(rig.Mail(ana, "No more"))
	if o.file() != patched {
		t.Fatalf("the file was written:\n%s", o.file())
	}
	if apply(); o.file() != before {
		t.Errorf("the patch left:\n%s", o.file())
	}
}
