package runner

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/oauth"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/tools"
	"github.com/assent-bot/assent/internal/view"
)

const (
	// clockSlack keeps a local timer from firing just before the same moment on Redis's clock.
	clockSlack     = 20 * time.Millisecond
	longestBackoff = 30 * time.Second
)

// sending is one try at sending a call, which happens at most once: its start is committed first,
// and a start that is found on arrival is never sent.
type sending struct {
	*Runner
	tries
	call   *record.Call
	agent  *config.Agent
	target tools.Target
	conn   *tools.Conn
	waiter *Waiter         // the call's caller, if it waits on this replica
	result json.RawMessage // as the server wrote it
}

// tries is what a call's job remembers, in its Arg.
type tries struct {
	asked  int // the call's count when the job was queued; another count means that it has a newer job
	faults int // tries at which nothing could be sent
	passes int // to other replicas
}

func triesOf(job record.Job) (t tries) {
	_, _ = fmt.Sscan(job.Arg, &t.asked, &t.faults, &t.passes) // a new job has only the first
	return t
}

func (t tries) later(wait time.Duration) error {
	return store.Later{Wait: wait, Arg: fmt.Sprint(t.asked, t.faults, t.passes)}
}

// aim finds the call's server in the agent's file, and reports whether it is still there.
func (s *sending) aim(agent *config.Agent) bool {
	name, _, _ := strings.Cut(s.call.Tool, ".")
	server, declared := agent.Servers[name]
	s.agent, s.target = agent, tools.Target{Agent: agent.Name, Run: s.call.Run(), Name: name, Server: server}
	return declared
}

// headStart starts a call in the commit that lets it through, if its server is connected here and has room.
func (r *Runner) headStart(tx *store.Tx, job record.Job) *store.HeadStart {
	s := &sending{Runner: r, tries: triesOf(job), call: store.Call(job.ID).OrNew(tx)}
	if agent, err := r.catalog.Agent(job.Agent); err != nil || !s.aim(agent) || r.withholds(s.call) {
		return nil
	}
	s.findWaiter()
	if s.routed() && s.waiter == nil {
		return nil
	}
	s.conn = s.takeReserved()
	if s.conn == nil {
		s.conn = r.pool.TryAcquire(s.target)
	}
	if s.conn == nil {
		return nil
	}
	return &store.HeadStart{
		Begin: func(tx *store.Tx) bool {
			started, _ := s.start(tx) // the queued job meets the same error
			return started
		},
		Rest: s.send, Drop: s.conn.Release,
	}
}

// call takes a ready call from the queue, waits for its server, and sends it.
func (r *Runner) call(ctx context.Context, lease *store.Lease) error {
	s := &sending{Runner: r, tries: triesOf(lease.Job)}
	var memory *record.Memory
	var relay *record.Relay
	err := lease.View(ctx, func(tx *store.Tx) error {
		id := lease.Job.ID
		tx.Load(store.Call(id), store.Memory(record.RunOf(id)), store.Learning(lease.Job.Agent), store.Relay(id))
		s.call, memory, relay = store.Call(id).Peek(tx), store.Memory(record.RunOf(id)).OrNew(tx), store.Relay(id).OrNew(tx)
		return nil
	})
	if err != nil || s.call == nil || s.call.Asked != s.asked {
		return err
	}
	if s.call.State == record.Started {
		return s.abandon(ctx, lease, "the replica that was sending it stopped before it had an answer")
	}
	if s.call.State != record.Ready {
		return nil
	}
	s.findWaiter()
	switch agent, err := r.catalog.Agent(s.call.Agent); {
	case err != nil && s.timeLeft() > 0:
		return s.later(fileRecheck)
	case err != nil:
		return s.abandon(ctx, lease, "the agent's file could not be read before its permission lapsed")
	case r.withholds(s.call):
		return s.abandon(ctx, lease, DryRunSkip)
	case !s.aim(agent):
		return s.abandon(ctx, lease, "its server is no longer in the agent's file")
	case s.routed() && s.waiter == nil && s.call.Replica == r.store.Self():
		return s.abandon(ctx, lease, CallerLeft)
	case s.sessionElsewhere(memory), s.callerElsewhere(memory, relay):
		return s.passOn(ctx, lease)
	}
	s.passes = 0

	switch err := s.connect(ctx, lease); {
	case err == nil:
		return s.startAndSend(ctx, lease)
	case errors.Is(err, context.Canceled):
		return s.later(0)
	case errors.Is(err, tools.ErrFull) && s.timeLeft() > 0: // another replica may have room
		return s.later(time.Second)
	case errors.Is(err, context.DeadlineExceeded) && s.timeLeft() <= 0 && s.faults > 0:
		return s.abandon(ctx, lease, "its server could not be reached before its permission lapsed")
	case errors.Is(err, context.DeadlineExceeded) && s.timeLeft() <= 0:
		return s.abandon(ctx, lease, "its server was busy until its permission lapsed")
	case errors.Is(err, oauth.ErrLoginNeeded): // a new login may be another account's, which the permission does not cover
		return s.abandon(ctx, lease, err.Error())
	default:
		return s.tryAgain(ctx, lease, "its server could not be reached: "+err.Error())
	}
}

func (s *sending) timeLeft() time.Duration { return s.call.Permit.StartBy.Sub(s.store.Now()) }

// connect waits for a turn at the server, until the permission lapses or the process wants to stop.
func (s *sending) connect(ctx context.Context, lease *store.Lease) (err error) {
	waiting, cancel := context.WithTimeout(ctx, s.timeLeft()+clockSlack)
	defer cancel()
	defer context.AfterFunc(lease.Draining(), cancel)()
	s.conn, err = s.pool.Acquire(waiting, s.target)
	return err
}

func (s *sending) startAndSend(ctx context.Context, lease *store.Lease) error {
	defer s.conn.Release()
	var started bool
	// Not Update: after an outage, nobody could say whether a start that it found was its own.
	err := lease.UpdateOnce(ctx, func(tx *store.Tx) (err error) {
		started, err = s.start(tx)
		return err
	})
	if later, waits := errors.AsType[store.Later](err); waits {
		return s.later(later.Wait)
	}
	switch {
	case started && errors.Is(err, store.ErrNotReplicated):
		return s.finish(ctx, lease, record.Outcome{State: record.Ready, Text: "it was not sent, since " + err.Error()})
	case err != nil || !started:
		return err
	}
	return s.send(ctx, lease)
}

func (s *sending) start(tx *store.Tx) (bool, error) {
	tx.Load(store.Call(s.call.ID), store.Memory(s.call.Run()), store.Learning(s.call.Agent))
	if call := store.Call(s.call.ID).OrNew(tx); call.State != record.Ready || call.Asked != s.asked {
		return false, nil
	}
	if !s.awaited(tx) { // it is about to be withdrawn, or vouched for again
		return false, store.Later{Wait: passPause}
	}
	if err := s.keepSession(tx); err != nil {
		return false, err
	}
	tool, _ := s.conn.Tool(s.call.Tool)
	return s.gate.Start(tx, s.call.ID, tool)
}

// send sends a call whose start has just been committed.
func (s *sending) send(ctx context.Context, lease *store.Lease) error {
	defer s.conn.Release()
	if lease.Confirm(ctx) != nil {
		return store.ErrLeaseLost
	}
	sent := s.conn.Call(ctx, s.call.Tool, []byte(s.call.Args), s.gate.TimeLimit(s.call, s.target.Server))
	s.result = sent.Raw
	return s.finish(ctx, lease, record.Outcome{State: states[sent.Outcome], Text: sent.Text, JSON: sent.JSON, Images: sent.Images})
}

var states = map[tools.Outcome]record.State{
	tools.Done: record.Done, tools.Failed: record.Failed, tools.Unknown: record.Unknown, tools.Unsent: record.Ready,
}

func (s *sending) finish(ctx context.Context, lease *store.Lease, outcome record.Outcome) error {
	s.conn.Release()
	finish := func(tx *store.Tx) error {
		s.gate.Finish(tx, s.call.ID, outcome)
		s.deliver(tx)
		return nil
	}
	if outcome.State != record.Ready {
		return lease.Finish(ctx, finish)
	}
	if err := lease.Update(ctx, finish); err != nil {
		return err
	}
	return s.tryAgain(ctx, lease, outcome.Text)
}

// tryAgain deals with a call that could not be sent. An owner's yes is not spent on that: it lasts until its permission lapses.
func (s *sending) tryAgain(ctx context.Context, lease *store.Lease, why string) error {
	approved := s.call.Permit.Kind == record.ByOwner
	if s.call.Kind == record.PreviewCall || s.timeLeft() <= 0 || s.faults >= serverRetries && !approved {
		return s.abandon(ctx, lease, why)
	}
	s.log.Warn("a call could not be sent yet", "call", s.call.ID, "error", why)
	if s.faults == serverRetries {
		err := lease.Update(ctx, func(tx *store.Tx) error {
			tx.Alert("unsent "+s.call.Run()+" "+s.target.Name, s.agent.Owners, s.gate.Mask(tx, s.call.Run(), fmt.Sprintf(
				"%s was approved to %s, but %s.\nYour approval stands, and Assent keeps trying until %s. To give up, stop run %s.",
				view.Capital(s.agent.Name), s.call.Effect.Title, strings.TrimSuffix(why, "."),
				s.call.Permit.StartBy.In(s.agent.Location).Format("Mon 15:04 MST"), s.call.Run())))
			return nil
		})
		if err != nil {
			return err
		}
	}
	wait := min(time.Second<<min(s.faults, 8), longestBackoff, s.timeLeft()+clockSlack)
	s.faults++
	return s.later(wait)
}

func (s *sending) abandon(ctx context.Context, lease *store.Lease, why string) error {
	return lease.Finish(ctx, func(tx *store.Tx) error {
		s.giveUpCall(tx, lease.Job, why)
		return nil
	})
}

func (r *Runner) giveUpCall(tx *store.Tx, job record.Job, why string) {
	if call := store.Call(job.ID).OrNew(tx); call.Asked == triesOf(job).asked && call.State != record.Waiting {
		r.gate.Abandon(tx, job.ID, why)
	}
}
