package rule

import (
	"encoding/json"
	"fmt"
	"maps"
	"slices"
	"sort"
	"strings"

	"github.com/assent-bot/assent/config"
)

const idLength = 12

// matcher is one compiled rule.
type matcher struct {
	tool       pattern
	conditions []condition // sorted by name
	sameTool   bool        // as the rule before it
	closed     bool        // arguments that it does not name make it fail
	rule       *config.Rule
	id         string
	position   int
	file       string // of a rule in the settings
}

func permits(action config.Action) bool {
	return action == config.Allow || action == config.Notify
}

func compileRule(r *config.Rule) matcher {
	m := matcher{tool: toolPattern(r.Tool), rule: r}
	named := !strings.HasSuffix(r.Tool, "*") // as in *refund, but not in pay.*
	for _, name := range slices.Sorted(maps.Keys(r.When)) {
		c := compileCondition(name, r.When[name], !permits(r.Action))
		c.assumed = named
		m.conditions = append(m.conditions, c)
	}
	m.closed = permits(r.Action) && (r.OtherArgs == config.OtherArgsForbid || len(r.When) > 0 && r.OtherArgs != config.OtherArgsAllow)
	return m
}

// ID identifies a rule by its content, wherever it stands and however its values are spelled.
func ID(r config.Rule) string {
	when := make(map[string]config.Condition, len(r.When))
	for name, c := range r.When {
		c.Eq, c.In = respell(c.Eq), slices.Clone(c.In)
		for i := range c.In {
			c.In[i] = respell(c.In[i])
		}
		c.Min, c.Max = json.Number(respell([]byte(c.Min))), json.Number(respell([]byte(c.Max)))
		when[name] = c
	}
	r.When, r.TrustDestinations = when, false // which changes no verdict
	content, _ := json.Marshal(r)             // respell leaves only valid JSON
	return digest(content)[:idLength]
}

func respell(raw []byte) json.RawMessage {
	if v := parseLoose(raw); v != nil {
		return json.RawMessage(v.canonical())
	}
	return nil
}

// place names the rule for a person.
func (m *matcher) place() string {
	if m.rule.Line == 0 {
		return fmt.Sprintf("rule %d", m.position+1)
	}
	return Place(m.file, m.rule.Line)
}

// unconditional reports whether the rule matches every call of its tools.
func (m *matcher) unconditional() bool {
	return !m.closed && every(m.conditions, func(c condition) bool { return c.always() })
}

func (m *matcher) matches(c *call) bool {
	return m.tool.matches(c.name) && m.fits(c)
}

// fits looks at the arguments alone.
func (m *matcher) fits(c *call) bool {
	for i := range m.conditions {
		if !m.conditions[i].passes(c) {
			return false
		}
	}
	// seen_in comes last, because it reads the run's results.
	return len(m.strangers(c)) == 0 && (!m.usesSeen() || every(m.conditions, func(cond condition) bool { return cond.holds(c) }))
}

// search returns where the condition on an argument is, or where it would be.
func (m *matcher) search(name string) (int, bool) {
	return sort.Find(len(m.conditions), func(i int) int { return strings.Compare(name, m.conditions[i].name.Value()) })
}

func (m *matcher) condition(name string) *condition {
	if at, found := m.search(name); found {
		return &m.conditions[at]
	}
	return nil
}

// strangers lists the arguments, at any depth, that a closed rule neither names nor lets vary.
func (m *matcher) strangers(c *call) []string {
	if !m.closed {
		return nil
	}
	var names []string
	for _, arg := range c.args.members {
		if !m.tolerates(c, arg) {
			names = append(names, m.unnamedMember(arg, c.shape(), "")...)
		}
	}
	return names
}

// tolerates lets an argument vary unnamed. Under other_args: forbid, one that varies only by default
// must be in the schema, because a proposal cannot list every name that a model might add.
func (m *matcher) tolerates(c *call, arg member) bool {
	if !c.mayVary(arg) {
		return false
	}
	return m.rule.OtherArgs != config.OtherArgsForbid || !c.shape().lacks(arg.name) || c.policy.Facts(c.tool).MayVary != nil
}

func (m *matcher) unnamedMember(arg member, parent shape, prefix string) []string {
	path := prefix + arg.name
	if strings.Contains(arg.name, ".") && !parent.property(arg.name).declared() {
		return []string{path}
	}
	own := m.condition(path)
	if own != nil && own.whole() {
		return nil
	}
	inside, _ := m.search(path + ".")
	named, entered := own != nil, inside < len(m.conditions) && strings.HasPrefix(m.conditions[inside].name.Value(), path+".")
	if !named && !entered {
		return []string{path}
	}
	var names []string
	inner := parent.property(arg.name).orItems()
	for _, v := range arg.value.flatten() {
		if v.scalar() && !named {
			return []string{path}
		}
		for _, child := range v.members {
			names = append(names, m.unnamedMember(child, inner, path+".")...)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}
