package gate

import (
	"encoding/json"
	"errors"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/text"
)

// Edit approves a single ask with some text or number arguments retyped. The edit is a new call, judged from the start.
// Mistakes come back as record.FieldErrors, and leave the ask waiting.
func (g *Gate) Edit(tx *store.Tx, id string, actor record.Actor, typed map[string]string) error {
	q, err := g.question(tx, id, actor)
	if err != nil {
		return err
	}
	if err := q.closed(); err != nil {
		return err
	}
	if len(q.card.Calls) > 1 || q.card.Hold > 0 {
		return record.Refuse(record.NotPossible, "Only an ask about one call can be edited")
	}
	a, err := g.agentOrRefuse(q.card.Agent)
	if err != nil {
		return err
	}
	original, answer := q.waiting[0], record.Answer{ID: id, Actor: actor, Choice: record.Approve}
	brief := tx.Brief(original.Brief)
	tool, _ := brief.Tool(original.Tool)
	args, changed, err := retype(tool, original.Args, typed)
	if err != nil {
		return err
	}
	if len(changed) == 0 {
		return g.approve(tx, q, answer)
	}
	edited := a.hostCall(tx, &record.Call{
		ID: record.EditID(original.ID), Kind: record.EditedCall, Of: original.ID, Tool: original.Tool, At: tx.Now(), Brief: original.Brief,
		Card: q.card.ID, Asked: 1,
	}, brief, args, g.masker(q.memory))
	if edited.State == record.Refused {
		return record.FieldErrors{changed[0]: "Not possible: " + edited.Why}
	}
	if why := editObjection(precedentOf(edited, q.memory, openCalls(tx, edited.Run(), q.memory))); why != "" {
		return record.FieldErrors{changed[0]: "Not possible: " + why + ". Decline with a reason instead"}
	}
	edited.Decision = new(q.decision(tx, answer))
	withhold(edited)
	enter(tx, a, edited) // first, so that the run is never left without an open call
	release(tx, a, edited, record.ByOwner, actor.ID)
	original.Cause, original.Why = record.Edited, "an owner replaced it with an edited call"
	conclude(tx, original, record.Cancelled, actor.ID, original.Why)
	q.card.Calls = []string{edited.ID}
	refresh(tx, q.card)
	return nil
}

// editObjection says how an edit would repeat another call of its run. Its card gave no warning of that.
func editObjection(repeats precedent) string {
	switch {
	case repeats.declined != nil:
		return "that very call was declined in this run"
	case repeats.unknown:
		return "that very call was sent in this run, and may have happened"
	case repeats.final:
		return "this run already has that very call, which cannot be undone"
	}
	return ""
}

// retype applies what was typed, keeping each argument's JSON type, and names the arguments that changed.
func retype(tool record.Tool, raw string, typed map[string]string) (rule.Args, []string, error) {
	original, err := rule.Parse(raw)
	if err != nil {
		return original, nil, err
	}
	args, mistakes := original, record.FieldErrors{}
	var changed []string
	for _, name := range slices.Sorted(maps.Keys(typed)) {
		old, _ := original.Get(name)
		value, err := retypeValue(old, typed[name])
		if err == nil && value == nil {
			continue
		}
		// Each change is tried alone, so that a mistake shows beside its own field.
		var alone rule.Args
		if err == nil {
			alone, err = original.With(name, value)
		}
		if err == nil {
			err = rule.Validate(tool, alone)
		}
		if err == nil {
			args, err = args.With(name, value)
		}
		if err != nil {
			mistakes[name] = err.Error()
		}
		changed = append(changed, name)
	}
	if len(mistakes) > 0 {
		return original, nil, mistakes
	}
	return args, changed, nil
}

var plainNumber = regexp.MustCompile(`^-?(0|[1-9][0-9]*)(\.[0-9]+)?$`)

// retypeValue returns nil for a value that is as it was. Phones and Slack add and drop outer spaces, which is no change.
func retypeValue(old json.RawMessage, typed string) (json.RawMessage, error) {
	var was string
	var number json.Number
	trimmed := strings.TrimSpace(typed)
	switch {
	case len(old) > 0 && old[0] == '"' && json.Unmarshal(old, &was) == nil:
		if strings.TrimSpace(strings.ReplaceAll(was, "\r\n", "\n")) == strings.ReplaceAll(trimmed, "\r\n", "\n") {
			return nil, nil
		}
		return json.RawMessage(text.Quote(typed)), nil
	case json.Unmarshal(old, &number) != nil || number == "":
		return nil, errors.New("only text and numbers can be edited")
	case trimmed == number.String():
		return nil, nil
	case !plainNumber.MatchString(trimmed):
		return nil, errors.New("write a plain number, such as 1200.50: a dot for decimals, and no commas or units")
	}
	return json.RawMessage(trimmed), nil
}
