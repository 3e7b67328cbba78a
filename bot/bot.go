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
	"sync/atomic"
	"time"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/agents"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/grants"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/runner"
	"github.com/assent-bot/assent/internal/store"
)

const (
	postSlots   = 32
	redrawSlots = 16
	apiTimeout  = 7 * time.Second
	// A post that is given up on may still appear, and is then posted twice. So Slack gets a long time to answer.
	sendTimeout = time.Minute
	tokenCheck  = time.Minute

	copyBotToken = "copy SLACK_BOT_TOKEN from the app's OAuth & Permissions page"
)

// Parts are what a Bot works with.
type Parts struct {
	Store    *store.Store
	Gate     *grants.Gate
	Runner   *agents.Runner
	Settings *config.Settings
	Catalog  *config.Catalog
	Log      *slog.Logger
	// Silence is how long a socket may say nothing before it is replaced, and how long a replica takes taps
	// while it cannot reach Redis. The default is 30 seconds.
	Silence time.Duration
}

// Bot connects one replica to Slack.
type Bot struct {
	store    *store.Store
	gate     *gate.Gate
	runner   *runner.Runner
	settings *config.Settings
	catalog  *config.Catalog
	log      *slog.Logger

	silence time.Duration

	http         *http.Client
	patient      *http.Client // for messages and views
	api          *slack.Client
	retries      *retryAfters
	tokenRefusal atomic.Pointer[string] // Slack's code, while it refuses the bot token
	people       *directory
	liveness     *liveness
	listener     *listener
	handling     sync.WaitGroup
}

// New returns a Bot. It makes no connection yet.
func New(parts Parts) *Bot {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConnsPerHost = postSlots + redrawSlots
	b := &Bot{
		store: parts.Store, gate: gate.In(parts.Gate), runner: runner.In(parts.Runner), settings: parts.Settings, catalog: parts.Catalog, log: parts.Log,
		silence:  cmp.Or(parts.Silence, 30*time.Second),
		http:     &http.Client{Transport: transport, Timeout: apiTimeout},
		patient:  &http.Client{Transport: transport, Timeout: sendTimeout},
		retries:  &retryAfters{store: parts.Store, methods: map[string]closure{}},
		liveness: newLiveness(parts.Store.Now),
	}
	settings := b.settings.Slack
	b.api = slack.New(settings.BotToken, slack.OptionAPIURL(settings.APIURL), slack.OptionAppLevelToken(settings.AppToken), slack.OptionHTTPClient(b.http))
	b.people = newDirectory(parts.Store.Now, b.lookUp)
	b.listener = newListener(b, b.silence)
	return b
}

// Run listens and delivers until ctx ends. It fails only if Slack refuses the tokens from the start.
func (b *Bot) Run(ctx context.Context) error {
	if _, err := b.api.AuthTestContext(ctx); classify(err) == badCredentials {
		return fmt.Errorf("the bot token was refused by Slack: %w; %s", err, copyBotToken)
	}
	if rotates(b.settings.Slack.BotToken) {
		b.log.Warn(rotatingToken, "fix", lastingToken)
	}
	ctx, cancel := context.WithCancel(ctx)
	var workers, loops sync.WaitGroup
	defer b.http.CloseIdleConnections()
	defer workers.Wait()
	for queue, slots := range map[record.Queue]int{record.Posts: postSlots, record.Redraws: redrawSlots} {
		workers.Go(func() {
			b.store.Work(ctx, store.Worker{Queue: queue, Slots: slots, Admins: b.settings.Admins, Handle: b.work})
		})
	}
	for _, loop := range []func(context.Context){b.listener.run, b.retryCancels, b.watchToken} {
		loops.Go(func() { loop(ctx) })
	}
	var err error
	if b.settings.Slack.AppToken != "" {
		err = b.listen(ctx)
	} else {
		b.awaitRequests(ctx)
	}
	cancel()
	loops.Wait()
	b.handling.Wait()
	b.listener.leave(ctx)
	return err
}

// Ready fails while a tap could not reach this replica, or a card could not be posted with its token.
func (b *Bot) Ready() error {
	if code := b.tokenRefusal.Load(); code != nil {
		return fmt.Errorf("the bot token is refused (%s)", *code)
	}
	if !b.liveness.connected() || !b.listener.listed() {
		return errors.New("not connected")
	}
	return nil
}

// watchToken notices a bot token that is revoked, or works again, while there is nothing to send.
func (b *Bot) watchToken(ctx context.Context) {
	for sleep(ctx, tokenCheck) {
		_, err := b.api.AuthTestContext(ctx)
		b.noteToken(err)
	}
}

func (b *Bot) work(ctx context.Context, lease *store.Lease) error {
	if lease.Job.Kind == record.ReleaseJob {
		return b.release(ctx, lease)
	}
	return b.deliver(ctx, lease)
}

// sleep reports whether the whole time passed before ctx ended.
func sleep(ctx context.Context, d time.Duration) bool {
	select {
	case <-time.After(d):
		return true
	case <-ctx.Done():
		return false
	}
}
