package scheduler

import (
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

const (
	onTime    = time.Minute // a slot fired later than this is a catch-up
	keptSkips = 100
	maxCount  = 100_000 // missed slots are counted one by one up to here
)

// advance moves an agent's cursor up to now. Of the slots that it passes only the latest may run.
func (s *Scheduler) advance(tx *store.Tx, p *plan) (through time.Time, err error) {
	name, now := p.agent.Name, tx.Now()
	tx.Load(store.Cursor(name), store.Agent(name))
	cursor := store.Cursor(name).OrNew(tx)
	changed := cursor.Schedule != p.hash
	from := cursor.Through
	if changed && p.since.After(from) { // a new schedule owes nothing for the time before it
		from = p.since
	}
	missed, latest := p.passed(from, now)
	if latest.IsZero() && !changed {
		return from, nil
	}
	if now.After(from) {
		from = now
	}
	store.Cursor(name).Put(tx, &record.Cursor{Schedule: p.hash, Through: from})
	if latest.IsZero() {
		return from, nil
	}

	late := now.Sub(latest)
	if late > max(p.agent.CatchUp, onTime) {
		skip(tx, name, extend(missed, latest))
		return from, nil
	}
	skip(tx, name, missed)
	run := &record.Run{Agent: name, Origin: record.FromSchedule, Slot: latest.UTC()}
	if late > onTime {
		run.Origin = record.FromCatchUp
	}
	switch err := s.begin(tx, run); {
	case record.IsRefusal(err, record.AtLimit):
		skip(tx, name, extend(record.Skip{Why: record.Overlapped}, latest))
	case record.IsRefusal(err, record.OnPause):
		skip(tx, name, extend(record.Skip{Why: record.Paused}, latest))
	case err != nil:
		return from, err
	}
	return from, nil
}

// passed returns the latest slot after from and up to now, and those before it.
func (p *plan) passed(from, now time.Time) (missed record.Skip, latest time.Time) {
	missed.Why = record.Missed
	for slot := p.schedule.Next(from); !slot.IsZero() && !slot.After(now); slot = p.schedule.Next(slot) {
		if !latest.IsZero() {
			missed = extend(missed, latest)
		}
		latest = slot
		if recent := now.Add(-max(p.agent.CatchUp, onTime)); missed.Count == maxCount && recent.After(slot) {
			slot = recent
		}
	}
	return missed, latest
}

func extend(skipped record.Skip, slot time.Time) record.Skip {
	if skipped.Count == 0 {
		skipped.First = slot.UTC()
	}
	skipped.Last, skipped.Count = slot.UTC(), skipped.Count+1
	return skipped
}

func skip(tx *store.Tx, agent string, skipped record.Skip) {
	if skipped.Count > 0 {
		store.Skips(agent).Append(tx, skipped)
		store.Skips(agent).KeepLast(tx, keptSkips)
	}
}
