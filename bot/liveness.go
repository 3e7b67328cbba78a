package bot

import (
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/assent-bot/assent/internal/record"
)

// liveness is what this replica knows of the taps that Slack has sent it.
type liveness struct {
	now func() time.Time

	mutex sync.Mutex
	since time.Time // of the last break; zero while disconnected
	read  time.Time // every tap that Slack sent before this has been read
	// probe moves read on to the present, or soon will. It is nil while disconnected.
	probe   func()
	inHand  map[*time.Time]bool // for each tap that is being handled, what read was when it arrived
	cancels map[pendingCancel]bool
}

// pendingCancel is a Cancel that has been neither stored nor refused.
type pendingCancel struct{ card, user string }

func newLiveness(now func() time.Time) *liveness {
	return &liveness{now: now, inHand: map[*time.Time]bool{}, cancels: map[pendingCancel]bool{}}
}

func (l *liveness) connect(probe func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.since, l.read, l.probe = l.now(), l.now(), probe
}

func (l *liveness) disconnect() {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.since, l.probe = time.Time{}, nil
}

func (l *liveness) connected() bool {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return l.probe != nil
}

// doubt records that a tap may have been lost as late as at.
func (l *liveness) doubt(at time.Time) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.probe != nil && at.After(l.since) {
		l.since = at
	}
}

// catchUp has the transport find out whether every tap from before a time has been read.
func (l *liveness) catchUp(until time.Time) {
	l.mutex.Lock()
	probe, behind := l.probe, l.read.Before(until)
	l.mutex.Unlock()
	if probe != nil && behind && !l.now().Before(until) {
		probe()
	}
}

// readThrough records that every tap that Slack sent before at has been passed to take.
func (l *liveness) readThrough(at time.Time) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if at.After(l.read) {
		l.read = at
	}
}

// take counts a tap as in hand until done is called.
func (l *liveness) take() (done func()) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	// The tap was sent at some time after the last that is known to be read, so a report can go no further.
	sentAfter := new(l.read)
	l.inHand[sentAfter] = true
	return func() {
		l.mutex.Lock()
		defer l.mutex.Unlock()
		delete(l.inHand, sentAfter)
	}
}

func (l *liveness) addCancel(cancel pendingCancel) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	l.cancels[cancel] = true
}

func (l *liveness) removeCancel(cancel pendingCancel) {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	delete(l.cancels, cancel)
}

func (l *liveness) pendingCancels() []pendingCancel {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	return slices.Collect(maps.Keys(l.cancels))
}

// report says what this replica can vouch for.
func (l *liveness) report() record.Listener {
	l.mutex.Lock()
	defer l.mutex.Unlock()
	if l.probe == nil {
		return record.Listener{}
	}
	report := record.Listener{Since: l.since, Through: l.read}
	for sentAfter := range l.inHand {
		if sentAfter.Before(report.Through) {
			report.Through = *sentAfter
		}
	}
	for cancel := range l.cancels {
		report.Cancelling = append(report.Cancelling, cancel.card)
	}
	slices.Sort(report.Cancelling)
	return report
}
