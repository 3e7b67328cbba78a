// Package doctor checks an installation's files and connections, and says how to mend what is wrong.
package doctor

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"maps"
	"slices"

	"github.com/assent-bot/assent/bot"
	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/gate"
	"github.com/assent-bot/assent/internal/redisserver"
	"github.com/assent-bot/assent/internal/runner"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

var quiet = slog.New(slog.DiscardHandler)

type doctor struct {
	settings *config.Settings
	catalog  *config.Catalog
	gate     *gate.Gate
	runner   *runner.Runner
	report   func(view.Check)
	failures int
}

// Options vary the checks.
type Options struct {
	// Live also sends each agent's first request to its model, which spends tokens.
	Live bool
}

// Run reports each check as it ends, with secrets masked. It goes on after a failure, unless the settings do not load.
func Run(ctx context.Context, settingsPath string, options Options, report func(view.Check)) {
	d := &doctor{report: report}
	var err error
	if d.settings, err = config.LoadSettings(settingsPath); err != nil {
		d.faults("Settings", view.Unhealthy, err)
		d.say("Everything else", view.Unchecked, "it depends on the settings", "")
		return
	}
	d.catalog = config.OpenCatalog(d.settings)
	d.gate = gate.New(nil, d.settings, d.catalog)
	var closeRunner func()
	d.runner, closeRunner = app.OpenRunner(ctx, d.settings, d.catalog, d.catalog.Agents()...)
	defer closeRunner()
	d.report = func(check view.Check) {
		check.Detail = d.gate.MaskAll(check.Detail)
		if check.Health == view.Unhealthy {
			d.failures++
		}
		if ctx.Err() == nil {
			report(check)
		}
	}

	d.faults("Settings", view.Doubtful, d.settings.Warnings())
	d.checkFiles()
	d.checkRedis(ctx)
	d.checkSlack(ctx)
	reachable := d.checkModels(ctx)
	for _, agent := range d.catalog.Agents() {
		before := d.failures
		d.checkTools(ctx, agent)
		if agent.Outside {
			d.checkListener(ctx, agent)
		} else if options.Live {
			d.checkFirstRequest(ctx, agent, reachable[agent.Model] && d.failures == before)
		}
	}
}

func (d *doctor) say(subject string, health view.Health, detail, fix string) {
	d.report(view.Check{Subject: subject, Health: health, Detail: detail, Fix: fix})
}

// faults reports each fault of a file by itself. Their messages hold the fix.
func (d *doctor) faults(subject string, health view.Health, err error) {
	faults, ok := errors.AsType[config.Faults](err)
	if !ok {
		d.say(subject, health, err.Error(), "")
	}
	for _, fault := range faults {
		d.say(subject, health, config.Faults{fault}.Error(), "")
	}
}

func (d *doctor) checkFiles() {
	const subject = "Agent files"
	broken, valid := d.catalog.Broken(), len(d.catalog.Agents())
	for _, name := range slices.Sorted(maps.Keys(broken)) {
		d.faults(subject, view.Unhealthy, broken[name])
	}
	switch {
	case len(broken) > 0:
	case valid == 0:
		d.say(subject, view.Doubtful, "there is none in "+d.settings.AgentsDir, "`assent init` writes one.")
	default:
		d.say(subject, view.Healthy, text.Count(valid, "agent")+" in "+d.settings.AgentsDir, "")
	}
}

func (d *doctor) checkSlack(ctx context.Context) {
	if d.settings.Slack.BotToken == "" {
		d.say("Slack", view.Doubtful, "no tokens are set, so asks are answered only with `assent asks`",
			"Create the app with `assent manifest`, and put SLACK_BOT_TOKEN and SLACK_APP_TOKEN in .env.")
		return
	}
	// The bot notes Slack's rate limits in a store. One in memory lets it be checked while Redis is down.
	memory, err := redisserver.Memory()
	var scratch *store.Store
	if err == nil {
		defer memory.Close()
		scratch, err = store.Open(ctx, config.Redis{URL: memory.URL(), Namespace: "doctor"}, store.Options{Log: quiet})
	}
	if err != nil {
		d.say("Slack", view.Unhealthy, fmt.Sprintf("preparing the checks: %v", err), "")
		return
	}
	defer scratch.Close()
	bot.New(bot.Parts{Store: scratch, Settings: d.settings, Catalog: d.catalog, Log: quiet}).Check(ctx, d.report)
}
