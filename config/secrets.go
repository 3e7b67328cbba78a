package config

import (
	"net/url"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
)

const (
	// Masking anything shorter would blot out ordinary words, such as true and none.
	shortestSecret = 6
	// A variable's value is presumed secret from this length on.
	shortestPresumedSecret = 8
)

var (
	secretName   = regexp.MustCompile(`(?i)token([^s]|$)|secret|passw|passphrase|credential|cookie|authorization|(api|access|private)key|(^|[_-])(key|auth|pass|pwd|pat)($|[_-])`)
	pathName     = regexp.MustCompile(`(?i)(path|file|dir|sock|credentials)$`)
	urlPassword  = regexp.MustCompile(`://[^/:@\s]*:([^/\s]+)@`)
	urlParameter = regexp.MustCompile(`[?&]([\w-]+)=([^&#\s]+)`)
	authScheme   = regexp.MustCompile(`(?i)^(bearer|basic|token) +`)
)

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
	secret = strings.TrimSpace(secret)
	if len(secret) >= shortestSecret {
		e.found = append(e.found, secret)
	}
}

func (e *expander) secrets() []string {
	slices.Sort(e.found)
	return slices.Compact(e.found)
}
