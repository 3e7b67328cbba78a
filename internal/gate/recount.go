package gate

import (
	"slices"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/store"
	"github.com/assent-bot/assent/internal/view"
)

// What an edit does to a call's approvals and limits.

// editNeedsCard says why the editor's yes is not enough for an edited call, or is empty.
func (s *step) editNeedsCard(card *record.Card, original, edited *record.Call, editor record.Actor) string {
	switch unseen := s.unseenLimit(original, edited); {
	case unseen != "":
		return unseen
	case edited.Verdict.Joint():
		return "It was edited, so its approvals are counted from the start."
	case !editor.Among(s.eligible(edited.Verdict, card.Backups)):
		return "An approver edited it, and as it is now it needs an owner's yes."
	}
	return ""
}

// unseenLimit words a limit that an edit would pass although its card gave no warning of that. It is empty if there is none.
func (s *step) unseenLimit(original, edited *record.Call) string {
	before := s.claimsOf(s.tx, original)
	for _, c := range s.claimsOf(s.tx, edited) {
		why := view.Sentence(c.problem(s.tx, original.Shares))
		warned := (why == original.Escalated || slices.Contains(original.Remarks, why)) &&
			slices.ContainsFunc(before, func(earlier claim) bool { return earlier.counter == c.counter })
		if why != "" && !warned {
			return why
		}
	}
	return ""
}

// handOver gives an edited call's new card its limits and the old card's backups. The editor's yes is the first of a
// joint call's, if they have seen all that the new card shows.
func (s *step) handOver(old *record.Card, original, edited *record.Call, editor record.Actor, previewSeen bool) {
	seen := previewSeen && s.unseenLimit(original, edited) == ""
	reserveForAsk(s.tx, edited, s.claimsOf(s.tx, edited), original.Shares)
	card := store.Card(edited.Card).Get(s.tx)
	card.Backups = old.Backups
	if seen && edited.Verdict.Approvals > 1 {
		_, _ = s.agree(s.tx, card, edited, editor) // an editor whose yes does not count has only edited
	}
}
