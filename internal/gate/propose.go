package gate

import (
	"context"
	"encoding/json"
	"errors"
	"slices"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
)

const (
	keptApprovals = 50
	replayedAsks  = 1000
)

func topicOf(call *record.Call) record.Topic {
	return record.Topic{Agent: call.Agent, Tool: call.Tool, Asker: call.Verdict.Rule}
}

func proposeJob(topic record.Topic) record.Job {
	return record.Job{Kind: record.ProposeJob, ID: topic.ID()}
}

// countApproval notes one tap. The proposal is worked out by a job, so that the tap does not wait for it.
func countApproval(tx *store.Tx, a *agent, calls []*record.Call, took time.Duration) {
	first := calls[0]
	approval := record.Approval{By: first.Decision.By, Name: first.Decision.Name, At: tx.Now(), Took: took, Title: first.Effect.Title}
	for _, call := range calls {
		if call.Verdict.Action == string(config.Ask) && call.Escalated == "" && call.Masked == "" {
			approval.Calls = append(approval.Calls, call.ID)
		}
	}
	if a.ProposeAfter == 0 || len(approval.Calls) == 0 || a.policy.Shared(first.Verdict.Rule) {
		return
	}
	approvals := store.Approvals(topicOf(first).ID())
	approvals.Append(tx, approval)
	approvals.KeepLast(tx, max(keptApprovals, a.ProposeAfter))
	tx.Queue(proposeJob(topicOf(first)))
}

// countFailure has a proposal worked out again once an approved call has failed, since its approval may have been counted.
func countFailure(tx *store.Tx, call *record.Call) {
	if call.State == record.Failed && call.Kind == "" && call.Verdict.Action == string(config.Ask) && call.Permit != nil && call.Permit.Kind == record.ByOwner {
		tx.Queue(proposeJob(topicOf(call)))
	}
}

// countDecline resets the count and withdraws the open proposal, in the decline's own commit.
func countDecline(tx *store.Tx, call *record.Call) {
	declined := store.Declined(call.Agent, call.Tool)
	declined.RemoveBefore(tx, tx.Now().Add(-history))
	declined.Add(tx, call.Args, tx.Now())
	declined.DropAfter(tx, history)

	topic := loadTopic(tx, topicOf(call))
	store.Approvals(topic.ID()).Delete(tx)
	topic.DeclinedAt = tx.Now()
	store.Topic(topic.ID()).Put(tx, topic) // so that a proposal being drafted now starts again
	if open := openProposal(tx, topic); open != nil {
		open.Outcome = "an owner declined a call of this tool"
		closeProposal(tx, topic, open, record.Withdrawn)
	}
}

func loadTopic(tx *store.Tx, topic record.Topic) *record.Topic {
	if stored := store.Topic(topic.ID()).Get(tx); stored != nil {
		return stored
	}
	return &topic
}

func openProposal(tx *store.Tx, topic *record.Topic) *record.Proposal {
	if topic.Open == "" {
		return nil
	}
	return store.Proposal(topic.Open).Get(tx)
}

func closeProposal(tx *store.Tx, topic *record.Topic, proposal *record.Proposal, state record.ProposalState) {
	topic.Open, proposal.State, proposal.DecidedAt = "", state, tx.Now()
	store.Topic(topic.ID()).Put(tx, topic)
	store.Proposal(proposal.ID).Put(tx, proposal)
	store.OpenProposals.Remove(tx, proposal.ID)
	tx.Redraw(record.ProposalSubject, proposal.ID)
}

// ReviewProposals checks all that was learned against the files and the calendar: grants, revoked rules and open proposals.
// It also trims what has aged out. Call it at the start, after a file has changed, and now and then.
func (g *Gate) ReviewProposals(ctx context.Context) error {
	return errors.Join(g.ReviewGrants(ctx, "", nil), g.reviewMarks(ctx), g.queueOpenProposals(ctx), g.trimLearning(ctx))
}

func (g *Gate) queueOpenProposals(ctx context.Context) error {
	return g.store.Update(ctx, func(tx *store.Tx) error {
		for _, proposal := range store.GetAll(tx, store.Proposal, store.OpenProposals.All(tx, store.Span{})) {
			tx.Queue(proposeJob(proposal.Topic()))
		}
		return nil
	})
}

// reconsider opens, redraws or withdraws a topic's proposal, so that it follows from the approvals as they stand.
func (g *Gate) reconsider(tx *store.Tx, about record.Topic) {
	topic := loadTopic(tx, about)
	a, err := g.agent(topic.Agent)
	if err != nil || tx.Now().Before(topic.SilentUntil) {
		return
	}
	open, draft := openProposal(tx, topic), g.draft(tx, a, topic)
	switch {
	case draft == nil && open != nil:
		open.Outcome = "the agent's rules have changed, or the calls behind it have failed or are over 30 days old"
		closeProposal(tx, topic, open, record.Withdrawn)
	case draft == nil:
	case open == nil:
		draft.ID, draft.Version, draft.At = record.NewID(), 1, tx.Now()
		topic.Open = draft.ID
		store.Topic(topic.ID()).Put(tx, topic)
		store.Proposal(draft.ID).Put(tx, draft)
		store.OpenProposals.Add(tx, draft.ID, draft.At)
		tx.Post(record.ProposalSubject, draft.ID)
	default:
		draft.ID, draft.Version, draft.At = open.ID, open.Version, open.At
		if !slices.Equal(offered(open), offered(draft)) {
			draft.Version++
		}
		store.Proposal(draft.ID).Put(tx, draft)
		tx.Redraw(record.ProposalSubject, draft.ID)
	}
}

// offered lists what an admin agrees to by accepting: the rules, and any warning shown with them.
func offered(proposal *record.Proposal) []string {
	var ids []string
	for _, option := range []*record.Option{&proposal.Narrow, proposal.Wider} {
		if option == nil {
			continue
		}
		ids = append(append(ids, ruleIDs(option.Rules)...), option.Leak)
	}
	return ids
}

// evidence is what a proposal is drawn from.
type evidence struct {
	tool      record.Tool
	asker     *config.Rule
	learning  *record.Learning
	approvals []record.Approval
	args      map[string]rule.Args // of the approved calls that the topic's rule would still ask about
}

func (g *Gate) gather(tx *store.Tx, a *agent, topic *record.Topic) evidence {
	found := evidence{learning: store.Learning(a.Name).OrNew(tx), args: map[string]rule.Args{}}
	var ids []string
	for _, approval := range store.Approvals(topic.ID()).All(tx) {
		if approval.At.After(tx.Now().Add(-history)) {
			found.approvals, ids = append(found.approvals, approval), append(ids, approval.Calls...)
		}
	}
	if len(found.approvals) < a.ProposeAfter {
		return found
	}
	for _, call := range slices.Backward(withoutFailures(store.PeekAll(tx, store.Call, ids))) {
		if found.tool.Name == "" {
			found.tool, _ = tx.Brief(call.Brief).Tool(call.Tool)
		}
		args, err := rule.Parse(call.Args)
		if err != nil || call.Fingerprint != found.tool.Fingerprint {
			continue
		}
		args = g.recalled(tx, call, args)
		if learned, _ := a.learned(found.learning, topic.Asker, found.tool, args); learned != nil {
			continue
		}
		if verdict := a.judge(found.learning, found.tool, args); verdict.Action == config.Ask && verdict.RuleID == topic.Asker {
			found.asker, found.args[call.ID] = verdict.Rule, args
		}
	}
	return found
}

// withoutFailures leaves out the calls of each scope that has failed and never succeeded, also those that have not ended yet.
func withoutFailures(calls []*record.Call) []*record.Call {
	scope := func(call *record.Call) string {
		if call.Scope == nil {
			return call.Digest
		}
		return rule.ScopeKey(*call.Scope)
	}
	failed, succeeded := map[string]bool{}, map[string]bool{}
	for _, call := range calls {
		switch call.State {
		case record.Failed:
			failed[scope(call)] = true
		case record.Done:
			succeeded[scope(call)] = true
		}
	}
	return slices.DeleteFunc(calls, func(call *record.Call) bool { return failed[scope(call)] && !succeeded[scope(call)] })
}

// draft works out the proposal that a topic's approvals support, or nil.
func (g *Gate) draft(tx *store.Tx, a *agent, topic *record.Topic) *record.Proposal {
	found := g.gather(tx, a, topic)
	if a.ProposeAfter == 0 || len(found.args) == 0 {
		return nil
	}
	var approved []rule.Args
	for _, approval := range found.approvals {
		for _, id := range approval.Calls {
			if args, ok := found.args[id]; ok {
				approved = append(approved, args)
			}
		}
	}
	asks, refusals := g.askedUnder(tx, topic)
	var declined []rule.Args
	declines := store.Declined(a.Name, topic.Tool).All(tx, store.Span{From: tx.Now().Add(-history)})
	for _, raw := range declines {
		if known := refusals[raw]; known != nil {
			declined = append(declined, known...)
		} else if args, err := rule.Parse(raw); err == nil {
			declined = append(declined, args)
		}
	}
	rules := a.policy.Propose(found.tool, found.asker, approved, declined)
	inNarrow := a.policy.Matcher(found.tool, rules.Narrow...)
	behind := slices.DeleteFunc(found.approvals, func(approval record.Approval) bool {
		return !slices.ContainsFunc(approval.Calls, func(id string) bool {
			args, ok := found.args[id]
			return ok && inNarrow(args)
		})
	})
	if len(behind) < a.ProposeAfter || rules.OnlyRepeats && rules.Wider == nil {
		return nil
	}

	proposal := &record.Proposal{
		Agent: a.Name, Tool: topic.Tool, Asker: topic.Asker, State: record.Open, Approvals: behind,
		Asks: len(asks), Declines: len(declines), Irreversible: a.policy.Facts(found.tool).Reversibility == config.Irreversible,
	}
	if !rules.OnlyRepeats {
		proposal.Narrow = a.option(rules.Narrow, found, asks)
	}
	if found.asker != nil {
		proposal.AskerLine = found.asker.Line
	}
	if rules.Wider != nil {
		proposal.Wider = new(a.option([]config.Rule{*rules.Wider}, found, asks))
		proposal.Wider.More = rules.More
	}
	return proposal
}

// askedUnder returns the arguments of the latest asks under a topic, and of the tool's declined ones by their text.
func (g *Gate) askedUnder(tx *store.Tx, topic *record.Topic) (asks []rule.Args, declined map[string][]rule.Args) {
	declined = map[string][]rule.Args{}
	span := store.Span{From: tx.Now().Add(-history), NewestFirst: true, Limit: replayedAsks}
	for page := range store.Asked(topic.Agent, topic.Tool).Pages(tx, span) {
		for _, call := range store.PeekAll(tx, store.Call, page) {
			args, err := rule.Parse(call.Args)
			if err != nil {
				continue
			}
			args = g.recalled(tx, call, args)
			if call.Verdict.Rule == topic.Asker && call.Escalated == "" {
				asks = append(asks, args)
			}
			if call.State == record.Declined {
				declined[call.Args] = append(declined[call.Args], args)
			}
		}
	}
	return asks, declined
}

func (a *agent) option(rules []config.Rule, found evidence, asks []rule.Args) record.Option {
	option := record.Option{Leak: a.inForce(found.learning).LeakAdded(found.tool, rules, inRedis(found.learning))}
	words := a.policy.Describe(found.tool, rules)
	for i, r := range rules {
		content, _ := json.Marshal(r) // a Rule holds nothing that JSON cannot
		option.Rules = append(option.Rules, record.Rule{ID: rule.ID(r), Content: content, YAML: r.String(), Words: words[i]})
	}
	matches := a.policy.Matcher(found.tool, rules...)
	for _, args := range asks {
		if matches(args) {
			option.Spared++
		}
	}
	return option
}
