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
	sh    *shell
	app   *app.App
	lines <-chan string // closed at the end of input
	shown map[string]bool

	current string // the card being asked about
	// pending is an answer that needs one more line: a reason, or a confirmation.
	pending record.Choice
	// missed is set when a card closed under the person's fingers, so that their next line answers nothing.
	missed bool
}

func newPrompt(ctx context.Context, sh *shell, a *app.App) *prompt {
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
	return &prompt{sh: sh, app: a, lines: lines, shown: map[string]bool{}}
}

// attend waits briefly for an answer to the first of the open asks.
func (p *prompt) attend(ctx context.Context, asks []view.Card) error {
	if p.current != "" && !slices.ContainsFunc(asks, func(card view.Card) bool { return card.ID == p.current }) {
		p.sh.printf("\nThat ask expired, or was answered elsewhere.\n")
		p.current, p.pending, p.missed = "", "", true
	}
	for _, card := range asks {
		if !p.shown[card.ID] {
			p.shown[card.ID] = true
			p.sh.printf("\n[%d of %d] %s", card.Index, card.Of, card.Plain())
		}
	}
	var lines <-chan string
	if len(asks) > 0 {
		if lines = p.lines; p.current == "" {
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
	switch word = strings.ToLower(word); {
	case p.missed:
		p.missed = false
	case pending == record.Decline:
		return p.decide(ctx, record.Decline, line)
	case pending != "" && strings.EqualFold(line, "yes"):
		return p.decide(ctx, pending, "")
	case pending != "":
	case word == "n" || word == "no" || (word == "e" || word == "explain") && reason != "":
		return p.decide(ctx, record.Decline, reason)
	case word == "e" || word == "explain":
		p.pending = record.Decline
		p.sh.printf("What should the agent do instead? ")
		return nil
	case slices.Contains([]string{"y", "yes"}, strings.ToLower(line)):
		choice = record.Approve
	case slices.Contains([]string{"g", "24h", "for 24h", "yes for 24h"}, strings.ToLower(line)):
		choice = record.ApproveGrant
	}
	switch {
	case choice == "":
		p.ask(card)
	case card.Grave():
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
	var note string
	err := p.app.Store.Update(ctx, func(tx *store.Tx) (err error) {
		note, err = p.app.Gate.Decide(tx, answer)
		return err
	})
	if refusal, ok := errors.AsType[*record.Refusal](err); ok {
		note, err = view.Sentence(refusal.Error()), nil
	}
	if note != "" {
		p.sh.printf("%s\n", p.sh.mask(note))
	}
	return err
}
