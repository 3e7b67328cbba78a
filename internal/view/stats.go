package view

import (
	"fmt"
	"maps"
	"math"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

const (
	reflex      = 2 * time.Second // an answer quicker than this was not read
	rubberStamp = 24              // asks, all approved
	asksPerRun  = 5
)

// Stats say whether the gate is being read.
type Stats struct {
	Since  time.Time `json:"since"`
	Agents []Figures `json:"agents"`
	Tools  []Figures `json:"tools"`
	Owners []Figures `json:"owners"`
}

// Figures are the stats of one agent, one of its tools, or one owner. An ask is a card, however many calls it lists.
type Figures struct {
	Name       string  `json:"name"`
	Runs       int     `json:"runs"`
	Asks       int     `json:"asks"`
	AsksPerRun float64 `json:"asks_per_run"`
	Approved   int     `json:"approved"`
	Declined   int     `json:"declined"` // in whole or in part
	Expired    int     `json:"expired"`
	Cancelled  int     `json:"cancelled"` // before anyone answered, as when their run was stopped
	// The rates are shares of the asks that have ended, which they do in one of those four ways.
	ApprovalRate float64  `json:"approval_rate"`
	DeclineRate  float64  `json:"decline_rate"`
	ExpiryRate   float64  `json:"expiry_rate"`
	CancelRate   float64  `json:"cancel_rate"`
	Spared       int      `json:"spared"` // calls that a grant, an accepted rule, a notify rule or a lane let through, reads aside
	Median       float64  `json:"median_answer_seconds"`
	Histogram    []Bucket `json:"answer_histogram"`
	Warnings     []string `json:"warnings"`
	Spending              // of an agent

	runs  map[string]bool
	times []time.Duration
}

// Bucket counts the answers that took about as long as each other.
type Bucket struct {
	Label string `json:"label"`
	Count int    `json:"count"`
}

var (
	bucketLabels = []string{"under 2s", "2-10s", "10-60s", "1-10m", "over 10m"}
	bucketEnds   = []time.Duration{reflex, 10 * time.Second, time.Minute, 10 * time.Minute}
)

type tallies map[string]*Figures

func (t tallies) of(name string) *Figures {
	if t[name] == nil {
		t[name] = &Figures{Name: name, runs: map[string]bool{}}
	}
	return t[name]
}

// LoadStats works out the agents' figures since a time.
func LoadStats(tx *store.Tx, agents []string, since time.Time) Stats {
	byAgent, byTool, byOwner := tallies{}, tallies{}, tallies{}
	filledIn := !store.Upkeep.Time(tx, store.FilledIn).IsZero()
	for _, name := range agents {
		agent := byAgent.of(name)
		for _, row := range rowsSince(tx, name, since, filledIn) {
			agent.add(row)
			if row.Tool != "" {
				byTool.of(name + " " + row.Tool).add(row)
			}
			if row.By != "" {
				byOwner.of(row.By).add(row)
			}
		}
	}
	return Stats{Since: since, Agents: byAgent.sum(agentAdvice), Tools: byTool.sum(toolAdvice), Owners: byOwner.sum(ownerAdvice)}
}

func (f *Figures) add(row record.Row) {
	f.runs[record.RunOf(row.ID)] = true
	f.Runs = len(f.runs)
	f.Spared += row.Spared
	f.Spending = f.Plus(row.Usage, row.Cost)
	if row.State != "" {
		f.Asks++
	}
	switch row.State {
	case record.Ready:
		f.Approved++
	case record.Declined:
		f.Declined++
	case record.Expired:
		f.Expired++
	case record.Cancelled:
		f.Cancelled++
	}
	if row.Took > 0 {
		f.times = append(f.times, row.Took)
	}
}

// advice is what to change when answers are too quick, when all are yes, and when there are too many.
type advice struct{ quick, allYes, many string }

var (
	agentAdvice = advice{
		"Give its tools a title or a preview, set review: required, and allow what is routine",
		"Accept a proposal or write a rule for what is routine, so that the asks that remain are worth reading",
		"Declare reversibility and reach for its tools (`assent tools` drafts them), or set ask_budget",
	}
	toolAdvice = advice{
		"Give this tool a title or a preview, or allow it with a rule",
		"Accept a proposal or write a rule for it, or move it to notify with an undo",
		"Declare its reversibility and reach, or write a rule with a ceiling",
	}
	ownerAdvice = advice{
		"Send this person fewer asks, so that there is time to read them",
		"Turn what this person always approves into rules",
		"Share the asks with another owner, or set ask_budget",
	}
)

func (t tallies) sum(advise advice) []Figures {
	all := []Figures{}
	for _, name := range slices.Sorted(maps.Keys(t)) {
		f := t[name]
		f.AsksPerRun = float64(f.Asks) / float64(max(f.Runs, 1))
		ended := float64(max(f.ended(), 1))
		f.ApprovalRate, f.DeclineRate = float64(f.Approved)/ended, float64(f.Declined)/ended
		f.ExpiryRate, f.CancelRate = float64(f.Expired)/ended, float64(f.Cancelled)/ended
		f.sumTimes()
		f.Warnings = []string{}
		if len(f.times) > 0 && f.Median < reflex.Seconds() {
			f.Warnings = append(f.Warnings, fmt.Sprintf("The median answer takes %.1f seconds, too little to read a card. %s.", f.Median, advise.quick))
		}
		if f.Approved >= rubberStamp && f.Declined+f.Expired == 0 {
			asks := "asks"
			if f.Approved < f.Asks {
				asks = "asks that were answered"
			}
			f.Warnings = append(f.Warnings, fmt.Sprintf("All %d %s were approved. %s.", f.Approved, asks, advise.allYes))
		}
		if f.AsksPerRun > asksPerRun {
			f.Warnings = append(f.Warnings, fmt.Sprintf("Runs average %.1f asks. %s.", f.AsksPerRun, advise.many))
		}
		all = append(all, *f)
	}
	return all
}

func (f *Figures) sumTimes() {
	for _, label := range bucketLabels {
		f.Histogram = append(f.Histogram, Bucket{Label: label})
	}
	for _, took := range f.times {
		at, _ := slices.BinarySearch(bucketEnds, took+1)
		f.Histogram[at].Count++
	}
	if count := len(f.times); count > 0 {
		slices.Sort(f.times)
		f.Median = (f.times[(count-1)/2] + f.times[count/2]).Seconds() / 2
	}
}

// Summary puts the figures in a sentence or two.
func (f Figures) Summary() string {
	summary := fmt.Sprintf("%s in %s (%.1f per run), %s spared.", text.Count(f.Asks, "ask"), text.Count(f.Runs, "run"), f.AsksPerRun, text.Number(f.Spared))
	if waiting := f.Asks - f.ended(); waiting > 0 {
		summary += fmt.Sprintf(" Still waiting: %s.", text.Number(waiting))
	}
	if f.ended() > 0 {
		summary += " " + f.rates() + "."
	}
	if f.Median > 0 {
		summary += fmt.Sprintf(" Median answer %s.", time.Duration(f.Median*float64(time.Second)).Round(100*time.Millisecond))
	}
	if spent := f.Spent(); spent != "" {
		summary += " " + spent + "."
	}
	return summary
}

func (f Figures) ended() int { return f.Approved + f.Declined + f.Expired + f.Cancelled }

// rates gives whole percentages that add up to 100, by rounding their running total.
func (f Figures) rates() string {
	var parts []string
	counted, shown := 0, 0
	for i, count := range []int{f.Approved, f.Declined, f.Expired, f.Cancelled} {
		counted += count
		percent := int(math.Round(100*float64(counted)/float64(f.ended()))) - shown
		shown += percent
		if word := []string{"approved", "declined", "expired", "cancelled"}[i]; count > 0 || word != "cancelled" {
			parts = append(parts, fmt.Sprintf("%d%% %s", percent, word))
		}
	}
	if f.ended() < f.Asks {
		return "Of the rest, " + strings.Join(parts, ", ")
	}
	return strings.Join(parts, ", ")
}
