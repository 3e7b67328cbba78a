// Package record holds what Assent stores, and the ids and jobs that tie it together.
// Every JSON name here is a stored format: add fields, but never rename or reuse one.
package record

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/hex"
	"strconv"
	"strings"
)

// Format is the version that every record is stored under.
const Format = 2

// NewID returns 60 random bits in a form that is easy to type.
func NewID() string { return strings.ToLower(rand.Text()[:12]) }

// StepID names a run's step, counted from 1.
func StepID(run string, step int) string { return run + "." + strconv.Itoa(step) }

// CallID names a call by its place, because models repeat and omit their own ids.
func CallID(run string, step, position int) string {
	return StepID(run, step) + "." + strconv.Itoa(position)
}

// CallIDs lists the calls that the model made in one step.
func CallIDs(run string, step, count int) []string {
	ids := make([]string, count)
	for i := range ids {
		ids[i] = CallID(run, step, i+1)
	}
	return ids
}

// PreviewID names the call that previews another.
func PreviewID(call string) string { return call + ".preview" }

// EditID names the call that replaces an edited one.
func EditID(call string) string { return call + ".edit" }

// CardID names a card by its first call and how often that call has been asked.
func CardID(firstCall string, asked int) string { return firstCall + "-" + strconv.Itoa(asked) }

// FirstCall is the call that a card is named after.
func FirstCall(card string) string {
	call, _, _ := strings.Cut(card, "-")
	return call
}

// IsCardID tells a card's id from a call's.
func IsCardID(id string) bool { return strings.Contains(id, "-") }

// NoticeID names the one notice of a tool in a run.
func NoticeID(run, tool string) string { return run + "." + Hash(tool)[:8] }

// RunOf returns the run that a step, call, card or notice belongs to.
func RunOf(id string) string {
	run, _, _ := strings.Cut(id, ".")
	return run
}

// StepOf returns the step that a call or a card belongs to.
func StepOf(id string) string {
	run, rest, _ := strings.Cut(id, ".")
	step, _, _ := strings.Cut(rest, ".")
	return run + "." + step
}

// Hash returns 128 bits that depend on each part and on where it ends.
func Hash(parts ...string) string {
	var joined []byte
	for _, part := range parts {
		joined = strconv.AppendInt(joined, int64(len(part)), 10)
		joined = append(append(joined, ':'), part...)
	}
	sum := sha256.Sum256(joined)
	return hex.EncodeToString(sum[:16])
}
