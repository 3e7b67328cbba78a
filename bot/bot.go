// Package bot is Assent's edge in Slack: it delivers cards, and turns taps into calls on the gate and the runner.
package bot

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"log/slog"
	"net/http"
	"sync"
	"time"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/agents"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/grants"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

const (
	postSlots   = 32
	redrawSlots = 16
	// Slack's calls end well within a lease, so a drawing is not still on its way when another replica takes over.
	apiTimeout = 7 * time.Second
)

// Parts are what a Bot works with.
type Parts struct {
	Store    *store.Store
	Gate     *grants.Gate
	Runner   *agents.Runner
	Settings *config.Settings
	Catalog  *config.Catalog
	Log      *slog.Logger
	// Silence is how long a socket may say nothing before it is replaced. The default is 30 seconds.
	Silence time.Duration
}

// Bot connects one replica to Slack.
type Bot struct {
	store    *store.Store
	gate     *grants.Gate
	runner   *agents.Runner
	settings *config.Settings
	catalog  *config.Catalog
	log      *slog.Logger

	http     *http.Client
	api      *slack.Client
	people   *directory
	line     *line
	handling sync.WaitGroup
}

// New returns a Bot. It makes no connection yet.
func New(parts Parts) *Bot {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = postSlots + redrawSlots
	b := &Bot{
		store: parts.Store, gate: parts.Gate, runner: parts.Runner, settings: parts.Settings, catalog: parts.Catalog, log: parts.Log,
		http: &http.Client{Transport: withoutEcho{transport}, Timeout: apiTimeout},
		line: &line{now: parts.Store.Now, silence: cmp.Or(parts.Silence, 30*time.Second)},
	}
	b.api = b.client(b.http)
	b.people = &directory{now: parts.Store.Now, lookUp: b.lookUp}
	return b
}

func (b *Bot) client(through *http.Client) *slack.Client {
	settings := b.settings.Slack
	return slack.New(settings.BotToken, slack.OptionAPIURL(settings.APIURL), slack.OptionAppLevelToken(settings.AppToken), slack.OptionHTTPClient(through))
}

// Run listens and delivers until ctx ends. It fails only if Slack refuses the tokens from the start.
func (b *Bot) Run(ctx context.Context) error {
	if _, err := b.api.AuthTestContext(ctx); classify(err) == badCredentials {
		return fmt.Errorf("the bot token was refused by Slack: %w; copy SLACK_BOT_TOKEN from the app's OAuth & Permissions page", err)
	}
	ctx, cancel := context.WithCancel(ctx)
	var workers sync.WaitGroup
	defer b.http.CloseIdleConnections()
	defer b.handling.Wait()
	defer workers.Wait()
	defer cancel()
	for queue, slots := range map[record.Queue]int{record.Posts: postSlots, record.Redraws: redrawSlots} {
		workers.Go(func() {
			b.store.Work(ctx, store.Worker{Queue: queue, Slots: slots, Admins: b.settings.Admins, Handle: b.work})
		})
	}
	if b.settings.Slack.AppToken != "" {
		return b.listen(ctx)
	}
	b.line.openForGood()
	<-ctx.Done()
	b.line.drop()
	return nil
}

// Ready fails while a tap could not reach this replica.
func (b *Bot) Ready() error {
	if _, heard := b.line.listening(); heard.IsZero() {
		return errors.New("not connected to Slack")
	}
	return nil
}

func (b *Bot) work(ctx context.Context, lease *store.Lease) error {
	if lease.Job.Kind != record.ReleaseJob {
		return b.deliver(ctx, lease)
	}
	return lease.Finish(ctx, func(tx *store.Tx) error {
		since, heard := b.line.listening()
		if fault := b.store.LastFault(); fault.After(since) { // a Cancel could not have been stored either
			since = fault
		}
		b.gate.Release(tx, lease.Job.ID, since, heard)
		return nil
	})
}
