package config

import (
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config/internal/strict"
)

const (
	// Masking anything shorter would blot out ordinary words, such as true and none.
	shortestSecret = 6
	// A variable's value is presumed secret from this length on.
	shortestPresumedSecret = 8
)

var (
	variable = regexp.MustCompile(`\$?\$\{[^}]*\}?`)
	// entryName fits both environment variables and HTTP headers.
	entryName    = regexp.MustCompile(`^[\w.-]+$`)
	variableName = regexp.MustCompile(`^[A-Za-z_]\w*$`)
	secretName   = regexp.MustCompile(`(?i)token([^s]|$)|secret|passw|passphrase|credential|cookie|authorization|(api|access|private)key|(^|[_-])(key|auth|pass|pwd|pat)($|[_-])`)
	pathName     = regexp.MustCompile(`(?i)(path|file|dir|sock|credentials)$`)
	urlPassword  = regexp.MustCompile(`://[^/:@\s]*:([^/\s]+)@`)
	urlParameter = regexp.MustCompile(`[?&]([\w-]+)=([^&#\s]+)`)
	authScheme   = regexp.MustCompile(`(?i)^(bearer|basic|token) +`)
)

// expander replaces ${NAME}, and gathers the secrets among the values that it sees.
type expander struct {
	getenv func(name string) (string, bool)
	found  []string
}

// expand replaces each ${NAME} in text once; $${NAME} stands for the text ${NAME}.
func (e *expander) expand(text string) (string, error) {
	var unset []string
	malformed := false
	expanded := variable.ReplaceAllStringFunc(text, func(reference string) string {
		if strings.HasPrefix(reference, "$$") {
			return reference[1:]
		}
		name, closed := strings.CutSuffix(reference[2:], "}")
		if !closed || !variableName.MatchString(name) {
			malformed = true
			return ""
		}
		value, ok := e.getenv(name)
		if !ok {
			unset = append(unset, reference)
		}
		e.noteVariable(name, value)
		return value
	})
	switch {
	case malformed:
		return "", errors.New("only the form ${NAME} is expanded; write that, or $${ for a literal ${")
	case len(unset) > 0:
		return "", fmt.Errorf("%s is not set; set it in the environment or in .env", strings.Join(unset, " and "))
	}
	return expanded, nil
}

// value returns v's text with its variables replaced.
func (e *expander) value(v strict.Value) string {
	text, err := e.expand(v.Text(""))
	if err != nil {
		v.Fault("%v", err)
	}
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

func (e *expander) noteVariable(name, value string) {
	if len(value) >= shortestPresumedSecret && !filepath.IsAbs(value) && !emailAddress.MatchString(value) {
		e.note(value)
	}
	e.noteNamed(name, value)
}

// noteNamed keeps value if its name looks secret. A base64 key can start with a slash, so
// an absolute path is spared only where the name says that it is one.
func (e *expander) noteNamed(name, value string) {
	if secretName.MatchString(name) && (!pathName.MatchString(name) || !filepath.IsAbs(value)) {
		e.note(authScheme.ReplaceAllString(value, ""))
	}
}

// noteURLs keeps the passwords and secret parameters of any URLs in text.
func (e *expander) noteURLs(text string) {
	for _, match := range urlPassword.FindAllStringSubmatch(text, -1) {
		e.noteEscaped(match[1])
	}
	for _, match := range urlParameter.FindAllStringSubmatch(text, -1) {
		if secretName.MatchString(match[1]) {
			e.noteEscaped(match[2])
		}
	}
}

func (e *expander) noteEscaped(secret string) {
	e.note(secret)
	if unescaped, err := url.PathUnescape(secret); err == nil {
		e.note(unescaped)
	}
}

func (e *expander) note(secret string) {
	if secret = strings.TrimSpace(secret); len(secret) >= shortestSecret {
		e.found = append(e.found, secret)
	}
}

func (e *expander) secrets() []string {
	slices.Sort(e.found)
	return slices.Compact(e.found)
}
