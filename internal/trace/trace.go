// Package trace finds a call's values in what its model was given: where each first appeared,
// and the record in which the model last read the one that the call is about. It keeps no state.
package trace

import (
	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
)

// Text is one thing that a model was given.
type Text struct {
	Kind record.SourceKind
	Body string

	// The rest describes the call behind a result.
	Call   string
	Tool   string
	Step   int
	Args   string
	Reads  bool // it is declared to change nothing
	Failed bool
}

// Value is one string or number among a call's arguments.
type Value struct {
	Name   string // of the argument or field that holds it
	Text   string
	Number bool
}

// Ask is what there is to trace of one call.
type Ask struct {
	Values []Value
	About  Value // the zero Value if the call is about none
}

// sighting is where a value was found so far.
type sighting struct {
	source *Text // the first that is a source
	read   *Text // the last result that says something about it
}

// Evidence traces each ask through texts, which are in the order in which the model got them.
// Each text is scanned once, however many values there are.
func Evidence(asks []Ask, texts []Text, secrets *mask.Masker) []record.Evidence {
	wanted := newIndex()
	for _, ask := range asks {
		for _, value := range ask.Values {
			wanted.add(value)
		}
		wanted.add(ask.About)
	}
	found := wanted.sightings(texts)
	evidence := make([]record.Evidence, len(asks))
	readings := map[Value]*record.Reading{}
	for i, ask := range asks {
		for _, value := range ask.Values {
			if id, traceable := wanted.ids[value]; traceable {
				evidence[i].Sources = append(evidence[i].Sources, sourceOf(value, found[id].source))
			}
		}
		if id, traceable := wanted.ids[ask.About]; traceable && found[id].read != nil {
			if _, known := readings[ask.About]; !known {
				readings[ask.About] = read(ask.About, found[id].read, secrets)
			}
			evidence[i].Read = readings[ask.About]
		}
	}
	return evidence
}

// Holds reports whether a text is a source of a value: it has it as a whole word or JSON value, and does not merely repeat it.
func Holds(text Text, value Value) bool {
	wanted := newIndex()
	wanted.add(value)
	found := wanted.sightings([]Text{text})
	return len(found) > 0 && found[0].source != nil
}

func sourceOf(value Value, text *Text) record.Source {
	if text == nil {
		return record.Source{Value: value.Text, Kind: record.NotSeen}
	}
	return record.Source{Value: value.Text, Kind: text.Kind, Tool: text.Tool, Step: text.Step}
}

func (x *index) sightings(texts []Text) []sighting {
	found := make([]sighting, len(x.values))
	for i := range texts {
		text := &texts[i]
		body := unescape(text.Body)
		hits := x.scan(body)
		if len(hits) == 0 {
			continue
		}
		sent := x.scan(unescape(text.Args))
		for id, best := range hits {
			_, repeated := sent[id]
			echo := repeated && !besideOtherFields(body, best)
			if found[id].source == nil && !echo {
				found[id].source = text
			}
			// "Labelled 4711" must not replace the record that was read before it.
			if text.Kind == record.InResult && (!echo || text.Reads || found[id].read == nil) {
				found[id].read = text
			}
		}
	}
	return found
}
