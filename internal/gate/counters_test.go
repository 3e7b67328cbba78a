package gate

import (
	"fmt"
	"math/big"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"pgregory.net/rapid"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
)

// refundDesk has mail.refund, which takes any order and amount.
func refundDesk(t testing.TB, keys string) *desk {
	t.Helper()
	d := newDesk(t, keys)
	const schema = `{"type":"object","properties":{"dry_run":{"type":"boolean"}}}`
	d.brief.Tools = append(d.brief.Tools, record.Tool{Name: "mail.refund", Schema: []byte(schema), Fingerprint: "first"})
	return d
}

func refundOf(order, amount any) record.Request {
	return request("refund", `{"order":%v,"amount":%v}`, order, amount)
}

func allowedWithin(limits string) string {
	return "rules:\n  - {tool: mail.refund, action: allow, limits: [" + limits + "]}\n"
}

const dailySum = "{sum: amount, max: 200, per: 1d}"

// runs judges a call, wants it let through, and sends it.
func (d *desk) runs(request record.Request) {
	d.t.Helper()
	if call := d.one(request); call.State != record.Ready || !d.send(call) {
		d.t.Fatalf("%s is %s, and did not run: %s%s", request.Args, call.State, call.Escalated, call.Why)
	}
}

// waits judges a call, and wants it to ask with these words on its card.
func (d *desk) waits(request record.Request, words ...string) *record.Call {
	d.t.Helper()
	call := d.one(request)
	shown := call.Escalated + "\n" + strings.Join(call.Remarks, "\n")
	if call.State != record.Waiting || slices.ContainsFunc(words, func(part string) bool { return !strings.Contains(shown, part) }) {
		d.t.Fatalf("%s is %s, and its card says %q; want an ask that says %q", request.Args, call.State, shown, words)
	}
	return call
}

func (d *desk) stored(id string) *record.Call { return read(d, store.Call(id).OrNew) }

func (d *desk) wantUsed(want string) {
	d.t.Helper()
	if got := read(d, func(tx *store.Tx) string { return record.Decimal(d.Limits(tx, "bea")[0].Used) }); got != want {
		d.t.Fatalf("%s is used, not %s", got, want)
	}
}

func TestASumIsExact(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, allowedWithin("{sum: amount, max: 0.3, per: 1d}"))
	d.runs(refundOf(1, "0.1"))
	d.runs(refundOf(2, "2e-1"))
	d.waits(refundOf(3, "0.00000000000000000001"), "would pass the limit on amount (0.3 in", "0.3 of 0.3", "nothing left")
}

func TestWhatCannotBeCountedAsks(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, allowedWithin("{sum: amount, by: order, max: 200, per: 1d}"))
	for args, why := range map[string]string{
		`{"order":1}`:                       `"amount" is missing`,
		`{"order":1,"amount":null}`:         `"amount" is missing`,
		`{"order":1,"amount":-5}`:           "is negative",
		`{"order":1,"amount":"5"}`:          "is not a number",
		`{"order":1,"amount":[1,2]}`:        "is not a number",
		`{"order":1,"amount":1e999999999}`:  "too many digits",
		`{"order":1,"amount":1e-999999999}`: "too many digits",
		`{"order":1,"Amount":5}`:            `"amount" is`,
		`{"amount":5}`:                      `"order" is missing`,
		`{"order":" ","amount":5}`:          `"order" is empty`,
		`{"order":{"id":1},"amount":5}`:     "not text or a number",
	} {
		d.waits(request("refund", "%s", args), "cannot be counted", why)
	}
}

func TestAnApprovedNegativeAmountFreesNothing(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, allowedWithin(dailySum))
	d.runs(refundOf(1, 150))
	for _, amount := range []string{"-100", `"30.50"`} {
		call := d.waits(refundOf(2, amount))
		d.answer(call, record.Approve)
		d.send(call)
	}
	d.wantUsed("180.5")
}

func TestEverySpellingOfAnOrderIsOneOrder(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, allowedWithin("{max: 1, by: order, per: 30d}"))
	d.runs(refundOf(4711, 1))
	d.runs(refundOf(`"A-1"`, 1))
	for _, order := range []string{`"4711"`, `4711.0`, `4.711e3`, `" 04711"`, `"+4711"`, `"a-1"`, `[4711, 4712]`} {
		d.answer(d.waits(refundOf(order, 2), "calls for each order", "1 of 1"), record.Decline)
	}
	d.runs(refundOf(4712, 1))
}

func TestTheCallsOfOneStepShareALimitInTheirOrder(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, allowedWithin(dailySum))
	var states []record.State
	for _, call := range d.step(d.begin(), refundOf(1, 120), refundOf(2, 120), refundOf(3, 80), refundOf(4, 1)) {
		states = append(states, call.State)
	}
	if want := []record.State{record.Ready, record.Waiting, record.Ready, record.Waiting}; !slices.Equal(states, want) {
		t.Errorf("the calls are %s, not %s", states, want)
	}
}

func TestACallThatIsNeverSentGivesItsShareBack(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, "rules:\n  - {tool: mail.refund, when: {order: 9}, action: ask}\n"+
		"  - {tool: mail.refund, action: notify, hold: 1m, limits: ["+dailySum+"]}")
	asked, held := d.waits(refundOf(9, 120), "0 of 200", "200 left"), d.one(refundOf(1, 80))
	d.wantUsed("200")
	d.answer(asked, record.Decline)
	d.wantUsed("80")
	d.update(func(tx *store.Tx) error { return d.Stop(tx, held.Run(), owner) })
	d.wantUsed("0")
}

func TestAnAskPastALimitTakesNothingUntilItIsApproved(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, allowedWithin(dailySum))
	large := d.waits(refundOf(1, 500))
	small := d.one(refundOf(2, 40))
	d.answer(large, record.Approve)
	if !d.send(large) || !d.send(small) {
		t.Error("the owner's yes did not pass the limit, or took away what was reserved")
	}
	d.waits(refundOf(3, 1), "540 of 200")
}

func TestAWindowRollsAndOutlivesEdits(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, allowedWithin(dailySum))
	d.runs(refundOf(1, 150))
	d.ahead.Add(int64(20 * time.Hour))
	d.runs(refundOf(2, 50))
	d.ahead.Add(int64(5 * time.Hour))
	d.wantUsed("50")
	d.runs(refundOf(3, 10))
	d.file("rules:\n  - {tool: 'mail.ref*', action: allow, limits: [{sum: amount, max: 215, per: 7d}]}")
	d.waits(refundOf(4, 6), "210 of 215")
}

func TestALimitThatIsLoweredOrAddedStopsACallThatHasNotStarted(t *testing.T) {
	t.Parallel()
	for _, before := range []string{allowedWithin(dailySum), "rules: [{tool: mail.refund, action: allow}]"} {
		d := refundDesk(t, before)
		large, small := d.one(refundOf(1, 150)), d.one(refundOf(2, 10))
		d.file(allowedWithin("{sum: amount, max: 100, per: 1d}"))
		if d.send(large) || !d.send(small) {
			t.Errorf("the calls are %s and %s", d.stored(large.ID).State, d.stored(small.ID).State)
		}
		d.wantUsed("10")
	}
}

func TestPastALimitNoGrantAnswers(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, "tools:\n  mail.refund: {may_vary: [order]}\nrules:\n  - {tool: mail.refund, when: {amount: {max: 5}}, other_args: allow, action: allow, limits: ["+dailySum+"]}")
	first := d.waits(refundOf(1, 90))
	d.answer(first, record.ApproveGrant)
	d.send(first)
	d.runs(refundOf(2, 90))
	if past := d.waits(refundOf(3, 90), "180 of 200"); past.Grantable {
		t.Error("a call past a limit can be granted")
	}
}

func TestAnEditIsCountedAndAsksAgainAboutALimitThatItsCardDidNotShow(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, "rules:\n  - {tool: mail.refund, action: ask, limits: ["+dailySum+"]}")
	edit := func(call *record.Call, amount string) *record.Call {
		d.update(func(tx *store.Tx) error { return d.Edit(tx, call.Card, owner, map[string]string{"amount": amount}) })
		return d.stored(record.EditID(call.ID))
	}
	if !d.send(edit(d.waits(refundOf(1, 150)), "160")) {
		t.Fatal("an edit within the limit did not run")
	}
	d.wantUsed("160")
	past := edit(d.waits(refundOf(2, 10)), "50")
	if past.State != record.Waiting || !strings.Contains(past.Escalated, "would pass") {
		t.Fatalf("an edit past the limit is %s: %q", past.State, past.Escalated)
	}
	d.wantUsed("160")
	if !d.send(edit(past, "45")) {
		t.Fatal("an edit past a limit that the card showed did not run")
	}
	d.wantUsed("205")
}

func TestAPreviewIsCountedAndCannotPassALimit(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, "tools:\n  mail.read: {reversibility: read}\n  mail.archive: {preview: {tool: mail.read, args: {id: '{args.id}'}}}\n"+
		"rules:\n  - {tool: mail.read, action: allow, limits: [{max: 1, per: 1d}]}")
	preview := func(id string) *record.Call {
		return d.stored(record.PreviewID(d.one(request("archive", `{"id":%q}`, id)).ID))
	}
	if !d.send(preview("a")) || preview("b").State != record.Refused {
		t.Error("the first preview did not run, or the second was not refused")
	}
	d.wantUsed("1")
}

func TestManyRunsAtOnceNeitherPassALimitNorFail(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, allowedWithin("{max: 150, per: 1d}"))
	runs := make([]string, 200)
	for i := range runs {
		runs[i] = d.begin()
	}
	var judging sync.WaitGroup
	for i, run := range runs {
		judging.Go(func() {
			err := d.store.Update(t.Context(), func(tx *store.Tx) error { return d.Judge(tx, run, run, []record.Request{refundOf(i, 1)}) })
			if err != nil {
				t.Error(err)
			}
		})
	}
	judging.Wait()
	if ready := slices.DeleteFunc(runs, func(run string) bool { return d.stored(record.CallID(run, 1, 1)).State != record.Ready }); len(ready) != 150 {
		t.Errorf("%d calls were let through", len(ready))
	}
}

func TestACounterAgreesWithAPlainList(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, "")
	type spent struct {
		share  record.Share
		amount int64
		hour   int // when it was sent; negative until then
	}
	for seed := range 10 {
		name, hour, calls := fmt.Sprint("bea:", seed), 0, []*spent{}
		for _, move := range rapid.SliceOfN(rapid.IntRange(0, 399), 60, 60).Example(seed) {
			at := slices.IndexFunc(calls, func(call *spent) bool { return call.hour < 0 })
			switch kind, n := move%4, move/4; {
			case kind == 0:
				hour += n % 4
				d.ahead.Add(int64(n%4) * int64(time.Hour))
			case kind == 1 || at < 0:
				call := &spent{amount: int64(n), hour: -1}
				d.update(func(tx *store.Tx) error {
					call.share = tx.Counter(name).Reserve(big.NewRat(call.amount, 100), counterGrace)
					return nil
				})
				calls = append(calls, call)
			default:
				d.update(func(tx *store.Tx) error { tx.Settle(calls[at].share, kind == 2); return nil })
				if calls[at].hour = hour; kind != 2 {
					calls[at].amount = 0
				}
			}
			for _, hours := range []int{0, 3, 24} {
				var want int64
				for _, call := range calls {
					if call.hour < 0 || hour-call.hour <= hours {
						want += call.amount
					}
				}
				window := time.Duration(hours)*time.Hour + 30*time.Minute
				if got := read(d, func(tx *store.Tx) *big.Rat { return tx.Counter(name).Used(window) }); got.Cmp(big.NewRat(want, 100)) != 0 {
					t.Fatalf("with seed %d, %s is used in %s, not %d hundredths", seed, record.Decimal(got), window, want)
				}
			}
		}
	}
}

// BenchmarkJudgeAgainstALimit times the commit that judges one call, with so many sent calls in its limit's window.
func BenchmarkJudgeAgainstALimit(b *testing.B) {
	for _, sent := range []int{100, 100_000} {
		b.Run(fmt.Sprint(sent), func(b *testing.B) {
			d := refundDesk(b, allowedWithin("{sum: amount, max: 1000000000, per: 1d}"))
			a, _ := d.agent("bea")
			name := a.counterName("mail.refund", a.Rules[0].Limits[0], "")
			for range sent / 100 {
				d.update(func(tx *store.Tx) error {
					for range 100 {
						tx.Settle(tx.Counter(name).Reserve(big.NewRat(4801, 100), counterGrace), true)
					}
					return nil
				})
			}
			d.wantUsed(record.Decimal(big.NewRat(4801*int64(sent), 100)))
			for b.Loop() {
				b.StopTimer()
				run := d.begin()
				b.StartTimer()
				d.update(func(tx *store.Tx) error { return d.Judge(tx, run, run, []record.Request{refundOf(1, 40)}) })
				b.StopTimer()
				d.update(func(tx *store.Tx) error { return d.Stop(tx, run, owner) }) // so that the window keeps its size
				b.StartTimer()
			}
		})
	}
}

func TestACallThatItsCallerRunsLeavesTheWindowWithoutAReport(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, allowedWithin(dailySum))
	call := d.one(refundOf(1, 150))
	tool, _ := d.brief.Tool(call.Tool)
	d.update(func(tx *store.Tx) error {
		store.Call(call.ID).Get(tx).Via = record.ViaAsk
		_, err := d.Start(tx, call.ID, tool)
		return err
	})
	d.wantUsed("150")
	d.ahead.Add(int64(25 * time.Hour))
	d.wantUsed("0")
}

func TestAYesThatIsTakenBackCountsOnceAndUndoesNoLaterOne(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, allowedWithin(dailySum))
	call := d.one(refundOf(1, 60))
	tool, _ := d.brief.Tool(call.Tool)
	start := func(tx *store.Tx) error {
		store.Call(call.ID).Get(tx).Via = record.ViaAsk
		_, err := d.Start(tx, call.ID, tool)
		return err
	}
	d.update(start)
	first := d.stored(call.ID)
	takeBack := func(tx *store.Tx) error { d.TakeBack(tx, first, "unheard"); return nil }
	if d.update(takeBack); d.stored(call.ID).State != record.Ready {
		t.Fatal("the yes was not taken back")
	}
	d.update(start)
	if d.update(takeBack); d.stored(call.ID).State != record.Started {
		t.Error("taking back the first yes again undid the second")
	}
	d.wantUsed("60")
}

func TestAShareIsFreeInTheCommitThatGivesItBack(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, allowedWithin(dailySum))
	first := d.one(refundOf(1, 150))
	d.update(func(tx *store.Tx) error {
		d.Abandon(tx, first.ID, "its caller asks anew")
		return d.Judge(tx, first.Run(), first.Brief, []record.Request{refundOf(1, 160)})
	})
	if again := d.stored(record.CallID(first.Run(), 2, 1)); again.State != record.Ready {
		t.Errorf("the new call is %s: %s", again.State, again.Escalated)
	}
	d.wantUsed("160")
}

func TestACardSaysHowMuchOfALimitIsOnlyReserved(t *testing.T) {
	t.Parallel()
	d := refundDesk(t, allowedWithin(dailySum+", {max: 1, by: order, per: 30d}"))
	d.runs(refundOf(1, 10))
	repeat := d.waits(refundOf(1, 190), "10 of 200 in 24h used, 190 left")
	d.answer(d.waits(refundOf(2, 5), "200 of 200 in 24h used (190 by calls that still wait or run), nothing left"), record.Decline)
	d.answer(repeat, record.Decline)
	d.runs(refundOf(3, 5))
}
