package gate

import (
	"context"
	"fmt"
	"slices"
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
		},
		GiveUp: func(tx *store.Tx, job record.Job, _ string) {
			if job.Kind == record.ExpireJob {
				expireBlind(tx, job.ID)
			}
		}})
}

func (g *Gate) chore(tx *store.Tx, job record.Job) error {
	switch job.Kind {
	case record.ExpireJob:
		g.expire(tx, job.ID)
	case record.BackupJob:
		g.callBackups(tx, job.ID)
	case record.ShowJob:
		reveal(tx, job.ID)
	case record.RemindJob:
		remind(tx, record.ReminderSubject, job.ID)
	case record.AnnounceJob:
		remind(tx, record.OpeningSubject, job.ID)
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

func (g *Gate) expire(tx *store.Tx, id string) {
	card := store.Card(id).Get(tx)
	if card == nil || card.Closed {
		return
	}
	if tx.Now().Before(card.Deadline) {
		tx.SetTimer(expireJob(card), card.Deadline)
		return
	}
	why := "nobody answered in time"
	switch posted := store.Message(record.CardSubject.Message(id)).Peek(tx); {
	case card.Hold > 0:
		why = "its notice could not be kept in front of the owners"
	case !card.Silent && g.settings.Slack.BotToken != "" && (posted == nil || len(posted.Places) == 0):
		why = "its card could not be delivered to the owners in time"
	}
	for _, call := range waitingOn(tx, card) {
		call.Why = why
		conclude(tx, call, record.Expired, "", why)
	}
	refresh(tx, card)
}

// expireBlind ends the calls of a card that expire keeps failing on. It does without the card's record, which may be the cause.
func expireBlind(tx *store.Tx, card string) {
	run := record.RunOf(card)
	memory := store.Memory(run).OrNew(tx)
	for _, call := range openCalls(tx, run, memory) {
		if call.State == record.Waiting && call.Card == card {
			call.Why = "its time ran out, and its card could not be read"
			conclude(tx, call, record.Expired, "", call.Why)
		}
	}
	memory.Cards = slices.DeleteFunc(memory.Cards, func(id string) bool { return id == card })
	store.Memory(run).Put(tx, memory)
	store.Asks("").Remove(tx, card)
	store.Asks(memory.Agent).Remove(tx, card)
}

func setReminders(tx *store.Tx, a *agent, step string) {
	tx.SetTimer(record.Job{Kind: record.RemindJob, ID: step}, a.hours.Add(tx.Now(), a.AskTimeout/2))
	if opens := a.hours.NextOpen(tx.Now()); opens.After(tx.Now()) {
		tx.SetTimer(record.Job{Kind: record.AnnounceJob, ID: step}, opens)
	}
}

// stopReminders stops those of the steps that had some of these cards, and have none of those that are kept.
func stopReminders(tx *store.Tx, cards, kept []string) {
	seen := map[string]bool{}
	for _, card := range kept {
		seen[record.StepOf(card)] = true
	}
	for _, card := range cards {
		if step := record.StepOf(card); !seen[step] {
			seen[step] = true
			tx.StopTimer(record.Job{Kind: record.RemindJob, ID: step})
			tx.StopTimer(record.Job{Kind: record.AnnounceJob, ID: step})
		}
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
	remindAgain(tx, q.card, a.hours.Add(q.card.Deadline, more/2))
	moveDeadline(tx, q.card, a.hours.Add(q.card.Deadline, more))
	return nil
}

func moveDeadline(tx *store.Tx, card *record.Card, deadline time.Time) {
	card.Deadline = deadline
	store.Card(card.ID).Put(tx, card)
	tx.SetTimer(expireJob(card), deadline)
	refresh(tx, card)
}
