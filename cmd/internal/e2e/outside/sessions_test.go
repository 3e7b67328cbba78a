package outside

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"strings"
	"testing"
	"time"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/outside/wire"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

func (s site) hasClosing(run string) bool {
	s.T.Helper()
	s.Until("messages to be posted", func() bool {
		return rig.Read(s.Rig, func(tx *store.Tx) int { return tx.Backlog(record.Posts) }) == 0
	})
	return rig.Read(s.Rig, store.Message(record.ClosingSubject.Message(run)).Exists)
}

func TestAnAskWithoutASessionEndsWithItsDecision(t *testing.T) {
	s := serve(t, "max_live_runs: 1")
	yes := s.gets(wire.Allow, wire.Ask{Tool: "Read"})
	s.Ended(yes.Run)
	s.reaches(yes.Call, record.Unreported)
	s.expect(http.StatusConflict, http.MethodPost, "/calls/"+yes.Call+"/result", `{"ok":true}`)

	ask := wire.Ask{Tool: "deploy", ID: "1", Wait: "0s"}
	pending := s.gets(wire.Pending, ask)
	s.expect(http.StatusTooManyRequests, http.MethodPost, "/asks", wire.Ask{Tool: "Read"})
	s.answers(pending.Call, record.Answer{Choice: record.Decline, Reason: "not today"})
	s.Ended(pending.Run)
	s.mentions(s.gets(wire.Deny, ask).Reason, "not today")
	if s.hasClosing(yes.Run) || s.hasClosing(pending.Run) {
		t.Error("the owners got a closing message")
	}
}

func TestAnUnreportedOutcomeIsNoUnknownOne(t *testing.T) {
	s := serve(t, "tools: {Wipe: {reversibility: irreversible}}\nrules: [{tool: '*', action: allow}]")
	first := s.gets(wire.Allow, asking("", "Write", `{"path":"a"}`))
	s.gets(wire.Allow, asking("", "Write", `{"path":"a"}`))
	s.gets(wire.Allow, asking("", "Wipe", `{}`))
	s.gets(wire.Allow, asking("", "Write", `{"path":"b"}`))
	open := s.gets(wire.Pending, asking("", "Wipe", `{}`)) // the same irreversible call again
	s.Ended(s.endsJob())
	s.reaches(first.Call, record.Unreported)
	s.reaches(open.Call, record.Cancelled)
	if s.hasClosing(first.Run) {
		t.Error("the owners got a closing message")
	}
}

func TestAResultIsFoundByItsToolAndArguments(t *testing.T) {
	s := serve(t, "")
	a, b := s.gets(wire.Allow, asking("", "Read", `{"path":"a","from":1}`)), s.gets(wire.Allow, asking("", "Read", `{"path":"b"}`))
	const result = `{"tool":"Read","args":{"from":1,"path":"a"},"ok":true,"text":"it says ` + token + `"}`
	s.mentions(s.expect(http.StatusOK, http.MethodPost, "/sessions/job/result", result), a.Call)
	s.expect(http.StatusNotFound, http.MethodPost, "/sessions/job/result", result)
	s.mentions(s.expect(http.StatusOK, http.MethodPost, "/calls/"+a.Call+"/result", `{"ok":false}`), `"done"`)
	s.reaches(b.Call, record.Started)
	if kept := rig.Read(s.Rig, store.Outputs(a.Run).All)[a.Call].Text; !strings.HasPrefix(kept, "it says ") || strings.Contains(kept, token) {
		t.Errorf("the result is kept as %q", kept)
	}
}

func TestAReportOrAProblemGetsAClosingMessage(t *testing.T) {
	s := serve(t, "rules: [{tool: Read, action: allow}, {tool: Drop, action: block}]")
	first := s.gets(wire.Allow, asking("", "Read", `{}`)).Run
	s.expect(http.StatusOK, http.MethodPost, "/sessions/job/end", wire.End{Report: "Deployed version 7."})
	s.Showing("Deployed version 7.")
	if run := s.endsJob(); run != "" {
		t.Errorf("ending it again ended %s", run)
	}
	second := s.gets(wire.Deny, asking("", "Drop", `{}`)).Run
	if s.Ended(s.endsJob()); second == first || !s.hasClosing(second) {
		t.Errorf("run %s followed %s, or its blocked call was not reported", second, first)
	}
}

func TestASessionEndsAfterAnIdleHourButNotWhileAnAskWaits(t *testing.T) {
	s := serve(t, "ask_timeout: 4h")
	idle, busy := asking("", "Read", `{}`), asking("1", "Mail", `{}`)
	idle.Session = "idle"
	yes, waiting := s.gets(wire.Allow, idle), s.gets(wire.Pending, busy)
	s.Advance(55 * time.Minute)
	if again := s.gets(wire.Allow, idle); again.Run != yes.Run {
		t.Fatal("the session ended early")
	}
	s.Advance(61 * time.Minute)
	s.Ended(yes.Run)
	s.approves(waiting.Call)
	s.gets(wire.Allow, busy)
	s.Advance(61 * time.Minute)
	s.Ended(waiting.Run)
}

func TestAStopBindsTheSessionUntilItEnds(t *testing.T) {
	s := serve(t, "")
	read := asking("", "Read", `{}`)
	run := s.gets(wire.Allow, read).Run
	got := s.waits(s.Ctx, patiently(asking("", "Mail", `{"to":"ana"}`)))
	s.Card("ana")
	if _, errs, code := s.CLI("stop", run); code != 0 {
		t.Fatal(errs)
	}
	s.mentions(s.answerOf(<-got, wire.Deny).Reason, "stopped")
	if ended := s.Ended(run); ended.State != record.RunStopped {
		t.Errorf("the run is %s", ended.State)
	}
	for range 3 {
		s.mentions(s.gets(wire.Deny, read).Reason, "stopped")
		s.Advance(40 * time.Minute)
	}
	s.endsJob()
	s.gets(wire.Allow, read)
}

func TestAPausedAgentBeginsNoSession(t *testing.T) {
	s := serve(t, "")
	s.gets(wire.Allow, asking("", "Read", `{}`))
	s.CLI("pause", "bea")
	s.gets(wire.Allow, asking("", "Read", `{}`))
	s.mentions(s.gets(wire.Deny, wire.Ask{Tool: "Read", Session: "new"}).Reason, "paused")
	s.mentions(s.expect(http.StatusOK, http.MethodGet, "", ""), `"paused":true`)
}

func TestAssentDoesNotStartAnOutsideAgent(t *testing.T) {
	s := serve(t, "")
	for _, command := range []string{"trigger", "run"} {
		if _, errs, code := s.CLI(command, "bea"); code != 1 || !strings.Contains(errs, "outside agent") {
			t.Errorf("%s exits %d: %s", command, code, errs)
		}
	}
	s.mentions(s.expect(http.StatusConflict, http.MethodPost, "/runs", ""), "outside agent")
}

func TestALongSessionKeepsLittleAndEndsWhole(t *testing.T) {
	s := serve(t, "")
	var run string
	size := func(calls int) int {
		for i := range calls {
			run = s.gets(wire.Allow, asking("", "Read", fmt.Sprintf(`{"line":%d}`, i))).Run
		}
		kept, _ := json.Marshal([]any{rig.Read(s.Rig, store.Run(run).Peek), rig.Read(s.Rig, store.Memory(run).Peek)})
		return len(kept)
	}
	if early, late := size(20), size(520); late > early+40 {
		t.Errorf("what each call rewrites grew from %d to %d bytes", early, late)
	}
	s.Ended(s.endsJob())
}

func TestACallersNamesStayOutOfKeysAndRetentionTakesItsRun(t *testing.T) {
	address := redistest.Real(t).URL()
	s := serveWith(t, rig.Options{RedisURL: address}, "")
	const name = "stranger/../{x}:* <!channel>"
	ask := wire.Ask{Tool: "Mail", Session: name, ID: name, Client: name, Wait: "0s"}
	pending := s.gets(wire.Pending, ask)
	s.Card("Mail")
	s.approves(pending.Call)
	s.gets(wire.Allow, ask)
	s.mentions(s.expect(http.StatusOK, http.MethodPost, "/sessions/"+url.PathEscape(name)+"/end", ""), pending.Run)
	s.Ended(pending.Run)
	s.Advance(s.App.Settings.Retention + time.Hour)
	s.Until("the timers and messages", func() bool {
		return rig.Read(s.Rig, func(tx *store.Tx) int { return tx.Backlog(record.Queues...) }) == 0
	})
	s.replica.Stop()
	s.Must(s.App.Runner.Trim(s.Ctx))

	options, err := redis.ParseURL(address)
	s.Must(err)
	client := redis.NewClient(options)
	defer client.Close()
	for _, key := range client.Keys(s.Ctx, "*").Val() {
		if strings.Contains(key, "stranger") || strings.Contains(key, pending.Run) {
			t.Errorf("Redis has the key %q", key)
		}
	}
	if strings.Contains(s.Log(), "stranger") {
		t.Error("the log has the caller's names")
	}
}

func TestASessionThatIsNeverIdleKeepsItsDeclinesAndNotItsPast(t *testing.T) {
	s := serveWith(t, rig.Options{NoSlack: true, Settings: "retention: 2h"}, "max_live_runs: 1")
	s.CLI("notes", "add", "bea", "mind the gap")
	push := wire.Ask{Tool: "Push", Session: "bot", Wait: "0s"}
	first := s.gets(wire.Pending, push)
	s.answers(first.Call, record.Answer{Choice: record.Decline, Reason: "never on main"})
	runs, told := map[string]bool{}, ""
	for range 35 {
		s.Advance(50 * time.Minute)
		read := s.gets(wire.Allow, wire.Ask{Tool: "Read", Session: "bot"})
		runs[read.Run], told = true, told+strings.Join(read.Notes, "")
	}
	if times := strings.Count(told, "mind the gap"); times != 1 {
		t.Errorf("the note was told %d times", times)
	}
	s.Must(s.App.Runner.Trim(s.Ctx))
	if len(runs) != 2 || rig.Read(s.Rig, store.Call(first.Call).Get) != nil {
		t.Errorf("29 hours on, the session has had the runs %v, or its first call is still kept", runs)
	}
	s.mentions(s.gets(wire.Deny, push).Reason, "never on main")
}

func TestTheFullLogHasEveryYesAndNoResultOfACallThatWasNotSent(t *testing.T) {
	s := serve(t, "rules:\n  - {tool: Pay, action: always_ask, approvals: 2}")
	push := s.gets(wire.Pending, asking("1", "Push", `{}`))
	s.answers(push.Call, record.Answer{Choice: record.Decline, Reason: "not on Friday"})
	pay := s.gets(wire.Pending, asking("2", "Pay", `{}`))
	card := s.Card("Pay")
	for _, owner := range []string{rig.Owner, rig.Second} {
		s.Must(s.Slack.As(owner).Tap(s.Ctx, card, "approve"))
	}
	s.reaches(pay.Call, record.Ready)
	story, _, _ := s.CLI("log", push.Run, "--full")
	if s.mentions(story, "Their reason: not on Friday", "Agreed: ", rig.Owner, rig.Second); strings.Contains(story, "It returned") {
		t.Errorf("no call was sent, but the log says:\n%s", story)
	}
}
