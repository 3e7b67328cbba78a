package faults

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"net/http"
	"regexp"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/outside/wire"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

const (
	visitor      = "visitor"
	visitorToken = "visitor-token-0123456789"
	visitorFile  = "# no model\n# no prompt\n# no servers\noutside: true\ntoken: " + visitorToken + "\npropose_after: 0\nrules: [{tool: Read, action: allow}]"
	sessions     = 5
)

// habit is how an outside caller behaves.
type habit int

const (
	retries     habit = iota // hangs up often, and asks again by its id at any replica
	crowds                   // does so three times at once
	hangsUp                  // has no id, and leaves before anyone answers
	dies                     // has an id, and never comes back for its yes
	needsNoCard              // retries a call that a rule allows
	habits
)

// outsideCaller is one call of an outside agent, and what it was told.
type outsideCaller struct {
	number   int
	habit    habit
	approved bool // otherwise the owner declines, unless it hangs up

	left    atomic.Bool
	allowed atomic.Int32
	reason  atomic.Value
}

// visits is a harness whose only work is outside callers.
type visits struct {
	*harness
	callers []*outsideCaller
	urls    [3]atomic.Value
}

func TestOutsideCallersHangUpRetryAndDieUnderFaults(t *testing.T) {
	t.Parallel()
	v := newVisits(t)
	var calling, answering sync.WaitGroup
	owner, dismiss := context.WithCancel(v.Ctx)
	defer answering.Wait()
	defer dismiss()
	answering.Go(func() { v.answerCards(owner) })

	v.loseRedisReplies(true)
	faults := []func(){v.kill, v.drain, v.cutOff, v.restartRedis, v.kill, v.freeze}
	for i, caller := range v.callers {
		calling.Go(func() { v.act(caller) })
		if i%10 == 9 {
			pause(v.Ctx, time.Duration(v.random.IntN(300))*time.Millisecond)
			faults[i/10%len(faults)]()
			v.findReplicas()
		}
	}
	v.loseRedisReplies(false)
	v.mending.Wait()
	calling.Wait()
	for _, replica := range v.replicas { // one that was frozen may still hold requests
		replica.end(syscall.SIGTERM)
	}
	v.start(v.replicas[0])
	for i := range v.urls {
		v.urls[i].Store(v.replicas[0].url())
	}
	v.await("every card to be answered or withdrawn", func() bool { return rig.Read(v.Rig, store.Asks(visitor).Count) == 0 })
	v.judgeVisits()
}

func newVisits(t *testing.T) *visits {
	v := &visits{harness: &harness{random: rand.New(rand.NewPCG(*seed, 1)), redis: redistest.Real(t)}}
	v.Rig = rig.New(t, rig.Options{RedisURL: v.redis.URL()})
	ctx, cancel := context.WithTimeout(context.Background(), 3*time.Minute+time.Duration(*runCount)*2*time.Second)
	t.Cleanup(cancel)
	v.Ctx = ctx
	v.Named(visitor, visitorFile)
	for i := range v.replicas {
		v.replicas[i] = v.newReplica()
	}
	v.findReplicas()
	for i := range *runCount {
		v.callers = append(v.callers, &outsideCaller{number: i, habit: habit(i) % habits, approved: v.random.IntN(3) > 0})
	}
	return v
}

var listening = regexp.MustCompile(`"listen":"([^"]+)"`)

func (p *process) url() string {
	p.awaitLog(`"listen"`)
	return "http://" + string(listening.FindSubmatch(p.log())[1])
}

func (v *visits) findReplicas() {
	for i, replica := range v.replicas {
		v.urls[i].Store(replica.url())
	}
}

// post gives up after patience. The answer is empty unless the status was 200 or 202.
func post(ctx context.Context, patience time.Duration, url string, body any) (answer wire.Answer, ok bool) {
	ctx, hangUp := context.WithTimeout(ctx, patience)
	defer hangUp()
	data, _ := json.Marshal(body)
	request, _ := http.NewRequestWithContext(ctx, http.MethodPost, url, bytes.NewReader(data))
	request.Header.Set("Authorization", "Bearer "+visitorToken)
	response, err := http.DefaultClient.Do(request)
	if err != nil {
		return answer, false
	}
	defer response.Body.Close()
	ok = response.StatusCode < 300 && json.NewDecoder(response.Body).Decode(&answer) == nil
	return answer, ok
}

func (v *visits) anywhere(path string) string {
	return v.urls[rand.IntN(len(v.urls))].Load().(string) + "/v1/agents/" + visitor + path
}

func (v *visits) act(c *outsideCaller) {
	ask := wire.Ask{Tool: "Pay", Args: fmt.Appendf(nil, `{"n":%d}`, c.number), ID: fmt.Sprint(c.number), Session: fmt.Sprint(c.number / int(habits) % sessions)}
	switch c.habit {
	case hangsUp:
		ask.ID = ""
		answer, _ := post(v.Ctx, 2*time.Second, v.anywhere("/asks"), ask)
		c.hear(answer)
	case dies:
		ask.Wait = "0s"
		v.insist(c, ask, func(wire.Answer) bool { return true })
		c.left.Store(true)
	case crowds:
		var crowd sync.WaitGroup
		for range 3 {
			crowd.Go(func() { v.insist(c, ask, decided) })
		}
		crowd.Wait()
	case needsNoCard:
		ask.Tool = "Read"
		v.insist(c, ask, decided)
	default:
		v.insist(c, ask, decided)
	}
}

func decided(answer wire.Answer) bool { return answer.Decision != wire.Pending }

func (v *visits) insist(c *outsideCaller, ask wire.Ask, enough func(wire.Answer) bool) {
	for patience := 100 * time.Millisecond; pause(v.Ctx, 20*time.Millisecond); patience = min(2*patience, 10*time.Second) {
		answer, ok := post(v.Ctx, patience, v.anywhere("/asks"), ask)
		if c.hear(answer); ok && enough(answer) {
			return
		}
	}
}

func (c *outsideCaller) hear(answer wire.Answer) {
	switch answer.Decision {
	case wire.Allow:
		c.allowed.Add(1)
	case wire.Deny:
		c.reason.Store(answer.Reason)
	}
}

func (v *visits) callerOf(call *record.Call) *outsideCaller {
	var args struct{ N int }
	_ = json.Unmarshal([]byte(call.Args), &args)
	return v.callers[args.N]
}

// answerCards plays the owner, who leaves alone the cards of callers that hang up, and answers those that die only afterwards.
func (v *visits) answerCards(ctx context.Context) {
	for pause(ctx, 150*time.Millisecond) {
		calls, _ := store.Read(ctx, v.App.Store, func(tx *store.Tx) (calls []*record.Call) {
			for _, card := range store.PeekAll(tx, store.Card, store.Asks(visitor).All(tx, store.Span{})) {
				calls = append(calls, store.PeekAll(tx, store.Call, card.Calls)...)
			}
			return calls
		})
		for _, call := range calls {
			c, answer := v.callerOf(call), record.Answer{ID: call.ID, Actor: record.Operator("owner"), Choice: record.Approve}
			if c.habit == hangsUp || c.habit == dies && !c.left.Load() {
				continue
			}
			if !c.approved {
				answer.Choice, answer.Reason = record.Decline, fmt.Sprintf("not number %d!", c.number)
			}
			_ = v.App.Store.Update(ctx, func(tx *store.Tx) error { // the next round tries again
				_, err := v.App.Gate.Decide(tx, answer)
				return err
			})
		}
	}
}

func (v *visits) judgeVisits() {
	for session := range sessions {
		v.await("a session to end", func() bool {
			_, ok := post(v.Ctx, time.Minute, v.anywhere(fmt.Sprintf("/sessions/%d/end", session)), wire.End{})
			return ok
		})
	}
	calls := map[*outsideCaller][]*record.Call{}
	for _, run := range rig.Read(v.Rig, func(tx *store.Tx) []string { return store.Runs(visitor).All(tx, store.Span{}) }) {
		v.Ended(run)
		for _, event := range rig.Read(v.Rig, func(tx *store.Tx) []record.Event { return tx.Ledger(run) }) {
			if event.Kind == record.EventRequested {
				call := rig.Read(v.Rig, store.Call(event.Call).OrNew)
				calls[v.callerOf(call)] = append(calls[v.callerOf(call)], call)
			}
		}
	}
	heard, lost := 0, 0
	for _, c := range v.callers {
		allowed, made := int(c.allowed.Load()), calls[c]
		reason, _ := c.reason.Load().(string)
		started := len(made) > 0 && made[0].State.Sent()
		permitted := c.habit == needsNoCard || c.approved && c.habit != hangsUp
		switch {
		case len(made) > 1 || len(made) == 0 && c.habit != hangsUp:
			v.T.Errorf("caller %d made %d calls", c.number, len(made))
		case allowed > 1 || allowed == 1 && !started || started && !permitted:
			v.T.Errorf("caller %d of habit %d got %d yeses; started is %t, and permitted %t: %s", c.number, c.habit, allowed, started, permitted, reason)
		case permitted && c.habit != dies && allowed == 0 && !strings.Contains(reason, "may have run"):
			v.T.Errorf("caller %d lost its yes, and was told %q", c.number, reason)
		case !c.approved && (c.habit == retries || c.habit == crowds) && !strings.Contains(reason, fmt.Sprintf("not number %d!", c.number)):
			v.T.Errorf("caller %d was declined, and told %q", c.number, reason)
		case started:
			heard, lost = heard+allowed, lost+1-allowed
		}
	}
	if v.T.Logf("%d callers: %d got a yes, and %d lost theirs on the way", len(v.callers), heard, lost); heard == 0 {
		v.T.Error("no caller got a yes")
	}
}

func TestAnAskWithoutAnIDDoesNotOutliveItsReplica(t *testing.T) {
	t.Parallel()
	r := rig.New(t, rig.Options{RedisURL: redistest.Real(t).URL()})
	r.Named(visitor, visitorFile)
	holder := serve(r)
	asks := holder.url() + "/v1/agents/" + visitor + "/asks"
	var calling sync.WaitGroup
	defer calling.Wait()
	calling.Go(func() { post(r.Ctx, time.Hour, asks, wire.Ask{Tool: "Pay", Args: []byte(`{"to":"nameless"}`)}) })
	calling.Go(func() { post(r.Ctx, time.Hour, asks, wire.Ask{Tool: "Pay", Args: []byte(`{"to":"named"}`), ID: "1"}) })
	gone, kept := record.FirstCall(r.Card("nameless").Value("approve")), record.FirstCall(r.Card("named").Value("approve"))
	holder.end(syscall.SIGKILL)
	serve(r)
	r.Ended(record.RunOf(gone))
	if gone, kept := rig.Read(r, store.Call(gone).OrNew), rig.Read(r, store.Call(kept).OrNew); gone.Cause != record.ByCaller || kept.State != record.Waiting {
		t.Errorf("the ask without an id is %s, and the one with an id is %s", gone.State, kept.State)
	}
}
