package outside

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/outside/wire"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/redisserver"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/redistest"
	"github.com/assent-bot/assent/internal/view"
)

// asking is an ask in the session job that answers at once.
func asking(id, tool, args string) wire.Ask {
	return wire.Ask{Session: "job", ID: id, Tool: tool, Args: json.RawMessage(args), Wait: "0s"}
}

func patiently(ask wire.Ask) wire.Ask {
	ask.Wait = ""
	return ask
}

func (s site) commit(change func(*store.Tx) error) {
	s.T.Helper()
	s.Must(s.App.Store.Update(s.Ctx, change))
}

// answers gives an owner's answer to a call.
func (s site) answers(call string, answer record.Answer) {
	s.T.Helper()
	answer.ID, answer.Actor = call, record.Operator("test")
	s.commit(func(tx *store.Tx) error {
		_, err := s.App.Gate.Decide(tx, answer)
		return err
	})
}

func (s site) approves(call string) {
	s.T.Helper()
	s.answers(call, record.Answer{Choice: record.Approve})
}

func (s site) endsJob() string {
	s.T.Helper()
	var ended wire.Ended
	s.Must(json.Unmarshal([]byte(s.expect(http.StatusOK, http.MethodPost, "/sessions/job/end", "")), &ended))
	return ended.Run
}

// callOn is the call that a card with this text asks about.
func (s site) callOn(showing string) string {
	s.T.Helper()
	return record.FirstCall(s.Card(showing).Value("approve"))
}

func TestRulesAnswerAnAskWithoutACard(t *testing.T) {
	s := serve(t, "rules:\n  - {tool: Read, action: allow}\n  - {tool: Drop, action: block, reason: never that}")
	const args = `{"path":"<a&b>","line":9007199254740993}`
	yes := s.answerOf(s.send(http.MethodPost, "/asks", `{"tool":"Read","session":"job","args":`+args+`}`), wire.Allow)
	if string(yes.Args) != args || yes.Edited {
		t.Errorf("the yes is %+v", yes)
	}
	s.mentions(s.gets(wire.Deny, asking("", "Drop", `{}`)).Reason, "NOT RUN", "never that")
	s.mentions(s.gets(wire.Deny, asking("", "Read", `{"path":"a","path":"b"}`)).Reason, "NOT RUN", "path")
	s.mentions(s.expect(http.StatusOK, http.MethodPost, "/calls/"+yes.Call+"/result", `{"ok":true,"text":"hello"}`), `"done"`)
	if run := s.Ended(s.endsJob()); run.ID != yes.Run || run.State != record.RunDone || view.RunOf(run).Calls != 3 {
		t.Errorf("the run is %+v", run)
	}
}

func TestEachWaitingCallerHearsItsOwnAnswerOnAnyReplica(t *testing.T) {
	s := serve(t, "")
	other := s.at(s.Serve())
	ana := s.waits(s.Ctx, patiently(asking("", "Mail", `{"to":"ana"}`)))
	bo := other.waits(s.Ctx, patiently(asking("", "Mail", `{"to":"bo@b.example"}`)))
	const reason = "not \"Bo\",\nplease é"
	s.Decline(s.Card("bo@b.example"), reason)
	s.mentions(s.answerOf(<-bo, wire.Deny).Reason, reason)
	s.mentions(s.gets(wire.Deny, asking("", "Mail", `{"to": "bo@b.example"}`)).Reason, "earlier", reason)
	s.Tap(s.Card("ana"), "approve")
	s.answerOf(<-ana, wire.Allow)
	s.Ended(s.endsJob())
}

func TestAYesIsHandedOutOnceAcrossReplicasAndRestarts(t *testing.T) {
	s := serve(t, "")
	pay := asking("call_1", "Pay", `{"amount":5}`)
	call := s.gets(wire.Pending, pay).Call
	if again := s.gets(wire.Pending, asking("call_1", "Pay", `{ "amount": 5.0 }`)); again.Call != call {
		t.Errorf("the same ask became %s and %s", call, again.Call)
	}
	moved := pay
	moved.Folder = "/srv"
	for _, changed := range []wire.Ask{asking("call_1", "Pay", `{"amount":6}`), asking("call_1", "Refund", `{"amount":5}`), moved} {
		s.expect(http.StatusConflict, http.MethodPost, "/asks", changed)
	}
	s.replica.Stop()
	s.Must(s.Slack.AwaitConnections(s.Ctx, 0))
	s.approves(call)
	s.reaches(call, record.Ready) // nobody waits, so it does not start

	sites := []site{s.at(s.Serve()), s.at(s.Serve())}
	var takers []<-chan response
	for i := range 12 {
		takers = append(takers, sites[i%2].waits(s.Ctx, patiently(pay)))
	}
	allowed := 0
	for _, taker := range takers {
		if got := <-taker; strings.Contains(got.body, `"allow"`) {
			allowed++
		} else {
			s.mentions(s.answerOf(got, wire.Deny).Reason, "may have run")
		}
	}
	if allowed != 1 {
		t.Errorf("the yes was handed out %d times", allowed)
	}
	s.Ended(sites[0].endsJob())
	s.mentions(sites[1].gets(wire.Deny, pay).Reason, "may have run")
}

func TestHangingUpWithdrawsOnlyAnAskWithoutAnID(t *testing.T) {
	s := serve(t, "")
	ctx, hangUp := context.WithCancel(s.Ctx)
	named := patiently(asking("call_1", "Mail", `{"to":"named"}`))
	first, second := s.waits(ctx, named), s.waits(ctx, patiently(asking("", "Mail", `{"to":"nameless"}`)))
	kept, stale := s.callOn("named"), s.Card("nameless")
	hangUp()
	<-first
	<-second
	gone := s.reaches(record.FirstCall(stale.Value("approve")), record.Cancelled)
	s.Tap(stale, "approve")
	s.approves(kept)
	s.gets(wire.Allow, named)
	s.Ended(s.endsJob())
	if call := s.reaches(gone.ID, record.Cancelled); call.Cause != record.ByCaller {
		t.Errorf("its cause is %q", call.Cause)
	}
}

func TestAPendingAskIsPickedUpOrWithdrawnByItsCall(t *testing.T) {
	s := serve(t, "")
	wanted, unwanted := s.gets(wire.Pending, asking("", "Mail", `{"to":"a"}`)).Call, s.gets(wire.Pending, asking("", "Mail", `{"to":"b"}`)).Call
	s.answerOf(s.send(http.MethodPost, "/calls/"+wanted+"/wait", `{"wait":"1ms"}`), wire.Pending)
	s.approves(wanted)
	s.approves(unwanted)
	s.answerOf(s.send(http.MethodPost, "/calls/"+wanted+"/wait", ""), wire.Allow)
	s.expect(http.StatusConflict, http.MethodDelete, "/calls/"+wanted, "")
	for range 2 {
		s.answerOf(s.send(http.MethodDelete, "/calls/"+unwanted, ""), wire.Deny)
	}
	s.answerOf(s.send(http.MethodPost, "/calls/"+unwanted+"/wait", ""), wire.Deny)
	s.expect(http.StatusConflict, http.MethodPost, "/calls/"+unwanted+"/result", `{"ok":true}`)
}

func TestAnOwnersEditReachesTheCaller(t *testing.T) {
	s := serve(t, "")
	ask := patiently(asking("call_1", "Bash", `{"command":"git push origin main"}`))
	ask.Folder = "/srv/app"
	got, call := s.waits(s.Ctx, ask), s.callOn("git push")
	s.commit(func(tx *store.Tx) error {
		return s.App.Gate.Edit(tx, call, record.Operator("test"), map[string]string{"command": "git push origin fix"})
	})
	if yes := s.answerOf(<-got, wire.Allow); string(yes.Args) != `{"command":"git push origin fix"}` || !yes.Edited || yes.Call != call {
		t.Errorf("the yes is %+v with %s", yes, yes.Args)
	}
	s.gets(wire.Deny, ask)
	s.expect(http.StatusOK, http.MethodPost, "/sessions/job/result", `{"id":"call_1","ok":false,"text":"rejected"}`)
	if edit := s.reaches(record.EditID(call), record.Failed); edit.Folder != ask.Folder {
		t.Errorf("the edit's folder is %q", edit.Folder)
	}
	s.Ended(s.endsJob())
}

func TestSilenceIsANoAndAYesThatNobodyFetchesLapses(t *testing.T) {
	s := serve(t, "ask_timeout: 10m")
	unfetched := asking("call_1", "Mail", `{"to":"unfetched"}`)
	call := s.gets(wire.Pending, unfetched).Call
	s.approves(call)
	got := s.waits(s.Ctx, patiently(asking("", "Mail", `{"to":"ignored"}`)))
	s.Card("ignored")
	s.Advance(11 * time.Minute)
	s.mentions(s.answerOf(<-got, wire.Deny).Reason, "expired")
	s.reaches(call, record.Cancelled)
	s.mentions(s.gets(wire.Deny, unfetched).Reason, "lapsed")
}

func TestAYesIsJudgedAgainWhenItIsFetched(t *testing.T) {
	s := serve(t, "")
	ask := asking("call_1", "Mail", `{}`)
	s.approves(s.gets(wire.Pending, ask).Call)
	s.Write("bea", "owners: [")
	s.expect(http.StatusServiceUnavailable, http.MethodPost, "/asks", ask)
	s.expect(http.StatusServiceUnavailable, http.MethodPost, "/asks", asking("", "Read", `{}`))
	s.outsideAgent("bea", token, "rules: [{tool: Mail, action: block}]")
	s.mentions(s.gets(wire.Deny, ask).Reason, "blocks")
}

func TestTheFolderIsPartOfACall(t *testing.T) {
	s := serve(t, "")
	in := func(folder, id string) wire.Ask {
		ask := asking(id, "Bash", `{"command":"make clean"}`)
		ask.Folder = folder
		return ask
	}
	s.answers(s.gets(wire.Pending, in("/a", "1")).Call, record.Answer{Choice: record.Decline})
	s.gets(wire.Deny, in("/a", "2"))
	s.answers(s.gets(wire.Pending, in("/b", "3")).Call, record.Answer{Choice: record.ApproveGrant})
	s.gets(wire.Allow, in("/b", "4"))
	s.gets(wire.Pending, in("/c", "5"))
}

func TestAStepsOtherAsksGoOutWithTheFirstAndSpendNoYes(t *testing.T) {
	s := serve(t, "")
	other := func(id string) wire.Other {
		return wire.Other{ID: id, Tool: "Mail", Args: json.RawMessage(`{"to":"` + id + `"}`)}
	}
	own := func(id string) wire.Ask { return asking(id, "Mail", string(other(id).Args)) }
	first := own("first")
	first.Others = []wire.Other{other("approved"), other("changed"), other("approved"), {ID: "read", Tool: "Read"}, {ID: "bad", Tool: "office.send"}}
	call := s.gets(wire.Pending, first).Call
	approved, changed := s.callOn("approved"), s.callOn("changed")
	if record.StepOf(approved) != record.StepOf(call) || record.StepOf(changed) != record.StepOf(call) {
		t.Errorf("%s, %s and %s are not one step", call, approved, changed)
	}
	first.Others = append(first.Others, other("refused")) // the client has since seen more of the step
	s.gets(wire.Pending, first)
	s.answers(s.callOn("refused"), record.Answer{Choice: record.Decline, Reason: "not them"})
	s.approves(approved)
	s.approves(changed)

	if yes := s.gets(wire.Allow, own("approved")); yes.Call != approved {
		t.Errorf("it was judged again, as %s", yes.Call)
	}
	s.gets(wire.Allow, asking("read", "Read", `{}`))
	s.gets(wire.Pending, asking("changed", "Mail", `{"to":"someone else"}`))
	s.reaches(changed, record.Cancelled)
	s.expect(http.StatusConflict, http.MethodPost, "/asks", own("changed"))
	s.mentions(s.gets(wire.Deny, asking("refused", "Mail", `{"to":"refused","cc":""}`)).Reason, "not them")
	if run := s.Ended(s.endsJob()); view.RunOf(run).Calls != 6 {
		t.Errorf("the run has %d calls", view.RunOf(run).Calls)
	}
}

func TestOwnersWordsReachASessionOnce(t *testing.T) {
	s := serve(t, "")
	heard, unheard := asking("1", "Mail", `{"to":"a"}`), asking("2", "Mail", `{"to":"b"}`)
	s.answers(s.gets(wire.Pending, heard).Call, record.Answer{Choice: record.Decline, Reason: "never on Fridays", Remember: true})
	s.answers(s.gets(wire.Pending, unheard).Call, record.Answer{Choice: record.Decline, Reason: "b has left"})
	if no := s.gets(wire.Deny, heard); len(no.Notes) > 0 {
		t.Errorf("beside its own reason it got %q", no.Notes)
	}
	s.Ended(s.endsJob())

	notes := s.gets(wire.Allow, asking("", "Read", `{}`)).Notes
	if s.mentions(strings.Join(notes, "\n"), "never on Fridays", "b has left"); len(notes) != 2 {
		t.Errorf("the next session got %q", notes)
	}
	if again := s.gets(wire.Allow, asking("", "Read", `{}`)).Notes; len(again) > 0 {
		t.Errorf("it was told again: %q", again)
	}
}

func TestACallersToolIsNeverPreviewedOrOfferedForRevert(t *testing.T) {
	s := serve(t, `tools:
  Move: {undo: {tool: office.search, args: {query: back}}, preview: {tool: office.search, args: {query: look}}}
rules: [{tool: Move, action: notify}]`)
	s.gets(wire.Pending, asking("", "Move", `{"to":"attic"}`))
	if s.Card("attic"); len(s.Calls("")) > 0 {
		t.Errorf("the server got %v", s.Calls(""))
	}
}

func TestAStoppingReplicaAnswersThoseWhoWait(t *testing.T) {
	s := serve(t, "")
	ask := patiently(asking("call_1", "Mail", `{"to":"named"}`))
	named, nameless := s.waits(s.Ctx, ask), s.waits(s.Ctx, patiently(asking("", "Mail", `{"to":"nameless"}`)))
	kept, gone := s.callOn("named"), s.callOn("nameless")
	s.replica.Stop()
	s.Must(s.Slack.AwaitConnections(s.Ctx, 0))
	s.answerOf(<-named, wire.Pending)
	s.mentions(s.answerOf(<-nameless, wire.Deny).Reason, "withdrawn")
	s.reaches(gone, record.Cancelled)
	s.approves(kept)
	s.at(s.Serve()).gets(wire.Allow, ask)
}

func TestCallersWaitThroughAnOutageOfRedis(t *testing.T) {
	redis := redistest.Real(t)
	s := serveWith(t, rig.Options{RedisURL: redis.URL()}, "")
	var waiting []<-chan response
	var calls []string
	for i := range 3 {
		to := fmt.Sprint("person-", i)
		waiting, calls = append(waiting, s.waits(s.Ctx, patiently(asking("", "Mail", `{"to":"`+to+`"}`)))), append(calls, s.callOn(to))
	}
	redis.Kill()
	s.Must(redis.Restart(s.Ctx))
	for i, call := range calls {
		s.approves(call)
		s.answerOf(<-waiting[i], wire.Allow)
	}
}

func TestLeavingOutAnAmountPassesNoGuardOnIt(t *testing.T) {
	s := serveWith(t, rig.Options{Settings: "rules:\n  - {tool: '*payout', when: {amount: {min: 500}}, action: block}\n"}, `rules:
  - {tool: Pay, when: {amount: {min: 500}}, action: block}
  - {tool: "*", when: {size: {min: 500}}, action: block}
  - {tool: "*", action: allow}`)
	for tool, want := range map[string]wire.Decision{"Pay": wire.Deny, "bank.payout": wire.Deny, "payout": wire.Deny, "Look": wire.Allow} {
		s.gets(want, wire.Ask{Tool: tool, Args: json.RawMessage(`{"order":"1"}`)})
		s.gets(wire.Allow, wire.Ask{Tool: tool, Args: json.RawMessage(`{"order":"1","amount":5}`)})
	}
}

func TestAYesThatNoReplicaConfirmedIsNotSpent(t *testing.T) {
	t.Parallel()
	master := redistest.Real(t)
	replica, err := redisserver.Start(t.Context(), redisserver.Options{Dir: t.TempDir(), Config: []string{"replicaof " + strings.Replace(master.Addr(), ":", " ", 1)}})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = replica.Close() })
	s := site{Rig: rig.New(t, rig.Options{RedisURL: master.URL(), NoSlack: true})}
	admin := redis.NewClient(&redis.Options{Addr: master.Addr()})
	defer admin.Close()
	s.Until("the replica", func() bool { return strings.Contains(admin.Info(s.Ctx, "replication").Val(), "state=online") })
	s.outsideAgent("bea", token, "")
	s.replica = s.Serve()
	for _, session := range []string{"job", ""} {
		ask := wire.Ask{Tool: "Read", ID: "1", Session: session, Wait: "0s"}
		s.Must(admin.Do(s.Ctx, "ACL", "SETUSER", "default", "-wait").Err())
		s.expect(http.StatusServiceUnavailable, http.MethodPost, "/asks", ask)
		s.Must(admin.Do(s.Ctx, "ACL", "SETUSER", "default", "+wait").Err())
		var again response
		s.Until("a start to be confirmed", func() bool {
			again = s.send(http.MethodPost, "/asks", ask)
			return again.status != http.StatusServiceUnavailable
		})
		s.answerOf(again, wire.Allow)
	}
}
