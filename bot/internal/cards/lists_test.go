package cards

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/assent-bot/assent/internal/testkit/property"
	"github.com/assent-bot/assent/internal/view"
)

func TestListsLookAsRecorded(t *testing.T) {
	goldenFile(t, "lists", func(g *golden) {
		listed := desk()
		listed.Asks = append([]view.Card{*held(cardOf(refunds(1)...))}, listed.Asks...)
		listed.Agents = append(listed.Agents, view.Agent{Name: "ci", Outside: true, Live: []string{"run7", "run8"}, LastRun: &view.Run{ID: "run8", Began: morning, State: "live"}})
		for _, list := range []List{Asks, Agents, Grants, Notes, Stats} {
			g.message(string(list), Listing(listed, list))
		}
		g.message("no asks", Listing(Desk{}, Asks))
		listed.From, listed.Banner, listed.Tapped = Offsets{Notes: 10}, new(Text("The note is removed", "")), Spot{List: Notes, From: 10}
		g.message("a later page, after Remove", Listing(listed, Notes))
		g.message("help", Help(`"dance" is not something that /assent does`))
	})
}

func TestEntriesAreWholeInDetails(t *testing.T) {
	goldenFile(t, "entries", func(g *golden) {
		shown := desk()
		grant := with(shown.Grants[0], func(grant *view.Grant) {
			grant.At, grant.MayVary = morning, []string{"content"}
			grant.Pinned = map[string]string{"path": "/srv/" + strings.Repeat("deep/", 30) + "march.csv"}
		})
		g.message("a long grant", Listing(Desk{Grants: []view.Grant{grant}}, Grants))
		g.modal("its details", Page("grant/bea/g1", grant.Details(), 0))
		g.modal("a note", Page("note/bea/n1", shown.Notes[0].Details(), 0))
		g.modal("a rule", Page("rule/bea/p0", with(shown.Rules[0], func(rule *view.Rule) { rule.Lines = []string{"- {tool: mail.label, action: allow}"} }).Details(), 0))
	})
}

func TestAnyListIsSafe(t *testing.T) {
	t.Parallel()
	property.Check(t, func(t *rapid.T) {
		text, card, full := texts(t), anyCard(t), Desk{Owned: 1}
		for i := range MostOnHome + 1 {
			id := fmt.Sprint(i)
			pinned := map[string]string{"a": text(), "b": text(), "c": text(), "d": text(), "e": text()}
			full.Asks = append(full.Asks, with(*card, func(card *view.Card) { card.ID += id }))
			full.Grants = append(full.Grants, view.Grant{ID: id, Agent: "bea", Tool: text(), Words: text(), Pinned: pinned, MayVary: []string{text()}, By: owner, Until: morning})
			full.Notes = append(full.Notes, with(desk().Notes[0], func(note *view.Note) { note.ID, note.Text = id, text() }))
		}
		for _, list := range []List{Asks, Grants, Notes} {
			safe(t, Listing(full, list))
		}
	})
}

func TestNextReachesEveryEntryOfACrowdedHome(t *testing.T) {
	t.Parallel()
	crowded := desk()
	var notes []view.Note
	for i := range 40 {
		id := fmt.Sprint(i)
		notes = append(notes, with(desk().Notes[0], func(note *view.Note) { note.ID = id }))
		crowded.Grants = append(crowded.Grants, with(desk().Grants[0], func(grant *view.Grant) { grant.ID = id }))
		crowded.Rules = append(crowded.Rules, with(desk().Rules[0], func(rule *view.Rule) { rule.ID = id }))
		crowded.Agents = append(crowded.Agents, view.Agent{Name: id})
	}
	var reached []string
	for next := "notes=0"; next != ""; {
		crowded.From = ParseOffsets(next)
		crowded.Notes = notes[crowded.From[Notes]:]
		home := Home(crowded)
		shown := acceptedView(t, home, home.Blocks)
		reached, next = append(reached, shown.Values(RemoveNote)...), ""
		if at := slices.IndexFunc(shown.Values(ListNext), func(value string) bool { return strings.HasPrefix(value, "notes=") }); at >= 0 {
			next = shown.Values(ListNext)[at]
		}
	}
	for i := range notes {
		if len(reached) != len(notes) || reached[i] != fmt.Sprint("bea ", i) {
			t.Fatalf("the pages hold %q", reached)
		}
	}
}
