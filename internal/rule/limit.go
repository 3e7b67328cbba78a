package rule

import (
	"fmt"
	"math/big"
	"regexp"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

const (
	mostPlaces   = 40  // of an amount, on either side of its point
	mostByValues = 100 // of one call
)

// Limits are the limits of some rules, by the tools that those name.
type Limits []toolLimits

type toolLimits struct {
	tool pattern
	*config.Rule
}

// CompileLimits collects the limits of rules, which must not change afterwards.
func CompileLimits(lists ...[]config.Rule) Limits {
	var all Limits
	for _, rules := range lists {
		for i := range rules {
			if len(rules[i].Limits) > 0 {
				all = append(all, toolLimits{toolPattern(rules[i].Tool), &rules[i]})
			}
		}
	}
	return all
}

// On lists the limits of every rule that names a tool, whatever its conditions.
func (l Limits) On(tool string) []config.Limit {
	var limits []config.Limit
	for _, entry := range l {
		if entry.tool.matches(toolName(tool)) {
			limits = append(limits, entry.Limits...)
		}
	}
	return limits
}

// Named lists the tools that the rules name exactly.
func (l Limits) Named() []string {
	var names []string
	for _, entry := range l {
		if entry.tool.literal() {
			names = append(names, entry.Tool)
		}
	}
	return names
}

// Usage is what one call adds to a limit.
type Usage struct {
	Amount *big.Rat // never negative
	Values []string // of the limit's by argument, each in one spelling; one empty string without it
	Doubt  string   // why the call cannot be counted for sure; the rest is then what can be made out
}

// UsageOf reads the arguments that a limit counts.
func UsageOf(limit config.Limit, tool record.Tool, args Args) Usage {
	usage, top := Usage{Amount: big.NewRat(1, 1), Values: []string{""}}, schemaOf(tool).top
	if limit.By != "" {
		usage.readValues(limit.By, reach(args.object(), top, limit.By, leaf{}))
	}
	if limit.Sum != "" {
		usage.readAmount(limit.Sum, reach(args.object(), top, limit.Sum, leaf{}))
	}
	return usage
}

func (u *Usage) doubt(name, what string) { u.Doubt = fmt.Sprintf("%q %s", name, what) }

func (u *Usage) checkGiven(name string, l leaf) {
	switch {
	case l.source != given || len(l.items) == 0:
		u.doubt(name, "is missing")
	case l.unsure:
		u.doubt(name, "is spelled in a way that a server may not read")
	}
}

func (u *Usage) readAmount(name string, leaves []leaf) {
	u.Amount = new(big.Rat)
	for _, l := range leaves {
		for _, it := range l.items {
			n, readable := numberIn(it.value)
			switch {
			case !readable:
				u.doubt(name, "is not a number")
			case n.sign < 0:
				u.doubt(name, "is negative")
			case n.point > mostPlaces || int64(len(n.digits))-n.point > mostPlaces:
				u.doubt(name, "has too many digits")
			default:
				amount, _ := new(big.Rat).SetString(n.String()) // which spells a number
				u.Amount.Add(u.Amount, amount)
			}
		}
		if l.value != nil && l.value.kind != kindNumber {
			u.doubt(name, "is not a number")
		}
		u.checkGiven(name, l)
	}
}

// readValues takes two values for one wherever a server might: 4711, "4711" and " 04711", or "A-1" and "a-1".
func (u *Usage) readValues(name string, leaves []leaf) {
	u.Values = nil
	for _, l := range leaves {
		for _, it := range l.items {
			spelling := fold(strings.TrimSpace(it.text))
			if n, isNumber := numberIn(it.value); isNumber {
				spelling = n.String()
			}
			if !it.scalar() || it.kind == kindNull || spelling == "" {
				u.doubt(name, "is empty, or is not text or a number")
				continue
			}
			u.Values = append(u.Values, spelling)
		}
		u.checkGiven(name, l)
	}
	slices.Sort(u.Values)
	if u.Values = slices.Compact(u.Values); len(u.Values) > mostByValues {
		u.doubt(name, fmt.Sprintf("has more than %d values", mostByValues))
		u.Values = u.Values[:mostByValues]
	}
}

var plainDecimal = regexp.MustCompile(`^[-+]?[0-9]+(\.[0-9]+)?$`)

// numberIn reads a number, or a string that is plainly one.
func numberIn(v *value) (number, bool) {
	if v.kind == kindNumber {
		return v.number, true
	}
	if text := strings.TrimSpace(v.text); v.kind == kindString && plainDecimal.MatchString(text) {
		return parseNumber(strings.TrimPrefix(text, "+"))
	}
	return number{}, false
}
