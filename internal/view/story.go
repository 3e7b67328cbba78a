package view

import (
	"cmp"
	"encoding/json"
	"fmt"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

// Story is the whole of a run, masked: what its model was told, what it said, and what came of each call.
type Story struct {
	*Closing
	Continues string      `json:"continues,omitempty"` // the run whose conversation it goes on from
	Model     string      `json:"model,omitempty"`
	Prompt    string      `json:"prompt,omitempty"` // the system prompt
	Tools     []string    `json:"tools,omitempty"`  // that the model was offered
	Steps     []StoryStep `json:"steps"`
	Missing   string      `json:"missing,omitempty"` // why the conversation is left out
}

// StoryStep is one turn of the model, with what it was told first and the calls that it made.
type StoryStep struct {
	Told   string      `json:"told,omitempty"`   // by Assent, apart from the last step's results
	Owners string      `json:"owners,omitempty"` // their own words
	Said   string      `json:"said,omitempty"`
	Calls  []StoryCall `json:"calls,omitempty"`
}

// StoryCall is a call and what came of it.
type StoryCall struct {
	ID        string           `json:"id"`
	Tool      string           `json:"tool"`
	Kind      record.CallKind  `json:"kind,omitempty"`
	Arguments json.RawMessage  `json:"arguments"`
	Folder    string           `json:"folder,omitempty"` // of an outside agent's call
	Review    *record.Review   `json:"review,omitempty"`
	State     record.State     `json:"state"`
	Judged    string           `json:"judged,omitempty"` // why it asked, or needed no card
	Agreed    []string         `json:"agreed,omitempty"` // everyone who said yes, where one was not enough
	Decision  *record.Decision `json:"decision,omitempty"`
	Why       string           `json:"why,omitempty"` // it was refused or cancelled, or its outcome is unknown
	Result    string           `json:"result,omitempty"`
	Images    int              `json:"images,omitempty"`
	Heard     bool             `json:"heard"` // Result is what the model was told, word for word
}

// StoryCallOf shows a call, with the short excerpt of its result.
func StoryCallOf(call *record.Call) StoryCall {
	shown := StoryCall{
		ID: call.ID, Tool: call.Tool, Kind: call.Kind, Arguments: argsOf(call), Folder: call.Folder, Review: call.Review, State: call.State,
		Judged: cmp.Or(call.Escalated, call.Verdict.Why), Why: call.Why,
	}
	if call.State.Sent() { // a declined call's excerpt is its reason
		shown.Result = call.Excerpt
	}
	if quorum := QuorumOf(call); quorum != nil {
		shown.Agreed = quorum.Agreed
	}
	if call.Decision != nil && call.Cause != record.DeclinedBefore {
		shown.Decision = new(*call.Decision)
	}
	if call.Permit != nil && call.Permit.Kind == record.ByGrant {
		shown.Judged = "grant " + call.Permit.Ref + " covers it"
	} else if call.Permit != nil && call.Permit.Kind == record.ByLearned {
		shown.Judged = "an accepted rule covers it"
	}
	return shown
}

// Details gives the summary, and then the story in order.
func (s *Story) Details() string {
	summary := fmt.Sprintf("%s is still running, as run %s\n", Capital(s.Agent), s.ID)
	if s.State != record.RunLive {
		summary = s.Closing.Details()
	}
	var out strings.Builder
	out.WriteString(summary)
	if s.Missing != "" {
		fmt.Fprintf(&out, "\n%s\n", s.Missing)
	}
	if s.Continues != "" {
		fmt.Fprintf(&out, "\nIt goes on from run %s, and its model saw that whole conversation too.\n", s.Continues)
	}
	if s.Prompt != "" {
		fmt.Fprintf(&out, "\nThe model, %s, was offered %s.\n", OneLine(s.Model), cmp.Or(OneLine(text.List(s.Tools)), "no tool"))
		writeQuoted(&out, "", "Its system prompt", s.Prompt)
	}
	for i, step := range s.Steps {
		fmt.Fprintf(&out, "\nStep %d\n", i+1)
		writeQuoted(&out, "", "Assent said", step.Told)
		writeQuoted(&out, "", "Its owners said", step.Owners)
		writeQuoted(&out, "", "The model said", step.Said)
		for _, call := range step.Calls {
			call.write(&out, strings.TrimPrefix(call.ID, s.ID+"."))
		}
	}
	return out.String()
}

func (c StoryCall) write(out *strings.Builder, place string) {
	fmt.Fprintf(out, "Call %s, %s: %s %s\n", place, c.State, OneLine(c.Tool), OneLine(string(c.Arguments)))
	lines := append(Account(c.Review), Field{Name: "Folder", Value: c.Folder}, Field{Name: "Judged", Value: c.Judged},
		Field{Name: "Agreed", Value: strings.Join(c.Agreed, ", ")})
	if answer := c.Decision; answer != nil {
		lines = append(lines, Field{Name: "Answered", Value: string(answer.Choice) + ", by " + answer.By}, Field{Name: "Their reason", Value: answer.Reason})
	}
	for _, line := range append(lines, Field{Name: "Why", Value: c.Why}) {
		if line.Value != "" {
			fmt.Fprintf(out, "  %s: %s\n", line.Name, OneLine(line.Value))
		}
	}
	label := "It returned"
	if c.Heard {
		label = "The model was told"
	}
	writeQuoted(out, "  ", label, c.Result)
	if c.Images > 0 {
		fmt.Fprintf(out, "  With %s, not shown here.\n", text.Count(c.Images, "image"))
	}
}

// writeQuoted marks every line of someone's words, so that none can pass for a line of the story.
func writeQuoted(out *strings.Builder, indent, label, words string) {
	if words = strings.TrimSpace(words); words != "" {
		fmt.Fprintf(out, "%s%s:\n%[1]s| %[3]s\n", indent, label, Indent(words, indent+"| "))
	}
}
