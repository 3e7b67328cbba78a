package rule

import (
	"encoding/json"
	"fmt"
	"path"
	"regexp"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/text"
)

var (
	idWords = []string{"id", "ids", "uuid", "guid"}
	// An id that says who is reached is not opaque.
	audienceWords = slices.Concat(recipientWords, channelWords, []string{"user", "users", "phone", "account", "iban"})
	idText        = regexp.MustCompile(`^[\w-]{6,}$`)
)

// Anyone can get an address at these, so their domain says nothing about a recipient.
var (
	publicDomains = strings.Fields(`
		126.com 139.com 163.com aim.com aliyun.com att.net bellsouth.net bigpond.com bk.ru bluewin.ch bol.com.br btinternet.com
		charter.net comcast.net cox.net daum.net duck.com earthlink.net email.com foxmail.com free.fr freenet.de guerrillamail.com
		hanmail.net hey.com hushmail.com icloud.com inbox.ru interia.pl laposte.net libero.it list.ru mac.com mailbox.org
		mailfence.com mailinator.com me.com mozmail.com msn.com naver.com o2.pl onet.pl orange.fr passmail.net pm.me
		privaterelay.appleid.com qq.com rambler.ru rediffmail.com rocketmail.com rogers.com runbox.com sbcglobal.net seznam.cz
		sfr.fr shaw.ca sina.com sky.com sohu.com t-online.de terra.com.br ukr.net uol.com.br verizon.net virgilio.it wanadoo.fr
		web.de wp.pl ya.ru yeah.net ymail.com yopmail.com googlegroups.com`)
	publicBrands = regexp.MustCompile(`^(aol|fastmail|gmail|gmx|googlemail|hotmail|live|mail|outlook|posteo|proton|protonmail|` +
		`tuta|tutamail|tutanota|yahoo|yandex|zoho|zohomail)(\.(co|com|net|ne))?\.[a-z]{2,3}$`)
)

// step is one argument taken one step out.
type step struct {
	condition config.Condition
	words     string
	open      bool // it constrains nothing
}

// widen returns one rule that takes each pin that differed one step out, and what more it lets through.
func (pr *proposer) widen(approvals []approval) (*config.Rule, string) {
	all := len(approvals)
	approvals = pr.listable(approvals)
	if len(approvals) == 0 {
		return nil, ""
	}
	union := approval{pinned: approvals[0].pinned}
	for _, a := range approvals {
		if !slices.EqualFunc(a.pinned, union.pinned, func(x, y member) bool { return x.name == y.name }) {
			return nil, ""
		}
		union.vary = append(union.vary, a.vary...)
	}
	r := pr.exactRule(union)
	var more []string
	constrained := false
	for i, m := range union.pinned {
		if pr.isAmount(m) && !slices.ContainsFunc(r.Limits, func(l config.Limit) bool { return l.Sum == m.name && l.By == "" }) {
			limit, ok := dailyLimit(approvals, i)
			if !ok {
				return nil, ""
			}
			r.Limits = append(r.Limits, limit)
		}
		if i != pr.commandOf(union) && every(approvals, func(a approval) bool { return samePin(a.pinned[i], m) }) {
			constrained = true
			continue
		}
		out, ok := pr.stepOut(approvals, i)
		if !ok || !pr.apply(&r, m.name, out.condition) {
			return nil, ""
		}
		more, constrained = append(more, out.words), constrained || !out.open
	}
	if len(more) == 0 || !constrained || !pr.sound(r, approvals...) {
		return nil, ""
	}
	words := text.List(more)
	if len(more) > 1 {
		words += ", in any combination"
	}
	if left := all - len(approvals); left > 0 {
		words += " (it leaves out " + text.Count(left, "approved call") + " that this list cannot stand for)"
	}
	return &r, words
}

// apply sets a widened condition together with the asker's. It fails if the two cannot be written as one.
func (pr *proposer) apply(r *config.Rule, name string, wide config.Condition) bool {
	if wide.Present == nil {
		wide.Present = pr.mustBeGiven(name)
	}
	r.When[name] = wide
	for path, asked := range pr.askerConditions([]string{name}) {
		if path != name {
			return false
		}
		ours, theirs := compileCondition(name, wide, false), compileCondition(name, asked, false)
		both := wide
		both.Eq, both.In, both.Matches = asked.Eq, asked.In, asked.Matches
		if wide.Glob == nil {
			both.Glob = asked.Glob
		}
		if wide.Runs == nil {
			both.Runs = asked.Runs
		}
		if wide.Domain == nil {
			both.Domain = asked.Domain
		}
		if !ours.bounded() {
			both.Min, both.Max = asked.Min, asked.Max
		}
		if asked.Present != nil {
			both.Present = asked.Present
		}
		if both := compileCondition(name, both, false); !both.shapedWithin(&theirs) || theirs.eq != nil || theirs.in != nil {
			return false
		}
		r.When[name] = both
	}
	return true
}

func (pr *proposer) stepOut(approvals []approval, pin int) (step, bool) {
	var values []*value
	for _, a := range approvals {
		values = append(values, a.pinned[pin].value.flatten()...)
	}
	first := approvals[0].pinned[pin]
	switch {
	case pin == pr.commandOf(approvals[0]):
		return commandList(values), true
	case len(values) == 0, isCommand(first), hasWord(first.name, sqlWords): // code may look like a path, and a glob would admit any more of it
		return step{}, false
	case pr.isAmount(first):
		return numberRange(first.name, values)
	}
	seen := func(string, []*value) (step, bool) { return oneSource(approvals, pin) }
	for _, try := range []func(string, []*value) (step, bool){oneDomain, oneFolder, seen, anyID, numberRange} {
		if out, ok := try(first.name, values); ok {
			return out, true
		}
	}
	return step{}, false
}

// shared returns the one key that all values, which must be strings, give. An empty key is none.
func shared(values []*value, key func(string) string) (string, bool) {
	first := key(values[0].text)
	return first, first != "" && every(values, func(v *value) bool { return v.kind == kindString && key(v.text) == first })
}

func oneDomain(name string, values []*value) (step, bool) {
	domain, ok := shared(values, func(text string) string {
		if to := destinationOf(text); to.addresses != nil && len(slices.Compact(to.hosts)) == 1 {
			return to.hosts[0]
		}
		return ""
	})
	if !ok || slices.Contains(publicDomains, domain) || publicBrands.MatchString(domain) {
		return step{}, false
	}
	return step{condition: config.Condition{Domain: []string{domain}}, words: fmt.Sprintf("any address at %s as %q", domain, name)}, true
}

func oneFolder(name string, values []*value) (step, bool) {
	glob, ok := shared(values, func(text string) string {
		at := locationOf(text)
		folder, extension := path.Dir(at.clean), path.Ext(at.clean)
		if at.anchor == anchorUnknown || at.anchor == anchorURL || folder == "." || folder == "/" || folder == "~" || extension == "" {
			return ""
		}
		return escapeGlob(folder) + "/*" + escapeGlob(extension)
	})
	if !ok {
		return step{}, false
	}
	first := path.Clean(values[0].text)
	words := fmt.Sprintf("any %s file directly in %s/ as %q", path.Ext(first), path.Dir(first), name)
	return step{condition: config.Condition{Glob: []string{glob}}, words: words}, true
}

func anyID(name string, values []*value) (step, bool) {
	named := hasWord(name, idWords)
	opaque := every(values, func(v *value) bool {
		if v.kind == kindString && !named {
			return idText.MatchString(v.text) && strings.ContainsAny(v.text, "0123456789")
		}
		return named && (v.kind == kindNumber || v.kind == kindString && !strings.ContainsAny(v.text, "@/ "))
	})
	return step{condition: config.Condition{Present: new(true)}, words: fmt.Sprintf("any %q", name), open: true}, opaque && !hasWord(name, audienceWords)
}

func ordinaryNumber(v *value) bool {
	return v.kind == kindNumber && len(v.text) <= shortText && !strings.Contains(v.text, "e")
}

func numberRange(name string, values []*value) (step, bool) {
	if hasWord(name, audienceWords) || !every(values, ordinaryNumber) {
		return step{}, false
	}
	byNumber := func(a, b *value) int { return a.number.compare(b.number) }
	low, high := slices.MinFunc(values, byNumber).text, slices.MaxFunc(values, byNumber).text
	words := fmt.Sprintf("any %s from %s to %s", name, low, high)
	return step{condition: config.Condition{Min: json.Number(low), Max: json.Number(high)}, words: words}, true
}
