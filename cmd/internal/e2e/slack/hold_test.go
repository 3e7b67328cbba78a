package slack_test

import (
	"bytes"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

const (
	holdFor    = 5 * time.Minute
	writesHold = "ask_timeout: 24h\nrules:\n  - {tool: office.write, action: notify, hold: 5m}\n"
)

// held is a run whose one call is on hold.
type held struct {
	office
	run  string
	card slacksim.Message
}

// hold starts such a run, and waits until its hold counts.
func (o office) hold() held {
	o.T.Helper()
	o.untilReady(true)
	h := held{office: o, run: o.Start(rig.Step{write("a.txt")})}
	h.card = o.Offering("cancel", "a.txt")
	o.Until("the hold to count", func() bool { return !h.releaseAt().IsZero() })
	return h
}

func (h held) releaseAt() time.Time {
	return rig.Read(h.Rig, store.Card(h.card.Value("cancel")).OrNew).ReleaseAt
}

// runOut lets the hold's time pass, and waits until the replicas have been asked to vouch for it.
func (h held) runOut() (end time.Time) {
	h.T.Helper()
	end = h.releaseAt()
	h.Advance(holdFor)
	h.Until("the hold to come up for release", func() bool { return !rig.Read(h.Rig, store.Listeners.OrNew).Wanted.Before(end) })
	return end
}

// waits checks that the call has not run even after this replica has vouched for the time up to end.
func (h held) waits(end time.Time) {
	h.T.Helper()
	h.Until("the replica's report", func() bool {
		return !rig.Read(h.Rig, store.Listener(h.replica.Store.Self()).OrNew).Through.Before(end)
	})
	h.Advance(10 * time.Second) // past the next look at the hold
	h.timersFired()
	h.idle()
	h.undecided(h.run)
}

func (h held) startsAgain(end time.Time) {
	h.T.Helper()
	h.Until("the hold to start again", func() bool { return h.releaseAt().After(end) })
	h.undecided(h.run)
}

func (h held) cancelled() {
	h.T.Helper()
	h.Denied(rig.Denial{Run: h.run, Call: write("a.txt"), State: record.Cancelled, By: rig.Owner, Resource: h.Absent("a.txt")})
}

// released lets time pass until the call has run. A busy machine may have the hold start again first.
func (h held) released() {
	h.T.Helper()
	h.Until("the call", func() bool {
		if left := h.releaseAt().Sub(h.App.Store.Now()); left > 0 {
			h.Advance(left)
		}
		return len(h.Calls("write")) > 0
	})
	h.Ended(h.run)
	h.wrote("a.txt")
}

func (o office) commit(change func(*store.Tx)) {
	o.T.Helper()
	o.Must(o.App.Store.Update(o.Ctx, func(tx *store.Tx) error { change(tx); return nil }))
}

func TestAHoldIsReleasedAmongHealthyReplicas(t *testing.T) {
	t.Parallel()
	for name, options := range map[string]rig.Options{"socket": {}, "http": {HTTPMode: true}} {
		t.Run(name, func(t *testing.T) {
			o := open(t, options, writesHold)
			office{o.Rig, o.Serve()}.untilReady(true)
			o.Serve().Stop()
			o.hold().released()
		})
	}
}

func TestACancelIsTakenWhileTheDirectoryIsDown(t *testing.T) {
	o := open(t, rig.Options{Slack: workspace()}, writesHold+"owners: [owner@acme.example]")
	h := o.hold()
	o.Slack.Fail("users.lookupByEmail", slacksim.Fault{Status: 503, Times: -1})
	o.Advance(2 * time.Minute)
	o.Tap(h.card, "cancel")
	h.cancelled()
}

func TestAHoldWaitsWhileItIsNotKnownWhoTappedCancel(t *testing.T) {
	t.Parallel()
	for user, then := range map[string]func(held){rig.Owner: held.cancelled, rig.Stranger: held.released} {
		t.Run(user, func(t *testing.T) {
			o := open(t, rig.Options{Slack: workspace()}, writesHold+"owners: [owner@acme.example]")
			o.Slack.Fail("users.lookupByEmail", slacksim.Fault{Status: 503, Times: -1})
			h := o.hold()
			o.Must(o.Slack.As(user).Tap(o.Ctx, h.card, "cancel"))
			o.told(user, "keeps trying")
			h.waits(h.runOut())
			o.Slack.Heal("users.lookupByEmail")
			then(h)
		})
	}
}

// serveThrough starts a replica that reaches Redis by another address.
func (o office) serveThrough(direct, other string) office {
	o.T.Helper()
	settings, err := os.ReadFile(o.SettingsPath())
	o.Must(err)
	path := filepath.Join(o.Dir, "other.yaml")
	o.Must(os.WriteFile(path, bytes.Replace(settings, []byte(direct), []byte(other), 1), 0o600))
	served := office{o.Rig, o.ServeFrom(path)}
	served.untilReady(true)
	return served
}

func TestACancelThatReachesAReplicaCutOffFromRedisStopsTheHold(t *testing.T) {
	t.Parallel()
	redis := redistest.Real(t)
	proxy := redistest.NewProxy(t, redis)
	o := serve(t, rig.Options{RedisURL: redis.URL(), HTTPMode: true, LeaseTerm: 2 * time.Second}, writesHold)
	o.serveThrough(redis.URL(), proxy.URL()) // taps go to the newest
	h := o.hold()
	proxy.Cut()
	o.Tap(h.card, "cancel")
	h.waits(h.runOut())
	o.told(rig.Owner, "Until the card says Cancelled the call may still run")
	proxy.Mend()
	h.cancelled()
}

func TestAReplicaCutOffFromRedisLeavesSlackUntilItIsBack(t *testing.T) {
	t.Parallel()
	redis := redistest.Real(t)
	proxy := redistest.NewProxy(t, redis)
	o := serve(t, rig.Options{RedisURL: proxy.URL(), Silence: 3 * time.Second}, "")
	o.untilReady(true)
	proxy.Cut()
	o.Must(o.Slack.AwaitConnections(o.Ctx, 0))
	proxy.Mend()
	o.Must(o.Slack.AwaitConnections(o.Ctx, 1))
}

func TestAHoldWaitsForAFrozenReplicaAndStartsAgainOnceItIsGone(t *testing.T) {
	o := open(t, rig.Options{Silence: 9 * time.Second}, writesHold)
	o.commit(func(tx *store.Tx) { tx.Listen(record.Listener{Since: tx.Now(), Through: tx.Now()}, time.Hour) })
	h := o.hold()
	end := h.runOut()
	h.waits(end)
	o.commit(store.Listener(o.App.Store.Self()).Delete) // as Redis does when its time is up
	h.startsAgain(end)
	has(t, o.Log(), "stopped taking taps")
	h.released()
}

func TestAHoldIsNotReleasedOverASocketThatHasGoneSilent(t *testing.T) {
	o := open(t, rig.Options{Silence: 4 * time.Second}, writesHold)
	h := o.hold()
	o.Slack.Silence()
	h.startsAgain(h.runOut())
	h.released()
}

func TestAHoldStartsAgainAfterATapThatCouldNotBeRead(t *testing.T) {
	o := open(t, rig.Options{}, writesHold)
	h := o.hold()
	o.Advance(time.Second)
	o.Tap(h.card, "cancel", slacksim.Replace("actions", `7`))
	h.startsAgain(h.runOut())
}

func TestNoHoldIsReleasedBesideAReplicaOfTheFirstRelease(t *testing.T) {
	o := open(t, rig.Options{}, writesHold)
	beat := func() {
		o.Must(o.App.Store.Heartbeat(o.Ctx, func() *record.Replica { return &record.Replica{ID: o.App.Store.Self(), Host: "left-over", Slack: true} }, true))
	}
	h := o.hold()
	o.Advance(holdFor - 10*time.Second)
	beat()
	end := h.releaseAt()
	o.Until("the hold to start again, and the log to say why", func() bool {
		beat()
		return h.releaseAt().After(end)
	})
	h.undecided(h.run)
	has(t, o.Log(), "an older release", "left-over")
	o.Must(o.App.Store.Leave(o.Ctx))
	h.released()
}
