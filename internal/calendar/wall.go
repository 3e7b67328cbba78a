package calendar

import "time"

// A wall time is what a zone's clocks show, held in UTC so that stepping it meets no gap or repeat.

func offsetAt(t time.Time, loc *time.Location) time.Duration {
	_, seconds := t.In(loc).Zone()
	return time.Duration(seconds) * time.Second
}

func wallAt(t time.Time, loc *time.Location) time.Time {
	return t.UTC().Add(offsetAt(t, loc))
}

// firstInstant returns the first moment at which loc's clocks show wall, or jump past it.
func firstInstant(wall time.Time, loc *time.Location) time.Time {
	byOldOffset := wall.Add(-offsetAt(wall.Add(-day), loc))
	byNewOffset := wall.Add(-offsetAt(wall.Add(day), loc))
	for _, t := range []time.Time{byOldOffset, byNewOffset} {
		if wallAt(t, loc).Equal(wall) {
			return t.In(loc)
		}
	}
	endOfGap, _ := byOldOffset.In(loc).ZoneBounds()
	return endOfGap
}

// offsetHoldsUntil returns a time after t before which loc's offset does not change; zero if it never does.
func offsetHoldsUntil(t time.Time, loc *time.Location) time.Time {
	_, end := t.In(loc).ZoneBounds()
	if !end.IsZero() && !end.After(t) {
		// ZoneBounds ends a leap year one day early.
		return t.Add(time.Hour)
	}
	return end
}
