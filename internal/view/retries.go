package view

import (
	"fmt"
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/record"
)

// An attempt is the invalid calls that a model has made so far in trying to do one thing.
type attempt struct {
	tool, step string // of the latest
	calls      []string
}

// correctedCalls finds the invalid calls that the model put right. Each call of a tool is taken for a new try
// at one invalid call of that tool from an earlier step, so one good call does not make up for several bad ones beside each other.
func correctedCalls(events []record.Event) map[string]bool {
	corrected := map[string]bool{}
	var open []attempt
	for _, event := range events {
		if event.Kind != record.EventJudged || event.Role != "" {
			continue
		}
		try := attempt{tool: event.Tool, step: record.StepOf(event.Call)}
		if at := slices.IndexFunc(open, func(a attempt) bool { return a.step != try.step && meant(a.tool, try.tool) }); at >= 0 {
			try.calls = open[at].calls
			open = slices.Delete(open, at, at+1)
		}
		if event.Cause == record.Invalid {
			try.calls = append(try.calls, event.Call)
			open = append(open, try)
			continue
		}
		for _, call := range try.calls {
			corrected[call] = true
		}
	}
	return corrected
}

// meant reports whether a name that a model wrote stands for a tool, as send and office_send do for office.send.
func meant(written, tool string) bool {
	if written == tool {
		return true
	}
	bare := strings.NewReplacer(".", "", "_", "", "-", "").Replace
	_, own, _ := strings.Cut(tool, ".")
	return strings.EqualFold(bare(written), bare(tool)) || strings.EqualFold(bare(written), bare(own))
}

// repeatedFailures remarks on each call that the model sent again after it had failed.
func repeatedFailures(failed []Line, requests map[string]record.Event) []string {
	var firsts []Line
	steps := map[[2]string][]string{}
	same := func(line Line) [2]string { return [2]string{requests[line.Call].Tool, requests[line.Call].Args} }
	for _, line := range failed {
		if steps[same(line)] == nil {
			firsts = append(firsts, line)
		}
		steps[same(line)] = append(steps[same(line)], record.StepOf(line.Call))
	}
	var remarks []string
	for _, line := range firsts {
		if in := steps[same(line)]; in[0] != in[len(in)-1] {
			remarks = append(remarks, fmt.Sprintf("The model repeated a call that failed %d times: %s", len(in), line.Title))
		}
	}
	return remarks
}
