package slacksim_test

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/socketmode"

	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

const (
	owner   = "U0OWNER"
	admin   = "U0ADMIN"
	channel = "C0APPROVALS"
)

// app is the real client, pointed at a local Slack.
type app struct {
	*slack.Client
	t   *testing.T
	ctx context.Context
	sim *slacksim.Server
}

func start(t *testing.T, opts slacksim.Options) *app {
	t.Helper()
	opts.Users = []slacksim.User{{ID: owner, Name: "Owner", Email: "owner@acme.example"}, {ID: admin, Name: "Admin"}}
	sim := must(slacksim.Start(opts))
	t.Cleanup(sim.Close)
	ctx, cancel := context.WithTimeout(t.Context(), 2*time.Minute)
	t.Cleanup(cancel)
	client := slack.New(slacksim.BotToken, slack.OptionAPIURL(sim.APIURL()), slack.OptionAppLevelToken(slacksim.AppToken))
	return &app{Client: client, t: t, ctx: ctx, sim: sim}
}

func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func (a *app) ok(err error) {
	a.t.Helper()
	if err != nil {
		a.t.Fatal(err)
	}
}

func (a *app) refused(err error, code string) {
	a.t.Helper()
	var reply slack.SlackErrorResponse
	if !errors.As(err, &reply) || reply.Err != code {
		a.t.Fatalf("got %v, want %s", err, code)
	}
}

// rejected wants one entry for each part, in order, and no others.
func (a *app) rejected(parts ...string) {
	a.t.Helper()
	got := a.sim.Rejected()
	if len(got) != len(parts) {
		a.t.Fatalf("rejected %q, want %q", got, parts)
	}
	for i, part := range parts {
		if !strings.Contains(got[i], part) {
			a.t.Errorf("rejected %q, want %q", got[i], part)
		}
	}
}

type noAck struct{}

// connect opens one more socket, and acknowledges each envelope with what handle returns.
func (a *app) connect(handle func(socketmode.Event) any, options ...socketmode.Option) {
	a.t.Helper()
	before := a.sim.Connections()
	client := socketmode.New(a.Client, options...)
	go func() { _ = client.RunContext(a.ctx) }()
	go func() {
		for {
			select {
			case <-a.ctx.Done():
				return
			case e := <-client.Events:
				if e.Request == nil || e.Request.EnvelopeID == "" {
					continue
				}
				reply := handle(e)
				if _, silent := reply.(noAck); !silent {
					_ = client.AckCtx(a.ctx, e.Request.EnvelopeID, reply)
				}
			}
		}
	}()
	a.ok(a.sim.AwaitConnections(a.ctx, before+1))
}

// interactions connects, and returns what arrives. reply may be nil.
func (a *app) interactions(reply func(slack.InteractionCallback) any) <-chan slack.InteractionCallback {
	seen := make(chan slack.InteractionCallback, 100)
	a.connect(func(e socketmode.Event) any {
		callback := e.Data.(slack.InteractionCallback)
		seen <- callback
		if reply == nil {
			return nil
		}
		return reply(callback)
	})
	return seen
}

func (a *app) tryPost(to, text string, options ...slack.MsgOption) (slacksim.Message, error) {
	options = append(options, slack.MsgOptionText(text, false), slack.MsgOptionDisableLinkUnfurl(), slack.MsgOptionDisableMediaUnfurl())
	id, ts, err := a.PostMessage(to, options...)
	return a.sim.Current(slacksim.Message{Channel: id, TS: ts}), err
}

func (a *app) post(blocks ...slack.Block) slacksim.Message {
	return must(a.tryPost(channel, "A card", slack.MsgOptionBlocks(blocks...)))
}

func (a *app) update(m slacksim.Message, options ...slack.MsgOption) error {
	_, _, _, err := a.UpdateMessage(m.Channel, m.TS, options...)
	return err
}

func plain(text string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.PlainTextType, text, false, false)
}

func mrkdwn(text string) *slack.TextBlockObject {
	return slack.NewTextBlockObject(slack.MarkdownType, text, false, true)
}

func section(text string) slack.Block { return slack.NewSectionBlock(mrkdwn(text), nil, nil) }

func option(value, text string) *slack.OptionBlockObject {
	return slack.NewOptionBlockObject(value, plain(text), nil)
}

func buttons(id string) slack.Block {
	grant := slack.NewButtonBlockElement("approve_grant", id, plain("Approve for 24h")).
		WithConfirm(slack.NewConfirmationBlockObject(plain("Approve for 24h?"), plain("This recipient, any subject."), plain("Yes"), plain("No")))
	return slack.NewActionBlock("",
		slack.NewButtonBlockElement("approve", id, plain("Approve")).WithStyle(slack.StylePrimary),
		grant,
		slack.NewButtonBlockElement("decline", id, plain("Decline")).WithStyle(slack.StyleDanger),
		slack.NewOverflowBlockElement("more", option("details", "Details"), option("edit", "Edit")))
}

func items() slack.Block {
	boxes := slack.NewCheckboxGroupsBlockElement("items", option("a", "a.txt"), option("b", "b.txt"))
	boxes.InitialOptions = boxes.Options
	return slack.NewActionBlock("batch", boxes)
}

func modal(title string, blocks ...slack.Block) slack.ModalViewRequest {
	return slack.ModalViewRequest{Type: slack.VTModal, Title: plain(title), Submit: plain("Send"), Blocks: slack.Blocks{BlockSet: blocks}}
}

func declineModal(id string) slack.ModalViewRequest {
	boxes := slack.NewCheckboxGroupsBlockElement("also", option("remember", "Remember this for future runs"), option("stop", "Stop the run"))
	view := modal("Decline",
		slack.NewInputBlock("reason", plain("Reason"), plain("The agent reads this."), slack.NewPlainTextInputBlockElement(nil, "text").WithMaxLength(50)).WithOptional(true),
		slack.NewInputBlock("also", plain("Also"), nil, boxes).WithOptional(true))
	view.PrivateMetadata = id
	return view
}

func home(blocks ...slack.Block) slack.PublishViewContextRequest {
	return slack.PublishViewContextRequest{UserID: owner, View: slack.HomeTabViewRequest{Type: slack.VTHomeTab, Blocks: slack.Blocks{BlockSet: blocks}}}
}

func anyView(slacksim.View) bool { return true }

func second[T any](_ T, err error) error { return err }
