package rule

import (
	"crypto/hmac"
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/record"
	"github.com/assent-bot/assent/internal/text"
)

var proseNames = []string{
	"body", "htmlbody", "text", "content", "message", "payload", "subject", "title", "description", "summary", "comment", "note",
}

var withoutSeparators = strings.NewReplacer("_", "", "-", "", " ", "")

func proseName(name string) bool {
	return slices.Contains(proseNames, withoutSeparators.Replace(strings.ToLower(name)))
}

func prose(m member) bool {
	return m.value.kind == kindString && proseName(m.name)
}

// varying tells which top-level arguments of a call may take any value.
func varying(facts config.ToolFacts, args *value) func(member) bool {
	switch {
	case facts.MayVary != nil:
		return func(m member) bool { return slices.Contains(facts.MayVary, m.name) }
	case every(args.members, prose): // nothing would stay pinned
		return func(member) bool { return false }
	default:
		return prose
	}
}

// split divides a call's arguments into those that are pinned and the names of those that vary, in the call's order.
func split(facts config.ToolFacts, args *value) (pinned []member, vary []string) {
	varies := varying(facts, args)
	for _, m := range args.members {
		if varies(m) {
			vary = append(vary, m.name)
		} else {
			pinned = append(pinned, m)
		}
	}
	return pinned, vary
}

// splitScope is split with both parts sorted. Beside an outside agent's command a description varies even if this call has none,
// because models word one anew, or leave it out, from one call to the next.
func (p *Policy) splitScope(facts config.ToolFacts, args *value) (pinned []member, vary []string) {
	pinned, vary = split(facts, args)
	description := newMember("description", newString(""))
	if p.CallerRuns(facts.Tool) && slices.ContainsFunc(pinned, isCommand) && args.get(description.name) == nil && varying(facts, args)(description) {
		vary = append(vary, description.name)
	}
	slices.Sort(vary)
	return sortedByName(pinned), vary
}

// folderPin names the last pin of a call that has a folder. It is no argument.
const folderPin = "working folder"

// Scope pins each argument of a call that may not vary, and its folder. A pin that holds a secret keeps only a keyed hash.
func (p *Policy) Scope(tool record.Tool, args Args, secrets *mask.Masker, hashKey []byte) record.Scope {
	facts := p.Facts(tool)
	pinned, vary := p.splitScope(facts, args.object())
	if folder := args.known().Folder; folder != "" {
		pinned = append(pinned, newMember(folderPin, newString(folder)))
	}
	scope := record.Scope{Pins: make([]record.Pin, 0, len(pinned)), Vary: vary}
	for _, m := range pinned {
		shown := maskMember(m, facts.Secret, secrets)
		pin := record.Pin{Name: shown.name}
		if shown == m {
			pin.Value = json.RawMessage(m.value.canonical())
		} else {
			mac := hmac.New(sha256.New, hashKey)
			mac.Write([]byte(text.Quote(m.name) + m.value.canonical()))
			pin.Hash = hex.EncodeToString(mac.Sum(nil))
		}
		scope.Pins = append(scope.Pins, pin)
	}
	return scope
}

// ScopeKey identifies a scope's pins, so that a grant is found without a search.
func ScopeKey(scope record.Scope) string {
	var content []byte
	for _, pin := range scope.Pins {
		// Storing a scope as JSON changes how its values are escaped.
		content = append(content, text.Quote(pin.Name)+spell(pin.Value)+text.Quote(pin.Hash)...)
	}
	return digest(content)
}

// Covers reports whether a call has the pins of a granted scope, and varies nothing that the approved call lacked.
func Covers(granted, call record.Scope) bool {
	return subset(call.Vary, granted.Vary) && ScopeKey(granted) == ScopeKey(call)
}

func subset(some, all []string) bool {
	return every(some, func(one string) bool { return slices.Contains(all, one) })
}
