// Package scheduler fires agents' cron slots. A slot is claimed in the commit that begins its run,
// so it fires once however many replicas see it.
package scheduler

import (
	"context"
	"log/slog"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/calendar"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

const (
	lookAround = 250 * time.Millisecond // for changed files
	atOnce     = 48
)

// Scheduler begins runs on time.
type Scheduler struct {
	store   *store.Store
	catalog *config.Catalog
	begin   func(*store.Tx, *record.Run) error
	log     *slog.Logger
	plans   map[string]*plan
}

// plan is this replica's view of one agent's schedule.
type plan struct {
	agent    *config.Agent
	schedule calendar.Schedule
	hash     string
	since    time.Time // slots up to here are dealt with, or older than the schedule
	due      time.Time // zero when there is no slot
}

// New returns a Scheduler that calls begin inside each slot's commit.
func New(s *store.Store, catalog *config.Catalog, begin func(*store.Tx, *record.Run) error, log *slog.Logger) *Scheduler {
	return &Scheduler{store: s, catalog: catalog, begin: begin, log: log, plans: map[string]*plan{}}
}

// Run fires slots until ctx ends.
func (s *Scheduler) Run(ctx context.Context) {
	for {
		select {
		case <-time.After(s.tick(ctx)):
		case <-ctx.Done():
			return
		}
	}
}

// tick fires what is due, and returns how long it may be until the next tick.
func (s *Scheduler) tick(ctx context.Context) time.Duration {
	now, agents := s.store.Now(), s.catalog.Agents()
	var firing errgroup.Group
	firing.SetLimit(atOnce)
	for _, agent := range agents {
		if p := s.plan(agent, now); !p.due.IsZero() && !p.due.After(now) {
			firing.Go(func() error { return s.fire(ctx, p) })
		}
	}
	if err := firing.Wait(); err != nil {
		if ctx.Err() == nil {
			s.log.Warn("a slot could not be fired yet", "error", err)
		}
		return time.Second
	}
	now, wait := s.store.Now(), lookAround
	for _, agent := range agents {
		if due := s.plans[agent.Name].due; !due.IsZero() {
			wait = min(wait, due.Sub(now))
		}
	}
	return max(wait, time.Millisecond)
}

func (s *Scheduler) plan(agent *config.Agent, now time.Time) *plan {
	p := s.plans[agent.Name]
	if p != nil && p.agent == agent {
		return p
	}
	if hash := record.Hash(append([]string{agent.Location.String()}, agent.Schedule...)...); p == nil || p.hash != hash {
		schedule, _ := calendar.ParseSchedule(agent.Schedule, agent.Location) // the loader has checked it
		p = &plan{schedule: schedule, hash: hash, since: p.handOver(schedule, now), due: now}
		s.plans[agent.Name] = p
	}
	p.agent = agent
	return p
}

// handOver says when a schedule takes over from p, which may be nil: now, or in time for a slot that is due under both.
func (p *plan) handOver(next calendar.Schedule, now time.Time) time.Time {
	if p == nil || p.due.IsZero() || p.due.After(now) {
		return now
	}
	if before := p.due.Add(-time.Millisecond); next.Next(before).Equal(p.due) {
		return before
	}
	return now
}

func (s *Scheduler) fire(ctx context.Context, p *plan) error {
	var through time.Time
	err := s.store.Update(ctx, func(tx *store.Tx) (err error) {
		through, err = s.advance(tx, p)
		return err
	})
	if err == nil {
		p.since, p.due = through, p.schedule.Next(through)
	}
	return err
}
