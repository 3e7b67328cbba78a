package store

import (
	"fmt"
	"strconv"
	"strings"

	"github.com/redis/go-redis/v9"

	"github.com/assent-bot/assent/internal/record"
)

// Log adds an event to its run's ledger, in the same commit as the change that it records.
func (tx *Tx) Log(event record.Event) {
	event.At = tx.now
	tx.events = append(tx.events, event)
}

// Each line is stored as "NUMBER FORMAT JSON". The numbers come from a counter of their own, so a lost line leaves a gap.
func (tx *Tx) flushEvents() {
	for rest := tx.events; len(rest) > 0; {
		run := rest[0].Run
		words := []any{"ledger", tx.typed(ledgerKey(run), "list"), tx.typed(ledgerCountKey(run), "string")}
		for len(rest) > 0 && rest[0].Run == run {
			words, rest = append(words, tx.encode(formatWord, rest[0])), rest[1:]
		}
		tx.write(words...)
	}
}

// Ledger returns a run's events.
func (tx *Tx) Ledger(run string) []record.Event {
	return tx.decodeEvents(run, 0, tx.list(ledgerKey(run)))
}

// LedgerPage returns a bounded part of a run's events, past the first skip.
func (tx *Tx) LedgerPage(run string, skip int) (events []record.Event, more bool) {
	const size = 1000
	lines := fetch(tx, func(p redis.Pipeliner) reply[[]string] {
		return p.LRange(tx.ctx, tx.key(ledgerKey(run)), int64(skip), int64(skip+size-1)).Result
	})
	return tx.decodeEvents(run, skip, lines), len(lines) == size
}

func (tx *Tx) decodeEvents(run string, skipped int, lines []string) []record.Event {
	events := make([]record.Event, len(lines))
	for i, line := range lines {
		number, rest, _ := strings.Cut(line, " ")
		format, body, _ := strings.Cut(rest, " ")
		err := decode(format, body, &events[i])
		if err == nil {
			events[i].N, err = strconv.Atoi(number)
		}
		if err != nil {
			tx.fail(fmt.Errorf("reading line %d of the ledger of %q: %w", skipped+i+1, run, err))
			return nil
		}
	}
	return events
}

// LedgerCount is how many events were ever written for a run.
func (tx *Tx) LedgerCount(run string) int {
	return fetch(tx, func(p redis.Pipeliner) reply[int] { return p.Get(tx.ctx, tx.key(ledgerCountKey(run))).Int })
}

// DeleteLedger removes a run's ledger whole.
func (tx *Tx) DeleteLedger(run string) {
	tx.write("DEL", tx.key(ledgerKey(run)), tx.key(ledgerCountKey(run)))
}
