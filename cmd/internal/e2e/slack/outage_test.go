package slack_test

import (
	"syscall"
	"testing"

	"golang.org/x/sync/errgroup"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

const notStored = "could not store that"

func TestWhatCouldNotBeStoredIsToldToThePerson(t *testing.T) {
	t.Parallel()
	redis := redistest.Real(t)
	o := serve(t, rig.Options{RedisURL: redis.URL()}, "")
	run, card := o.ask("a.txt")
	o.delivered(card)
	edit := o.choose(card, "Edit")
	decline, err := o.Slack.As(rig.Owner).Open(o.Ctx, card, "decline")
	o.Must(err)

	redis.Kill()
	// Each waits a while for Redis to come back, so they wait together.
	var waiting errgroup.Group
	waiting.Go(func() error { return o.Slack.As(rig.Owner).Tap(o.Ctx, card, "approve") })
	waiting.Go(func() error { return o.Slack.As(rig.Owner).OpenHome(o.Ctx) })
	waiting.Go(func() error {
		_, err := o.Slack.As(rig.Second).Command(o.Ctx, "/assent", "pause bea")
		return err
	})
	has(t, o.submit(edit, map[string]string{"path": "b.txt"})["path"], notStored)
	has(t, o.submit(decline, map[string]string{"Reason": "not now"})["Reason"], notStored)
	o.Must(waiting.Wait())
	o.told(rig.Owner, notStored)
	o.told(rig.Second, notStored)
	o.homeBecomes(rig.Owner, "cannot reach its store")

	o.Must(redis.Restart(o.Ctx))
	o.untilReady(true)
	o.Until("the test's own connection", func() bool { return o.App.Store.Ping(o.Ctx) == nil })
	o.undecided(run)
	o.submit(decline, map[string]string{"Reason": "not now"})
	has(t, o.Finish(run)[0], "not now")
	o.wrote()
}

func TestAFormStaysOpenWhenRedisHangs(t *testing.T) {
	t.Parallel()
	redis := redistest.Real(t)
	o := serve(t, rig.Options{RedisURL: redis.URL()}, "")
	run, card := o.ask("a.txt")
	edit := o.choose(card, "Edit")

	o.Must(syscall.Kill(redis.PID(), syscall.SIGSTOP))
	thaw := func() { o.Must(syscall.Kill(redis.PID(), syscall.SIGCONT)) }
	defer thaw()
	has(t, o.submit(edit, map[string]string{"path": "b.txt"})["path"], notStored)
	thaw()
	o.undecided(run)
}
