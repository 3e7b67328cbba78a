package store

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"time"

	"github.com/redis/go-redis/v9"
	quickjson "github.com/segmentio/encoding/json"

	"github.com/assent-bot/assent/internal/record"
)

// ErrNewerFormat means that a later release wrote a record. It is neither read nor rewritten.
var ErrNewerFormat = errors.New("it was written by a newer Assent; upgrade this one")

// Key names a record of type T. It is stored as "FORMAT REVISION JSON", and the script compares the first two words.
type Key[T any] string

// Named is any Key.
type Named interface{ name() string }

func (k Key[T]) name() string { return string(k) }

// entry is a record as one transaction knows it.
type entry struct {
	stored
	value   any // *T once decoded or put; nil once deleted
	watched bool
	dirty   bool
	ttl     time.Duration
}

// Load fetches records in one round trip, ahead of the reads that need them.
func (tx *Tx) Load(keys ...Named) {
	var names, full []string
	for _, key := range keys {
		if name := key.name(); tx.entries[name] == nil {
			tx.entries[name] = &entry{}
			names, full = append(names, name), append(full, tx.key(name))
		}
	}
	if len(names) == 0 || tx.loadCached(names) {
		return
	}
	for i, found := range fetch(tx, func(p redis.Pipeliner) reply[[]any] { return p.MGet(tx.ctx, full...).Result }) {
		e := tx.entries[names[i]]
		if text, ok := found.(string); ok {
			e.stored = splitHeader(text)
		}
		tx.remember(names[i], e.stored)
	}
}

// Forget drops what has been read and not changed, so that a long listing holds one page at a time.
func (tx *Tx) Forget() {
	tx.once = nil
	for name, e := range tx.entries {
		if !e.dirty {
			delete(tx.entries, name)
		}
	}
}

func splitHeader(text string) stored {
	if words := strings.SplitN(text, " ", 3); len(words) == 3 {
		return stored{text[:len(text)-len(words[2])], words[2]}
	}
	return stored{header: text}
}

// Get returns the record, or nil. The commit fails if it changes meanwhile.
func (k Key[T]) Get(tx *Tx) *T {
	value := k.Peek(tx)
	tx.entries[string(k)].watched = true
	return value
}

// Peek is Get for a record that may change meanwhile.
func (k Key[T]) Peek(tx *Tx) *T {
	tx.Load(k)
	e := tx.entries[string(k)]
	if e.value == nil && !e.dirty && e.header != "" {
		value := new(T)
		if err := decode(e.header, e.body, value); err != nil {
			tx.fail(fmt.Errorf("reading %q: %w", string(k), err))
			return nil
		}
		e.value = value
	}
	value, _ := e.value.(*T)
	return value
}

// loaded is Peek that never goes to Redis.
func (k Key[T]) loaded(tx *Tx) *T {
	if tx.entries[string(k)] == nil {
		return nil
	}
	return k.Peek(tx)
}

// OrNew is Get, with an empty record in place of none.
func (k Key[T]) OrNew(tx *Tx) *T {
	if value := k.Get(tx); value != nil {
		return value
	}
	return new(T)
}

// Exists reports whether the record is there, without decoding it.
func (k Key[T]) Exists(tx *Tx) bool {
	tx.Load(k)
	e := tx.entries[string(k)]
	return e.value != nil || !e.dirty && e.header != ""
}

// Put stores value as it stands at the commit. A record that was not read must not exist yet.
func (k Key[T]) Put(tx *Tx, value *T) { k.PutFor(tx, value, 0) }

// PutFor is Put for a record that Redis may drop after ttl.
func (k Key[T]) PutFor(tx *Tx, value *T, ttl time.Duration) {
	e := tx.entries[string(k)]
	if e == nil {
		e = &entry{}
		tx.entries[string(k)] = e
	}
	if e.header != "" {
		tx.fail(checkFormat(e.header))
	}
	e.value, e.watched, e.dirty, e.ttl = value, true, true, ttl
}

// Delete removes the record.
func (k Key[T]) Delete(tx *Tx) {
	e := tx.entries[string(k)]
	if e == nil {
		e = &entry{}
		tx.entries[string(k)] = e
	}
	if e.header != "" {
		tx.fail(checkFormat(e.header))
	}
	e.value, e.dirty = nil, true
}

// GetAll is Get for the records with these ids, in one round trip. It leaves out those that are missing.
func GetAll[T any](tx *Tx, key func(string) Key[T], ids []string) []*T {
	return readAll(tx, key, ids, Key[T].Get)
}

// PeekAll is GetAll for records that may change meanwhile.
func PeekAll[T any](tx *Tx, key func(string) Key[T], ids []string) []*T {
	return readAll(tx, key, ids, Key[T].Peek)
}

func readAll[T any](tx *Tx, key func(string) Key[T], ids []string, read func(Key[T], *Tx) *T) []*T {
	keys := make([]Named, len(ids))
	for i, id := range ids {
		keys[i] = key(id)
	}
	tx.Load(keys...)
	values := make([]*T, 0, len(ids))
	for _, id := range ids {
		if value := read(key(id), tx); value != nil {
			values = append(values, value)
		}
	}
	return values
}

func (tx *Tx) flushRecords() {
	var header string
	if len(tx.begun) > 0 {
		tx.written = readCache{}
	}
	for name, e := range tx.entries {
		if e.watched {
			tx.check("revision", tx.key(name), e.header)
		}
		if !e.dirty {
			tx.written.put(name, e.stored)
			continue
		}
		if header == "" {
			header = formatWord + record.NewID() + " "
		}
		var text string
		if e.value != nil {
			text = string(tx.encode(header, e.value))
		}
		tx.remember(name, splitHeader(text))
		tx.written.put(name, splitHeader(text))
		switch {
		case e.value == nil:
			tx.write("DEL", tx.key(name))
		case e.ttl > 0:
			tx.write("SET", tx.key(name), text, "PX", e.ttl.Milliseconds())
		default:
			tx.write("SET", tx.key(name), text)
		}
	}
}

var formatWord = strconv.Itoa(record.Format) + " "

func (tx *Tx) encode(header string, value any) []byte {
	buffer := bytes.NewBufferString(header)
	encoder := json.NewEncoder(buffer)
	encoder.SetEscapeHTML(false)
	tx.fail(encoder.Encode(value))
	tx.size += buffer.Len()
	return bytes.TrimSuffix(buffer.Bytes(), []byte("\n"))
}

// Records are read far more often than written, so reading alone uses the faster library.
func decode(header, body string, into any) error {
	if err := checkFormat(header); err != nil {
		return err
	}
	return quickjson.Unmarshal([]byte(body), into)
}

func checkFormat(header string) error {
	word, _, _ := strings.Cut(header, " ")
	format, err := strconv.Atoi(word)
	switch {
	case err != nil:
		return errors.New("it is not one of Assent's records")
	case format > record.Format:
		return ErrNewerFormat
	}
	return nil
}
