package faults

import (
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	slacksim "github.com/assent-bot/assent/internal/sim/slack"
	toolsim "github.com/assent-bot/assent/internal/sim/tool"
	"github.com/assent-bot/assent/internal/store"
)

func exists(r *rig.Rig, name string) bool {
	_, err := os.Stat(filepath.Join(r.Files, name))
	return err == nil
}

// awaitMessages waits until no message is marked as out of date.
func (h *harness) awaitMessages() {
	client := redis.NewClient(&redis.Options{Addr: h.redis.Addr()})
	defer client.Close()
	h.await("every message to be drawn", func() bool {
		marked, err := client.HLen(h.Ctx, "{"+h.App.Settings.Redis.Namespace+"}:marks").Result()
		return err == nil && marked == 0
	})
}

// tapStrays approves each copy of a card whose address Assent never learned, which is the only way for it to find out.
func (h *harness) tapStrays(o *owners) {
	for _, call := range h.calls {
		for _, card := range o.cards(call) {
			known := rig.Read(h.Rig, store.Message(record.CardSubject.Message(card.Value("approve"))).OrNew)
			if slices.ContainsFunc(known.Places, record.Place{Channel: card.Channel, TS: card.TS}.Same) {
				continue
			}
			h.tally.add("stray cards, true once tapped", 1)
			_ = h.Slack.As(rig.Owner).Tap(h.Ctx, card, "approve") // a late acknowledgement does no harm
			h.await("a stray card to close", func() bool { return !h.Slack.Current(card).Has("approve") })
		}
	}
	h.awaitMessages()
}

// evidence is all that is known of one call.
type evidence struct {
	*planned
	ran    []toolsim.Call
	file   bool
	stored *record.Call
	told   string
	cards  []slacksim.Message
}

func (h *harness) judge(o *owners) {
	ran := map[string][]toolsim.Call{}
	for _, call := range h.Calls("") {
		mark := markPattern.FindString(string(call.Args))
		if ran[mark] = append(ran[mark], call); h.calls[mark] == nil {
			h.T.Errorf("the tool got a call that no model made: %s %s", call.Tool, call.Args)
		}
		h.tally.addIf(toolDeaths, call.Tool == "crash")
	}
	var channel strings.Builder
	for _, message := range h.Slack.Messages() {
		channel.WriteString(message.Shown())
	}
	for _, run := range h.runs {
		if ended := h.Ended(run.id); ended.State != record.RunDone || !strings.Contains(channel.String(), run.farewell) {
			h.T.Errorf("run %s is %s (%s), or its owners were not told", run.id, ended.State, ended.Why)
			continue
		}
		results := h.Heard(run.id).Results
		for step, calls := range run.steps {
			for i, call := range calls {
				e := evidence{planned: call, ran: ran[call.mark], file: exists(h.Rig, call.mark), told: results[step][i].Text, cards: o.cards(call)}
				e.stored = rig.Read(h.Rig, store.Call(record.CallID(run.id, step+1, i+1)).OrNew)
				h.judgeCall(o, e)
			}
		}
	}
	for _, job := range rig.Read(h.Rig, store.SetAside.All) {
		h.T.Errorf("a job was set aside: %+v", job)
	}
}

func (h *harness) judgeCall(o *owners, e evidence) {
	h.tally.add(callsThat(e.stored.State), 1)
	h.tally.addIf(grantUses, len(e.ran) == 1 && e.fate == granted && len(e.cards) == 0)
	breaches := []string{e.breach(o), e.loss()}
	for _, card := range e.cards {
		if shown := h.Slack.Current(card); !e.trueTo(o, shown) {
			breaches = append(breaches, "has a card that is not true:\n"+shown.Shown())
		}
	}
	for _, breach := range breaches {
		if breach != "" {
			h.T.Errorf("%s (%s, fate %d, %s %q, run %d times) %s", e.mark, e.stored.ID, e.fate, e.stored.State, e.stored.Why, len(e.ran), breach)
		}
	}
}

// breach says how the tool's record departs from what was permitted, or from what Assent says of it.
func (e evidence) breach(o *owners) string {
	yesAt, yes := o.firstYes(e.planned)
	switch {
	case len(e.ran) > 1:
		return "ran twice"
	case len(e.ran) == 0 && (e.stored.State == record.Done || e.file && e.fate != slow):
		return "had an effect that the tool has no record of"
	case len(e.ran) == 0:
		return ""
	case !e.fate.needsNoAnswer() && (!yes || e.ran[0].At.Before(yesAt)):
		return "ran without permission"
	case string(e.ran[0].Args) != e.Args:
		return "ran with the arguments " + string(e.ran[0].Args)
	case !e.stored.State.Sent():
		return "ran, and is recorded as not sent"
	}
	return ""
}

// loss says how an ask, or its answer, went missing.
func (e evidence) loss() string {
	state, decision := e.stored.State, e.stored.Decision
	lapsed := state == record.Cancelled && e.stored.Agent == hasty // its permissions are as brief as its asks
	letThrough := state == record.Done || state == record.Unknown || e.neverLeft() || lapsed
	var right bool
	switch e.fate {
	case blocked:
		right = state == record.Refused
	case ignored:
		right = state == record.Expired
	case lastMoment:
		right = letThrough || state == record.Expired
	case declined, intruded:
		right = state == record.Declined
	case contested:
		right = letThrough || state == record.Declined
	default:
		right = letThrough
	}
	switch {
	case !right:
		return "did not end as its owners or its rule decided"
	case state == record.Declined && decision.Reason != "" && !strings.Contains(e.told, e.reason()):
		return "was declined, and the model was told " + e.told
	}
	return ""
}

// neverLeft reports a call whose server died between its start and its sending, and which says so.
func (e evidence) neverLeft() bool {
	return e.stored.State == record.Failed && len(e.ran) == 0 && strings.Contains(e.told, "not sent")
}

// trueTo holds each claim on a card against the owners' acts and the tool's record.
func (e evidence) trueTo(o *owners, card slacksim.Message) bool {
	_, saidYes := o.saidYes[e.mark]
	_, saidNo := o.saidNo[e.mark]
	says := func(words string) bool { return strings.Contains(card.Shown(), words) }
	switch {
	case card.Has("approve") || says(rig.Stranger) || says("Approved") && !saidYes:
		return false
	case says("Declined"):
		return saidNo && len(e.ran) == 0 && e.stored.State == record.Declined
	case says("It did not run"):
		return len(e.ran) == 0 && !e.stored.State.Sent()
	case says("FAILED"):
		return says("not sent") && e.neverLeft()
	case says("It ran"):
		return len(e.ran) == 1 && (e.file || e.fate == granted)
	}
	return says("OUTCOME IS UNKNOWN") && e.stored.State == record.Unknown
}
