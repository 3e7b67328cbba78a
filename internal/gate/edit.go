package gate

import (
	"cmp"
	"encoding/json"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/rule"
	"github.com/assent-bot/assent/internal/store"
)

// mostEdits keeps the id of an edit's card within what a Slack menu can carry.
const mostEdits = 5

// Edit approves a single ask with some text or number arguments retyped. The edit is a new call, judged from the start.
// If it changes what the call's preview looks up, it is asked about again, with a new preview.
// Mistakes come back as record.FieldErrors, and leave the ask waiting.
func (g *Gate) Edit(tx *store.Tx, id string, actor record.Actor, typed map[string]string) error {
	q, err := g.question(tx, id, actor)
	if err != nil {
		return err
	}
	if len(q.waiting) == 0 {
		return q.editTooLate(typed)
	}
	if len(q.card.Calls) > 1 || q.card.Hold > 0 {
		return record.Refuse(record.NotPossible, "Only an ask about one call can be edited")
	}
	a, err := g.agentOrRefuse(q.card.Agent)
	if err != nil {
		return err
	}
	original, answer := q.waiting[0], record.Answer{ID: id, Actor: actor, Choice: record.Approve}
	s := &step{
		agent: a, tx: tx, run: original.Run(), memory: q.memory, briefID: original.Brief, brief: tx.Brief(original.Brief),
		learning: store.Learning(a.Name).OrNew(tx), masker: g.masker(q.memory),
	}
	changes, err := retype(original.Args, typed)
	if err != nil {
		return err
	}
	if len(changes) == 0 {
		return g.approve(tx, q, answer)
	}
	if strings.Count(original.ID, record.EditID("")) >= mostEdits {
		return record.Refuse(record.AtLimit, "This call has been edited %d times, which is the most. Approve it, or decline it with a reason", mostEdits)
	}
	edited, err := s.judgeEdit(original, changes)
	if err != nil {
		return err
	}
	s.traceEdit(original, edited.Call)
	// The edit is entered first, so that the run is never left without an open call.
	kept, why := s.keepPreview(original, edited), s.editNeedsCard(q.card, original, edited.Call, actor)
	if kept && why == "" {
		edited.Decision = new(q.decision(tx, answer))
		enter(tx, a, edited.Call)
		release(tx, a, edited.Call, record.ByOwner, actor.ID)
	} else {
		s.askAboutEdit(edited, cmp.Or(why, "An owner edited it, so it was looked up again."))
		s.handOver(q.card, original, edited.Call, actor, kept)
	}
	original.Cause, original.Why = record.Edited, "an owner replaced it with an edited call"
	original.EditedBy = &record.Decision{By: actor.ID, Name: actor.Name, At: tx.Now()}
	conclude(tx, original, record.Cancelled, actor.ID, original.Why)
	q.card.Calls = []string{edited.ID}
	refresh(tx, q.card)
	return nil
}

// editTooLate is tooLate that also says that the edit was dropped, unless the call is already as it was typed.
func (q *question) editTooLate(typed map[string]string) error {
	refusal := q.refusal(true)
	if changes, err := retype(q.outcomes().Calls()[0].Args, typed); err != nil || len(changes) > 0 {
		refusal.Text = "Your edit was dropped. " + refusal.Text
	}
	return refusal
}

// judgeEdit returns the edited call, waiting, or says what is wrong under the arguments that are to blame.
func (s *step) judgeEdit(original *record.Call, changes changes) (*candidate, error) {
	edited, err := s.draftEdit(original, changes)
	if err != nil {
		return nil, err
	}
	mistakes := record.FieldErrors{}
	if edited.State == record.Refused {
		// Each change is tried alone, so that a mistake shows beside its own field.
		for name := range changes {
			if alone, err := s.draftEdit(original, changes.only(name)); err == nil && alone.State == record.Refused {
				mistakes[name] = editMistake(alone, name)
			}
		}
		if len(mistakes) == 0 {
			mistakes = changes.blame("These changes are not possible together: " + refusalForPeople(edited))
		}
		return nil, mistakes
	}
	if why := editObjection(precedentOf(edited.Call, s.memory, openCalls(s.tx, s.run, s.memory))); why != "" {
		return nil, changes.blame("Not possible: " + why + ". Decline with a reason instead")
	}
	withhold(edited.Call)
	return edited, nil
}

func (s *step) draftEdit(original *record.Call, changes changes) (*candidate, error) {
	args, err := changes.apply(original.Args)
	if err != nil {
		return nil, err
	}
	tool, _ := s.brief.Tool(original.Tool)
	call := s.hostCall(s.tx, &record.Call{
		ID: record.EditID(original.ID), Kind: record.EditedCall, Of: original.ID, Tool: original.Tool, At: s.tx.Now(), Brief: original.Brief,
		Caller: original.Caller, Card: original.Card, Asked: 1,
	}, s.brief, args, s.masker)
	return &candidate{Call: call, tool: tool, args: args, facts: s.policy.Facts(tool)}, nil
}

// editObjection says how an edit would repeat another call of its run. Its card gave no warning of that.
func editObjection(repeats precedent) string {
	switch {
	case repeats.declined != nil:
		return "that very call was declined in this run"
	case repeats.inherited:
		return "that very call was already sent before this reply, or was about to be"
	case repeats.unknown:
		return "that very call was sent in this run, and may have happened"
	case repeats.final:
		return "this run already has that very call, which cannot be undone"
	}
	return ""
}

// keepPreview gives an edit the preview that the owner saw, and the title that came of it.
// It reports false if the edit needs a preview of its own.
func (s *step) keepPreview(original *record.Call, edited *candidate) bool {
	if edited.facts.Preview == nil {
		return true
	}
	args, err := rule.Parse(original.Args)
	if err != nil || original.Preview == nil {
		return false
	}
	before, _ := rule.Fill(*edited.facts.Preview, args, nil)
	after, _ := rule.Fill(*edited.facts.Preview, edited.args, nil)
	if before.Digest() != after.Digest() {
		return false
	}
	var found json.RawMessage
	if original.Preview.State == record.Done && json.Valid([]byte(original.Preview.Text)) {
		found = json.RawMessage(original.Preview.Text)
	}
	// Only a preview's text is kept, and the title may have come from more than that.
	again := *original
	s.agent.describe(&again, edited.tool, args, s.masker, found)
	if again.Effect.Title != original.Effect.Title {
		return false
	}
	edited.Preview = original.Preview
	s.agent.describe(edited.Call, edited.tool, edited.args, s.masker, found)
	return true
}

// askAboutEdit puts an edited call on a card of its own, so that no tap on the card from before the edit can answer it.
func (s *step) askAboutEdit(edited *candidate, why string) {
	edited.escalate(why)
	s.annotate(edited)
	fetching := false
	for _, preview := range s.previews([]*candidate{edited}) {
		enter(s.tx, s.agent, preview)
		fetching = preview.State == record.Ready
	}
	if fetching {
		s.tx.SetTimer(showJob(record.StepOf(edited.ID)), s.tx.Now().Add(previewLimit))
	}
	enter(s.tx, s.agent, edited.Call)
	raise(s.tx, s.agent, s.memory, []ask{{Call: edited.Call}}, fetching)
	store.Memory(s.run).Put(s.tx, s.memory)
}
