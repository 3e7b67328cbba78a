package loop

import (
	"net/http"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
	"github.com/assent-bot/assent/internal/store"
)

func TestSlotsFireOnceOnTwoReplicasAndSkipsAreRecorded(t *testing.T) {
	o := prepare(t, rig.Options{}, "schedule: '0 6,12 * * *'\nask_timeout: 12h")
	o.Otherwise(modelsim.Steps(rig.Step{write("a.txt")}))
	o.scheduled()
	o.Serve()
	skips := func(count int) (all []record.Skip) {
		o.Until("a skipped slot", func() bool { all = rig.Read(o.Rig, store.Skips("bea").All); return len(all) >= count })
		return all
	}
	first := o.advanceTo(6)
	card := o.Card("a.txt")
	overlapped := o.advanceTo(12)
	skips(1)
	o.Tap(card, "approve")
	o.Ended(o.nthRun(1).ID)
	o.say("pause", "bea")
	paused := o.advanceTo(6)
	skips(2)
	o.say("resume", "bea")
	second := o.advanceTo(12)
	o.nthRun(2)

	if runs := o.runs(); len(runs) != 2 || !runs[0].Slot.Equal(first) || !runs[1].Slot.Equal(second) {
		t.Errorf("the runs are %+v", runs)
	}
	want := []record.Skip{{Why: record.Overlapped, First: overlapped, Last: overlapped, Count: 1}, {Why: record.Paused, First: paused, Last: paused, Count: 1}}
	if got := skips(2); !slices.Equal(got, want) {
		t.Errorf("the skips are %+v, want %+v", got, want)
	}
}

func TestAScheduledRunResumesAfterACrashAndLaterSlotsFire(t *testing.T) {
	o := prepare(t, rig.Options{NoSlack: true, LeaseTerm: 2 * time.Second}, "schedule: '@every 1s'\n"+writesFreely)
	var steps atomic.Int32
	o.Otherwise(func(modelsim.Conversation) modelsim.Reply {
		switch steps.Add(1) {
		case 1:
			return modelsim.Reply{Calls: rig.Step{write("a.txt")}}
		case 2:
			<-o.Ctx.Done()
		}
		return modelsim.Reply{Text: "Finished."}
	})
	kill := o.spawn()
	o.Until("the second step", func() bool { return steps.Load() == 2 })
	kill()
	o.Serve()
	o.ends(o.nthRun(1).ID, record.RunDone)
	o.ends(o.nthRun(2).ID, record.RunDone)
	o.written("a.txt")
}

func TestTheOpeningMessageSetsTheScene(t *testing.T) {
	o := prepare(t, rig.Options{}, "schedule: '30 11 * * *'\ntimezone: Asia/Kolkata") // 06:00 UTC
	openings := make(chan string, 4)
	o.Otherwise(func(c modelsim.Conversation) modelsim.Reply {
		openings <- c.Opening
		return modelsim.Reply{Text: "Finished."}
	})
	o.scheduled()
	day := o.advanceTo(6).Format("Monday 2 January 2006")
	o.Ended(o.nthRun(1).ID)
	o.has(<-openings, "scheduled for "+day+", 11:30 IST (Asia/Kolkata)", "no successful run")

	o.Advance(time.Hour)
	o.Ended(o.Play("bea", func(modelsim.Conversation) modelsim.Reply {
		return modelsim.Reply{Stop: modelsim.StopRefused, Text: "No."}
	}))
	o.Ended(strings.TrimSpace(o.say("trigger", "bea", "--input", "ticket 4711")))
	o.has(<-openings, "on request", "last successful run began on "+day+", 11:30 IST", "input:\nticket 4711")

	o.Advance(23*time.Hour + 20*time.Minute)
	o.Ended(o.nthRun(4).ID)
	o.has(<-openings, "11:30 IST (Asia/Kolkata)", "starts late", "11:5")
}

func TestOwnersHearOnceADayOfAnAgentThatFailsEveryTime(t *testing.T) {
	o := prepare(t, rig.Options{}, "schedule: '0 1-23 * * *'\nreport: problems")
	o.Otherwise(func(modelsim.Conversation) modelsim.Reply { return modelsim.Reply{Status: http.StatusUnauthorized} })
	o.scheduled()
	slot := func(hour, nth int, state record.RunState) string {
		o.advanceTo(hour)
		return o.ends(o.nthRun(nth).ID, state).ID
	}
	for hour := 1; hour <= 23; hour++ {
		slot(hour, hour, record.RunFailed)
	}
	o.flushed()
	if told := o.count("FAILED"); told != 1 {
		t.Errorf("the owners were told %d times", told)
	}
	o.has(o.closing(slot(2, 24, record.RunFailed)).Shown(), "Failures in a row: 24", "<@"+rig.Owner+">")
	o.Otherwise(modelsim.Steps())
	o.has(o.closing(slot(3, 25, record.RunDone)).Shown(), "has finished")
}
