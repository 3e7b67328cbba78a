// Package demo runs the whole product with no accounts: the real daemon and a real MCP server
// on a scratch folder, with the local Slack page and a scripted model around them.
package demo

import (
	"cmp"
	"context"
	_ "embed"
	"fmt"
	"io"
	"log/slog"
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/cmd/internal/scratch"
	"github.com/assent-bot/assent/config"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

const (
	agentName = "bea"
	owner     = "U0OWNER"
	admin     = "U0ADMIN"
	bystander = "U0BYSTANDER"

	scriptProvider = "script"
	scriptModel    = scriptProvider + "/not-a-model"
)

//go:embed bea.yaml
var agentTemplate string

// Options vary the demo. Only Out is required.
type Options struct {
	Out  io.Writer
	Log  slog.Handler
	Auto bool // play the owner and the admin, and return at the end of the story
	// Model, as PROVIDER/NAME, replaces the script. Its provider is taken from Providers.
	Model     string
	Providers *config.Settings
	// Pause is the time to read a run's end before more mail comes.
	Pause time.Duration

	moreKeys string // lines for the agent's file, such as a test's short ask_timeout
}

// demo is the running installation.
type demo struct {
	Options
	site  *scratch.Site
	app   *app.App
	slack *slacksim.Server
	mail  *mailbox
	coder *coder
	file  string // the agent's, from the first run until a rule is accepted
}

// Run runs the demo until ctx ends or, with Auto, until the story does. It leaves nothing behind.
func Run(ctx context.Context, options Options) error {
	site, err := scratch.New("assent-demo-")
	if err != nil {
		return err
	}
	defer site.Close()
	d := &demo{Options: options, site: site}
	if err := d.setUp(ctx); err != nil {
		return err
	}
	return d.run(ctx)
}

func (d *demo) run(ctx context.Context) error {
	d.introduce()
	serving, stop := context.WithCancel(ctx)
	defer stop()
	parts, serving := errgroup.WithContext(serving)
	parts.Go(func() error { return d.app.Serve(serving, d.coder.connect) })
	if d.Auto {
		moveOn := make(chan struct{})
		parts.Go(func() error { return d.guide(serving, io.Discard, moveOn) })
		parts.Go(func() error {
			err := d.play(serving, moveOn)
			if err == nil {
				stop()
			}
			return err
		})
	} else {
		parts.Go(func() error { return d.guide(serving, d.Out, nil) })
	}
	return parts.Wait()
}

func (d *demo) setUp(ctx context.Context) (err error) {
	if err := d.startSlack(); err != nil {
		return err
	}
	if err := d.chooseModel(); err != nil {
		return err
	}
	if d.mail, err = newMailbox(filepath.Join(d.site.Dir, "mail")); err != nil {
		return err
	}
	if err := d.mail.deliver(firstPost...); err != nil {
		return err
	}
	url, err := d.site.Host(d.mail.tools())
	if err != nil {
		return err
	}
	file := func(schedule string) string {
		model := strconv.Quote(cmp.Or(d.Model, scriptModel))
		return strings.NewReplacer("MODEL", model, "SCHEDULE", strconv.Quote(schedule), "MAIL_URL", url).Replace(d.moreKeys + agentTemplate)
	}
	// After the first slot, the next is too far off to interrupt the story.
	d.file = file(fmt.Sprintf("0 %d * * *", time.Now().UTC().Add(12*time.Hour).Hour()))
	if err := d.site.WriteAgent(agentName, file("@every 2s")); err != nil {
		return err
	}
	d.coder = newCoder()
	if err := d.site.WriteAgent(coderName, d.coder.file()); err != nil {
		return err
	}
	d.app, err = d.site.Open(ctx, agentName, d.Log)
	return err
}

func (d *demo) startSlack() (err error) {
	d.slack, err = slacksim.Start(slacksim.Options{
		Users: []slacksim.User{{ID: owner, Name: "Owner"}, {ID: admin, Name: "Admin"}, {ID: bystander, Name: "Bystander"}},
	})
	if err != nil {
		return err
	}
	d.site.OnClose(d.slack.Close)
	d.site.Settings.Admins = []string{admin}
	d.site.Settings.Slack = config.Slack{APIURL: d.slack.APIURL(), BotToken: slacksim.BotToken, AppToken: slacksim.AppToken}
	return nil
}

func (d *demo) chooseModel() error {
	if d.Model != "" {
		d.site.Borrow(d.Providers)
		return nil
	}
	model, err := modelsim.Start(script)
	if err != nil {
		return err
	}
	d.site.OnClose(model.Close)
	d.site.Settings.Providers[scriptProvider] = model.Provider(config.Chat)
	return nil
}

func (d *demo) introduce() {
	model, redis := "a script, not a model; --model PROVIDER/NAME swaps in a real one", "a private server, stopped and removed at the end"
	if d.Model != "" {
		model = d.Model
	}
	if d.app.Forgetful {
		redis = "none is installed, so miniredis stands in and nothing is kept"
	}
	fmt.Fprintf(d.Out, `This is the real Assent daemon. Its agent, Bea, answers made-up mail; what it sends only goes to a folder.
  Slack:  a local stand-in, at %s
  Model:  %s
  Redis:  %s
  Files:  %s (mail/ and agents/), removed at the end
`, d.slack.URL(), model, redis, d.site.Dir)
	if !d.Auto {
		fmt.Fprintf(d.Out, "\nOpen %s in a browser. Ctrl-C ends the demo.\n", d.slack.URL())
	}
}
