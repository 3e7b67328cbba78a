package config

import (
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"strings"

	"github.com/assent-bot/assent/config/internal/strict"
)

var (
	reference = regexp.MustCompile(`\$?\$\{[^}]*\}?`)
	// referenceParts gives the name, and the default with its :- in front.
	referenceParts = regexp.MustCompile(`(?s)^\$\{(?:env:)?([A-Za-z_]\w*|/)(:-[^{]*)?\}$`)
	bareReference  = regexp.MustCompile(`\$([A-Za-z_]\w*)`)
	// entryName fits both environment variables and HTTP headers.
	entryName = regexp.MustCompile(`^[\w.-]+$`)
)

// errExcused marks a value that needs an unset variable, in settings that were loaded to do without.
var errExcused = errors.New("not checked")

// expander replaces ${NAME}, and gathers the secrets among the values that it sees.
type expander struct {
	settings *Settings
	// serverEnv is set while a server's args are read. A proxy such as mcp-remote fills in these names by itself.
	serverEnv map[string]string
	found     []string
}

// expand replaces each ${NAME}, ${env:NAME} and ${NAME:-default} in text once; $${NAME} stands for the text ${NAME}.
func (e *expander) expand(text string) (string, error) {
	var unset []string
	var failure error
	expanded := reference.ReplaceAllStringFunc(text, func(written string) string {
		value, isSet, err := e.lookUp(written)
		if !isSet {
			unset = append(unset, written)
		}
		failure = cmp.Or(failure, err)
		return value
	})
	switch {
	case failure != nil:
		return "", failure
	case len(unset) > 0 && e.settings.withoutEnv:
		return text, errExcused
	case len(unset) > 0:
		return "", fmt.Errorf("%s is not set; set it in the environment or in .env", strings.Join(unset, " and "))
	}
	return expanded, nil
}

func (e *expander) lookUp(written string) (value string, isSet bool, err error) {
	parts := referenceParts.FindStringSubmatch(written)
	switch {
	case strings.HasPrefix(written, "$$"):
		return written[1:], true, nil
	case strings.HasPrefix(written, "${input:"):
		return "", false, errors.New("nobody is there to type an ${input:...}; put the value in .env, and write ${NAME}")
	case parts == nil:
		return "", false, errors.New("only ${NAME}, ${env:NAME} and ${NAME:-default} are expanded; write one of them, or $${ for a literal ${")
	}
	name := parts[1]
	if value, isSet = e.settings.Getenv(name); isSet {
		e.noteVariable(name, value)
		return value, true, nil
	}
	if fault, broken := e.settings.dotenv.broken[name]; broken {
		return "", false, fmt.Errorf("${%s} needs line %d of .env, where %s", name, fault.Line, fault.Message)
	}
	if fallback, given := strings.CutPrefix(parts[2], ":-"); given {
		e.noteNamed(name, fallback)
		return fallback, true, nil
	}
	if _, given := e.serverEnv[name]; given {
		return "${" + name + "}", true, nil
	}
	value, err = e.settings.editorVariable(name)
	return value, value != "", err
}

// bareVariable words the warning for a $NAME in text that names a variable which is set, or returns "".
// It stays as it is, since passwords hold dollar signs.
func (e *expander) bareVariable(text string) string {
	for _, match := range bareReference.FindAllStringSubmatch(text, -1) {
		_, isSet := e.settings.Getenv(match[1])
		if _, given := e.serverEnv[match[1]]; isSet && !given {
			return fmt.Sprintf("$%s is kept as text, although that variable is set; write ${%[1]s} for its value", match[1])
		}
	}
	return ""
}

func (e *expander) warnOfBareVariable(v strict.Value) {
	if warning := e.bareVariable(v.Text("")); warning != "" {
		v.Warn("%s", warning)
	}
}

// value returns v's text with its variables replaced.
func (e *expander) value(v strict.Value) string {
	text, err := e.expand(v.Text(""))
	if errors.Is(err, errExcused) {
		v.Excuse()
	} else if err != nil {
		v.Fault("%v", err)
	}
	e.warnOfBareVariable(v)
	e.noteURLs(text)
	return text
}

// namedValues reads a mapping of names to text, such as env.
func (e *expander) namedValues(v strict.Value) map[string]string {
	entries := v.Entries()
	if len(entries) == 0 {
		return nil
	}
	values := make(map[string]string, len(entries))
	for _, entry := range entries {
		if !entryName.MatchString(entry.Key) {
			// The key is not quoted: in NAME=value it would hold the secret.
			v.Fault(`the entry on line %d has no valid name; write "NAME: value", with letters, digits, _ and - in the name`, entry.Line)
			continue
		}
		values[entry.Key] = e.value(entry)
		e.noteNamed(entry.Key, values[entry.Key])
	}
	return values
}

func (e *expander) headers(v strict.Value) map[string]string {
	headers := e.namedValues(v)
	for name, value := range headers {
		headers[name] = strings.TrimSpace(value)
		if strings.ContainsAny(headers[name], "\r\n") {
			v.Fault("%s holds a line break, which no header can; put its value on one line", name)
		}
	}
	return headers
}
