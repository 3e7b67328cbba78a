package demo

import (
	"cmp"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

const lookEvery = 50 * time.Millisecond

// moment is where the story stands.
type moment struct {
	runs      int
	run       view.Run // the latest
	asks      []view.Card
	expired   bool // an ask of the latest run
	declined  bool // likewise
	granted   bool // a grant let one of its calls through
	sending   bool // one of its calls is on its way to the tool
	settled   bool // no work on proposals is queued
	proposals []view.Proposal
	rules     []view.Rule
}

// halted reports whether the latest run does nothing more until a person acts.
func (m moment) halted() bool { return m.idle() || len(m.asks) > 0 && !m.sending }

func (m moment) idle() bool { return m.runs > 0 && m.run.State != record.RunLive }

// ruleWritten is also true if the rule was revoked at once.
func (m moment) ruleWritten() bool { return len(m.rules) == 0 || len(m.rules[0].FileLines) > 0 }

func (d *demo) look(tx *store.Tx) moment {
	// The reads are not one snapshot. Each cause is read before its effect, so that no change is missed.
	m := moment{runs: store.Runs(agentName).Count(tx)}
	if latest := view.Runs(tx, agentName, store.Span{NewestFirst: true, Limit: 1}); len(latest) > 0 {
		m.run = latest[0]
		m.asks = view.StepAsks(tx, d.app.Catalog, m.run.ID)
		m.readLedger(view.Log(tx, m.run.ID))
	}
	m.settled = tx.Backlog(record.Chores) == 0
	m.proposals = view.Proposals(tx, 1)
	m.rules = d.app.Gate.Rules(tx, agentName)
	return m
}

func (m *moment) readLedger(events []view.Event) {
	states := map[string]record.State{}
	for _, event := range events {
		states[event.Call] = cmp.Or(event.State, states[event.Call])
		m.granted = m.granted || event.Permit == record.ByGrant
	}
	for _, state := range states {
		m.expired = m.expired || m.idle() && state == record.Expired
		m.declined = m.declined || state == record.Declined
		m.sending = m.sending || state == record.Ready || state == record.Started
	}
}

// until waits for a moment that is reached. A run that fails ends the wait.
func (d *demo) until(ctx context.Context, reached func(moment) bool) (moment, error) {
	for {
		now, err := store.Read(ctx, d.app.Store, d.look)
		switch {
		case err != nil:
			return now, err
		case now.run.State == record.RunFailed:
			return now, fmt.Errorf("the agent's run failed: %s", now.run.Why)
		case reached(now):
			return now, nil
		}
		if err := wait(ctx, time.After(lookEvery)); err != nil {
			return now, err
		}
	}
}

func wait[T any](ctx context.Context, event <-chan T) error {
	select {
	case <-event:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// fileDiff shows how the agent's file differs from what the demo wrote, with a line of context on each side.
func (d *demo) fileDiff() (string, error) {
	data, err := os.ReadFile(d.site.AgentPath(agentName))
	if err != nil {
		return "", err
	}
	return diff(slices.Collect(strings.Lines(d.file)), slices.Collect(strings.Lines(string(data)))), nil
}

func diff(before, after []string) string {
	shorter, head, tail := min(len(before), len(after)), 0, 0
	for head < shorter && before[head] == after[head] {
		head++
	}
	for head+tail < shorter && before[len(before)-1-tail] == after[len(after)-1-tail] {
		tail++
	}
	var out strings.Builder
	write := func(mark string, lines []string) {
		for _, line := range lines {
			out.WriteString("    " + mark + " " + line)
		}
	}
	write(" ", before[max(0, head-1):head])
	write("-", before[head:len(before)-tail])
	write("+", after[head:len(after)-tail])
	write(" ", after[len(after)-tail:][:min(1, tail)])
	return out.String()
}
