package demo

import (
	"context"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/scratch"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
)

// patience only ends a test that would otherwise hang.
const patience = 90 * time.Second

type terminal struct {
	mutex sync.Mutex
	text  strings.Builder
}

func (t *terminal) Write(p []byte) (int, error) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.text.Write(p)
}

func (t *terminal) String() string {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.text.String()
}

// visit is a demo with a test in the person's place.
type visit struct {
	*demo
	t    *testing.T
	ctx  context.Context
	out  *terminal
	read int // how much of out has been waited for
}

func begin(t *testing.T, options Options) *visit {
	t.Helper()
	v := &visit{t: t, out: &terminal{}}
	site, err := scratch.New("assent-demo-")
	v.must(err)
	t.Cleanup(site.Close)
	options.Out, v.demo = v.out, &demo{site: site}
	v.Options = options

	ctx, cancel := context.WithTimeout(context.Background(), patience)
	v.ctx = ctx
	t.Cleanup(cancel)
	v.must(v.setUp(ctx))
	ended := make(chan error, 1)
	go func() {
		defer cancel()
		ended <- v.run(ctx)
	}()
	t.Cleanup(func() {
		cancel()
		if err := <-ended; err != nil {
			t.Errorf("the demo ended with: %v", err)
		}
		if rejected := v.slack.Rejected(); len(rejected) > 0 {
			t.Errorf("Slack refused %q", rejected)
		}
		if t.Failed() {
			t.Logf("the terminal:\n%s", v.out)
		}
	})
	return v
}

func (v *visit) must(err error) {
	v.t.Helper()
	if err != nil {
		v.t.Fatal(err)
	}
}

// told waits until the terminal says something, later than what was last waited for.
func (v *visit) told(text string) {
	v.t.Helper()
	for {
		if at := strings.Index(v.out.String()[v.read:], text); at >= 0 {
			v.read += at + len(text)
			return
		}
		if wait(v.ctx, time.After(10*time.Millisecond)) != nil {
			v.t.Fatalf("the terminal never said %q", text)
		}
	}
}

func (v *visit) offering(button, text string) slacksim.Message {
	v.t.Helper()
	message, err := v.slack.Await(v.ctx, func(m slacksim.Message) bool { return m.Has(button) && strings.Contains(m.Shown(), text) })
	if err != nil {
		v.t.Fatalf("no message with %s shows %q: %v", button, text, err)
	}
	return message
}

func (v *visit) answered(card slacksim.Message) {
	v.t.Helper()
	_, err := v.slack.Await(v.ctx, func(m slacksim.Message) bool { return m.TS == card.TS && !m.Has("approve") })
	v.must(err)
}

func (v *visit) tap(to, button string) {
	v.t.Helper()
	card := v.offering("approve", "to: "+to)
	v.must(v.slack.As(owner).Tap(v.ctx, card, button))
	v.answered(card)
}

func (v *visit) decline(to, reason string, tick ...string) {
	v.t.Helper()
	card := v.offering("approve", "to: "+to)
	v.must(v.slack.As(owner).Decline(v.ctx, card, reason, tick...))
	v.answered(card)
}

func (v *visit) sentTo(want ...string) []letter {
	v.t.Helper()
	sent, err := v.mail.list(outbox)
	v.must(err)
	var got []string
	for _, l := range sent {
		got = append(got, l.To)
	}
	if !sameAddresses(got, want) {
		v.t.Fatalf("the outbox has mail to %q, want %q", got, want)
	}
	return sent
}

func (v *visit) bodyTo(address string, sent []letter) string {
	return sent[slices.IndexFunc(sent, func(l letter) bool { return l.To == address })].Body
}
