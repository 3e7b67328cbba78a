package bot

import (
	"slices"
	"testing"
	"time"
)

func second(n int64) time.Time { return time.Unix(n, 0) }

func TestAReportStopsShortOfATapInHand(t *testing.T) {
	l := newLiveness(func() time.Time { return second(1) })
	l.connect(func() {})
	l.readThrough(second(2))
	first := l.take()
	l.readThrough(second(5))
	later := l.take()
	l.readThrough(second(9))
	for i, done := range []func(){first, later, func() {}} {
		if want, got := second([]int64{2, 5, 9}[i]), l.report().Through; !got.Equal(want) {
			t.Errorf("with %d taps done, it vouches through %v, want %v", i, got, want)
		}
		done()
	}
}

func TestAReportStartsAtTheLastBreak(t *testing.T) {
	now := second(1)
	l := newLiveness(func() time.Time { return now })
	l.connect(func() {})
	l.doubt(second(4))
	l.doubt(second(3))
	l.addCancel(pendingCancel{card: "card", user: "U1"})
	if report := l.report(); !report.Since.Equal(second(4)) || !slices.Equal(report.Cancelling, []string{"card"}) {
		t.Errorf("got %+v", report)
	}
	l.disconnect()
	if report := l.report(); !report.Through.IsZero() {
		t.Errorf("disconnected, it vouches through %v", report.Through)
	}
	now = second(8)
	l.connect(func() {})
	if report := l.report(); !report.Since.Equal(now) || len(report.Cancelling) != 1 {
		t.Errorf("connected again, got %+v", report)
	}
}
