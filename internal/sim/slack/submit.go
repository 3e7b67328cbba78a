package slacksim

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
)

// ErrNoModal means that a tap was acknowledged, but its trigger expired unused.
var ErrNoModal = errors.New("the app opened no modal")

// Submit fills in the modal as the snapshot shows it, even one that has since
// closed, and does what the app's answer asks. Field errors are by block_id;
// with any, the modal stays open. Like Slack's client, it sends nothing while a
// required field is empty or a value is outside its input's limits.
func (p Person) Submit(ctx context.Context, v View, form Form) (fieldErrors map[string]string, err error) {
	filled, err := form.fill(v.layout())
	if err == nil {
		fieldErrors, err = p.submit(ctx, v, filled)
	}
	if err != nil {
		return nil, fmt.Errorf("submitting %q: %w", v.Title, err)
	}
	return fieldErrors, nil
}

func (p Person) submit(ctx context.Context, v View, filled entries) (map[string]string, error) {
	s := p.server
	if !v.canSubmit {
		return nil, errors.New("it has no submit button")
	}
	if problems := filled.problems(v.layout()); len(problems) > 0 {
		return problems, nil
	}
	payload := p.interaction("view_submission")
	payload["view"], payload["response_urls"] = v.wire(filled), []string{}
	payload["trigger_id"] = s.newTrigger(p.id, "", s.opts.Patience).id
	ack, err := s.deliver(ctx, newEnvelope(kindInteraction, payload))
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	fieldErrors, err := s.obeyLocked(v, ack)
	if err != nil {
		s.rejectLocked("response_action", err)
	}
	return fieldErrors, err
}

// obeyLocked carries out the response_action in the ack of a submission.
func (s *Server) obeyLocked(v View, ack []byte) (map[string]string, error) {
	var answer struct {
		Action string            `json:"response_action"`
		Errors map[string]string `json:"errors"`
		View   json.RawMessage   `json:"view"`
	}
	if !isEmptyAck(ack) && (json.Unmarshal(ack, &answer) != nil || answer.Action == "") {
		return nil, fmt.Errorf("the ack %q is neither empty nor a response_action", ack)
	}
	st := s.stacks[v.ID]
	if st == nil {
		st = &stack{views: []View{v}} // closed meanwhile: the answer is checked, and shown to no one
	}
	switch answer.Action {
	case "":
		s.closeLocked(st, st.index(v.ID))
	case "clear":
		s.closeLocked(st, 0)
	case "errors":
		return answer.Errors, checkFieldErrors(v, answer.Errors)
	case "update", "push":
		next, err := acceptModal(answer.View)
		if err != nil {
			return nil, err
		}
		if answer.Action == "push" {
			_, err = s.pushLocked(st, next)
			return nil, err
		}
		s.replaceLocked(st, v.ID, next)
	default:
		return nil, fmt.Errorf("unknown response_action %q", answer.Action)
	}
	return nil, nil
}

func checkFieldErrors(v View, fieldErrors map[string]string) error {
	if len(fieldErrors) == 0 {
		return errors.New("errors is empty")
	}
	for blockID, text := range fieldErrors {
		if text == "" || !slices.ContainsFunc(v.Inputs, func(in Input) bool { return in.BlockID == blockID }) {
			return fmt.Errorf("the error for %q must name an input block, and say something", blockID)
		}
	}
	return nil
}

// Dismiss closes a modal without submitting it. The app hears only if it set notify_on_close.
func (p Person) Dismiss(ctx context.Context, v View) error {
	s := p.server
	s.mu.Lock()
	if st := s.stacks[v.ID]; st != nil && v.clearOnClose {
		s.closeLocked(st, 0)
	} else if st != nil {
		s.closeLocked(st, st.index(v.ID))
	}
	s.mu.Unlock()
	if !v.notifyOnClose {
		return nil
	}
	payload := p.interaction("view_closed")
	payload["view"], payload["is_cleared"] = v.wire(nil), v.clearOnClose
	if _, err := s.deliver(ctx, newEnvelope(kindInteraction, payload)); err != nil {
		return fmt.Errorf("closing %q: %w", v.Title, err)
	}
	return nil
}

// Open taps a control of a message and returns the modal that this very tap
// opened, so one person can have several under way. With none it returns ErrNoModal.
func (p Person) Open(ctx context.Context, m Message, actionID string, options ...TapOption) (View, error) {
	t, err := p.tapMessage(ctx, m, newTap(actionID, options))
	if err != nil {
		return View{}, err
	}
	return p.server.awaitOpened(ctx, t)
}

func (s *Server) awaitOpened(ctx context.Context, t *trigger) (View, error) {
	ctx, cancel := context.WithDeadlineCause(ctx, t.expires, ErrNoModal)
	defer cancel()
	return s.awaitView(ctx, "the modal", func(View) bool { return true }, func() View { return t.opened.top() })
}

// Decline taps "decline", types the reason into the modal's first text input,
// ticks the named checkboxes and submits. A field error is an error.
func (p Person) Decline(ctx context.Context, m Message, reason string, tick ...string) error {
	v, err := p.Open(ctx, m, "decline")
	if err != nil {
		return err
	}
	i := slices.IndexFunc(v.Inputs, func(in Input) bool { return in.Type == "plain_text_input" })
	if i < 0 {
		return fmt.Errorf("declining: the modal has no text input, and shows %q", v.Shown())
	}
	fieldErrors, err := p.Submit(ctx, v, Form{Text: map[string]string{v.Inputs[i].BlockID: reason}, Tick: tick})
	if err == nil && len(fieldErrors) > 0 {
		return fmt.Errorf("declining: the modal shows the errors %q", fieldErrors)
	}
	return err
}
