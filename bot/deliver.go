package bot

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

const (
	burst         = 10
	editInterval  = 1300 * time.Millisecond // Slack allows about 50 a minute in a workspace
	firstBackoff  = 200 * time.Millisecond
	doubtfulTries = 3
	maxBackoff    = 30 * time.Second
)

// delivery brings one message's copies up to date.
type delivery struct {
	*Bot
	*drawing
	lease   *store.Lease
	attempt attempt
	stored  record.Message
	content cards.Message
	hash    string

	changed  []record.Place
	deleted  []record.Place
	problems []string // for the admins
}

// attempt is what a job that was put off remembers.
type attempt struct {
	Faults int    `json:"faults,omitempty"`
	Booked string `json:"booked,omitempty"` // the rate at which it already has a turn
}

// deliver draws a message from stored state. Only one job exists for a message at a time, so drawings cannot pass each other.
func (b *Bot) deliver(ctx context.Context, lease *store.Lease) error {
	d := &delivery{Bot: b, lease: lease}
	_ = json.Unmarshal([]byte(lease.Job.Arg), &d.attempt) // empty on a first attempt
	err := lease.View(ctx, func(tx *store.Tx) error {
		d.drawing = b.drawing(tx, lease.Job.ID)
		d.stored = *store.Message(lease.Job.ID).OrNew(tx)
		return nil
	})
	if err != nil || d.drawing == nil {
		return err
	}
	people, unknown := b.people.all(ctx, d.to)
	d.content = d.draw(people)
	encoded, err := json.Marshal(d.content.Blocks)
	if err != nil {
		return fmt.Errorf("encoding the message: %w", err)
	}
	d.hash = record.Hash(d.content.Text, string(encoded))

	err = d.redraw(ctx)
	if err == nil && d.due && (d.stored.DeliveredAt.IsZero() || len(d.deleted) > 0) {
		err = d.post(ctx, people, unknown)
	}
	return d.conclude(ctx, err)
}

func (d *delivery) redraw(ctx context.Context) error {
	for _, place := range d.stored.Places {
		if place.Drawn == d.hash {
			continue
		}
		err := d.request(ctx, "chat.update", "edits", editInterval, func() error {
			_, _, _, err := d.api.UpdateMessageContext(ctx, place.Channel, place.TS, options(d.content)...)
			return err
		})
		switch classify(err) {
		case noFault:
			place.Drawn = d.hash
			d.changed = append(d.changed, place)
		case uneditable, badDestination:
			d.deleted = append(d.deleted, place)
		default:
			return err
		}
	}
	return nil
}

// post sends the message to its channel or, failing that, to each of its people.
func (d *delivery) post(ctx context.Context, people []string, unknown []error) error {
	var outage, doubtful error
	for _, err := range unknown {
		if classify(err) == passing {
			outage = err
		} else {
			d.problems = append(d.problems, fmt.Sprintf("Assent cannot reach an owner or admin, who also cannot decide: %v. Run `assent doctor`.", err))
		}
	}
	if d.channel != "" && !d.stored.Direct {
		err := d.postTo(ctx, d.channel)
		if !d.closedTo(err) {
			return err
		}
		d.stored.Direct = true
		d.problems = append(d.problems, fmt.Sprintf(
			"Assent cannot post in the channel %s (%v), so its messages go to their owners directly. Invite the app to the channel, or change the agent's channel.", d.channel, err))
	}
	for _, person := range people {
		if err := d.postTo(ctx, person); d.closedTo(err) {
			d.problems = append(d.problems, fmt.Sprintf("Assent cannot send a direct message to %s (%v). Check the id, and that the app's Messages tab is on.", person, err))
			if unheardOf(err) {
				doubtful = err
			}
		} else if err != nil {
			return err
		}
	}
	if doubtful != nil && len(d.stored.Places)+len(d.changed) == 0 {
		return doubtful // it may yet pass, and nobody has the message
	}
	return outage
}

// closedTo reports whether an error means that posting there will not work.
func (d *delivery) closedTo(err error) bool {
	return classify(err) == badDestination || classify(err) == notFound || unheardOf(err) && d.attempt.Faults >= doubtfulTries
}

func (d *delivery) postTo(ctx context.Context, to string) error {
	if slices.ContainsFunc(d.stored.Places, func(place record.Place) bool { return place.To == to && !slices.Contains(d.deleted, place) }) {
		return nil
	}
	interval := time.Duration(float64(time.Second) / max(d.settings.Slack.PostsPerSecond, 0.001))
	return d.request(ctx, "chat.postMessage", to, interval, func() error {
		channel, ts, err := d.api.PostMessageContext(ctx, to, options(d.content)...)
		if err == nil {
			d.changed = append(d.changed, record.Place{To: to, Channel: channel, TS: ts, Drawn: d.hash})
		}
		return err
	})
}

func options(content cards.Message) []slack.MsgOption {
	return []slack.MsgOption{
		slack.MsgOptionText(content.Text, false), slack.MsgOptionBlocks(content.Blocks...), slack.MsgOptionParse(false),
		slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl(),
	}
}

// request makes a request in its turn at a rate that the replicas share. If the turn is later, the job comes back then.
func (d *delivery) request(ctx context.Context, method, rate string, interval time.Duration, send func() error) error {
	booked := d.attempt.Booked == rate
	if d.attempt.Booked = ""; d.settings.Slack.PostsPerSecond > 0 && !booked {
		wait, err := d.store.Book(ctx, rate, interval, burst)
		if err != nil {
			return err
		}
		if wait > 0 {
			d.attempt.Booked = rate
			return store.Later{Wait: wait}
		}
	}
	return d.call(ctx, method, func() error {
		if err := d.lease.Confirm(ctx); err != nil {
			return err
		}
		return send()
	})
}

// conclude stores what was done, and ends the job or has it come again.
func (d *delivery) conclude(ctx context.Context, outcome error) error {
	save := func(tx *store.Tx) error {
		d.save(tx, outcome == nil)
		return nil
	}
	var err error
	if outcome == nil {
		err = d.lease.Finish(ctx, save)
	} else {
		err = d.lease.Update(ctx, save)
	}
	if err != nil && len(d.changed) > 0 {
		// Slack has it all the same. It may have landed on top of a newer drawing, so have it drawn once more.
		ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), apiTimeout)
		defer cancel()
		return errors.Join(err, d.store.Update(ctx, func(tx *store.Tx) error {
			for _, place := range d.changed {
				learn(tx, d.lease.Job.ID, place)
			}
			return nil
		}))
	}
	if err != nil || outcome == nil {
		return err
	}
	return d.retry(outcome)
}

// retry puts a delivery off for as long as Slack is out of reach. Only a request that is itself wrong counts as a failure.
func (d *delivery) retry(cause error) error {
	later, waiting := errors.AsType[store.Later](cause)
	if classify(cause) == badRequest || errors.Is(cause, store.ErrLeaseLost) {
		return cause
	}
	if !waiting {
		later.Wait = min(maxBackoff, firstBackoff<<min(d.attempt.Faults, 10))
		d.attempt.Faults++
		d.log.Warn("a message could not be delivered yet", "message", d.lease.Job.ID, "error", cause, "retry_in", later.Wait)
	}
	remembered, _ := json.Marshal(d.attempt)
	return store.Later{Wait: later.Wait, Arg: string(remembered)}
}

func (d *delivery) save(tx *store.Tx, complete bool) {
	id := d.lease.Job.ID
	if subject, _ := record.SplitMessage(id); subject != record.AlertSubject {
		for _, problem := range d.problems {
			tx.Alert(problem, d.settings.Admins, problem)
		}
	}
	for _, problem := range d.problems {
		d.log.Error(problem)
	}
	if len(d.changed)+len(d.deleted)+len(d.problems) == 0 && (!d.stored.DeliveredAt.IsZero() || len(d.stored.Places) == 0) {
		return
	}
	message := store.Message(id).OrNew(tx)
	for _, place := range d.deleted {
		message.Places = slices.DeleteFunc(message.Places, place.Same)
		message.DeliveredAt = time.Time{}
	}
	for _, place := range d.changed {
		message.Places = append(slices.DeleteFunc(message.Places, place.Same), place)
	}
	message.Direct = d.stored.Direct
	if complete && len(message.Places) > 0 && message.DeliveredAt.IsZero() {
		message.DeliveredAt = tx.Now()
		if d.hold != "" {
			d.gate.Delivered(tx, d.hold)
		}
	}
	store.Message(id).PutFor(tx, message, d.keep)
}

// learn notes a copy of a message that may show anything, and has it redrawn. After a lost reply a card is posted twice,
// and the address of the first copy is known only when someone taps it.
func learn(tx *store.Tx, id string, place record.Place) {
	message := store.Message(id).OrNew(tx)
	if at := slices.IndexFunc(message.Places, place.Same); at >= 0 {
		message.Places[at].Drawn = ""
	} else {
		place.Drawn = ""
		message.Places = append(message.Places, place)
	}
	store.Message(id).Put(tx, message)
	tx.Redraw(record.SplitMessage(id))
}
