package record

import (
	"encoding/json"
	"math/big"
	"strings"
)

// Money is an exact decimal amount, in the currency of the agent's price. It is empty where there is no price.
type Money json.Number

// MarshalJSON writes a number, digit for digit.
func (m Money) MarshalJSON() ([]byte, error) { return json.Marshal(json.Number(m)) }

// UnmarshalJSON reads a number, digit for digit.
func (m *Money) UnmarshalJSON(data []byte) error { return json.Unmarshal(data, (*json.Number)(m)) }

// Cost is what tokens come to at a price per million.
func Cost(tokens int64, price json.Number) Money {
	cost := Money(price).rat()
	return Money(Decimal(cost.Mul(cost, big.NewRat(tokens, 1_000_000))))
}

// Plus adds two amounts.
func (m Money) Plus(more Money) Money {
	if m == "" && more == "" {
		return ""
	}
	return Money(Decimal(new(big.Rat).Add(m.rat(), more.rat())))
}

// Compare is negative, zero or positive as m is less than, equal to or more than other.
func (m Money) Compare(other Money) int { return m.rat().Cmp(other.rat()) }

// String writes every digit, and two decimals at least.
func (m Money) String() string {
	whole, fraction, _ := strings.Cut(Decimal(m.rat()), ".")
	return whole + "." + fraction + "00"[min(len(fraction), 2):]
}

func (m Money) rat() *big.Rat {
	if amount, ok := new(big.Rat).SetString(string(m)); ok {
		return amount
	}
	return new(big.Rat)
}

// RunRow is a run's own Row, with what it has spent so far.
func RunRow(run *Run) Row { return Row{ID: run.ID, Usage: run.Usage, Cost: run.Cost} }
