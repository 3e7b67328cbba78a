package config

import (
	"cmp"
	"encoding/json"
	"regexp"
	"time"

	"github.com/assent-bot/assent/config/internal/strict"
)

const longestWindow = 400 * 24 * time.Hour

var (
	plainAmount = regexp.MustCompile(`^\d{1,30}(\.\d{1,18})?$`)
	wholeNumber = regexp.MustCompile(`^\d+$`)
)

func amount(v strict.Value) json.Number {
	number := v.Number()
	if number != "" && !plainAmount.MatchString(number.String()) {
		v.Fault("cannot use %.80s; write an amount of 0 or more in plain digits, such as 500 or 0.5", number)
		return ""
	}
	return number
}

func readLimits(v strict.Value) (limits []Limit) {
	for _, item := range notEmpty(v).Items() {
		f := item.Fields()
		most, per := f.Need("max", "100"), f.Need("per", "1d")
		limit := Limit{Sum: filled(f.Get("sum")), By: filled(f.Get("by")), Max: amount(most), Per: duration(per, 0)}
		f.Done()
		if limit.Sum == "" && limit.Max != "" && !wholeNumber.MatchString(limit.Max.String()) {
			most.Fault("without sum this counts calls; write a whole number, or name the argument to add up, as in sum: amount")
		}
		if limit.Per > longestWindow {
			per.Fault("the window is too long; write 400d or less")
		}
		limits = append(limits, limit)
	}
	return limits
}

func (r *agentReader) readCosts(price, most strict.Value) {
	if price.Given() {
		f := price.Fields()
		input := amount(f.Need("input", "2"))
		r.Price = &Price{Input: input, CachedInput: cmp.Or(amount(f.Get("cached_input")), input), Output: amount(f.Need("output", "10"))}
		f.Done()
	}
	if !most.Given() {
		return
	}
	if !most.IsMap() || most.Empty() {
		most.Fault("say what the amount is for, as in max_cost: {run: 0.50, day: 5}")
		return
	}
	f := most.Fields()
	r.MaxCost = MaxCost{Run: amount(f.Get("run")), Day: amount(f.Get("day"))}
	f.Done()
	if !price.Given() {
		most.Fault("no price is built in, so a cost cannot be worked out; add your model's, per million tokens, as in price: {input: 2, output: 10}")
	}
}
