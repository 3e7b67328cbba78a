package store

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"
)

var hourly = Pace{Name: "channel", Interval: time.Hour, Burst: 3}

// hoursUntil asks for a turn for a message whose first letter is its agent.
func (f *fixture) hoursUntil(s *Store, pace Pace, message string) int {
	f.Helper()
	wait, err := s.TakeTurn(f.ctx, pace, message[:1], message)
	f.must(err)
	return int((wait + time.Hour - time.Minute) / time.Hour)
}

func TestReplicasShareAPaceAndAgentsTakeTurnsAtIt(t *testing.T) {
	onEach(t, func(f *fixture) {
		stores := []*Store{f.Store, f.open(f.server.URL(), longTerm)}
		var hours []int
		for i, message := range strings.Fields("a1 a2 a3 a4 a5 a6 b1 b2 a6") {
			hours = append(hours, f.hoursUntil(stores[i%2], hourly, message))
		}
		hours = append(hours, f.hoursUntil(f.Store, Pace{Name: "another", Interval: time.Hour, Burst: 3}, "a7"))
		if !slices.Equal(hours, []int{0, 0, 0, 1, 2, 3, 2, 4, 5, 0}) {
			f.Errorf("the waits are %d hours", hours)
		}
		waiting, sent := strings.Fields("a6 a5 a4 b2 b1"), ""
		for range len(waiting) {
			f.advance(time.Hour)
			waiting = slices.DeleteFunc(waiting, func(message string) bool {
				turn := f.hoursUntil(f.Store, hourly, message) == 0
				if turn {
					sent += message + " "
				}
				return turn
			})
		}
		if sent != "a4 b1 a5 b2 a6 " {
			f.Errorf("they went in the order %s", sent)
		}
	})
}

func TestTurnsThatAreWithdrawnOrLeftUnusedGoToOthers(t *testing.T) {
	onEach(t, func(f *fixture) {
		for i := range 30 {
			f.hoursUntil(f.Store, hourly, fmt.Sprint("a", i))
		}
		f.commit(func(tx *Tx) { hourly.Withdraw(tx, "a3") })
		if hours := f.hoursUntil(f.Store, hourly, "a4"); hours != 1 {
			f.Errorf("the next waits %d hours", hours)
		}
		f.advance(2 * time.Hour)
		if hours := f.hoursUntil(f.Store, hourly, "a29"); hours != 0 {
			f.Errorf("the last waits %d hours, though nobody ahead has come back", hours)
		}
	})
}
