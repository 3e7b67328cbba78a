package cli

import (
	"bufio"
	"context"
	"errors"
	"slices"
	"strings"
	"time"

	"github.com/assent-bot/assent/cmd/internal/app"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// prompt shows a step's asks together, and then takes an answer to each in turn.
type prompt struct {
	sh          *shell
	app         *app.App
	lines       <-chan string // closed at the end of input
	shown       map[string]bool
	interrupted <-chan struct{}

	current string // the card being asked about
	// pending is an approval that waits for its confirmation.
	pending record.Choice
	// missed is set when a card closed under the person's fingers, so that their next line answers nothing.
	missed bool
}

func newPrompt(ctx context.Context, sh *shell, a *app.App, interrupted <-chan struct{}) *prompt {
	lines := make(chan string)
	go func() {
		defer close(lines)
		for scanner := bufio.NewScanner(sh.in); scanner.Scan(); {
			select {
			case lines <- strings.TrimSpace(scanner.Text()):
			case <-ctx.Done():
				return
			}
		}
	}()
	return &prompt{sh: sh, app: a, lines: lines, shown: map[string]bool{}, interrupted: interrupted}
}

// attend waits briefly for an answer to the first of the open asks.
func (p *prompt) attend(ctx context.Context, asks []view.Card) error {
	if p.current != "" && !slices.ContainsFunc(asks, func(card view.Card) bool { return card.ID == p.current }) {
		p.sh.printf("\nThat ask expired, or was answered elsewhere.\n")
		p.current, p.pending, p.missed = "", "", true
	}
	for _, card := range asks {
		if !p.shown[card.ID] {
			p.dropTypeAhead()
			p.shown[card.ID] = true
			p.sh.printf("\n[%d of %d] %s", card.Index, card.Of, card.Plain())
		}
	}
	var lines <-chan string
	if len(asks) > 0 {
		lines = p.lines
		if p.current == "" {
			p.ask(&asks[0])
		}
	}
	select {
	case line, more := <-lines:
		if !more {
			p.sh.printf("no, since there is no more input\n")
			return p.decide(ctx, record.Decline, "")
		}
		return p.take(ctx, &asks[0], line)
	case <-time.After(lookEvery):
		return nil
	}
}

// dropTypeAhead keeps a line that a person typed too early from answering an ask that they have not seen. Piped answers stay.
func (p *prompt) dropTypeAhead() {
	for more := isTerminal(p.sh.in); more; {
		select {
		case _, more = <-p.lines:
		case <-time.After(lookEvery / 5):
			return
		}
	}
}

// explain waits for a reason even if the ask expires meanwhile, since the gate passes a late one on.
func (p *prompt) explain(ctx context.Context) error {
	p.sh.printf("What should the agent do instead? ")
	select {
	case reason := <-p.lines:
		return p.decide(ctx, record.Decline, reason)
	case <-p.interrupted:
		return nil
	}
}

func (p *prompt) ask(card *view.Card) {
	p.current = card.ID
	if p.missed {
		p.sh.printf("\nPress Enter to go on to the next ask: ")
		return
	}
	grant := ""
	if !card.Batch() && card.Calls[0].Covers != "" {
		grant = "g = yes for " + view.Span(card.GrantTTL) + ", "
	}
	p.sh.printf("\n[%d of %d] %s\ny = yes, n = no, %se = explain why not: ", card.Index, card.Of, card.Headline(), grant)
}

func (p *prompt) take(ctx context.Context, card *view.Card, line string) error {
	pending := p.pending
	p.pending = ""
	word, reason, _ := strings.Cut(line, " ")
	var choice record.Choice
	word = strings.ToLower(word)
	switch {
	case p.missed:
		p.missed = false
	case pending != "" && strings.EqualFold(line, "yes"):
		return p.decide(ctx, pending, "")
	case pending != "":
	case word == "n" || word == "no" || (word == "e" || word == "explain") && reason != "":
		return p.decide(ctx, record.Decline, reason)
	case word == "e" || word == "explain":
		return p.explain(ctx)
	case slices.Contains([]string{"y", "yes"}, strings.ToLower(line)):
		choice = record.Approve
	case slices.Contains([]string{"g", "24h", "for 24h", "yes for 24h"}, strings.ToLower(line)):
		choice = record.ApproveGrant
	}
	switch {
	case choice == "":
		p.ask(card)
	case card.NeedsConfirm():
		p.pending = choice
		p.sh.printf("%s Type yes to confirm: ", card.Stakes())
	default:
		return p.decide(ctx, choice, "")
	}
	return nil
}

func (p *prompt) decide(ctx context.Context, choice record.Choice, reason string) error {
	answer := record.Answer{ID: p.current, Actor: operator(), Choice: choice, Reason: reason}
	p.current, p.pending = "", ""
	var aside record.Aside
	err := p.app.Store.Update(ctx, func(tx *store.Tx) (err error) {
		aside, err = p.app.Gate.Decide(tx, answer)
		return err
	})
	if refusal, ok := errors.AsType[*record.Refusal](err); ok {
		aside, err = record.Aside{Text: refusal.Text, By: refusal.By}, nil
	}
	if aside.Text != "" {
		p.sh.printf("%s\n", p.sh.mask(view.Sentence(aside.String())))
	}
	return err
}
