package rule

import (
	"slices"
	"strings"
)

// test applies eq to a leaf's whole value, and the other parts to its items.
func (c *condition) test(l *leaf) answer {
	if c.broken || c.runs != nil && l.value.kind == kindList { // a list may be lines, or the words of one
		return doubt
	}
	result := yes
	if c.eq != nil {
		result = c.eq.test(l.whole())
		if result == no || c.onlyEq() {
			return result
		}
	}
	if c.guards {
		best := no
		for i := 0; i < len(l.items) && best != yes; i++ {
			best = max(best, c.testItem(&l.items[i]))
		}
		return min(result, best)
	}
	if l.hollow {
		return no
	}
	for i := 0; i < len(l.items) && result == yes; i++ {
		result = c.testItem(&l.items[i])
	}
	return result
}

func (c *condition) onlyEq() bool {
	return c.in == nil && !c.textual() && !c.bounded()
}

// textual reports whether the condition has a test that only a string can pass.
func (c *condition) textual() bool {
	return c.globs != nil || c.domains != nil || c.regexp != nil || c.runs != nil
}

func (l *leaf) whole() *item {
	if l.value.kind == kindList {
		return &item{value: l.value}
	}
	return &l.items[0]
}

func (c *condition) testItem(it *item) answer {
	result := yes
	if c.in != nil {
		result = c.testIn(it)
	}
	if c.bounded() && result != no {
		result = min(result, c.testRange(it))
	}
	if result == no || !c.textual() {
		return result
	}
	if it.kind != kindString {
		return doubt
	}
	if c.globs != nil {
		best := no
		for i := range c.globs {
			best = max(best, c.globs[i].test(it.location()))
		}
		result = min(result, best)
	}
	if c.domains != nil {
		result = min(result, c.testHosts(it.destination().hosts))
	}
	if c.runs != nil {
		result = min(result, c.testRuns(it))
	}
	if c.regexp != nil && (!strings.Contains(it.text, c.needs) || !c.regexp.MatchString(it.text)) {
		return no
	}
	return result
}

func (c *condition) testIn(it *item) answer {
	result, sameKind := no, false
	for i := range c.in {
		if l := &c.in[i]; l.kind == it.kind {
			result, sameKind = max(result, l.test(it)), true
		}
	}
	if !sameKind {
		return doubt
	}
	return result
}

func (c *condition) testRange(it *item) answer {
	switch {
	case it.kind != kindNumber:
		return doubt
	case c.min != nil && it.number.compare(*c.min) < 0, c.max != nil && it.number.compare(*c.max) > 0:
		return no
	default:
		return yes
	}
}

// testHosts treats the addresses in one string as the items of a list.
func (c *condition) testHosts(hosts []string) answer {
	inside := 0
	for _, host := range hosts {
		if slices.ContainsFunc(c.domains, func(domain string) bool { return inDomain(host, domain) }) {
			inside++
		}
	}
	switch {
	case len(hosts) == 0:
		return doubt
	case inside == len(hosts), inside > 0 && c.guards:
		return yes
	default:
		return no
	}
}

func (l *literal) test(it *item) answer {
	switch {
	case l.kind != it.kind && l.kind != kindNull:
		return doubt
	case l.equal(it.value):
		return yes
	case l.address != "":
		to := it.destination()
		if slices.Contains(to.addresses, l.address) || to.addresses == nil && strings.Contains(it.text, "@") {
			return doubt
		}
	case l.path != "":
		at := it.location()
		if at.folded == l.path || at.anchor == anchorUnknown && climbs(it.text) {
			return doubt
		}
		if l.folder && l.path != "/" && (at.anchor != anchorOf(l.text) || strings.HasPrefix(at.folded, l.path+"/")) {
			return doubt
		}
	}
	return no
}
