package store

import "testing"

func TestASignalWakesItsListenersOnAnotherReplica(t *testing.T) {
	onEach(t, func(f *fixture) {
		signals := NewSignals(f.open(f.server.URL(), longTerm))
		first, stopFirst := signals.Listen("a")
		defer stopFirst()
		next(f, first) // in place of the signals from before it listened
		second, stopSecond := signals.Listen("a")
		defer stopSecond()
		other, stopOther := signals.Listen("b")
		defer stopOther()

		f.commit(func(tx *Tx) { tx.Signal("a") })
		next(f, first)
		next(f, second)
		if len(other) > 0 {
			f.Error("a listener for another name was woken")
		}
	})
}

func TestListenersAreWokenOnceALostConnectionIsBack(t *testing.T) {
	t.Parallel()
	f := onDurable(t)
	cutOff, proxy := f.proxied()
	woken, stop := NewSignals(cutOff).Listen("a")
	defer stop()
	next(f, woken)
	proxy.Cut()
	f.commit(func(tx *Tx) { tx.Signal("a") })
	proxy.Mend()
	next(f, woken)
}
