package config

import (
	"errors"
	"fmt"
	"reflect"
	"slices"

	"github.com/assent-bot/assent/config/internal/strict"
)

// AddRules inserts a one-line comment and one line per rule into an agent file, and changes no other line.
// above gets the file as it is now and returns the index in Rules to insert at; it is called again if the
// file is edited meanwhile. A rule that already stands at or above that place is not added twice.
func AddRules(path string, s *Settings, rules []Rule, comment string, above func(*Agent) (index int, err error)) error {
	err := rewrite(path, func(data []byte) ([]byte, error) {
		return withRules(path, data, s, rules, comment, above)
	})
	if err != nil {
		return fmt.Errorf("adding rules to %s: %w", path, err)
	}
	return nil
}

// RemoveRules deletes the rules that match, each of which must be one line, and with each
// the comment line directly above it if that starts with commentPrefix. No match is no error.
func RemoveRules(path string, s *Settings, match func(Rule) bool, commentPrefix string) error {
	err := rewrite(path, func(data []byte) ([]byte, error) {
		return withoutRules(path, data, s, match, commentPrefix)
	})
	if err != nil {
		return fmt.Errorf("removing rules from %s: %w", path, err)
	}
	return nil
}

func withRules(path string, data []byte, s *Settings, rules []Rule, comment string, above func(*Agent) (int, error)) ([]byte, error) {
	old, err := ParseAgent(path, data, s)
	if err != nil {
		return nil, err
	}
	index, err := above(old)
	if err != nil {
		return nil, err
	}
	if index < 0 || index > len(old.Rules) {
		return nil, fmt.Errorf("there is no place %d among its %d rules", index, len(old.Rules))
	}
	have := ruleLines(old.Rules)
	added := notInPlace(ruleLines(rules), have, index)
	if len(added) == 0 {
		return data, nil
	}
	if err := checkRuleLines(old, added); err != nil {
		return nil, err
	}
	list, err := strict.FindList(data, "rules")
	if err != nil {
		return nil, fmt.Errorf("its layout cannot be edited safely: %w", err)
	}
	want := slices.Concat(have[:index], added, have[index:])
	for _, edited := range list.Insertions(index, comment, added) {
		if len(edited) > strict.MaxSize {
			return nil, errors.New("the file would grow past 1 MiB; remove some rules")
		}
		if loadsAs(edited, s, old, want) {
			return edited, nil
		}
	}
	return nil, errors.New(`its layout leaves no place for a new line; write "rules:" on a line of its own, with each rule below it after "- "`)
}

func withoutRules(path string, data []byte, s *Settings, match func(Rule) bool, commentPrefix string) ([]byte, error) {
	old, err := ParseAgent(path, data, s)
	if err != nil {
		return nil, err
	}
	var doomed []int
	var kept []Rule
	for i, rule := range old.Rules {
		if match(rule) {
			doomed = append(doomed, i)
		} else {
			kept = append(kept, rule)
		}
	}
	if len(doomed) == 0 {
		return data, nil
	}
	list, err := strict.FindList(data, "rules")
	if err != nil {
		return nil, fmt.Errorf("its layout cannot be edited safely: %w", err)
	}
	edited := list.Without(doomed, commentPrefix)
	if !loadsAs(edited, s, old, ruleLines(kept)) {
		return nil, fmt.Errorf("its layout does not give each rule a line to itself; delete by hand, starting at line %d", old.Rules[doomed[0]].Line)
	}
	return edited, nil
}

func ruleLines(rules []Rule) []string {
	lines := make([]string, len(rules))
	for i, rule := range rules {
		lines[i] = rule.String()
	}
	return lines
}

// notInPlace returns the wanted rules that neither stand above index nor start at it.
func notInPlace(wanted, have []string, index int) []string {
	for index < len(have) && slices.Contains(wanted, have[index]) {
		index++
	}
	var missing []string
	for _, line := range wanted {
		if !slices.Contains(have[:index], line) && !slices.Contains(missing, line) {
			missing = append(missing, line)
		}
	}
	return missing
}

// checkRuleLines tells a rule that is itself wrong from a layout that cannot take it.
func checkRuleLines(agent *Agent, lines []string) error {
	reader := agentReader{Agent: *agent}
	for _, line := range lines {
		doc, root, ok := strict.Parse([]byte(line))
		same := ok && readRule(root, reader.checkToolPattern, nil).String() == line
		if problems := doc.Problems(); len(problems) > 0 {
			return fmt.Errorf("the new rule would not load: %s", problems[0].Message)
		}
		if !same {
			return errors.New("the new rule holds a value that YAML cannot carry exactly")
		}
	}
	return nil
}

// loadsAs reports whether data loads as the old agent with exactly the given rules.
func loadsAs(data []byte, s *Settings, old *Agent, rules []string) bool {
	edited, err := ParseAgent(old.Path, data, s)
	return err == nil && slices.Equal(ruleLines(edited.Rules), rules) && reflect.DeepEqual(apartFromRules(edited), apartFromRules(old))
}

// apartFromRules returns a copy without the rules and what moves along with them.
func apartFromRules(a *Agent) Agent {
	rest := *a
	rest.Rules, rest.Digest, rest.Location = nil, "", nil
	rest.warnings, rest.serverLines = nil, nil
	rest.Tools = slices.Clone(a.Tools)
	for i := range rest.Tools {
		rest.Tools[i].Line = 0
	}
	return rest
}
