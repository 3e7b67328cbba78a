package grants

import (
	"context"
	"fmt"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

const (
	choreSlots  = 32
	longestWait = 24 * time.Hour
)

// Work handles the gate's timers and proposals until ctx ends.
func (g *Gate) Work(ctx context.Context) {
	g.store.Work(ctx, store.Worker{Queue: record.Chores, Slots: choreSlots, Admins: g.settings.Admins,
		Handle: func(ctx context.Context, lease *store.Lease) error {
			return lease.Finish(ctx, func(tx *store.Tx) error { return g.chore(tx, lease.Job) })
		}})
}

func (g *Gate) chore(tx *store.Tx, job record.Job) error {
	switch job.Kind {
	case record.ExpireJob:
		expire(tx, job.ID)
	case record.ShowJob:
		reveal(tx, job.ID)
	case record.RemindJob:
		tx.Post(record.ReminderSubject, job.ID)
	case record.AnnounceJob:
		tx.Post(record.OpeningSubject, job.ID)
	case record.TouchJob:
		tx.Redraw(record.SplitMessage(job.ID))
	case record.ProposeJob:
		g.reconsider(tx, record.TopicOf(job.ID))
	default:
		return fmt.Errorf("job kind %q: %w", job.Kind, store.ErrNewerFormat)
	}
	return nil
}

func expireJob(card *record.Card) record.Job { return record.Job{Kind: record.ExpireJob, ID: card.ID} }

func releaseJob(card *record.Card) record.Job {
	return record.Job{Kind: record.ReleaseJob, ID: card.ID}
}

func expire(tx *store.Tx, id string) {
	card := store.Card(id).Get(tx)
	if card == nil || card.Closed {
		return
	}
	if tx.Now().Before(card.Deadline) {
		tx.SetTimer(expireJob(card), card.Deadline)
		return
	}
	why := "nobody answered in time"
	if card.Hold > 0 {
		why = "its notice could not be kept in front of the owners"
	}
	for _, call := range waitingOn(tx, card) {
		call.Why = why
		conclude(tx, call, record.Expired, "", why)
	}
	refresh(tx, card)
}

func setReminders(tx *store.Tx, a *agent, step string) {
	tx.SetTimer(record.Job{Kind: record.RemindJob, ID: step}, a.hours.Add(tx.Now(), a.AskTimeout/2))
	if opens := a.hours.NextOpen(tx.Now()); opens.After(tx.Now()) {
		tx.SetTimer(record.Job{Kind: record.AnnounceJob, ID: step}, opens)
	}
}

func stopReminders(tx *store.Tx, run string, memory *record.Memory) {
	if len(memory.Cards) > 0 {
		step := record.StepID(run, memory.Step)
		tx.StopTimer(record.Job{Kind: record.RemindJob, ID: step})
		tx.StopTimer(record.Job{Kind: record.AnnounceJob, ID: step})
	}
}

// MoreTime moves a card's deadline on by one ask_timeout, up to a day of waiting in all.
func (g *Gate) MoreTime(tx *store.Tx, id string, actor record.Actor) error {
	q, err := g.question(tx, id, actor)
	if err != nil {
		return err
	}
	if err := q.closed(); err != nil {
		return err
	}
	a, err := g.agentOrRefuse(q.card.Agent)
	if err != nil {
		return err
	}
	more := min(a.AskTimeout, longestWait-a.AskTimeout-q.card.Extended)
	if more <= 0 || q.card.Hold > 0 {
		return record.Refuse(record.AtLimit, "This ask cannot wait any longer: a day is the most")
	}
	q.card.Extended += more
	moveDeadline(tx, q.card, a.hours.Add(q.card.Deadline, more))
	return nil
}

func moveDeadline(tx *store.Tx, card *record.Card, deadline time.Time) {
	card.Deadline = deadline
	store.Card(card.ID).Put(tx, card)
	tx.SetTimer(expireJob(card), deadline)
	refresh(tx, card)
}
