package view

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

// The plain-text forms, whole and uncut, for Slack's Details and for the terminal.

func (e Ending) String() string {
	text := e.Verb
	if e.By != "" {
		text += " by " + cmp.Or(e.ByName, e.By)
	}
	if e.Reason != "" {
		text += `: "` + e.Reason + `"`
	}
	if e.StoppedBy != "" {
		e.Rest = strings.TrimSuffix(e.Rest, ".") + " by " + cmp.Or(e.StoppedName, e.StoppedBy) + "."
	}
	return Indent(text+". "+e.Rest, "  | ")
}

// Details gives every call of a card.
func (c *Card) Details() string {
	var out strings.Builder
	fmt.Fprintf(&out, "%s\n%s\n", c.Headline(), c.Stakes())
	for _, call := range c.Calls {
		fmt.Fprintf(&out, "\n%s (call %s)\n%s", OneLine(call.Tool), call.ID, call.Plain(c.Agent))
		fmt.Fprintf(&out, "Why it asks: %s\n", OneLine(call.Why))
		if call.Covers != "" && !c.Batch() {
			fmt.Fprintf(&out, "%s would cover: %s.\n", Span(c.GrantTTL), OneLine(call.Covers))
		}
		if call.Ending.Verb != "" {
			fmt.Fprintln(&out, call.Ending)
		}
	}
	c.writeNotes(&out)
	return out.String()
}

// Headline says what was done.
func (n *Notice) Headline() string {
	if len(n.Calls) == 1 {
		return Capital(n.Agent) + " went ahead to " + OneLine(n.Calls[0].Title)
	}
	return fmt.Sprintf("%s went ahead with %s of %s", Capital(n.Agent), text.Count(len(n.Calls), "call"), OneLine(n.Tool))
}

// Progress says how much has been undone.
func (n *Notice) Progress() string {
	reverted := 0
	for _, call := range n.Calls {
		if call.Reverted {
			reverted++
		}
	}
	return fmt.Sprintf("%d of %s undone.", reverted, text.Count(len(n.Calls), "call"))
}

func (n Noticed) String() string {
	switch {
	case n.Reverted:
		return OneLine(n.Title) + " (reverted)"
	case n.Problem != "":
		return OneLine(n.Title + " (" + n.Problem + ")")
	}
	return OneLine(n.Title)
}

// Details lists every call.
func (n *Notice) Details() string {
	var out strings.Builder
	fmt.Fprintln(&out, n.Headline())
	for _, call := range n.Calls {
		fmt.Fprintf(&out, "  %s\n", call)
	}
	if n.Failure != "" {
		fmt.Fprintf(&out, "REVERT FAILED: %s\n", Indent(n.Failure, "  | "))
	}
	return out.String()
}

// Headline says what the proposal is for.
func (p Proposal) Headline() string {
	return fmt.Sprintf("Stop asking? %s's use of %s was approved %s", Capital(p.Agent), OneLine(p.Tool), text.Count(len(p.Approvals), "time"))
}

// What says what a tap approved.
func (a Approval) What() string {
	if a.Calls > 1 {
		return fmt.Sprintf("%s, and %d more", OneLine(a.Title), a.Calls-1)
	}
	return OneLine(a.Title)
}

// Ending says what became of a proposal that is no longer open.
func (p Proposal) Ending() string {
	switch {
	case p.State == record.Dismissed:
		return "It will not be proposed again for 30 days."
	case p.State == record.Revoked:
		return cmp.Or(p.AfterRevoke, "These calls ask again.")
	case p.State != record.Accepted:
		return Sentence(p.Outcome) + " Nothing was changed."
	case p.Written:
		return "It applies now, and these lines are in the agent's file."
	case p.Outcome != "":
		return "It applies now, from Redis. The file was NOT written: " + p.Outcome + ". Commit these lines " + p.Place() + "."
	}
	return "It applies now, from Redis, until the agent's file has these lines " + p.Place() + "."
}

// Details gives every rule and approval.
func (p Proposal) Details() string {
	var out strings.Builder
	fmt.Fprintln(&out, strings.TrimSpace(p.Headline()+"\n"+p.Caution()))
	write := func(name string, option Option) {
		fmt.Fprintf(&out, "\n%s, to go %s:\n", name, p.Place())
		for i, line := range option.Lines {
			fmt.Fprintf(&out, "%s\n  %s\n", OneLine(Sentence(option.Words[i])), OneLine(line))
		}
		if option.More != "" {
			fmt.Fprintln(&out, OneLine(Sentence(option.More)))
		}
		fmt.Fprintln(&out, p.Replayed(option))
		if option.Leak != "" {
			fmt.Fprintln(&out, "WARNING:", OneLine(Sentence(option.Leak)))
		}
	}
	if p.Taken != nil {
		write("The accepted rule", *p.Taken)
	} else if p.OnlyWider() {
		write("The wider rule", *p.Wider)
	} else if write("The narrowest rule", p.Narrow); p.Wider != nil {
		write("The wider rule", *p.Wider)
	}
	fmt.Fprintln(&out, "\nThe approvals behind it:")
	for _, approval := range p.Approvals {
		fmt.Fprintf(&out, "  %s, %s: %s\n", OneLine(cmp.Or(approval.Name, approval.By)), approval.At.UTC().Format("2 Jan 15:04 MST"), approval.What())
	}
	fmt.Fprintln(&out, p.QuickApprovals())
	return out.String()
}
