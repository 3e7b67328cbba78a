package dryrun

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/runner"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

const longestArguments = 2000

// Report is what a dry run did and would have done.
type Report struct {
	*view.Closing
	calls []*record.Call
	held  map[string]bool // by call: its card was a hold
}

// reportOf is nil while the run is live.
func reportOf(tx *store.Tx, id string) *Report {
	run := store.Run(id).OrNew(tx)
	if run.State == record.RunLive {
		return nil
	}
	report := &Report{Closing: view.LoadClosing(tx, id), calls: view.RunCalls(tx, run), held: map[string]bool{}}
	for _, call := range report.calls {
		report.held[call.ID] = call.Card != "" && store.Card(call.Card).OrNew(tx).Hold > 0
	}
	return report
}

func (r *Report) String() string {
	var out strings.Builder
	sent := 0
	for _, call := range r.calls {
		verdict, why := r.verdict(call)
		fmt.Fprintf(&out, "%-12s %s %s\n", verdict, view.OneLine(call.Tool), view.OneLine(text.Cut(call.Shown(), longestArguments)))
		if why != "" {
			fmt.Fprintf(&out, "%-12s %s\n", "", view.OneLine(why))
		}
		if call.State.Sent() {
			sent++
		}
	}
	if len(r.calls) > 0 {
		out.WriteString("\n")
	}
	fmt.Fprintln(&out, r.Headline())
	if answer := strings.TrimSpace(r.Answer); answer != "" {
		fmt.Fprintf(&out, "| %s\n", view.Indent(answer, "| "))
	}
	fmt.Fprintf(&out, "This was a dry run: %d of %s ran, and nothing was kept. It used %s.\n", sent, text.Count(len(r.calls), "call"), cmp.Or(r.Spent(), "no tokens"))
	return out.String()
}

// verdict says what became of a call, or what a real run would have done with it.
func (r *Report) verdict(call *record.Call) (verdict, why string) {
	judged := view.StoryCallOf(call).Judged
	switch {
	case call.State == record.Done:
		return "ran", ""
	case call.State.Sent():
		return string(call.State), cmp.Or(call.Why, call.Excerpt)
	case call.Cause == record.Blocked:
		return "blocked", call.Why
	case call.Why != runner.DryRunSkip:
		return string(call.State), call.Why
	case r.held[call.ID]:
		return "would hold", judged
	case call.Card != "":
		return "would ask", judged
	case call.Verdict.Action == string(config.Notify):
		return "would notify", judged
	}
	return "would run", judged
}
