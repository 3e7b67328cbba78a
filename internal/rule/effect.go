package rule

import (
	"encoding/json"
	"net/url"
	"regexp"
	"strings"

	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

var (
	looseAddress   = regexp.MustCompile(`[^\s<>,;:"()@]+@[^\s<>,;:"()@]+`)
	channelName    = regexp.MustCompile(`^#\pL[\pL\pN._-]*$`)
	hexColour      = regexp.MustCompile(`^#(?:[[:xdigit:]]{3}|[[:xdigit:]]{6}|[[:xdigit:]]{8})$`)
	recipientWords = []string{"to", "cc", "bcc", "recipient", "recipients", "attendee", "attendees", "email", "emails"}
	channelWords   = []string{"channel", "channels"}
)

// Effect works out what a call would do from its masked arguments and its preview, which may be nil.
func (p *Policy) Effect(tool record.Tool, masked Args, preview json.RawMessage) record.Effect {
	facts := p.Facts(tool)
	pinned, _ := split(facts, masked.object())
	var found audience
	var reaching, others []member // whom a call reaches leads its title, so that filler cannot push it out
	for _, m := range pinned {
		before := len(found.seen)
		if found.search(m.name, m.value); len(found.seen) > before {
			reaching = append(reaching, m)
		} else {
			others = append(others, m)
		}
	}
	return record.Effect{
		Title:         title(facts, append(reaching, others...), sources{"args": masked.object(), "preview": output(preview)}),
		Objects:       countObjects(tool, masked, facts.Objects),
		ObjectsName:   facts.Objects,
		Reversibility: string(facts.Reversibility),
		Reach:         string(facts.Reach),
		People:        found.people,
		Places:        found.places,
		Claims:        tool.Claims,
	}
}

func countObjects(tool record.Tool, args Args, path string) int {
	if path == "" {
		return 1
	}
	total := 0
	for _, l := range reach(args.object(), schemaOf(tool).top, path, leaf{}) {
		for _, it := range l.items {
			total += max(1, len(addressesIn(it.text, true)))
		}
	}
	return max(1, total)
}

// addressesIn lists the mail addresses in a string. If it is known to name recipients,
// they are picked out even when it does not parse: a card must not show too few.
func addressesIn(text string, recipients bool) []string {
	if !strings.Contains(text, "@") {
		return nil
	}
	if to := destinationOf(strings.ReplaceAll(text, ";", ",")); to.addresses != nil || !recipients {
		return to.addresses
	}
	return looseAddress.FindAllString(strings.ToLower(text), -1)
}

// audience collects who and what a call reaches, each once.
type audience struct {
	people, places []string
	seen           map[string]bool
}

func (a *audience) search(name string, v *value) {
	for _, item := range v.items {
		a.search(name, item)
	}
	for _, m := range v.members {
		a.search(m.name, m.value)
	}
	if v.kind != kindString || v.text == "" {
		return
	}
	for _, address := range addressesIn(v.text, hasWord(name, recipientWords)) {
		a.add(&a.people, address)
	}
	if hasWord(name, channelWords) || channelName.MatchString(v.text) && !hexColour.MatchString(v.text) {
		a.add(&a.places, text.CutMiddle(v.text, shortText))
	} else if strings.Contains(v.text, "://") {
		if u, err := url.Parse(v.text); err == nil && u.Hostname() != "" {
			a.add(&a.places, normalHost(u.Hostname()))
		}
	}
}

func (a *audience) add(list *[]string, name string) {
	if a.seen == nil {
		a.seen = map[string]bool{}
	}
	if !a.seen[name] {
		a.seen[name] = true
		*list = append(*list, name)
	}
}
