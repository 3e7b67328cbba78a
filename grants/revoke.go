package grants

import (
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"sync"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/grants/internal/rule"
	"github.com/assent-bot/assent/internal/record"
)

// judge gives the file's verdict on a call, passing over revoked rules. The caller must read learning before the file,
// because a mark stops binding a file once the line has left it.
func (a *agent) judge(learning *record.Learning, tool record.Tool, args rule.Args) rule.Verdict {
	verdict, inForce := a.policy.Judge(tool, args), a.inForce(learning)
	if inForce == a.policy {
		return verdict
	}
	without := inForce.Judge(tool, args)
	if without.RuleID != verdict.RuleID && without.Action != config.Allow {
		without.Why += fmt.Sprintf(" (the rule at line %d was revoked)", verdict.Rule.Line)
	}
	return without
}

// inForce is the agent's policy without its revoked rules.
func (a *agent) inForce(learning *record.Learning) *rule.Policy {
	var revoked []string
	for _, mark := range learning.Revoked {
		if len(a.revokedLines(mark)) > 0 {
			revoked = append(revoked, mark.RuleIDs...)
		}
	}
	return a.policy.Without(revoked)
}

// revokedLines returns the lines of the agent's file that a mark takes out of force.
func (a *agent) revokedLines(mark record.Revocation) []int {
	var lines []int
	for _, id := range mark.RuleIDs {
		if at, ok := a.policy.Index(id); ok {
			lines = append(lines, a.Rules[at].Line)
		}
	}
	if len(lines) > 0 && slices.Contains(mark.Cleared, a.copyID()) {
		return nil
	}
	return lines
}

var hostname = sync.OnceValues(os.Hostname)

// copyID names this machine's copy of the agent's file. Unlike a replica's id, it outlasts a restart.
func (a *agent) copyID() string {
	host, _ := hostname() // the path is left to tell copies apart
	path, _ := filepath.Abs(a.Path)
	return record.Hash(host, path)[:12]
}
