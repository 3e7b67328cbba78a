package calendar

import (
	"fmt"
	"math"
	"regexp"
	"strconv"
	"strings"
	"time"
)

const day = 24 * time.Hour

var durationSyntax = regexp.MustCompile(`^(?:(\d+(?:\.\d+)?)d)?((?:\d+(?:\.\d+)?(?:h|ms|m|s))*)$`)

// ParseDuration reads a duration of one second or more, such as 90s, 1h30m or 7d. A day is 24 hours.
func ParseDuration(text string) (time.Duration, error) {
	text = strings.TrimSpace(text)
	parts := durationSyntax.FindStringSubmatch(text)
	if parts == nil || text == "" {
		if _, err := strconv.ParseUint(text, 10, 64); err == nil {
			return 0, fmt.Errorf("%q has no unit; write %[1]ss, %[1]sm, %[1]sh or %[1]sd", text)
		}
		return 0, fmt.Errorf("%q is not a duration; write a number and a unit, such as 90s, 30m, 24h or 7d", text)
	}
	// The leading zeros let an absent part parse; what is left to fail is overflow.
	daysAsHours, daysErr := time.ParseDuration("0" + parts[1] + "h")
	rest, restErr := time.ParseDuration("0s" + parts[2])
	if daysErr != nil || restErr != nil || daysAsHours > (math.MaxInt64-rest)/24 {
		return 0, fmt.Errorf("%q is too long; stay under 290 years", text)
	}
	total := 24*daysAsHours + rest
	if total < time.Second {
		return 0, fmt.Errorf("%q is too short; write 1s or more", text)
	}
	return total, nil
}

// FormatDuration writes d as a person would: 30m, 1h30m, 24h, 7d.
func FormatDuration(d time.Duration) string {
	if d > day && d%day == 0 {
		return fmt.Sprintf("%dd", d/day)
	}
	text := d.String()
	if strings.HasSuffix(text, "m0s") {
		text = strings.TrimSuffix(text, "0s")
	}
	return strings.Replace(text, "h0m", "h", 1)
}
