// Package calendar reads durations, cron lines and opening hours, and steps through them in a time zone.
package calendar

import (
	"time"
	_ "time/tzdata" // small images have no zone files

	"github.com/robfig/cron/v3"
)

// Schedule is a set of cron lines in one time zone. The zero Schedule never fires.
type Schedule struct {
	lines []cron.Schedule
}

// ParseSchedule reads cron lines: five fields, a name such as @daily, or @every and a duration.
func ParseSchedule(lines []string, loc *time.Location) (Schedule, error) {
	if loc == nil {
		loc = time.UTC
	}
	var s Schedule
	for _, text := range lines {
		line, err := parseLine(text, loc)
		if err != nil {
			return Schedule{}, err
		}
		s.lines = append(s.lines, line)
	}
	return s, nil
}

// Next returns the first slot strictly after the given time, or the zero time if there are no lines.
func (s Schedule) Next(after time.Time) time.Time {
	var first time.Time
	for _, line := range s.lines {
		if next := line.Next(after); !next.IsZero() && (first.IsZero() || next.Before(first)) {
			first = next
		}
	}
	return first
}

// interval counts from the Unix epoch, so that every replica finds the same slots.
type interval struct {
	seconds int64
	loc     *time.Location
}

func (i interval) Next(after time.Time) time.Time {
	now := after.Unix()
	sinceSlot := (now%i.seconds + i.seconds) % i.seconds
	return time.Unix(now-sinceSlot+i.seconds, 0).In(i.loc)
}

// fixedHours follows the wall clock: a skipped time fires when the gap ends, a repeated one the first time.
type fixedHours struct {
	wall *cron.SpecSchedule
	loc  *time.Location
}

func (f fixedHours) Next(after time.Time) time.Time {
	for wall := f.wall.Next(wallAt(after, f.loc)); !wall.IsZero(); wall = f.wall.Next(wall) {
		if t := firstInstant(wall, f.loc); t.After(after) {
			return t
		}
	}
	return time.Time{}
}

// everyHour follows real time: it fires in both passes of a repeated hour, and not for a skipped one.
type everyHour struct {
	wall *cron.SpecSchedule
	loc  *time.Location
}

func (e everyHour) Next(after time.Time) time.Time {
	for from := after.Add(time.Nanosecond); ; {
		offset := offsetAt(from, e.loc)
		wall := e.wall.Next(from.UTC().Add(offset - time.Nanosecond))
		if wall.IsZero() {
			return wall
		}
		next := wall.Add(-offset)
		from = offsetHoldsUntil(from, e.loc)
		if from.IsZero() || next.Before(from) {
			return next.In(e.loc)
		}
	}
}
