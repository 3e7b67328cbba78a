package bot

import (
	"context"
	"errors"
	"strconv"
	"strings"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
	"github.com/assent-bot/assent/internal/view"
)

// fromHomeMark follows the card's id in a modal's metadata when the Home tab must be redrawn after it. Home's offsets follow the mark.
const fromHomeMark = " home"

// openForm opens a modal about a card that the person may still answer. It reports whether Slack opened it.
func (t *tap) openForm(ctx context.Context, form func(*store.Tx, *view.Card, string) slack.ModalViewRequest) (bool, error) {
	var modal *slack.ModalViewRequest
	mark := ""
	if t.fromHome() {
		mark = strings.TrimRight(fromHomeMark+" "+cards.ParseOffsets(t.in.View.Metadata).String(), " ")
	}
	err := t.store.View(ctx, func(tx *store.Tx) error {
		err := t.gate.CheckOpen(tx, t.value, t.answerer(t.value))
		if card := view.LoadCard(tx, t.catalog, t.value); card != nil {
			modal = new(form(tx, card, card.ID+mark))
		}
		return err
	})
	if err != nil || modal == nil {
		return false, err
	}
	return t.showInModal(ctx, *modal), nil
}

// showInModal opens a modal, or replaces the one that was tapped.
func (t *tap) showInModal(ctx context.Context, modal slack.ModalViewRequest) bool {
	method, request := "views.open", viewRequest[slack.ModalViewRequest]{Trigger: t.in.TriggerID, View: modal}
	if t.in.View.Type == slack.VTModal {
		method, request.Trigger, request.ViewID = "views.update", "", t.in.View.ID
	}
	ctx, cancel := context.WithTimeout(ctx, apiTimeout)
	defer cancel()
	_, err := t.send(ctx, method, request)
	if strings.Contains(refusalCode(err), "exchanged") { // the same tap, delivered again, has already opened it
		return true
	}
	if err != nil {
		t.log.Warn("a modal could not be opened", "error", err)
	}
	return err == nil
}

func (t *tap) openDecline(ctx context.Context) error {
	form := func(_ *store.Tx, card *view.Card, metadata string) slack.ModalViewRequest {
		return cards.DeclineForm(card, metadata)
	}
	if opened, err := t.openForm(ctx, form); opened || err != nil {
		return err
	}
	t.note = "The form for a reason could not be opened, so the ask is declined without one."
	return t.store.Update(ctx, func(tx *store.Tx) error {
		_, err := t.gate.Decide(tx, record.Answer{ID: t.value, Actor: t.answerer(t.value), Choice: record.Decline})
		return err
	})
}

const notOpened = "Slack could not open that. Nothing was changed; tap it again."

func (t *tap) openEdit(ctx context.Context) error {
	opened, err := t.openForm(ctx, func(tx *store.Tx, card *view.Card, metadata string) slack.ModalViewRequest {
		return cards.EditForm(card, metadata, view.OptionalArguments(tx, card.Calls[0].ID)...)
	})
	if !opened {
		t.note = notOpened
	}
	return err
}

func (t *tap) openDetails(ctx context.Context) error {
	subject, number, _ := strings.Cut(t.value, " ")
	page, _ := strconv.Atoi(number)
	var text string
	err := t.store.View(ctx, func(tx *store.Tx) (err error) {
		text, err = t.details(tx, subject)
		return err
	})
	if err == nil && !t.showInModal(ctx, cards.Page(subject, text, page)) {
		t.note = notOpened
	}
	return err
}

// details returns the whole of what a message shows in part, for those who may act on it.
func (t *tap) details(tx *store.Tx, message string) (string, error) {
	switch subject, id := record.SplitMessage(message); subject {
	case record.CardSubject:
		if card := view.LoadCard(tx, t.catalog, id); card != nil {
			return card.Details(), t.gate.CheckAnswerer(tx, store.Card(id).OrNew(tx), t.answerer(id))
		}
	case record.ClosingSubject:
		if run := store.Run(id).Peek(tx); run != nil {
			if err := t.gate.CheckOwner(run.Agent, t.actor()); err != nil {
				return "", err
			}
			return t.runner.Story(tx, id).Details(), nil
		}
	case record.NoticeSubject:
		if notice := view.LoadNotice(tx, id); notice != nil {
			return notice.Details(), t.gate.CheckOwner(notice.Agent, t.actor())
		}
	case cards.GrantSubject, cards.NoteSubject, cards.RuleSubject:
		agent, id, _ := strings.Cut(id, "/")
		if details, found, err := t.entryDetails(tx, subject, agent, id); found {
			return details, err
		}
	case record.ProposalSubject:
		id, _, _ = strings.Cut(id, ".")
		if proposal := store.Proposal(id).Peek(tx); proposal != nil && t.actor().Among(t.settings.Admins) {
			return view.ProposalOf(proposal).Details(), nil
		}
	}
	return "", record.Refuse(record.NotFound, "Those details are no longer kept")
}

// submitted takes a modal's form. Whether the person may decide is checked again, now.
func (b *Bot) submitted(ctx context.Context, in *interaction) *slack.ViewSubmissionResponse {
	modal := in.View
	if modal.State.Values == nil {
		return nil
	}
	id, offsets, fromHome := strings.Cut(modal.Metadata, fromHomeMark)
	if fromHome {
		later := context.WithoutCancel(ctx)
		defer b.handling.Go(func() { b.sender(later, in.User.ID).showHome(later, cards.Desk{From: cards.ParseOffsets(offsets)}) })
	}
	ctx, cancel := context.WithTimeout(ctx, submitWithin)
	defer cancel()
	from := b.senderOf(ctx, in)
	actor := from.answerer(id)

	var aside record.Aside
	err := b.store.Update(ctx, func(tx *store.Tx) (err error) {
		if modal.Callback == cards.Edit {
			var typed map[string]string
			if card := view.LoadCard(tx, b.catalog, id); card != nil {
				typed = cards.ReadEdit(card, modal.State.Values)
			}
			return b.gate.Edit(tx, id, actor, typed)
		}
		answer := cards.ReadDecline(modal.State.Values)
		answer.ID, answer.Actor = id, actor
		if answer.Remember && strings.TrimSpace(answer.Reason) == "" {
			return errNothingToRemember
		}
		aside, err = b.gate.Decide(tx, answer)
		return err
	})
	if record.IsRefusal(err, record.NotAllowed) && from.unsure {
		err = errors.New("it is not known just now who the owners are") // no refusal, so what was typed stays
	}
	return from.formResponse(modal, aside, err)
}

var errNothingToRemember = errors.New("write what to remember, or untick that box")

// formResponse closes the modal, or says why not. Mistakes and outages keep it open, with what was typed.
func (s *sender) formResponse(modal shownView, aside record.Aside, err error) *slack.ViewSubmissionResponse {
	refusal, refused := errors.AsType[*record.Refusal](err)
	mistakes, mistaken := errors.AsType[record.FieldErrors](err)
	beside := map[string]string{}
	switch {
	case err == nil && aside.Text == "":
		return nil
	case err == nil:
		return slack.NewUpdateViewSubmissionResponse(new(cards.Outcome(cards.Reply(aside))))
	case refused && refusal.Kind == record.NotPossible && modal.firstInput() != "": // it may be possible later, as once a file is mended
		beside[modal.firstInput()] = text.Cut(view.Sentence(view.OneLine(s.gate.MaskAll(refusal.Error()))), 300)
	case refused:
		return slack.NewUpdateViewSubmissionResponse(new(cards.Outcome(s.explain(err))))
	case mistaken:
		for name, mistake := range mistakes {
			beside[cards.FieldBlock(name)] = text.CutMiddle(view.Sentence(s.gate.MaskAll(mistake)), 200)
		}
	case errors.Is(err, errNothingToRemember):
		beside[cards.ReasonBlock] = view.Sentence(err.Error())
	default:
		s.log.Error("a form could not be stored", "user", s.id, "error", err)
		s.liveness.doubt(s.store.Now()) // it may have been meant to stop the run
		beside[modal.firstInput()] = view.Sentence(notStored)
	}
	return slack.NewErrorsViewSubmissionResponse(beside)
}

// firstInput is where a form shows an error that is about no one field.
func (v shownView) firstInput() string {
	for _, block := range v.Blocks {
		if block.Type == slack.MBTInput {
			return block.ID
		}
	}
	return ""
}
