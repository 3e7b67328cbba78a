package scheduler

import (
	"context"
	"errors"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/testkit/redistest"
)

// world is a Redis, a folder of agents and a clock that the test sets.
type world struct {
	*testing.T
	url      string
	settings *config.Settings
	catalog  *config.Catalog
	store    *store.Store
	ahead    atomic.Int64
	refusals sync.Map // agent name to the error that beginning its run ends in
}

// newWorld has the agent bea, and starts at a time in UTC.
func newWorld(t *testing.T, keys, start string) *world {
	t.Parallel()
	w := &world{T: t, url: redistest.URL(t), settings: config.DefaultSettings(t.TempDir())}
	w.must(os.MkdirAll(w.settings.AgentsDir, 0o755))
	w.catalog, w.store = config.OpenCatalog(w.settings), w.connect()
	w.write("bea", keys)
	w.set(start)
	return w
}

func (w *world) must(err error) {
	w.Helper()
	if err != nil {
		w.Fatal(err)
	}
}

func (w *world) write(name, keys string) {
	w.Helper()
	text := "model: ollama/any\nprompt: Work.\nowners: [U0OWNER]\n" + keys + "\n"
	draft := filepath.Join(w.settings.Dir, "draft")
	w.must(os.WriteFile(draft, []byte(text), 0o644))
	w.must(os.Rename(draft, filepath.Join(w.settings.AgentsDir, name+".yaml")))
	w.catalog.Reload()
	_, err := w.catalog.Agent(name)
	w.must(err)
}

func (w *world) connect() *store.Store {
	s, err := store.Open(w.Context(), config.Redis{URL: w.url, Namespace: "test"},
		store.Options{Ahead: func() time.Duration { return time.Duration(w.ahead.Load()) }})
	w.must(err)
	w.Cleanup(func() { _ = s.Close() })
	return s
}

func (w *world) set(moment string) {
	at, err := time.Parse(time.DateTime, moment)
	w.must(err)
	w.ahead.Store(int64(time.Until(at)))
}

// replica is a scheduler that has just started, and has had its first look.
func (w *world) replica() *Scheduler {
	s := New(w.connect(), w.catalog, w.begin, slog.New(slog.DiscardHandler))
	s.tick(w.Context())
	return s
}

func (w *world) begin(tx *store.Tx, run *record.Run) error {
	if err, refused := w.refusals.Load(run.Agent); refused {
		return err.(error)
	}
	run.ID = record.NewID()
	store.Run(run.ID).Put(tx, run)
	store.Runs(run.Agent).Add(tx, run.ID, run.Slot)
	return nil
}

// at sets the clock, and has these replicas look at once.
func (w *world) at(moment string, replicas ...*Scheduler) {
	w.set(moment)
	var looking sync.WaitGroup
	for _, replica := range replicas {
		looking.Go(func() { replica.tick(w.Context()) })
	}
	looking.Wait()
}

const minute = "01-02 15:04"

func (w *world) runs(agent string) (runs []string) {
	w.must(w.store.View(w.Context(), func(tx *store.Tx) error {
		for _, run := range store.PeekAll(tx, store.Run, store.Runs(agent).All(tx, store.Span{})) {
			runs = append(runs, string(run.Origin)+" "+run.Slot.Format(minute))
		}
		return nil
	}))
	return runs
}

func (w *world) wantRuns(want ...string) {
	w.Helper()
	if got := w.runs("bea"); !slices.Equal(got, want) {
		w.Errorf("the runs are %q, want %q", got, want)
	}
}

type skipped struct {
	why         record.SkipReason
	count       int
	first, last string
}

func (w *world) skips() (skips []skipped) {
	w.must(w.store.View(w.Context(), func(tx *store.Tx) error {
		for _, skip := range store.Skips("bea").All(tx) {
			skips = append(skips, skipped{skip.Why, skip.Count, skip.First.Format(minute), skip.Last.Format(minute)})
		}
		return nil
	}))
	return skips
}

func (w *world) wantSkips(want ...skipped) {
	w.Helper()
	if got := w.skips(); !slices.Equal(got, want) {
		w.Errorf("the skips are %v, want %v", got, want)
	}
}

const hourly = `schedule: "0 * * * *"`

func TestRivalsFireEachSlotOnce(t *testing.T) {
	w := newWorld(t, hourly, "2027-02-01 08:30:00")
	rivals := []*Scheduler{w.replica(), w.replica(), w.replica(), w.replica(), w.replica()}
	for _, hour := range []string{"09", "10", "11"} {
		w.at("2027-02-01 "+hour+":00:01", rivals...)
	}
	w.wantRuns("schedule 02-01 09:00", "schedule 02-01 10:00", "schedule 02-01 11:00")
	w.wantSkips()
}

func TestAReplicaThatRestartsJustAfterASlotDoesNotFireItAgain(t *testing.T) {
	w := newWorld(t, hourly, "2027-02-01 08:30:00")
	steady := w.replica()
	w.at("2027-02-01 09:00:01", steady, w.replica())
	w.set("2027-02-01 09:00:20")
	w.at("2027-02-01 09:00:21", steady, w.replica())
	w.wantRuns("schedule 02-01 09:00")
}

func TestASlotThatFallsInAShortRestartRunsAsScheduled(t *testing.T) {
	w := newWorld(t, hourly, "2027-02-01 08:59:00")
	w.replica()
	w.set("2027-02-01 09:00:10")
	w.replica()
	w.wantRuns("schedule 02-01 09:00")
}

func TestAnOutageGivesOneCatchUpAndRecordsTheRest(t *testing.T) {
	w := newWorld(t, hourly, "2027-02-01 08:59:00")
	w.replica()
	w.set("2027-02-01 12:10:00")
	w.at("2027-02-01 13:00:01", w.replica(), w.replica())
	w.wantRuns("catch_up 02-01 12:00", "schedule 02-01 13:00")
	w.wantSkips(skipped{record.Missed, 3, "02-01 09:00", "02-01 11:00"})
}

func TestASlotOlderThanCatchUpIsOnlyRecorded(t *testing.T) {
	w := newWorld(t, hourly+"\ncatch_up: 5m", "2027-02-01 08:59:00")
	w.replica()
	w.set("2027-02-01 10:10:00")
	w.replica()
	w.wantRuns()
	w.wantSkips(skipped{record.Missed, 2, "02-01 09:00", "02-01 10:00"})
}

func TestAYearOfMissedSecondsStillEndsInOneRun(t *testing.T) {
	w := newWorld(t, "schedule: '@every 1s'", "2027-02-01 08:00:00")
	w.replica()
	w.set("2028-03-01 08:00:00")
	w.replica()
	if runs, skips := w.runs("bea"), w.skips(); len(runs) != 1 || len(skips) != 1 || skips[0].count < maxCount {
		t.Errorf("the runs are %q and the skips %v", runs, skips)
	}
}

func TestANewAgentOwesNothingForThePast(t *testing.T) {
	w := newWorld(t, hourly, "2027-02-01 09:10:00")
	w.replica()
	w.wantRuns()
	w.wantSkips()
}

func TestDaylightSavingDaysHaveOneRunEach(t *testing.T) {
	for _, day := range []struct{ name, line, date, want string }{
		{"a skipped time fires when the gap ends", "30 2 * * *", "2027-03-14", "schedule 03-14 07:00"},
		{"a repeated time fires the first time", "30 1 * * *", "2027-11-07", "schedule 11-07 05:30"},
	} {
		t.Run(day.name, func(t *testing.T) {
			w := newWorld(t, "timezone: America/New_York\nschedule: "+day.line, day.date+" 00:00:01")
			steady := w.replica()
			midnight, err := time.Parse(time.DateOnly, day.date)
			w.must(err)
			for passed := time.Second; passed < 12*time.Hour; passed += 30 * time.Minute {
				w.at(midnight.Add(passed).Format(time.DateTime), steady)
				w.replica() // a restart at any point must not find the slot again
			}
			w.wantRuns(day.want)
			w.wantSkips()
		})
	}
}

func TestARefusedSlotIsRecordedAndNotMadeUpFor(t *testing.T) {
	for why, kind := range map[record.SkipReason]record.RefusalKind{record.Overlapped: record.AtLimit, record.Paused: record.OnPause} {
		t.Run(string(why), func(t *testing.T) {
			w := newWorld(t, hourly, "2027-02-01 08:30:00")
			one, other := w.replica(), w.replica()
			w.refusals.Store("bea", record.Refuse(kind, "not now"))
			w.at("2027-02-01 09:00:01", one, other)
			w.refusals.Clear()
			w.at("2027-02-01 09:05:00", one, other)
			w.at("2027-02-01 10:00:01", one, other, w.replica())
			w.wantRuns("schedule 02-01 10:00")
			w.wantSkips(skipped{why, 1, "02-01 09:00", "02-01 09:00"})
		})
	}
}

func TestASlotThatCannotBeginIsTriedAgainAndHoldsUpNoOtherAgent(t *testing.T) {
	w := newWorld(t, hourly, "2027-02-01 08:30:00")
	w.write("cal", hourly)
	s := w.replica()
	w.refusals.Store("bea", errors.New("out of order"))
	w.at("2027-02-01 09:00:01", s)
	if w.wantRuns(); len(w.runs("cal")) != 1 {
		t.Errorf("the other agent's runs are %q", w.runs("cal"))
	}
	w.refusals.Clear()
	w.at("2027-02-01 09:00:05", s)
	w.wantRuns("schedule 02-01 09:00")
}

func TestAChangedScheduleStartsFromTheChange(t *testing.T) {
	w := newWorld(t, `schedule: "0 18 * * *"`, "2027-02-01 08:30:00")
	s := w.replica()
	w.write("bea", `schedule: "0 9,10 * * *"`)
	w.at("2027-02-01 09:20:00", s)
	w.at("2027-02-01 10:00:01", s)
	w.at("2027-02-01 18:00:01", s)
	w.wantRuns("schedule 02-01 10:00")
	w.wantSkips()
}

func TestAnEditBesideTheScheduleLosesNoSlot(t *testing.T) {
	w := newWorld(t, hourly, "2027-02-01 08:30:00")
	s := w.replica()
	w.write("bea", hourly+"\nmax_steps: 3")
	w.at("2027-02-01 09:00:01", s)
	w.wantRuns("schedule 02-01 09:00")
}

func TestARemovedScheduleFiresNoMore(t *testing.T) {
	w := newWorld(t, hourly, "2027-02-01 08:30:00")
	s := w.replica()
	w.write("bea", "")
	w.at("2027-02-01 08:40:00", s)
	w.at("2027-02-01 09:00:01", s)
	w.write("bea", hourly)
	w.at("2027-02-01 09:10:00", s)
	w.wantRuns()
	w.wantSkips()
}

func TestAChangeJustAsASlotFallsDueLosesNoSlotOfBothSchedules(t *testing.T) {
	w := newWorld(t, hourly, "2027-02-01 08:30:00")
	behind := w.replica()
	w.write("bea", `schedule: "0,30 * * * *"`)
	w.at("2027-02-01 09:00:01", behind)
	w.wantRuns("schedule 02-01 09:00")
}

func TestALostCursorReportsNoSlotAsMissed(t *testing.T) {
	w := newWorld(t, hourly, "2027-02-01 08:30:00")
	s := w.replica()
	w.at("2027-02-01 09:00:01", s)
	w.must(w.store.Update(t.Context(), func(tx *store.Tx) error { store.Cursor("bea").Delete(tx); return nil }))
	w.at("2027-02-01 10:00:01", s)
	w.wantRuns("schedule 02-01 09:00", "schedule 02-01 10:00")
	w.wantSkips()
}

func TestRunFiresSlotsUntilItsContextEnds(t *testing.T) {
	w := newWorld(t, "schedule: '@every 1s'", "2027-02-01 08:30:00")
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	slots := map[time.Time]bool{}
	New(w.store, w.catalog, func(_ *store.Tx, run *record.Run) error {
		if slots[run.Slot] = true; len(slots) == 2 {
			cancel()
		}
		return nil
	}, slog.New(slog.DiscardHandler)).Run(ctx)
	if len(slots) != 2 {
		t.Errorf("it fired %v", slots)
	}
}
