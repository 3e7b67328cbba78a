package cards

import (
	"fmt"
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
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
	headline := shortLine(p.Headline())
	accept := button(AcceptRule, "Accept rule", p.ID).WithStyle(slack.StylePrimary)
	if p.Narrow.Leak != "" {
		accept.WithConfirm(confirm("Data could leave unasked", view.OneLine(view.Sentence(p.Narrow.Leak)), "Accept rule"))
	}
	// Each rule has its button right under it: the two together are longer than a phone's screen.
	blocks := []slack.Block{approvals(headline, p)}
	if !p.OnlyWider() {
		blocks = append(blocks, option(p, p.Narrow, "The narrowest rule", warning(p.Narrow.Leak)), actions("narrow:"+p.ID, accept))
	}
	if p.Wider != nil {
		blocks = append(blocks, wider(p)...)
	}
	return Message{Text: push(headline), Blocks: append(blocks,
		smallPrint("Accepting adds the lines to the agent's file, "+p.Place()+". Dismiss silences "+text.Cut(view.OneLine(p.Silences()), ruleShare/2)+"."),
		actions("proposal:"+p.ID, button(DismissRule, "Dismiss", p.ID), button(Details, "Details", record.ProposalSubject.Message(p.ID))))}
}

func wider(p view.Proposal) []slack.Block {
	more := view.OneLine(view.Sentence(p.Wider.More))
	question, caution := "It allows more than was approved. "+text.Cut(more, 170), warning(p.Wider.Leak)
	if p.Wider.Leak != "" {
		question += " WARNING: what the agent reads could then leave without anyone being asked."
		if p.Wider.Leak == p.Narrow.Leak {
			caution = "The same holds here, and more can get through."
		}
	}
	shown := *p.Wider
	shown.Words = append([]string{text.Cut(more, ruleShare/2)}, shown.Words...)
	accept := button(AcceptWiderRule, "Accept wider rule", p.ID).WithConfirm(confirm("Accept the wider rule?", question, "Accept wider rule"))
	name := "Or the wider rule"
	if p.OnlyWider() {
		name = "The wider rule"
	}
	return []slack.Block{option(p, shown, name, caution), actions("wider:"+p.ID, accept)}
}

func warning(leak string) string { return excerpt(view.OneLine(view.Sentence(leak)), ruleShare/2, 1) }

func option(p view.Proposal, option view.Option, name, caution string) slack.Block {
	elements := []slack.RichTextElement{section(bold(name), words("\n"+ruleWords(option.Words)+"\n"+p.Replayed(option))), ruleLines(option.Lines)}
	if caution != "" {
		elements = append(elements, section(bold("WARNING: "), words(caution)))
	}
	return rich(elements...)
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

func approvals(headline string, p view.Proposal) slack.Block {
	parts := []inline{bold(headline)}
	if caution := p.Caution(); caution != "" {
		parts = append(parts, words("\n"), bold("NOT REVERSIBLE. "), words(caution))
	}
	shown := p.Approvals[max(0, len(p.Approvals)-shownApprovals):]
	if earlier := len(p.Approvals) - len(shown); earlier > 0 {
		parts = append(parts, words(fmt.Sprintf("\n… %d earlier, in Details", earlier)))
	}
	for _, approval := range shown {
		parts = append(parts, words("\n• "), person(approval.By), words(", "), date(approval.At), words(": "+text.Cut(approval.What(), itemLength)))
	}
	return paragraph(append(parts, words("\n"+p.QuickApprovals()))...)
}

func closedProposal(p view.Proposal) []slack.Block {
	ending := []inline{bold(view.Capital(string(p.State)))}
	if p.By != "" {
		ending = append(ending, words(" by "), person(p.By))
	}
	shown := p.Narrow
	if p.Taken != nil {
		shown = *p.Taken
	} else if p.OnlyWider() {
		shown = *p.Wider
	}
	ending = append(ending, words(". "+text.Cut(view.OneLine(p.Ending()), 2*longestLine)))
	body := []slack.RichTextElement{section(bold(shortLine("A rule for "+p.Agent+" and "+p.Tool)), words("\n"+ruleWords(shown.Words))), section(ending...)}
	if p.State != record.Accepted {
		return []slack.Block{rich(body...)}
	}
	return []slack.Block{rich(append(body, ruleLines(shown.Lines))...), actions("proposal:"+p.ID, button(Details, "Details", record.ProposalSubject.Message(p.ID)))}
}
