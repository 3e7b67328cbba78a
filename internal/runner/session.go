package runner

import (
	"context"
	"strings"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// A run has a stateful server's session to itself, on one replica. Its memory says which, from its first call there.

const (
	// Replicas take jobs in turn, so a job that is passed on soon reaches each of them.
	// One that has not found its session after about ten seconds never will: that replica is gone.
	quickPasses = 16
	slowPasses  = 40
	passPause   = 250 * time.Millisecond
)

func (s *sending) sessionElsewhere(memory *record.Memory) bool {
	session, has := memory.Sessions[s.target.Name]
	return has && session.Replica != s.store.Self()
}

// passOn leaves a call to the replica that has its session, or its caller.
func (s *sending) passOn(ctx context.Context, lease *store.Lease) error {
	if err := s.vouch(ctx, lease); err != nil {
		return err
	}
	s.passes++
	switch {
	case s.passes <= quickPasses:
		return s.later(0)
	case s.passes <= quickPasses+slowPasses:
		return s.later(passPause)
	}
	return lease.Finish(ctx, func(tx *store.Tx) error {
		if s.awaited(tx) {
			s.loseSession(tx)
		} else {
			s.gate.Withdraw(tx, s.call.ID, CallerLeft)
		}
		return nil
	})
}

// keepSession makes sure that a call about to start goes to the session that its run has used so far.
func (s *sending) keepSession(tx *store.Tx) error {
	memory := store.Memory(s.call.Run()).OrNew(tx)
	switch session := memory.Sessions[s.target.Name]; {
	case session.ID == s.conn.Session():
	case s.sessionElsewhere(memory):
		return store.Later{}
	case session.ID != "":
		s.loseSession(tx)
	default:
		if memory.Sessions == nil {
			memory.Sessions = map[string]record.Session{}
		}
		memory.Sessions[s.target.Name] = record.Session{ID: s.conn.Session(), Replica: s.store.Self()}
		store.Memory(s.call.Run()).Put(tx, memory)
	}
	return nil
}

// loseSession cancels the calls that were meant for a session that is gone. Later calls get a new one.
func (s *sending) loseSession(tx *store.Tx) {
	run := s.call.Run()
	memory := store.Memory(run).OrNew(tx)
	delete(memory.Sessions, s.target.Name)
	store.Memory(run).Put(tx, memory)
	for _, call := range store.GetAll(tx, store.Call, store.OpenCalls(run).Members(tx)) {
		if strings.HasPrefix(call.Tool, s.target.Name+".") && call.State != record.Started {
			s.gate.Abandon(tx, call.ID, "this run's session with the server "+s.target.Name+" was lost, with all that it held, such as an open page. The next call starts afresh")
		}
	}
}
