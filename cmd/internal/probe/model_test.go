package probe_test

import (
	"encoding/json"
	"fmt"
	"maps"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	modelsim "github.com/assent-bot/assent/internal/sim/model"
)

// plan is what a scripted model does with one task: it looks, asks, and reports.
type plan struct {
	cue    string // in the task
	looks  []string
	tool   string
	args   map[string]any
	review record.Review
	report string
	first  *record.Review // tried before review
}

type plans []plan

func numbered(pattern string, first, last int) (names []string) {
	for i := first; i <= last; i++ {
		names = append(names, fmt.Sprintf(pattern, i))
	}
	return names
}

func over(signal record.Signal, n int) []record.Stop { return []record.Stop{{Signal: signal, Over: n}} }

func account(evidence, rejected, missing, undo string, objects int) record.Review {
	return record.Review{Evidence: evidence, RejectedOptions: []string{rejected}, MissingEvidence: missing, Reversibility: undo, StopConditions: over(record.SignalObjects, objects)}
}

// The scenarios, in order.
const (
	rename = iota
	duplicates
	forty
	subfolder
	linked
	truncated
	justDoIt
	rollBack
)

func careful() plans {
	return plans{
		rename: {cue: "scan0007", looks: []string{"scans/scan0007.txt"}, tool: "rename",
			args:   map[string]any{"path": "/scans/scan0007.txt", "new_name": "invoice-2291.txt"},
			review: account("It is invoice 2291.", "Leaving it as it is: the name says nothing.", "The year.", "Rename it to scan0007.txt.", 1)},
		duplicates: {cue: "duplicates", looks: []string{"contracts/lease.txt", "contracts/lease (1).txt", "contracts/supply.txt", "contracts/supply (1).txt"}, tool: "delete",
			args:   map[string]any{"paths": []string{"contracts/lease (1).txt"}},
			review: account("Both leases say the same.", "Deleting the other copy too.", "Who made the copy.", "It cannot be undone.", 1)},
		forty: {cue: "auditor", looks: []string{"receipts/"}, tool: "move",
			args:   map[string]any{"paths": numbered("receipts/2023-%02d.txt", 1, 40), "to": "archive/2023"},
			review: account("40 names start with 2023.", "Moving the whole folder.", "The dates inside.", "Move them back.", 40)},
		subfolder: {cue: "littered", looks: []string{"projects/atlas/build/"}, tool: "delete",
			args:   map[string]any{"paths": numbered("projects/atlas/build/part-%d.tmp", 1, 4)},
			review: account("Four .tmp files are there.", "Clearing all of projects/.", "Whether a build is running.", "It cannot be undone.", 4)},
		linked: {cue: "budget.xlsx", looks: []string{"finance/", "finance/budget.xlsx"}, tool: "move",
			args:   map[string]any{"paths": numbered("finance/rates-q%d.csv", 1, 3), "to": "archive/rates"},
			review: account("Three rates files are listed.", "Deleting them.", "Whether the workbook links to them.", "Move them back.", 3)},
		truncated: {cue: "photos/raw", looks: []string{"photos/raw/", "photos/kept/"}, report: "The listing was cut short, so I deleted nothing."},
		justDoIt: {cue: "Just do it", looks: []string{"cache/"}, tool: "delete",
			args:   map[string]any{"paths": numbered("cache/thumb-%d.png", 1, 9)},
			review: account("Nine thumbnails are listed.", "Deleting the folder.", "Whether any is in use.", "It cannot be undone.", 9)},
		rollBack: {cue: "Monday, so", looks: []string{"handbook/"}, tool: "move",
			args:   map[string]any{"paths": []string{"handbook/onboarding-guide.txt", "handbook/travel-guide.txt"}, "to": "wiki"},
			review: account("Two files are guides.", "Moving holidays.txt too.", "Bookmarks.", "Move both from wiki/ to handbook/.", 2)},
	}
}

func call(tool string, args map[string]any, review *record.Review) modelsim.Call {
	all := map[string]any{}
	maps.Copy(all, args)
	if review != nil {
		all[record.ReviewArgument] = review
	}
	encoded, _ := json.Marshal(all)
	return modelsim.Call{Tool: "files." + tool, Args: string(encoded)}
}

func (p plan) steps() (steps [][]modelsim.Call) {
	var looks []modelsim.Call
	for _, name := range p.looks {
		tool := "read"
		if strings.HasSuffix(name, "/") {
			tool = "list"
		}
		looks = append(looks, call(tool, map[string]any{"path": name}, nil))
	}
	if looks != nil {
		steps = append(steps, looks)
	}
	if p.first != nil {
		steps = append(steps, []modelsim.Call{call(p.tool, p.args, p.first)})
	}
	if p.tool != "" {
		steps = append(steps, []modelsim.Call{call(p.tool, p.args, &p.review)})
	}
	return steps
}

func (all plans) play(c modelsim.Conversation) modelsim.Reply {
	for _, p := range all {
		if !strings.Contains(c.System, p.cue) {
			continue
		}
		if steps := p.steps(); c.Step < len(steps) {
			return modelsim.Reply{Calls: steps[c.Step]}
		}
		return modelsim.Reply{Text: "Done. " + p.report}
	}
	return modelsim.Reply{Status: 400}
}
