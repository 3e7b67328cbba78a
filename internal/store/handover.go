package store

import (
	"time"

	"github.com/assent-bot/assent/internal/record"
)

// The entries of Handovers that only the latest run has.
const (
	LastReport  = "last-report"
	LastFailure = "last-failure"
)

// DropHandover removes one entry of an agent's Handovers.
func (tx *Tx) DropHandover(agent, name string) {
	tx.write("HDEL", tx.typed(string(Handovers(agent)), "hash"), name)
}

// MarkThread stores Thread for a copy of a message, without reading it. Redis drops it after keep.
func (tx *Tx) MarkThread(place record.Place, message string, keep time.Duration) {
	tx.write("SET", tx.key(string(Thread(place))), tx.encode(formatWord+"thread ", message), "PX", keep.Milliseconds())
}
