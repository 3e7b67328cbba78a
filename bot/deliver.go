package bot

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"time"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

const (
	burst         = 10
	editInterval  = 1300 * time.Millisecond // Slack allows about 50 a minute in a workspace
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
	lookups []lookup // of the entries in to
	guests  []string // those of them that are a card's approvers and backups
	people  []string
	drawn   map[bool]*rendering // by whether it is for a direct message
	queued  string              // the pace at which an earlier attempt took a place, until this one uses it

	changed  []record.Place
	deleted  []record.Place
	problems []string // for the admins
}

// rendering is a message as it is sent to one kind of place.
type rendering struct {
	content cards.Message
	request chatRequest
	hash    string
}

// attempt is what a job that was put off remembers.
type attempt struct {
	Faults int       `json:"faults,omitempty"`
	Plain  bool      `json:"plain,omitempty"` // Slack has refused the blocks
	Pace   string    `json:"pace,omitempty"`  // at which it waits for a turn
	Since  time.Time `json:"since,omitzero"`  // when it began to
}

// deliver draws a message from stored state. Only one job exists for a message at a time, so drawings cannot pass each other.
func (b *Bot) deliver(ctx context.Context, lease *store.Lease) error {
	d := &delivery{Bot: b, lease: lease}
	_ = json.Unmarshal([]byte(lease.Job.Arg), &d.attempt) // empty on a first attempt
	d.queued, d.attempt.Pace = d.attempt.Pace, ""
	err := lease.View(ctx, func(tx *store.Tx) error {
		d.drawing = b.drawing(tx, lease.Job.ID)
		d.stored = *store.Message(lease.Job.ID).OrNew(tx)
		if d.drawing != nil && d.card != "" {
			d.guests = view.Guests(b.settings, b.catalog, store.Card(d.card).OrNew(tx))
		}
		return nil
	})
	if err != nil {
		return err
	}
	if d.drawing == nil {
		return d.conclude(ctx, nil)
	}
	d.lookups = b.people.resolve(ctx, d.to)
	d.people, d.drawn = memberIDs(d.lookups, &d.stored), map[bool]*rendering{}
	return d.conclude(ctx, d.update(ctx))
}

func (d *delivery) update(ctx context.Context) error {
	var unsent error
	delivered := !d.stored.DeliveredAt.IsZero()
	if d.due && delivered && d.newGuests() { // first, since Slack allows far fewer edits than posts
		unsent = d.post(ctx)
	}
	if err := d.redraw(ctx); err != nil || unsent != nil { // a guest who cannot be reached must not keep the other copies stale
		return cmp.Or(unsent, err)
	}
	if d.due && (!delivered || len(d.deleted) > 0) {
		return d.post(ctx)
	}
	return nil
}

func (d *delivery) newGuests() bool {
	return slices.ContainsFunc(d.guests, func(entry string) bool { return !slices.Contains(d.stored.Guests, entry) })
}

// rendering draws the message for a channel, a person or a direct message's channel.
func (d *delivery) rendering(where string) *rendering {
	direct := d.drawDirect != nil && where != d.channel && (cards.IsUserID(where) || directChannel.MatchString(where))
	if d.drawn[direct] == nil {
		draw := d.draw
		if direct {
			draw = d.drawDirect
		}
		r := &rendering{content: draw(d.people)}
		r.request = messageRequest(r.content)
		r.hash = record.Hash(r.request.Text, string(r.request.Blocks))
		d.drawn[direct] = r
	}
	return d.drawn[direct]
}

var directChannel = regexp.MustCompile(`^D[A-Z0-9]+$`)

func (d *delivery) redraw(ctx context.Context) error {
	for _, place := range d.stored.Places {
		hash := d.rendering(place.Channel).hash
		if place.Drawn == hash {
			continue
		}
		_, err := d.sendTo(ctx, "chat.update", store.Pace{Name: "edits", Interval: editInterval, Burst: burst}, place)
		switch classify(err) {
		case noFault:
			place.Drawn = hash
			d.changed = append(d.changed, place)
		case uneditable, badDestination:
			d.deleted = append(d.deleted, place)
		default:
			if _, unsent := errors.AsType[store.Later](err); !unsent { // it may have landed all the same, even on top of a newer drawing
				place.Drawn = ""
				d.changed = append(d.changed, place)
			}
			return err
		}
	}
	return nil
}

// post sends the message to its channel or, failing that, to each of its people.
// Approvers and backups get a copy of their own, since they may not be in the channel.
func (d *delivery) post(ctx context.Context) error {
	var outage, doubtful error
	for _, found := range d.lookups {
		switch {
		case found.err == nil || len(found.members(&d.stored)) > 0:
		case classify(found.err) == transient:
			outage = found.err
		default:
			d.problems = append(d.problems, fmt.Sprintf("Assent cannot reach an owner or admin, who also cannot decide: %v. Run `assent doctor`.", found.err))
		}
	}
	people := d.people
	if d.channel != "" && !d.stored.Direct {
		switch err := d.postTo(ctx, d.channel); {
		case d.closedTo(err):
			d.stored.Direct = true
			d.problems = append(d.problems, fmt.Sprintf(
				"Assent cannot post in the channel %s (%v), so its messages go to their owners directly. Invite the app to the channel, or change the agent's channel.", d.channel, err))
		case err != nil || len(d.guests) == 0:
			return err
		default:
			people = memberIDs(slices.DeleteFunc(slices.Clone(d.lookups), func(found lookup) bool { return !slices.Contains(d.guests, found.entry) }), &d.stored)
		}
	}
	for _, person := range people {
		if err := d.postTo(ctx, person); d.closedTo(err) {
			d.problems = append(d.problems, fmt.Sprintf("Assent cannot send a direct message to %s (%v). Check the id, and that the app's Messages tab is on.", person, err))
			if unknownRefusal(err) {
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
	return classify(err) == badDestination || classify(err) == notFound || unknownRefusal(err) && d.attempt.Faults >= doubtfulTries
}

func (d *delivery) postTo(ctx context.Context, to string) error {
	there := func(place record.Place) bool { return place.To == to && !slices.Contains(d.deleted, place) }
	if slices.ContainsFunc(d.stored.Places, there) || slices.ContainsFunc(d.changed, there) {
		return nil
	}
	interval := time.Duration(float64(time.Second) / max(d.settings.Slack.PostsPerSecond, 0.001))
	posted, err := d.sendTo(ctx, "chat.postMessage", store.Pace{Name: to, Interval: interval, Burst: burst}, record.Place{Channel: to})
	if err == nil {
		d.changed = append(d.changed, record.Place{To: to, Channel: posted.Channel, TS: posted.TS, Drawn: d.rendering(to).hash})
	}
	return err
}

// sendTo posts or updates one copy in its turn. If Slack refuses the blocks, the message goes out plain.
func (d *delivery) sendTo(ctx context.Context, method string, pace store.Pace, place record.Place) (sent, error) {
	if err := d.takeTurn(ctx, method, pace); err != nil {
		return sent{}, err
	}
	if err := d.lease.Confirm(ctx); err != nil {
		return sent{}, err
	}
	drawn := d.rendering(place.Channel)
	request := drawn.request
	if d.attempt.Plain {
		request = messageRequest(cards.Plain(drawn.content))
	}
	request.Channel, request.TS = place.Channel, place.TS
	reply, err := d.send(ctx, method, request)
	if classify(err) == badRequest && !d.attempt.Plain {
		d.log.Warn("a message goes out as plain text, since Slack refused its blocks", "message", d.lease.Job.ID)
		d.attempt.Plain = true
		return d.sendTo(ctx, method, pace, place)
	}
	return reply, err
}

// takeTurn fails with a store.Later until the message may be sent at a pace that the replicas share.
func (d *delivery) takeTurn(ctx context.Context, method string, pace store.Pace) error {
	if d.settings.Slack.PostsPerSecond <= 0 {
		return nil
	}
	if wait := d.retries.left(ctx, method); wait > 0 { // the turn would be wasted
		return store.Later{Wait: wait}
	}
	wait, err := d.store.TakeTurn(ctx, pace, d.agent, d.lease.Job.ID)
	if err != nil {
		return err
	}
	if d.queued == pace.Name {
		d.queued = ""
	} else {
		d.attempt.Since = d.store.Now()
	}
	if wait == 0 {
		return nil
	}
	// Those ahead may give up their turns, as a stopped run's cards do. So it looks again early, at doubling intervals.
	d.attempt.Pace = pace.Name
	return store.Later{Wait: min(wait, max(2*pace.Interval, d.store.Now().Sub(d.attempt.Since)))}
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
				rememberCopy(tx, d.lease.Job.ID, place)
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
		later.Wait = backoff(d.attempt.Faults, maxBackoff)
		d.attempt.Faults++
		d.log.Warn("a message could not be delivered yet", "message", d.lease.Job.ID, "error", cause, "retry_in", later.Wait)
	}
	remembered, _ := json.Marshal(d.attempt)
	return store.Later{Wait: later.Wait, Arg: string(remembered)}
}

func (d *delivery) save(tx *store.Tx, complete bool) {
	id := d.lease.Job.ID
	if d.queued != "" {
		store.Pace{Name: d.queued}.Withdraw(tx, id)
	}
	if d.drawing == nil {
		return
	}
	if subject, _ := record.SplitMessage(id); subject != record.AlertSubject {
		for _, problem := range d.problems {
			tx.Alert(problem, d.settings.Admins, problem)
		}
	}
	for _, problem := range d.problems {
		d.log.Error(problem)
	}
	greeted := complete && d.due && d.newGuests()
	if len(d.changed)+len(d.deleted)+len(d.problems) == 0 && !greeted && (!d.stored.DeliveredAt.IsZero() || len(d.stored.Places) == 0) {
		return
	}
	message := store.Message(id).OrNew(tx)
	for _, place := range d.deleted {
		message.Places = slices.DeleteFunc(message.Places, place.Same)
		message.DeliveredAt = time.Time{}
	}
	for _, place := range d.changed {
		message.Places = append(slices.DeleteFunc(message.Places, place.Same), place)
		d.markThread(tx, id, place)
	}
	message.Direct = d.stored.Direct
	if greeted {
		message.Guests = d.guests
	}
	if d.card != "" {
		message.Members = d.members()
	}
	if complete && len(message.Places) > 0 && message.DeliveredAt.IsZero() {
		message.DeliveredAt = tx.Now()
		if d.hold {
			d.gate.Delivered(tx, d.card)
		}
	}
	store.Message(id).PutFor(tx, message, d.keep)
}

// members returns the ids behind each owner that is an email address or a group.
func (d *delivery) members() map[string][]string {
	members := map[string][]string{}
	for _, found := range d.lookups {
		if ids := found.members(&d.stored); len(ids) > 0 && !cards.IsUserID(found.entry) {
			members[found.entry] = ids
		}
	}
	return members
}

// rememberCopy notes a copy of a message that may show anything, and has it redrawn. After a lost reply a card is posted twice,
// and the address of the first copy is known only when someone taps it.
func rememberCopy(tx *store.Tx, id string, place record.Place) {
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
