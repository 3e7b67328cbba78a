package view

import (
	"cmp"
	"fmt"
	"math/big"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
)

// Limit is a limit on one of an agent's tools, and how much of it is used.
type Limit struct {
	config.Limit
	Agent, Tool string
	Cents       bool     // the tool's title shows the summed argument as money
	Used        *big.Rat // nil for a limit with by, unless it is about one call's value
	Open        *big.Rat // the part of Used that calls hold which still wait or run; it may be nil
}

// Most is the limit's max. One that is no number is zero, and so lets nothing through.
func (l Limit) Most() *big.Rat {
	if most, ok := new(big.Rat).SetString(l.Max.String()); ok {
		return most
	}
	return new(big.Rat)
}

// Name says which limit it is: "the limit on amount (200 in 1d)".
func (l Limit) Name() string {
	return fmt.Sprintf("the limit on %s (%s in %s)", l.subject("each"), l.number(l.Most()), Span(l.Per))
}

// Standing says what is used and what is left: "Limit on amount: 160 of 200 in 1d used, 40 left".
func (l Limit) Standing() string {
	most := l.Most()
	if l.Used == nil {
		return fmt.Sprintf("Limit on %s: %s in %s", l.subject("each"), l.number(most), Span(l.Per))
	}
	left := "nothing"
	if most.Cmp(l.Used) > 0 {
		left = l.number(new(big.Rat).Sub(most, l.Used))
	}
	open := ""
	if l.Open != nil && l.Open.Sign() > 0 {
		open = " (" + l.number(l.Open) + " by calls that still wait or run)"
	}
	return fmt.Sprintf("Limit on %s: %s of %s in %s used%s, %s left", l.subject("this"), l.number(l.Used), l.number(most), Span(l.Per), open, left)
}

func (l Limit) subject(which string) string {
	subject := cmp.Or(l.Sum, "calls")
	if l.By != "" {
		subject += " for " + which + " " + l.By
	}
	return subject
}

func (l Limit) number(n *big.Rat) string {
	if !l.Cents {
		return record.Decimal(n)
	}
	money := new(big.Rat).Quo(n, big.NewRat(100, 1))
	places, _ := money.FloatPrec()
	return money.FloatString(max(places, 2))
}
