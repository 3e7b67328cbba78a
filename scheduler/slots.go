package scheduler

import (
	"fmt"
	"slices"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

const (
	onTime    = time.Minute // a slot fired later than this is a catch-up
	longRun   = 5 * time.Minute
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
		tellOfOverlap(tx, p.agent, latest)
	case record.IsRefusal(err, record.Busy):
		skip(tx, name, extend(record.Skip{Why: record.Overloaded}, latest))
		tx.Alert("overloaded "+name, p.agent.Owners, skippedRun(p.agent, latest)+". "+err.Error())
	case record.IsRefusal(err, record.OverCost):
		skip(tx, name, extend(record.Skip{Why: record.PastMaxCost}, latest))
		day := now.In(p.agent.Location).Format(time.DateOnly)
		tx.Alert("max_cost "+name+" "+day, p.agent.Owners, skippedRun(p.agent, latest)+", as today's later ones will be. "+err.Error()+".")
	case record.IsRefusal(err, record.OnPause):
		skip(tx, name, extend(record.Skip{Why: record.Paused}, latest))
	case err != nil:
		return from, err
	}
	return from, nil
}

// tellOfOverlap tells the owners, once for each run, that it keeps slots from running.
// A short run that only works on is no news: the next slot will do.
func tellOfOverlap(tx *store.Tx, agent *config.Agent, slot time.Time) {
	live := store.PeekAll(tx, store.Run, store.LiveRuns(agent.Name).Members(tx))
	if len(live) == 0 {
		return
	}
	oldest := slices.MinFunc(live, func(a, b *record.Run) int { return a.Began.Compare(b.Began) })
	why, fix := "is still going", "Stop it to let the next slot run"
	if store.Asks(agent.Name).Count(tx) > 0 {
		why, fix = "is not over, and an ask is waiting", "Answer the ask or stop the run, and the next slot will run"
	} else if tx.Now().Sub(oldest.Began) < longRun {
		return
	}
	tx.Alert("overlap "+oldest.ID, agent.Owners, fmt.Sprintf("%s, because run %s %s. %s.", skippedRun(agent, slot), oldest.ID, why, fix))
}

func skippedRun(agent *config.Agent, slot time.Time) string {
	return fmt.Sprintf("The run of %s for %s was skipped", agent.Name, slot.In(agent.Location).Format("Mon 15:04 MST"))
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
