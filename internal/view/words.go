package view

import (
	"fmt"
	"slices"
	"strconv"
	"strings"
	"time"
	"unicode"
	"unicode/utf8"

	"github.com/assent-bot/assent/internal/calendar"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

// Visible writes characters that hide text or reorder it as escapes. Line breaks and tabs stay.
func Visible(text string) string {
	if !strings.ContainsFunc(text, hides) {
		return text
	}
	var shown strings.Builder
	for _, r := range strings.ReplaceAll(text, "\r\n", "\n") {
		if hides(r) {
			fmt.Fprintf(&shown, `\u{%04X}`, r)
		} else {
			shown.WriteRune(r)
		}
	}
	return shown.String()
}

func hides(r rune) bool {
	if r < unicode.MaxASCII {
		return r < ' ' && r != '\n' && r != '\t'
	}
	const emojiStyle, blankBraille = 0xFE0F, 0x2800
	return r == utf8.RuneError || r == blankBraille || r != emojiStyle && unicode.In(r, unicode.Cc, unicode.Cf, unicode.Co, unicode.Zl, unicode.Zp,
		unicode.Variation_Selector, unicode.Other_Default_Ignorable_Code_Point)
}

// OneLine is Visible for text that must not pass for more than one line.
func OneLine(text string) string { return lineBreaks.Replace(Visible(text)) }

var lineBreaks = strings.NewReplacer("\n", `\n`, "\t", " ")

// Sentence capitalises text and ends it.
func Sentence(text string) string {
	if text == "" || strings.ContainsAny(text[len(text)-1:], ".!?") {
		return Capital(text)
	}
	return Capital(text) + "."
}

// Capital capitalises the first letter.
func Capital(text string) string {
	first, size := utf8.DecodeRuneInString(text)
	if size == 0 {
		return ""
	}
	return string(unicode.ToUpper(first)) + text[size:]
}

// Span writes a duration as an agent file would.
func Span(d time.Duration) string { return calendar.FormatDuration(d) }

// Covers says in words which calls a scope takes in.
func Covers(scope record.Scope) string {
	var pinned []string
	for _, pin := range scope.Pins {
		pinned = append(pinned, strconv.Quote(pin.Name))
	}
	var parts []string
	if len(pinned) > 0 {
		parts = append(parts, "exactly this "+text.List(pinned))
	}
	if len(scope.Vary) > 0 {
		var varying []string
		for _, name := range scope.Vary {
			varying = append(varying, strconv.Quote(name))
		}
		parts = append(parts, "any "+text.List(varying))
	}
	if len(parts) == 0 {
		return "this call, with no arguments"
	}
	return strings.Join(parts, ", ") + ", and no other argument"
}

// Stakes says what like calls would do: whether it can be undone, to how many things, and whom it reaches.
func Stakes(calls []Call) string {
	effect, objects := calls[0].Effect, 0
	var people, places []string
	for _, call := range calls {
		objects += call.Effect.Objects
		people, places = append(people, call.Effect.People...), append(places, call.Effect.Places...)
	}
	slices.Sort(people)
	slices.Sort(places)
	people, places = slices.Compact(people), slices.Compact(places)

	parts := []string{undoing[effect.Reversibility]}
	if objects > len(calls) {
		parts = append(parts, fmt.Sprintf("Touches %s (%s).", text.Count(objects, "object"), effect.ObjectsName))
	}
	return strings.Join(append(parts, reaching(effect.Reach, people, places)), " ")
}

var undoing = map[string]string{
	"read":         "Only reads.",
	"free":         "Can be undone.",
	"costly":       "Can be undone, at a cost.",
	"irreversible": "NOT REVERSIBLE.",
	"":             "NOT KNOWN to be reversible.",
}

func reaching(reach string, people, places []string) string {
	var reached []string
	if len(people) > 0 {
		reached = append(reached, text.Count(len(people), "person"))
	}
	if len(places) > 3 {
		places = []string{text.Count(len(places), "place")}
	}
	whom := text.List(append(reached, places...))
	switch {
	case reach == "private":
		return "Stays private."
	case reach == "team" && whom != "":
		return "Reaches " + whom + " in the team."
	case reach == "team":
		return "The team can see it."
	case reach == "external" && whom != "":
		return "Reaches " + whom + " outside."
	case reach == "external":
		return "Reaches outside."
	case whom != "":
		return "May reach " + whom + "."
	}
	return "May reach outside."
}

// Claim words a server's own annotations, which nobody has checked. It is empty once the agent's file declares the facts.
func Claim(effect record.Effect) string {
	switch claims := effect.Claims; {
	case claims == nil || effect.Reversibility != "":
		return ""
	case claims.ReadOnly:
		return "Its server claims that it only reads."
	case claims.Destructive:
		return "Its server claims that it may destroy data."
	}
	return "Its server claims that it destroys nothing."
}

// Account lists a review as labelled lines, leaving out what the model left out.
func Account(review *record.Review) []Field {
	if review == nil {
		return nil
	}
	var stops []string
	for _, stop := range review.StopConditions {
		if stop.Signal == record.SignalArgument {
			stops = append(stops, stop.Name+" leaves "+stop.Glob)
		} else {
			stops = append(stops, "more than "+text.Count(stop.Over, strings.TrimSuffix(string(stop.Signal), "s")))
		}
	}
	return slices.DeleteFunc([]Field{
		{Name: "Saw", Value: review.Evidence},
		{Name: "Chose not to", Value: strings.Join(review.RejectedOptions, "; ")},
		{Name: "Did not check", Value: review.MissingEvidence},
		{Name: "Stops if", Value: strings.Join(stops, "; ")},
		{Name: "To undo", Value: review.Reversibility},
	}, func(field Field) bool { return field.Value == "" })
}
