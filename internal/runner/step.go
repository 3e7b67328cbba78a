package runner

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/model"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

const (
	serverRetries = 2 // 3 seconds
	modelRetries  = 6 // about a minute, on top of the client's own
	fileRecheck   = time.Second
	filePatience  = time.Hour // for a broken or missing file to be mended
	wildCallCount = 1000      // past this a reply is not worth answering call by call
	reportTokens  = 4096      // for the last turn, however few the run has left; thinking counts too
)

// progress is a run as a step finds it.
type progress struct {
	run         *record.Run
	memory      *record.Memory
	calls       []*record.Call // of the last step
	turns       []record.Turn
	outputs     map[string]record.Output
	brief       *record.Brief
	notes       []record.Note
	news        []record.News
	lastSuccess time.Time
	spentToday  record.Money
	recalled    recalled
	past        *past  // set in a reply's first step
	limit       string // the one that makes this step the run's last, such as "max_steps of 25"
}

func (r *Runner) load(tx *store.Tx, id string) *progress {
	tx.Load(store.Run(id), store.Memory(id))
	p := &progress{run: store.Run(id).Get(tx), memory: store.Memory(id).Get(tx)}
	if p.run == nil || p.memory == nil || p.memory.Outside || p.run.State != record.RunLive {
		return nil
	}
	tx.Load(append(r.gate.Prefetch(p.run), store.Agent(p.run.Agent))...)
	p.calls = view.StepCalls(tx, id, p.memory.Step, p.memory.Count)
	if slices.ContainsFunc(p.calls, unfinished) {
		return nil // the last of them queues the step again
	}
	p.spentToday = spentToday(tx, r.catalog.LastGood(p.run.Agent))
	state, first := store.Agent(p.run.Agent).OrNew(tx), len(p.run.Steps) == 0
	switch {
	case p.run.Origin == record.FromRevert:
	case first:
		p.notes, p.lastSuccess = state.Notes, store.LastSuccess.Time(tx, p.run.Agent)
		p.recalled.handovers = store.Handovers(p.run.Agent).All(tx)
		if agent := r.catalog.LastGood(p.run.Agent); agent != nil && agent.Memory {
			p.recalled.memo = r.gate.Memo(tx, p.run.Agent)
		}
		if p.run.Continues != "" {
			r.loadPast(tx, p)
		}
	default:
		p.turns, p.brief = upToStep(store.Turns(id).All(tx), p.run.Inherited, len(p.run.Steps)), tx.Brief(p.run.Brief)
		p.outputs = store.Outputs(id).All(tx)
	}
	for _, news := range state.News {
		if news.Run == id || first && store.Run(news.Run).OrNew(tx).State != record.RunLive {
			p.news = append(p.news, news)
		}
	}
	return p
}

// upToStep leaves out turns that a rival has added since the run's record was read. Each step ends with the model's turn.
func upToStep(turns []record.Turn, inherited, steps int) []record.Turn {
	for i, turn := range turns {
		if i >= inherited && turn.Raw != nil {
			if steps--; steps == 0 {
				return turns[:i+1]
			}
		}
	}
	return turns
}

// step tells the model what came of its last calls, and hands its next ones to the gate.
// Nothing is stored until the model has answered, so a step that is cut off is simply taken again.
func (r *Runner) step(ctx context.Context, lease *store.Lease) error {
	var p *progress
	err := lease.View(ctx, func(tx *store.Tx) error {
		p = r.load(tx, lease.Job.ID)
		return nil
	})
	if err != nil || p == nil {
		return err
	}
	finish := func(state record.RunState, why string) error {
		return lease.Finish(ctx, func(tx *store.Tx) error {
			r.cutShort(tx, p.run.ID, ending{state: state, why: why})
			return nil
		})
	}
	agent, err := r.catalog.Agent(p.run.Agent)
	switch {
	case p.memory.Stopped != "":
		return finish(record.RunStopped, "")
	case err != nil:
		if later, patient := r.awaitFile(lease.Job); patient {
			return later
		}
		return finish(record.RunFailed, "its file could not be read for an hour: "+err.Error())
	case p.run.Origin == record.FromRevert:
		return lease.Finish(ctx, func(tx *store.Tx) error { return r.revertStep(tx, p.run.ID) })
	case p.past != nil && p.past.fault != "":
		return finish(record.RunFailed, "it cannot go on from run "+p.run.Continues+", because "+p.past.fault)
	case len(p.calls) != len(p.run.WireIDs):
		return finish(record.RunFailed, "some of its records are missing from Redis")
	case len(p.run.Steps) >= agent.MaxSteps:
		p.limit = fmt.Sprintf("max_steps of %d", agent.MaxSteps)
	case p.run.Usage.Counted()+p.run.StepTokens >= agent.MaxTokens: // a step seldom costs less than the one before it
		p.limit = "max_tokens of " + text.Number(agent.MaxTokens)
	default:
		p.limit = r.costLimit(agent, p.run, p.spentToday)
	}
	if p.limit != "" && len(p.run.Steps) == 0 { // it has nothing to report
		return finish(record.RunFailed, "it could not begin within its "+p.limit)
	}

	wanted, done := r.untilStopped(ctx, p.run.ID)
	defer done()
	fail := func(err error, retry bool) error {
		switch {
		case errors.Is(context.Cause(wanted), errStopped):
			return finish(record.RunStopped, "")
		case retry || ctx.Err() != nil:
			return err
		case p.limit != "":
			return finish(record.RunFailed, p.unfinished()+", and its report could not be had: "+err.Error())
		}
		return finish(record.RunFailed, err.Error())
	}
	if p.brief == nil {
		made, err := r.brief(wanted, agent, p.run.ID)
		if err != nil {
			return fail(err, lease.Job.Failures < serverRetries)
		}
		p.adoptBrief(made)
	}
	if err := lease.Confirm(ctx); err != nil {
		return err
	}
	told := p.tell(agent, r.api(p.brief.Model))
	reply, err := r.ask(wanted, agent, p, told)
	if err != nil {
		return fail(err, model.Temporary(err) && lease.Job.Failures < modelRetries)
	}
	r.measure(agent, reply.Usage)
	return lease.Finish(ctx, func(tx *store.Tx) error { return r.record(tx, agent, p, told, reply) })
}

// awaitFile puts a step off while its agent's file is broken. The job remembers since when.
func (r *Runner) awaitFile(job record.Job) (later store.Later, patient bool) {
	since, err := time.Parse(time.RFC3339, job.Arg)
	if err != nil {
		since = r.store.Now()
	}
	return store.Later{Wait: fileRecheck, Arg: since.Format(time.RFC3339)}, r.store.Now().Sub(since) < filePatience
}

func (r *Runner) ask(ctx context.Context, agent *config.Agent, p *progress, told []record.Turn) (model.Reply, error) {
	client, name, err := r.client(p.brief.Model)
	if err != nil {
		return model.Reply{}, err
	}
	req := model.Request{
		Model: name, System: p.brief.System, Tools: p.brief.Offers, Turns: slices.Concat(p.turns, told), Outputs: p.outputs,
		Omitted: p.run.Omitted, MaxOutput: agent.MaxTokens - p.run.Usage.Counted(),
	}
	if agent.Model == p.brief.Model { // otherwise the file's options are meant for its new model
		req.Options = agent.ModelOptions
	}
	if p.limit != "" {
		req.NoCalls, req.MaxOutput = true, max(req.MaxOutput, reportTokens)
	}
	return client.Step(ctx, req)
}

// record stores a step: both turns, and either the judging of its calls or the end of the run.
func (r *Runner) record(tx *store.Tx, agent *config.Agent, p *progress, told []record.Turn, reply model.Reply) error {
	id := p.run.ID
	tx.Load(append(r.gate.Prefetch(p.run), store.Run(id), store.Agent(p.run.Agent))...)
	run := store.Run(id).Get(tx)
	if run == nil || run.State != record.RunLive || len(run.Steps) != len(p.run.Steps) {
		return nil
	}
	if len(run.Steps) == 0 {
		tx.UseBrief(id, p.run.Brief, p.brief)
		p.recalled.note(tx, run)
		p.copyPast(tx, run)
	}
	run.Brief, run.Omitted = p.run.Brief, reply.Omitted
	charge(tx, agent, run, reply.Usage)
	store.Run(id).Put(tx, run)
	store.Turns(id).Append(tx, append(told, record.Turn{Raw: reply.Raw})...)
	heard(tx, run, p.news)

	stopped := store.Memory(id).OrNew(tx).Stopped != ""
	end, over := endingOf(reply, run, agent)
	if over && end.state == record.RunDone && awaitsReply(tx, run, agent) {
		over, reply.Misstep = false, record.UnreadReply
	}
	switch {
	case stopped:
		r.end(tx, id, ending{state: record.RunStopped, answer: reply.Text})
	case p.limit != "": // the model has heard the owners' last reasons, but could not act on them
		r.cutShort(tx, id, p.lastTurn(reply))
	case over:
		r.end(tx, id, end)
	default:
		requests := make([]record.Request, len(reply.Calls))
		run.Steps, run.WireIDs, run.Misstep = append(run.Steps, len(reply.Calls)), nil, reply.Misstep
		for i, call := range reply.Calls {
			requests[i], run.WireIDs = record.Request{Tool: call.Tool, Args: call.Args}, append(run.WireIDs, call.WireID)
		}
		if err := r.gate.Judge(tx, id, run.Brief, requests); err != nil {
			return err
		}
		r.gate.Trace(tx, id, slices.Concat(p.turns, told), p.outputs)
	}
	return nil
}

func (p *progress) lastTurn(reply model.Reply) ending {
	if reply.Misstep == record.CallAsText {
		return ending{state: record.RunFailed, why: p.unfinished() + ", and wrote another call in place of its report. That call did not run"}
	}
	return ending{state: record.RunFailed, answer: reply.Text, why: p.unfinished()}
}

func (p *progress) unfinished() string { return "it reached its " + p.limit + " without finishing" }

// heard takes news off the agent's record. A run that has heard a reply owes its owners an answer.
func heard(tx *store.Tx, run *record.Run, news []record.News) {
	if len(news) == 0 {
		return
	}
	state := store.Agent(run.Agent).OrNew(tx)
	state.News = slices.DeleteFunc(state.News, func(item record.News) bool { return slices.Contains(news, item) })
	store.Agent(run.Agent).Put(tx, state)
	for _, item := range news {
		if item.Reply {
			run.Words = cmp.Or(run.Words, item.Words)
		}
	}
}
