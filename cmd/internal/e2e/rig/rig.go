// Package rig is a whole installation for tests: real Redis, the real daemon and a real MCP server,
// with the local Slack and a scripted model around them.
package rig

import (
	"cmp"
	"context"
	"fmt"
	"log/slog"
	"net"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/config"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

// The people and the channel of every rig.
const (
	Owner    = "U0OWNER"
	Second   = "U0SECOND" // the other owner
	Admin    = "U0ADMIN"
	Stranger = "U0STRANGER"
	Channel  = "C0APPROVALS"
)

// patience only ends a test that would otherwise hang. No test measures time by it.
const patience = 90 * time.Second

// Options vary a rig. The zero value has Socket Mode, a Chat model and a fresh Redis.
type Options struct {
	RedisURL  string
	Redis     string // the settings' redis entry, in place of RedisURL
	API       config.API
	Slack     slacksim.Options
	NoSlack   bool
	HTTPMode  bool
	Pace      float64 // posts_per_second
	Admins    string  // as YAML; the default is Admin
	Settings  string  // more lines for assent.yaml
	LeaseTerm time.Duration
	Silence   time.Duration
}

// Rig is one installation. It fails its test if Slack or the model refused anything.
type Rig struct {
	T     testing.TB
	Ctx   context.Context
	Dir   string // holds assent.yaml and agents
	Files string // where the office server's write, move and read act
	Slack *slacksim.Server
	Model *modelsim.Server
	// App is a connection that works on nothing, as a command's would be.
	App *app.App

	options Options
	ahead   atomic.Int64
	log     logBuffer
	models  models

	mutex    sync.Mutex
	replicas []*Replica
}

// New builds a rig with no agent and no daemon yet. The test binary must call toolsim.RunIfChild in TestMain.
func New(t testing.TB, options Options) *Rig {
	t.Helper()
	r := &Rig{T: t, Dir: t.TempDir(), Files: t.TempDir(), options: options}
	var cancel context.CancelFunc
	r.Ctx, cancel = context.WithTimeout(context.Background(), patience)
	t.Cleanup(cancel)
	if options.RedisURL == "" && options.Redis == "" {
		r.options.RedisURL = redistest.URL(t)
	}
	options.Slack.PingEvery = cmp.Or(options.Slack.PingEvery, 100*time.Millisecond)
	// A busy machine can miss Slack's three seconds. This is still too short to wait for a Redis or a look-up that hangs.
	options.Slack.Patience = cmp.Or(options.Slack.Patience, 4800*time.Millisecond)
	var err error
	r.Slack, err = slacksim.Start(options.Slack)
	r.Must(err)
	t.Cleanup(r.Slack.Close)
	r.Model, err = modelsim.Start(r.models.play)
	r.Must(err)
	t.Cleanup(r.Model.Close)

	r.Must(os.Mkdir(filepath.Join(r.Dir, "agents"), 0o755))
	r.Must(os.WriteFile(r.SettingsPath(), []byte(r.settings()), 0o600))
	r.App = r.open(r.SettingsPath())
	t.Cleanup(r.close)
	return r
}

// Must ends the test on an error.
func (r *Rig) Must(err error) {
	r.T.Helper()
	if err != nil {
		r.T.Fatal(err)
	}
}

// SettingsPath is the rig's assent.yaml.
func (r *Rig) SettingsPath() string { return filepath.Join(r.Dir, "assent.yaml") }

func (r *Rig) settings() string {
	o, provider := r.options, r.Model.Provider(cmp.Or(r.options.API, config.Chat))
	tokens := fmt.Sprintf(", bot_token: %s, app_token: %s", slacksim.BotToken, slacksim.AppToken)
	if o.HTTPMode {
		tokens = fmt.Sprintf(", bot_token: %s, signing_secret: %s", slacksim.BotToken, slacksim.SigningSecret)
	} else if o.NoSlack {
		tokens = ""
	}
	return fmt.Sprintf("admins: %s\nredis: %s\nhttp: {listen: '127.0.0.1:0'}\nslack: {api_url: %q, posts_per_second: %v%s}\n"+
		"providers:\n  local: {api: %s, base_url: %q, api_key: %q}\n%s\n",
		cmp.Or(o.Admins, "["+Admin+"]"), cmp.Or(o.Redis, fmt.Sprintf("{url: %q}", o.RedisURL)), r.Slack.APIURL(), o.Pace, tokens,
		provider.API, provider.BaseURL, provider.APIKey, o.Settings)
}

func (r *Rig) open(settingsPath string) *app.App {
	r.T.Helper()
	settings, err := config.LoadSettings(settingsPath)
	r.Must(err)
	a, err := app.Open(r.Ctx, settings, app.Options{
		Log: slog.NewJSONHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug}), LeaseTerm: r.options.LeaseTerm, Silence: r.options.Silence,
		Ahead: func() time.Duration { return time.Duration(r.ahead.Load()) },
	})
	r.Must(err)
	return a
}

func (r *Rig) close() {
	var stopping sync.WaitGroup
	for _, replica := range r.Replicas() {
		stopping.Go(replica.Stop)
	}
	stopping.Wait()
	r.App.Close()
	for _, refusal := range append(r.Slack.Rejected(), r.Model.Refusals()...) {
		r.T.Errorf("a request was refused: %s", refusal)
	}
	if r.T.Failed() {
		for _, message := range r.Slack.Messages() {
			r.T.Logf("in %s:\n%s", message.Channel, message.Shown())
		}
		r.T.Logf("the log:\n%s", r.Log())
	}
}

// Replica is one running daemon.
type Replica struct {
	*app.App
	URL string
	// Stop drains it, as SIGTERM would.
	Stop func()
}

// Serve starts a replica, and returns once taps can reach it.
func (r *Rig) Serve() *Replica { r.T.Helper(); return r.ServeFrom(r.SettingsPath()) }

// ServeFrom is Serve with other settings, for a replica that has its own copy of the files.
func (r *Rig) ServeFrom(settingsPath string) *Replica {
	r.T.Helper()
	replica, sockets := &Replica{App: r.open(settingsPath)}, r.Slack.Connections()
	ctx, cancel := context.WithCancel(context.Background())
	address, ended := make(chan net.Addr, 1), make(chan error, 1)
	go func() { ended <- replica.Serve(ctx, func(at net.Addr) { address <- at }) }()
	replica.Stop = sync.OnceFunc(func() {
		cancel()
		if err := <-ended; err != nil {
			r.T.Errorf("serve: %v", err)
		}
		replica.Close()
	})
	select {
	case at := <-address:
		replica.URL = "http://" + at.String()
	case err := <-ended:
		r.T.Fatalf("serve: %v", err)
	}
	r.mutex.Lock()
	r.replicas = append(r.replicas, replica)
	r.mutex.Unlock()
	if r.options.HTTPMode {
		r.Slack.DeliverTo(replica.URL + "/slack")
	} else if !r.options.NoSlack {
		r.Must(r.Slack.AwaitConnections(r.Ctx, sockets+1))
	}
	return replica
}

// Replicas lists those that were started, stopped ones too.
func (r *Rig) Replicas() []*Replica {
	r.mutex.Lock()
	defer r.mutex.Unlock()
	return append([]*Replica(nil), r.replicas...)
}

// Advance lets time pass for the daemons and for App. CLI keeps the real time.
func (r *Rig) Advance(d time.Duration) { r.ahead.Add(int64(d)) }

// Log is what the daemons have logged, as JSON lines.
func (r *Rig) Log() string { return r.log.String() }

// Office is the servers entry of the recording tool server.
func (r *Rig) Office() string {
	command, args := toolsim.Command(toolsim.Options{Record: filepath.Join(r.Dir, "calls.jsonl"), Dir: r.Files})
	quoted := make([]string, len(args))
	for i, arg := range args {
		quoted[i] = fmt.Sprintf("%q", arg)
	}
	return fmt.Sprintf("{command: %q, args: [%s]}", command, strings.Join(quoted, ", "))
}

// AgentPath is where an agent's file is.
func (r *Rig) AgentPath(name string) string { return filepath.Join(r.Dir, "agents", name+".yaml") }

// Agent writes the agent bea: keys, and the usual value of each required key that they leave out.
// Its server is office, and with no rules given, office.search is allowed.
func (r *Rig) Agent(keys string) { r.T.Helper(); r.Named("bea", keys) }

// Named is Agent for another name.
func (r *Rig) Named(name, keys string) {
	r.T.Helper()
	var file strings.Builder
	for _, usual := range [][2]string{
		{"model", "local/scripted"}, {"prompt", "Do the office work."}, {"owners", "[" + Owner + ", " + Second + "]"}, {"channel", Channel},
		{"servers", "\n  office: " + r.Office()}, {"rules", "\n  - {tool: office.search, action: allow}"},
	} {
		if !strings.Contains("\n"+keys, "\n"+usual[0]+":") && !strings.Contains(keys, "# no "+usual[0]) {
			fmt.Fprintf(&file, "%s: %s\n", usual[0], usual[1])
		}
	}
	r.Write(name, file.String()+keys+"\n")
	_, err := r.App.Catalog.Agent(name)
	r.Must(err)
}

// Write replaces an agent's file with any text, and has every replica read it at once.
func (r *Rig) Write(name, text string) {
	r.T.Helper()
	draft := filepath.Join(r.Dir, "draft")
	r.Must(os.WriteFile(draft, []byte(text), 0o644))
	r.Must(os.Rename(draft, r.AgentPath(name)))
	r.App.Catalog.Reload()
	for _, replica := range r.Replicas() {
		replica.Catalog.Reload()
	}
}

type logBuffer struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (b *logBuffer) Write(p []byte) (int, error) {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.Write(p)
}

func (b *logBuffer) String() string {
	b.mutex.Lock()
	defer b.mutex.Unlock()
	return b.text.String()
}
