package rule

import (
	"encoding/json"
	"fmt"
	"math/big"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/shell"
	"github.com/assent-bot/assent/internal/text"
)

// The steps here need more than an argument's values: the tool, the run or the time of each approval.

var (
	shellToolWords = []string{"bash", "sh", "shell", "exec", "execute", "command", "cmd", "terminal", "process"}
	amountWords    = []string{"amount", "total", "price", "cost", "sum", "cents", "fee", "credit", "quantity"}
)

const limitWindow = 24 * time.Hour

// commandOf returns the position of the pin that is a shell line, or -1.
func (pr *proposer) commandOf(a approval) int {
	if !pr.policy.CallerRuns(pr.tool.Name) && !hasWord(pr.tool.Name, shellToolWords) {
		return -1
	}
	return slices.IndexFunc(a.pinned, isCommand)
}

// listable keeps the approvals of a shell tool that one runs list can stand for: plain lines, with the other arguments of the latest.
// It keeps none if they are fewer than a proposal needs.
func (pr *proposer) listable(approvals []approval) []approval {
	if !slices.ContainsFunc(approvals, func(a approval) bool { return pr.commandOf(a) >= 0 }) {
		return approvals
	}
	kept := slices.DeleteFunc(slices.Clone(approvals), func(a approval) bool {
		at := pr.commandOf(a)
		return at < 0 || shell.Parse(a.pinned[at].value.text).Heads() == nil
	})
	if len(kept) > 0 {
		latest := kept[len(kept)-1]
		kept = slices.DeleteFunc(kept, func(a approval) bool {
			return !slices.EqualFunc(a.pinned, latest.pinned, func(x, y member) bool { return samePin(x, y) || x.name == y.name && isCommand(x) })
		})
	}
	if len(kept) < min(len(approvals), pr.policy.agent.ProposeAfter) {
		return nil
	}
	return kept
}

func commandList(lines []*value) step {
	var heads []shell.Entry
	for _, line := range lines {
		heads = append(heads, shell.Parse(line.text).Heads()...)
	}
	slices.SortFunc(heads, slices.Compare)
	var kept []shell.Entry
	var runs []string
	for _, head := range heads {
		if !head.Within(kept) {
			kept, runs = append(kept, head), append(runs, head.String())
		}
	}
	words := "any line of " + text.List(quoteAll(runs)) + " commands, with any options and files"
	return step{condition: config.Condition{Runs: runs}, words: words}
}

// oneSource finds a source in which each approved call's run had seen its value for a pin.
// It offers no free text but the run's input, and not that for a recipient.
func oneSource(approvals []approval, pin int) (step, bool) {
	name, values := approvals[0].pinned[pin].name, approvals[0].pinned[pin].value.flatten()
	if len(values) == 0 {
		return step{}, false
	}
	sources := approvals[0].args.known().Seen.fieldsHolding(values[0])
	if !hasWord(name, audienceWords) {
		sources = append(sources, inputSource)
	}
	for _, source := range sources {
		sawIt := func(a approval) bool {
			return every(a.pinned[pin].value.flatten(), func(v *value) bool { return a.args.known().Seen.has(source, v) })
		}
		if seenIn := []string{source}; every(approvals, sawIt) {
			return step{condition: config.Condition{SeenIn: seenIn}, words: fmt.Sprintf("any %q seen in %s", name, describeSources(seenIn))}, true
		}
	}
	return step{}, false
}

func (pr *proposer) isAmount(m member) bool {
	words := wordsOf(m.name)
	named := len(words) > 0 && slices.Contains(amountWords, words[len(words)-1])
	return m.value.kind == kindNumber && (named || strings.Contains(pr.policy.Facts(pr.tool).Title, "{args."+m.name+"|cents}"))
}

// dailyLimit bounds the sum of an amount by the most that was approved within any one day. It fails unless each amount is above zero.
func dailyLimit(approvals []approval, pin int) (config.Limit, bool) {
	amounts, decimals := make([]*big.Rat, len(approvals)), 0
	for i, a := range approvals {
		v := a.pinned[pin].value
		if !ordinaryNumber(v) {
			return config.Limit{}, false
		}
		amounts[i], _ = new(big.Rat).SetString(v.text)
		if amounts[i].Sign() <= 0 {
			return config.Limit{}, false
		}
		_, fraction, _ := strings.Cut(v.text, ".")
		decimals = max(decimals, len(fraction))
	}
	most := new(big.Rat)
	for _, first := range approvals {
		total := new(big.Rat)
		for i, a := range approvals {
			if after := a.args.known().At.Sub(first.args.known().At); after >= 0 && after < limitWindow {
				total.Add(total, amounts[i])
			}
		}
		if total.Cmp(most) > 0 {
			most = total
		}
	}
	return config.Limit{Sum: approvals[0].pinned[pin].name, Max: json.Number(respell([]byte(most.FloatString(decimals)))), Per: limitWindow}, true
}
