package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"strings"
	"time"
)

// Hours is a weekly pattern of open time in one time zone. The zero Hours is always open.
type Hours struct {
	spans [7][]span // by the weekday on which they open
	loc   *time.Location
}

// span is measured on the wall clock from midnight; an overnight one closes after 24h.
type span struct {
	opens, closes time.Duration
}

var (
	hoursPart    = regexp.MustCompile(`^([a-z -]*?):? ?(?:(\d\d?:\d\d)-(\d\d?:\d\d))?$`)
	spacedDashes = regexp.MustCompile(` ?- ?`)
	everyWeekday = []time.Weekday{0, 1, 2, 3, 4, 5, 6}
)

// ParseHours reads hours such as "Mon-Fri 08:00-12:00, 13:00-18:00; Sat,Sun 22:00-02:00".
// Times with no days take the days before them, or every day. An empty spec is always open.
func ParseHours(spec string, loc *time.Location) (Hours, error) {
	text := strings.Join(strings.Fields(dashes.Replace(strings.ToLower(spec))), " ")
	if text == "" || text == "always" {
		return Hours{}, nil
	}
	if loc == nil {
		loc = time.UTC
	}
	h := Hours{loc: loc}
	days := everyWeekday
	for group := range strings.SplitSeq(strings.TrimRight(spacedDashes.ReplaceAllString(text, "-"), ",; "), ";") {
		var err error
		if days, err = h.addGroup(group, days); err != nil {
			return Hours{}, fmt.Errorf(`hours %q: %w; write them like "Mon-Fri 08:00-18:00"`, spec, err)
		}
	}
	return h, nil
}

// addGroup adds the comma-separated days and times in group, and returns the days that it ended on.
func (h *Hours) addGroup(group string, days []time.Weekday) ([]time.Weekday, error) {
	var named []time.Weekday
	for part := range strings.SplitSeq(group, ",") {
		part = strings.TrimSpace(part)
		match := hoursPart.FindStringSubmatch(part)
		if match == nil || match[1]+match[2] == "" {
			return nil, fmt.Errorf("%q is not days and 24-hour times", part)
		}
		more, err := parseDays(match[1])
		if err != nil {
			return nil, err
		}
		named = append(named, more...)
		if match[2] == "" {
			continue
		}
		s, err := parseSpan(match[2], match[3])
		if err != nil {
			return nil, err
		}
		if len(named) > 0 {
			days, named = named, nil
		}
		for _, weekday := range days {
			h.spans[weekday] = append(h.spans[weekday], s)
		}
	}
	if len(named) > 0 {
		return nil, errors.New("some days have no times")
	}
	return days, nil
}

func parseDays(text string) ([]time.Weekday, error) {
	var days []time.Weekday
	for word := range strings.FieldsSeq(text) {
		from, to, isRange := strings.Cut(word, "-")
		if !isRange {
			to = from
		}
		first, firstOK := parseWeekday(from)
		last, lastOK := parseWeekday(to)
		if !firstOK || !lastOK {
			return nil, fmt.Errorf("%q is not a day or a range of days", word)
		}
		for d := first; d != last; d = (d + 1) % 7 {
			days = append(days, d)
		}
		days = append(days, last)
	}
	return days, nil
}

func parseWeekday(text string) (time.Weekday, bool) {
	for _, weekday := range everyWeekday {
		if len(text) >= 3 && strings.HasPrefix(strings.ToLower(weekday.String()), text) {
			return weekday, true
		}
	}
	return 0, false
}

func parseSpan(from, to string) (span, error) {
	opens, opensOK := parseClock(from)
	closes, closesOK := parseClock(to)
	switch {
	case !opensOK || !closesOK || opens == day:
		return span{}, fmt.Errorf("%s-%s is not within 00:00-24:00", from, to)
	case opens == closes:
		return span{}, fmt.Errorf("%s-%s has no length (a whole day is 00:00-24:00)", from, to)
	case closes < opens:
		closes += day
	}
	return span{opens, closes}, nil
}

func parseClock(text string) (time.Duration, bool) {
	if text == "24:00" {
		return day, true
	}
	t, err := time.Parse("15:04", text)
	return time.Duration(t.Hour())*time.Hour + time.Duration(t.Minute())*time.Minute, err == nil
}

// NextOpen returns t if it is within the hours, and otherwise the time at which they next open.
func (h Hours) NextOpen(t time.Time) time.Time {
	if h.loc == nil {
		return t
	}
	opens, _ := h.window(t)
	return opens
}

// Add returns the time at which d of open time has passed since from.
func (h Hours) Add(from time.Time, d time.Duration) time.Time {
	if h.loc == nil || d <= 0 {
		return from.Add(d)
	}
	for {
		opens, closes := h.window(from)
		if d <= closes.Sub(opens) {
			return opens.Add(d)
		}
		d -= closes.Sub(opens)
		from = closes
	}
}

// window returns the first stretch of open time that starts at t or later.
func (h Hours) window(t time.Time) (opens, closes time.Time) {
	// Yesterday's span may run overnight.
	for midnight := wallAt(t, h.loc).Truncate(day).Add(-day); closes.IsZero(); midnight = midnight.Add(day) {
		for _, s := range h.spans[midnight.Weekday()] {
			start, end := firstInstant(midnight.Add(s.opens), h.loc), firstInstant(midnight.Add(s.closes), h.loc)
			if !start.After(t) {
				start = t
			}
			if end.After(start) && (closes.IsZero() || start.Before(opens)) {
				opens, closes = start, end
			}
		}
	}
	return opens, closes
}
