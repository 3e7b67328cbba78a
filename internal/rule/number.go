package rule

import (
	"cmp"
	"strconv"
	"strings"
)

const (
	maxExponentDigits = 18
	maxPaddingZeros   = 30 // past this many, a number is spelled with an exponent
)

// number is an exact decimal: sign × 0.digits × 10^point. It is never expanded, so 1e999999999 is cheap.
type number struct {
	sign   int
	point  int64
	digits string // no leading or trailing zeros
}

// parseNumber reads a valid JSON number. It fails only on an exponent too long to add to.
func parseNumber(text string) (number, bool) {
	n := number{sign: 1}
	if rest, negative := strings.CutPrefix(text, "-"); negative {
		n.sign, text = -1, rest
	}
	if i := strings.IndexAny(text, "eE"); i >= 0 {
		if len(strings.TrimLeft(text[i+1:], "+-0")) > maxExponentDigits {
			return number{}, false
		}
		n.point, _ = strconv.ParseInt(text[i+1:], 10, 64) // short enough to fit
		text = text[:i]
	}
	whole, fraction, _ := strings.Cut(text, ".")
	significant := strings.TrimLeft(whole+fraction, "0")
	if significant == "" {
		return number{}, true
	}
	n.point += int64(len(significant) - len(fraction))
	n.digits = strings.TrimRight(significant, "0")
	return n, true
}

func (n number) compare(other number) int {
	switch {
	case n.sign != other.sign:
		return cmp.Compare(n.sign, other.sign)
	case n.point != other.point:
		return n.sign * cmp.Compare(n.point, other.point)
	default:
		return n.sign * strings.Compare(n.digits, other.digits)
	}
}

// String spells equal numbers alike, as JSON.
func (n number) String() string {
	if n.sign == 0 {
		return "0"
	}
	var text string
	switch count := int64(len(n.digits)); {
	case n.point > count+maxPaddingZeros || n.point < -maxPaddingZeros:
		text = strings.TrimSuffix(n.digits[:1]+"."+n.digits[1:], ".") + "e" + strconv.FormatInt(n.point-1, 10)
	case n.point >= count:
		text = n.digits + strings.Repeat("0", int(n.point-count))
	case n.point > 0:
		text = n.digits[:n.point] + "." + n.digits[n.point:]
	default:
		text = "0." + strings.Repeat("0", int(-n.point)) + n.digits
	}
	if n.sign < 0 {
		return "-" + text
	}
	return text
}
