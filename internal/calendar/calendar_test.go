package calendar

import (
	"strings"
	"testing"
	"time"
)

func zone(t testing.TB, name string) *time.Location {
	t.Helper()
	loc, err := time.LoadLocation(name)
	if err != nil {
		t.Fatal(err)
	}
	return loc
}

func at(t testing.TB, text string) time.Time {
	t.Helper()
	parsed, err := time.Parse("2006-01-02 15:04Z07:00", text)
	if err != nil {
		t.Fatal(err)
	}
	return parsed
}

func TestScheduleSlots(t *testing.T) {
	const newYork = "America/New_York"
	for _, c := range []struct {
		name, lines, zone, from string
		want                    []string
	}{
		{"a skipped time runs when the gap ends", "30 2 * * *", newYork, "2027-03-13 12:00Z", []string{"2027-03-14 03:00-04:00", "2027-03-15 02:30-04:00"}},
		{"slots in one gap run once", "0,30 2,3 * * *", newYork, "2027-03-13 12:00Z", []string{"2027-03-14 03:00-04:00", "2027-03-14 03:30-04:00"}},
		{"a repeated time runs once", "30 1 * * *", newYork, "2027-11-06 12:00Z", []string{"2027-11-07 01:30-04:00", "2027-11-08 01:30-05:00"}},
		{"asked during the repeat", "30 1 * * *", newYork, "2027-11-07 01:10-05:00", []string{"2027-11-08 01:30-05:00"}},
		{"no midnight", "@daily", "America/Santiago", "2026-09-05 12:00Z", []string{"2026-09-06 01:00-03:00", "2026-09-07 00:00-03:00"}},
		{"a half-hour gap", "15 2 * * *", "Australia/Lord_Howe", "2026-10-03 00:00Z", []string{"2026-10-04 02:30+11:00", "2026-10-05 02:15+11:00"}},
		{"hourly through a repeat", "30 * * * *", newYork, "2027-11-07 01:00-04:00", []string{"2027-11-07 01:30-04:00", "2027-11-07 01:30-05:00", "2027-11-07 02:30-05:00"}},
		{"hourly through a gap", "@hourly", newYork, "2027-03-14 01:00-05:00", []string{"2027-03-14 03:00-04:00", "2027-03-14 04:00-04:00"}},
		{"hourly over the end of a leap year", "0 * 1 1 *", newYork, "2040-12-30 12:00Z", []string{"2041-01-01 00:00-05:00"}},
		{"7 is Sunday", "0 0 * * 7", "UTC", "2027-01-01 00:00Z", []string{"2027-01-03 00:00Z", "2027-01-10 00:00Z"}},
		{"a range to 7", "0 0 * * 5-7", "UTC", "2027-01-01 00:00Z", []string{"2027-01-02 00:00Z", "2027-01-03 00:00Z", "2027-01-08 00:00Z"}},
		{"a stepped range that misses 7", "0 0 * * 2-7/2", "UTC", "2027-01-01 00:00Z", []string{"2027-01-02 00:00Z", "2027-01-05 00:00Z"}},
		{"tabs, names and an en dash", "0\t0\u00a0* *  SAT–SUN", "UTC", "2027-01-01 00:00Z", []string{"2027-01-02 00:00Z", "2027-01-03 00:00Z", "2027-01-09 00:00Z"}},
		{"the 13th or a Friday", "0 0 13 * 5", "UTC", "2027-01-07 00:00Z", []string{"2027-01-08 00:00Z", "2027-01-13 00:00Z"}},
		{"29 February", "0 0 29 2 *", "UTC", "2027-01-01 00:00Z", []string{"2028-02-29 00:00Z", "2032-02-29 00:00Z"}},
		{"@every counts from the epoch", "@every 2h", newYork, "2027-01-01 00:47Z", []string{"2027-01-01 02:00Z", "2027-01-01 04:00Z"}},
		{"@every takes days", "@every 7d", "UTC", "1970-01-02 00:00Z", []string{"1970-01-08 00:00Z"}},
		{"the earliest line, and a shared slot once", "0 9 * * *|0 8,9 * * *", "UTC", "2027-01-01 00:00Z", []string{"2027-01-01 08:00Z", "2027-01-01 09:00Z", "2027-01-02 08:00Z"}},
	} {
		t.Run(c.name, func(t *testing.T) {
			s, err := ParseSchedule(strings.Split(c.lines, "|"), zone(t, c.zone))
			if err != nil {
				t.Fatal(err)
			}
			slot := at(t, c.from)
			for _, want := range c.want {
				if slot = s.Next(slot); !slot.Equal(at(t, want)) {
					t.Fatalf("got %v, want %s", slot, want)
				}
			}
		})
	}
	if next := (Schedule{}).Next(time.Now()); !next.IsZero() {
		t.Errorf("a schedule with no lines fires at %v", next)
	}
}

var badLines = map[string]string{
	"":                     "empty",
	"TZ=":                  "timezone key",
	"CRON_TZ=UTC\t@daily":  "timezone key",
	"0 0 30 2 *":           "never comes",
	", * * * *":            "valid minute",
	"*-5 * * * *":          "valid minute",
	"*/0 * * * *":          "valid minute",
	"*/90 * * * *":         "@every 90m",
	"0 24 * * *":           "valid hour",
	"0 0 L * *":            "valid day of month",
	"0 0 * * 8":            "valid weekday",
	"0 0 * * 9-7":          "valid weekday",
	"0 0 0 * * *":          "five fields",
	"@reboot":              "unknown name",
	"@every 0s":            "too short",
	"@every -5m":           "not a duration",
	"@every 5":             "no unit",
	"@every 1.5s":          "whole seconds",
	"@every 999999999999d": "too long",
}

func TestBadCronLinesNameTheCause(t *testing.T) {
	for line, want := range badLines {
		if _, err := ParseSchedule([]string{line}, time.UTC); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%q: got %v, want %q", line, err, want)
		}
	}
}

func FuzzSchedule(f *testing.F) {
	for line := range badLines {
		f.Add(line, uint32(0), uint8(0))
	}
	for i, line := range []string{"30 2 * * *", "*/15 * * * 5-7", "@daily", "@every 1d", "0 * 29 2 *"} {
		f.Add(line, uint32(1805005800), uint8(i))
	}
	var zones []*time.Location
	for _, name := range []string{"America/New_York", "America/Santiago", "Australia/Lord_Howe", "Pacific/Apia", "UTC"} {
		zones = append(zones, zone(f, name))
	}
	f.Fuzz(func(t *testing.T, line string, unix uint32, pick uint8) {
		s, err := ParseSchedule([]string{line}, zones[int(pick)%len(zones)])
		if err != nil {
			return
		}
		from := time.Unix(int64(unix%3e9), 0)
		next := s.Next(from)
		if !next.After(from) {
			t.Fatalf("the slot after %v is %v", from, next)
		}
		for _, later := range []time.Time{from.Add(next.Sub(from) / 2), next.Add(-time.Nanosecond)} {
			if again := s.Next(later); !again.Equal(next) {
				t.Fatalf("from %v the next slot is %v, but from %v it is %v", from, next, later, again)
			}
		}
	})
}

func TestDurationsRoundTrip(t *testing.T) {
	for text, want := range map[string]string{
		"1s": "1s", "90s": "1m30s", "30m": "30m", "90m": "1h30m", "1d": "24h", "168h": "7d", "1d12h": "36h",
		"0.5d": "12h", "1500ms": "1.5s", "3610s": "1h10s", "10m": "10m", "10h10m": "10h10m",
	} {
		d, err := ParseDuration(text)
		again, _ := ParseDuration(FormatDuration(d))
		if err != nil || FormatDuration(d) != want || again != d {
			t.Errorf("%q: got %s, %v; want %s", text, FormatDuration(d), err, want)
		}
	}
	for _, text := range []string{"", "30", "0s", "999ms", "-1m", "1w", "1M", "d", "30 minutes", "106752d"} {
		if d, err := ParseDuration(text); err == nil {
			t.Errorf("%q was read as %v", text, d)
		}
	}
}

func TestHours(t *testing.T) {
	const office = "Mon-Fri 08:00-18:00"
	// 1 January 2027 is a Friday.
	for _, c := range []struct {
		spec, from string
		add        time.Duration
		open, end  string
	}{
		{"", "2027-01-02 03:00+01:00", time.Hour, "2027-01-02 03:00+01:00", "2027-01-02 04:00+01:00"},
		{office, "2027-01-01 17:50+01:00", 30 * time.Minute, "2027-01-01 17:50+01:00", "2027-01-04 08:20+01:00"},
		{office, "2027-01-01 17:30+01:00", 30 * time.Minute, "2027-01-01 17:30+01:00", "2027-01-01 18:00+01:00"},
		{office, "2027-01-01 18:00+01:00", 25 * time.Hour, "2027-01-04 08:00+01:00", "2027-01-06 13:00+01:00"},
		{"monday – Friday 8:00 – 12:00, 13:00–18:00", "2027-01-01 11:45+01:00", time.Hour, "2027-01-01 11:45+01:00", "2027-01-01 13:45+01:00"},
		{"Mon,Wed 09:00-10:00; Sat-Sun 10:00-10:30", "2027-01-01 09:00+01:00", 90 * time.Minute, "2027-01-02 10:00+01:00", "2027-01-04 09:30+01:00"},
		{"Fri 22:00-06:00", "2027-01-02 05:00+01:00", 2 * time.Hour, "2027-01-02 05:00+01:00", "2027-01-08 23:00+01:00"},
		{"09:00-12:00, 11:00-13:00", "2027-01-02 00:00+01:00", 5 * time.Hour, "2027-01-02 09:00+01:00", "2027-01-03 10:00+01:00"},
		{"Sun 00:00-24:00", "2027-03-27 12:00+01:00", 24 * time.Hour, "2027-03-28 00:00+01:00", "2027-04-04 01:00+02:00"},
		{"Sun 02:00-02:30", "2027-03-27 12:00+01:00", time.Minute, "2027-04-04 02:00+02:00", "2027-04-04 02:01+02:00"},
	} {
		h, err := ParseHours(c.spec, zone(t, "Europe/Madrid"))
		if err != nil {
			t.Fatal(err)
		}
		if open, end := h.NextOpen(at(t, c.from)), h.Add(at(t, c.from), c.add); !open.Equal(at(t, c.open)) || !end.Equal(at(t, c.end)) {
			t.Errorf("%q from %s: opens %v and ends %v, want %s and %s", c.spec, c.from, open, end, c.open, c.end)
		}
	}
	for _, spec := range []string{";", "Mon-Fri", "Mon-Fri 9-5", "Mon 09:00-09:00", "Mon 25:00-26:00", "Lun 08:00-09:00", "Mon; Tue 08:00-09:00", "Mon 9:00am-5:00pm"} {
		if _, err := ParseHours(spec, time.UTC); err == nil {
			t.Errorf("%q was accepted", spec)
		}
	}
}
