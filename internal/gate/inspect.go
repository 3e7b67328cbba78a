package gate

import (
	"cmp"
	"fmt"
	"strings"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// Explain says what the rules do with one call, and why. With a Tx it also uses the tool's schema from the agent's
// last run, the accepted rules and the grants; tx may be nil.
func (g *Gate) Explain(tx *store.Tx, name, toolName, rawArgs string) (view.Explanation, error) {
	return g.ExplainAt(tx, name, toolName, rawArgs, Where{})
}

// Where places a call that is only explained. Either part may be empty.
type Where struct {
	Run    string // as whose next call it is judged
	Folder string
}

// ExplainAt is Explain for a call in a run or a folder.
func (g *Gate) ExplainAt(tx *store.Tx, name, toolName, rawArgs string, where Where) (view.Explanation, error) {
	a, err := g.agent(name)
	if err != nil {
		return view.Explanation{}, err
	}
	args, err := rule.Parse(rawArgs)
	if err != nil {
		return view.Explanation{}, err
	}
	args, _ = args.Without(record.ReviewArgument)
	context := rule.Context{Folder: where.Folder}
	if tx != nil && where.Run != "" {
		if run := store.Run(where.Run).Peek(tx); run == nil || run.Agent != name {
			return view.Explanation{}, record.Refuse(record.NotFound, "%s has no run %q; `assent runs` lists them", name, where.Run)
		}
		context.Seen = seenBefore(tx, where.Run, afterEveryStep)
	}
	args = args.In(context)
	tool, known, learning := record.Tool{}, false, &record.Learning{}
	if tx != nil {
		learning = store.Learning(name).OrNew(tx)
		tool, known = view.LatestBrief(tx, name).Tool(toolName)
	}
	callerRuns := a.policy.CallerRuns(toolName)
	if callerRuns && tx != nil {
		tool, _ = tx.Brief(record.CallersBrief).Tool(toolName)
	}
	tool.Name = toolName

	judged := a.judge(learning, tool, args)
	verdict := stored(judged)
	explanation := view.Explanation{
		Agent: name, Tool: toolName, File: cmp.Or(judged.File, a.Path), Action: verdict.Action, Line: verdict.Line, Why: verdict.Why,
		SchemaKnown: known, CallerRuns: callerRuns, Approvals: judged.Approvals, Approvers: judged.Approvers, Misses: []view.Miss{},
	}
	for _, miss := range a.inForce(learning).Explain(tool, args) {
		explanation.Misses = append(explanation.Misses, view.Miss{Line: miss.Line, Rule: miss.Rule, Why: a.masker.Text(miss.Why)})
	}
	serverName, ownName, _ := strings.Cut(toolName, ".")
	switch server, declared := a.Servers[serverName]; {
	case callerRuns:
	case !declared:
		explanation.Invalid = fmt.Sprintf("%s has no server %q; name a tool as SERVER.TOOL", name, serverName)
	case !server.Admits(ownName):
		explanation.Invalid = fmt.Sprintf("the server %q leaves out %q by its only or except key", serverName, ownName)
	case known:
		if err := rule.Validate(tool, args); err != nil {
			explanation.Invalid = a.masker.Text(err.Error())
		}
	}
	permit := record.ByRule
	if verdict.Action == string(config.Ask) && tx != nil {
		explanation.CoveredBy, permit = a.cover(tx, verdict, tool, args), record.ByGrant // the same limits bind an accepted rule
	}
	if explanation.CoveredBy != "" || judged.Action == config.Allow || judged.Action == config.Notify {
		limits := binding(a.limitsOn(learning, toolName), learning, permit, judged.Rule, judged.RuleID)
		explanation.HeldTo(a.masker.Text(problemNow(tx, a.claims(limits, tool, args))))
		explanation.LimitsUnknown = tx == nil && len(limits) > 0 && explanation.Limit == ""
	}
	return explanation, nil
}

// problemNow says which claim cannot be met, or is empty. Without a Tx, nothing is taken to be used yet.
func problemNow(tx *store.Tx, claims []claim) string {
	if tx != nil {
		return firstProblem(tx, claims, nil)
	}
	for _, c := range claims {
		switch {
		case c.doubt != "":
			return c.problem(nil, nil) // which reads no counter for a doubt
		case c.amount.Cmp(c.Most()) > 0:
			return "it would pass " + c.Name()
		}
	}
	return ""
}

// cover names what would answer an ask without a card.
func (a *agent) cover(tx *store.Tx, verdict record.Verdict, tool record.Tool, args rule.Args) string {
	if learned, _ := a.learned(store.Learning(a.Name).OrNew(tx), verdict.Rule, tool, args); learned != nil {
		return "the accepted rule " + learned.String()
	}
	scope := a.policy.Scope(tool, args, a.masker, hashKey(tx))
	call := &record.Call{
		Agent: a.Name, Tool: tool.Name, Verdict: verdict, Fingerprint: tool.Fingerprint, Scope: &scope, Effect: a.policy.Effect(tool, args, nil),
	}
	if grant := liveGrant(tx, call); grant != nil {
		return "grant " + grant.ID + ", until " + grant.Until.In(a.Location).Format("Mon 15:04 MST")
	}
	return ""
}

// Replay judges an agent's past calls under changed, and lists those that come out differently than under current.
// With no current, each is compared with the verdict that it got at the time.
func (g *Gate) Replay(tx *store.Tx, name string, current, changed *config.Agent, since time.Time) view.Replay {
	after := rule.Compile(changed).Under(g.settings)
	var before *rule.Policy
	if current != nil {
		before = g.compile(current).policy
	}
	replay := view.Replay{Agent: name, Changes: []view.Change{}}
	for _, calls := range view.History(tx, name, since) {
		for _, call := range calls {
			args, err := rule.Parse(call.Args)
			if err != nil || call.Verdict.Action == "" {
				continue
			}
			tool, _ := tx.Brief(call.Brief).Tool(call.Tool)
			tool.Name = call.Tool
			args = g.recalled(tx, call, args)
			if !args.SeenKnown() && (after.UsesSeen(tool) || before != nil && before.UsesSeen(tool)) {
				replay.Skipped++
				continue
			}
			judged := after.Judge(tool, args)
			was, now := call.Verdict, stored(judged)
			if before != nil {
				was = stored(before.Judge(tool, args))
			}
			replay.Calls++
			if was.Action != now.Action {
				replay.Changes = append(replay.Changes, view.Change{
					Call: call.ID, At: call.At, Tool: call.Tool, Title: call.Effect.Title, State: call.State, Was: was.Action, Now: now.Action, Line: now.Line, File: judged.File,
				})
			}
		}
	}
	return replay
}

// SharedWarnings lists what is legal in the settings' rules but probably not meant.
func (g *Gate) SharedWarnings() config.Faults {
	var warnings config.Faults
	for _, warning := range rule.SharedWarnings(g.settings) {
		warnings = append(warnings, config.Fault{File: g.settings.RulesPath, Line: warning.Line, Message: warning.Message})
	}
	return warnings
}

// Faults lists the rules on an agent's tools, its own or the settings', that cannot work: a limit that can count
// no call, or more approvals than there are people. Without the servers' tools, it finds fewer.
func (g *Gate) Faults(file *config.Agent, tools []record.Tool) config.Faults {
	policy := g.compile(file).policy
	var faults config.Faults
	for _, fault := range append(policy.LimitFaults(tools), policy.QuorumFaults(tools)...) {
		faults = append(faults, config.Fault{File: cmp.Or(fault.File, file.Path), Line: fault.Line, Message: fault.Message})
	}
	return faults
}

// Warnings lists what is legal in an agent's file but probably not meant. Given its tools, it checks their names too.
func (g *Gate) Warnings(file *config.Agent, tools []record.Tool) config.Faults {
	policy := g.compile(file).policy
	var warnings config.Faults
	for _, warning := range policy.Warnings(tools) {
		warnings = append(warnings, config.Fault{File: file.Path, Line: warning.Line, Message: warning.Message})
	}
	if leak := policy.Leak(); leak != "" {
		warnings = append(warnings, config.Fault{File: file.Path, Message: leak})
	}
	return warnings
}
