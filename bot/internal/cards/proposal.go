package cards

import (
	"fmt"
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/view"
)

const (
	ruleShare      = 900
	shownApprovals = 5
)

// Proposal draws a proposed rule for an admin, or what became of it.
func Proposal(p view.Proposal) Message {
	if p.State != record.Open {
		return Message{Text: push(fmt.Sprintf("A rule for %s was %s", p.Agent, p.State)), Blocks: closedProposal(p)}
	}
	headline := line(p.Headline())
	blocks := []slack.Block{
		rich(append([]slack.RichTextElement{section(bold(headline))}, option(p, p.Narrow)...)...),
		approvals(p),
	}
	elements := []slack.BlockElement{guarded(button(AcceptRule, "Accept rule", p.ID).WithStyle(slack.StylePrimary), p.Narrow)}
	if p.Wider != nil {
		intro := section(bold("Or the wider rule. "), words(excerpt(view.OneLine(view.Sentence(p.Wider.More)), ruleShare/2, 1)))
		blocks = append(blocks, rich(append([]slack.RichTextElement{intro}, option(p, *p.Wider)...)...))
		wider := button(AcceptWiderRule, "Accept wider rule", p.ID)
		elements = append(elements, guarded(wider.WithConfirm(confirm("Accept the wider rule?", view.OneLine(view.Sentence(p.Wider.More))+" ", "Accept wider rule")), *p.Wider))
	}
	elements = append(elements, button(DismissRule, "Dismiss", p.ID), button(Details, "Details", record.ProposalSubject.Message(p.ID)))
	return Message{Text: push(headline), Blocks: append(blocks, actions("proposal:"+p.ID, elements...),
		smallPrint("Accepting adds the lines to the agent's file, "+p.Place()+". Dismiss silences this for 30 days."))}
}

func guarded(accept *slack.ButtonBlockElement, option view.Option) *slack.ButtonBlockElement {
	if option.Leak != "" {
		accept.WithConfirm(confirm("Data could leave unasked", view.OneLine(view.Sentence(option.Leak)), accept.Text.Text))
	}
	return accept
}

func option(p view.Proposal, option view.Option) []slack.RichTextElement {
	elements := []slack.RichTextElement{section(words(ruleWords(option.Words) + "\n" + p.Replayed(option))), ruleLines(option.Lines)}
	if option.Leak != "" {
		elements = append(elements, section(bold("WARNING: "), words(excerpt(view.OneLine(view.Sentence(option.Leak)), ruleShare/2, 1))))
	}
	return elements
}

func ruleWords(each []string) string {
	var sentences []string
	for _, text := range each {
		sentences = append(sentences, view.OneLine(view.Sentence(text)))
	}
	return excerpt(strings.Join(sentences, "\n"), ruleShare, 8)
}

func ruleLines(lines []string) slack.RichTextElement {
	return code(excerpt(view.Visible(strings.Join(lines, "\n")), ruleShare, 8))
}

func approvals(p view.Proposal) slack.Block {
	parts := []inline{bold("The approvals behind it")}
	shown := p.Approvals[max(0, len(p.Approvals)-shownApprovals):]
	if earlier := len(p.Approvals) - len(shown); earlier > 0 {
		parts = append(parts, words(fmt.Sprintf("\n… %d earlier, in Details", earlier)))
	}
	for _, approval := range shown {
		parts = append(parts, words("\n• "), person(approval.By), words(", "), date(approval.At), words(": "+cut(approval.What(), itemLength)))
	}
	return paragraph(append(parts, words("\n"+p.Haste()))...)
}

func closedProposal(p view.Proposal) []slack.Block {
	ending := []inline{bold(view.Capital(string(p.State)))}
	if p.By != "" {
		ending = append(ending, words(" by "), person(p.By))
	}
	shown := p.Narrow
	if p.Taken != nil {
		shown = *p.Taken
	}
	ending = append(ending, words(". "+cut(view.OneLine(p.Ending()), 2*longestLine)))
	body := []slack.RichTextElement{section(bold(line("A rule for "+p.Agent+" and "+p.Tool)), words("\n"+ruleWords(shown.Words))), section(ending...)}
	if p.State != record.Accepted {
		return []slack.Block{rich(body...)}
	}
	return []slack.Block{rich(append(body, ruleLines(shown.Lines))...), actions("proposal:"+p.ID, button(Details, "Details", record.ProposalSubject.Message(p.ID)))}
}
