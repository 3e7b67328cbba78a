package store

import (
	"time"

	"github.com/assent-bot/assent/internal/record"
)

// Memo holds an agent's memo. Like its notes, it stays until it is replaced or cleared.
func Memo(agent string) Key[record.Memo] { return Key[record.Memo]("memo:" + agent) }

// Handovers holds what an agent's ended runs have left for later ones. Undone calls are under their run's id.
// Each entry goes with its run at the latest.
func Handovers(agent string) Table[record.Handover] {
	return Table[record.Handover]("handovers:" + agent)
}

// The entries of Handovers that only the latest run has.
const (
	LastReport  = "last-report"
	LastFailure = "last-failure"
)

// DropHandover removes one entry of an agent's Handovers.
func (tx *Tx) DropHandover(agent, name string) {
	tx.write("HDEL", tx.typed(string(Handovers(agent)), "hash"), name)
}

// Thread names the message that is posted at a place in Slack, since a reply in its thread says only where it is.
func Thread(place record.Place) Key[string] {
	return Key[string]("thread:" + place.Channel + ":" + place.TS)
}

// MarkThread stores Thread for a copy of a message, without reading it. Redis drops it after keep.
func (tx *Tx) MarkThread(place record.Place, message string, keep time.Duration) {
	tx.write("SET", tx.key(string(Thread(place))), tx.encode(formatWord+"thread ", message), "PX", keep.Milliseconds())
}
