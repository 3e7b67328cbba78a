package calendar

import (
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/robfig/cron/v3"
)

const allHours = 1<<24 - 1

var (
	cronNames  = []string{"@hourly", "@daily", "@midnight", "@weekly", "@monthly", "@yearly", "@annually"}
	cronItem   = regexp.MustCompile(`^(?:[*?]|(\w+)(?:-(\w+))?)(?:/(\d+))?$`)
	cronFields = []cronField{
		{"minute", "0-59", 60},
		{"hour", "0-23", 24},
		{"day of month", "1-31", 31},
		{"month", "1-12 or jan-dec", 12},
		{"weekday", "0-7 or sun-sat", 7},
	}
	dashes = strings.NewReplacer("\u2010", "-", "\u2011", "-", "\u2013", "-", "\u2014", "-", "\u2212", "-")
)

type cronField struct {
	name, values string
	size         int
}

func parseLine(text string, loc *time.Location) (cron.Schedule, error) {
	line, err := parseWords(strings.Fields(dashes.Replace(strings.ToLower(text))), loc)
	if err != nil {
		return nil, fmt.Errorf("cron line %q: %w", text, err)
	}
	return line, nil
}

func parseWords(words []string, loc *time.Location) (cron.Schedule, error) {
	switch {
	case len(words) == 0:
		return nil, errors.New(`it is empty; write five fields, such as "0 8 * * 1-5"`)
	case strings.HasPrefix(words[0], "tz=") || strings.HasPrefix(words[0], "cron_tz="):
		return nil, errors.New("it names a time zone; move that to the timezone key")
	case words[0] == "@every":
		return parseInterval(strings.Join(words[1:], ""), loc)
	case strings.HasPrefix(words[0], "@"):
		if len(words) > 1 || !slices.Contains(cronNames, words[0]) {
			return nil, errors.New("unknown name; use @hourly, @daily, @weekly, @monthly, @yearly or @every 2h")
		}
	case len(words) != len(cronFields):
		return nil, fmt.Errorf("it needs five fields (minute, hour, day of month, month, weekday) and has %d", len(words))
	default:
		words[4] = sundayAsZero(words[4])
		for i, field := range cronFields {
			if err := field.check(i, words[i]); err != nil {
				return nil, err
			}
		}
	}
	return parseSpec(strings.Join(words, " "), loc)
}

func parseInterval(text string, loc *time.Location) (cron.Schedule, error) {
	d, err := ParseDuration(text)
	if err != nil {
		return nil, err
	}
	if d%time.Second != 0 {
		return nil, errors.New("the interval has a fraction of a second; write whole seconds")
	}
	return interval{seconds: int64(d / time.Second), loc: loc}, nil
}

func parseSpec(text string, loc *time.Location) (cron.Schedule, error) {
	parsed, err := cron.ParseStandard(text)
	if err != nil {
		return nil, err
	}
	spec := parsed.(*cron.SpecSchedule) // only @every gives another type
	spec.Location = time.UTC
	// The library looks five years ahead, so from here it meets every date, 29 February too.
	if spec.Next(time.Unix(0, 0)).IsZero() {
		return nil, errors.New("that date never comes; check the day of month against the month")
	}
	if spec.Hour&allHours == allHours {
		return everyHour{spec, loc}, nil
	}
	return fixedHours{spec, loc}, nil
}

// check names the field at fault, and refuses what the library would misread, such as */90 or *-5.
func (f cronField) check(position int, text string) error {
	for item := range strings.SplitSeq(text, ",") {
		parts := cronItem.FindStringSubmatch(item)
		if parts == nil || !parsesAt(position, item) {
			return fmt.Errorf("%q is not a valid %s; use %s, as a value, a rising range, a list or */step", text, f.name, f.values)
		}
		if step, _ := strconv.Atoi(parts[3]); step > f.size {
			return fmt.Errorf("a step of %d does not fit the %s field (%s); use @every, as in @every 90m", step, f.name, f.values)
		}
	}
	return nil
}

func parsesAt(position int, item string) bool {
	line := []string{"*", "*", "*", "*", "*"}
	line[position] = item
	_, err := cron.ParseStandard(strings.Join(line, " "))
	return err == nil
}

// sundayAsZero rewrites the weekdays 7, 5-7 and fri-sun for the library, which knows Sunday only as 0.
func sundayAsZero(field string) string {
	items := strings.Split(field, ",")
	for i, item := range items {
		parts := cronItem.FindStringSubmatch(item)
		if parts == nil {
			continue
		}
		from, to := weekdayNumber(parts[1]), parts[2]
		step, err := strconv.Atoi(parts[3])
		if err != nil {
			step = 1
		}
		switch {
		case from < 0 || step == 0:
		case from == 7 && (to == "" || to == "7"):
			items[i] = "0"
		case to == "7" || to == "sun" && from > 0:
			items[i] = fmt.Sprintf("%d-6/%d", from, step)
			if (7-from)%step == 0 {
				items[i] += ",0"
			}
		}
	}
	return strings.Join(items, ",")
}

func weekdayNumber(text string) int {
	if n, err := strconv.Atoi(text); err == nil {
		return n
	}
	if weekday, ok := parseWeekday(text); ok {
		return int(weekday)
	}
	return -1
}
