package rule

import (
	"strings"
	"testing"
)

func TestAProposedRulesWordsNameWhatItLeavesFree(t *testing.T) {
	const mail = `"to":{},"body":{"type":"string"},"subject":{"type":"string"},"urgent":{"type":"boolean"}`
	approved := allArgs(t, []string{`{"to":"ana","body":"a","subject":"b"}`, `{"to":"raj","body":"c","subject":"d"}`})
	for name, test := range map[string]struct{ facts, properties, terms string }{
		"by default":     {"", mail, `Any "body" and "subject", and no other argument.`},
		"as declared":    {`s.t: {may_vary: [body, subject]}`, mail, `Any "body" and "subject", and no other argument.`},
		"with no schema": {"", "", `Any text under a name such as "note", and no other argument.`},
	} {
		p, tool := policyWith(t, test.facts), toolWith("s.t", test.properties)
		words := strings.Join(p.Describe(tool, p.Propose(tool, nil, approved, nil).Narrow), "\n")
		same(t, name, words, `Allow s.t with "to" set to "ana". `+test.terms+" Up to 50 objects per run.\n"+`Allow s.t with "to" set to "raj". Otherwise the same.`)
	}
}
