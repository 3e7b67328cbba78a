package gate

import (
	"encoding/json"
	"fmt"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

const (
	maxCallsPerStep = 200
	shortestSecret  = 6 // masking a shorter value wherever it turns up would blot out amounts and words
	longestWhy      = 600
)

// admit turns a request into a call with a verdict, or refuses it in words that say how to mend it.
func (s *step) admit(position int, request record.Request) *candidate {
	c := &candidate{Call: &record.Call{
		ID: record.CallID(s.run, s.memory.Step, position), Agent: s.Name, Tool: text.Cut(request.Tool, 200),
		At: s.tx.Now(), Brief: s.briefID, Caller: request.Caller,
	}}
	tool, known := s.brief.Tool(request.Tool)
	if !known {
		refuse(c.Call, record.Invalid, fmt.Sprintf("there is no tool named %q; use one of those that you were given", c.Tool))
		return c
	}
	if position > maxCallsPerStep {
		refuse(c.Call, record.Invalid, fmt.Sprintf("one step may make %d calls at most; make the rest in your next step", maxCallsPerStep))
		return c
	}
	// Arguments that cannot be parsed cannot be masked either, so only the conversation keeps them.
	args, err := rule.Parse(request.Args)
	if err != nil {
		refuse(c.Call, record.Invalid, err.Error())
		return c
	}
	args, review := args.Without(record.ReviewArgument)
	args = inContext(s.tx, c.Call, args)
	c.tool, c.args, c.facts = tool, args, s.policy.Facts(tool)
	c.Args, c.Digest, c.Fingerprint = args.Raw(), args.Digest(), tool.Fingerprint
	c.adopt()
	if s.Review != config.ReviewOff {
		c.Review, c.lacking = rule.ParseReview(review)
	}
	rememberSecrets(s.memory, s.policy.SecretValues(tool, args))

	if err := rule.Validate(tool, args); err != nil {
		refuse(c.Call, record.Invalid, err.Error())
		return c
	}
	verdict := s.judge(s.learning, tool, args)
	c.rule, c.Verdict = verdict.Rule, stored(verdict)
	if verdict.Action == config.Block {
		refuse(c.Call, record.Blocked, blockReason(verdict))
	}
	return c
}

// describe works out what people will see of a call. It waits until every secret of the step is known.
func (s *step) describe(c *candidate) {
	s.maskCaller(c)
	c.Why = text.CutMiddle(s.masker.Text(c.Why), longestWhy)
	if c.Digest == "" {
		c.Effect.Title = "use " + c.Tool
		return
	}
	s.agent.describe(c.Call, c.tool, c.args, s.masker, nil)
	c.Review = maskReview(c.Review, s.masker)
	if c.State != record.Refused && c.Verdict.Action == string(config.Ask) {
		s.scope(c)
	}
}

func (a *agent) describe(call *record.Call, tool record.Tool, args rule.Args, masker *mask.Masker, preview json.RawMessage) {
	masked := a.policy.Mask(tool, args, masker)
	call.Effect = a.policy.Effect(tool, masked, preview)
	if masked.Raw() != args.Raw() {
		// A masked list is one string, and ceilings must count what is really there.
		call.Masked, call.Effect.Objects = masked.Raw(), a.policy.Effect(tool, args, nil).Objects
	}
	call.Effect.Title = masker.Text(call.Effect.Title)
}

// hostCall builds a preview, an undo or an edit. It is refused if its tool is missing, its arguments are wrong, or a rule blocks it.
func (a *agent) hostCall(tx *store.Tx, call *record.Call, brief *record.Brief, args rule.Args, masker *mask.Masker) *record.Call {
	call.Agent, call.Args, call.Digest = a.Name, args.Raw(), call.DigestOf(args.Digest())
	tool, known := brief.Tool(call.Tool)
	tool.Name = call.Tool
	a.describe(call, tool, args, masker, nil)
	verdict := a.judge(store.Learning(a.Name).OrNew(tx), tool, inContext(tx, call, args))
	call.Fingerprint, call.Verdict = tool.Fingerprint, stored(verdict)
	if !known || brief.AnyTool && !call.CallerRuns() {
		refuse(call, record.Invalid, fmt.Sprintf("no server offers the tool %q", call.Tool))
	} else if err := rule.Validate(tool, args); err != nil {
		refuse(call, record.Invalid, text.CutMiddle(masker.Text(err.Error()), longestWhy))
	} else if verdict.Action == config.Block {
		refuse(call, record.Blocked, blockReason(verdict))
	} else if why := a.hostObjection(tx, call); why != "" {
		refuse(call, record.Blocked, why)
	}
	return call
}

func stored(verdict rule.Verdict) record.Verdict {
	kept := record.Verdict{Action: string(verdict.Action), Rule: verdict.RuleID, Own: verdict.Own, Why: verdict.Why}
	kept.Approvals, kept.Approvers = verdict.Approvals, verdict.Approvers
	if verdict.Rule != nil {
		kept.Line, kept.File = verdict.Rule.Line, verdict.File
	}
	return kept
}

func blockReason(verdict rule.Verdict) string {
	why := "the rule at " + rule.Place(verdict.File, verdict.Rule.Line) + " blocks it"
	if verdict.Rule.Reason != "" {
		why += `: "` + verdict.Rule.Reason + `"`
	}
	return why
}

func incompleteReview(c *candidate) string {
	why := "it needs an owner's yes, and its " + record.ReviewArgument + " is incomplete: " + strings.Join(c.lacking, "; ")
	if c.Escalated != "" {
		why += " (" + c.Escalated + ")"
	}
	return why
}

func rememberSecrets(memory *record.Memory, values []string) {
	for _, value := range values {
		if len(value) >= shortestSecret {
			memory.Secrets = appendNew(memory.Secrets, value)
		}
	}
}

func maskReview(review *record.Review, masker *mask.Masker) *record.Review {
	if review == nil {
		return nil
	}
	for _, text := range []*string{&review.Evidence, &review.MissingEvidence, &review.Reversibility} {
		*text = masker.Text(*text)
	}
	for i, option := range review.RejectedOptions {
		review.RejectedOptions[i] = masker.Text(option)
	}
	for i, stop := range review.StopConditions {
		review.StopConditions[i].Name, review.StopConditions[i].Glob = masker.Text(stop.Name), masker.Text(stop.Glob)
	}
	return review
}
