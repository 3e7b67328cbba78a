package config

import (
	"errors"
	"io/fs"
	"os"
	"regexp"
	"strings"

	"github.com/assent-bot/assent/config/internal/strict"
)

// The common .env libraries swallow the $ of a password and quote secrets in their errors,
// and none gives a line number, so the format is read here.
var (
	dotenvAssignment = regexp.MustCompile(`(?s)^(?:export\s+)?([A-Za-z_][\w.]*)[ \t]*=(.*)$`)
	dotenvQuoted     = regexp.MustCompile(`(?s)^(?:'([^']*)'|"((?:[^"\\]|\\.)*)")[ \t]*(?:#[^\n]*)?\s*$`)
	dotenvUnclosed   = regexp.MustCompile(`(?s)^(?:'[^']*|"(?:[^"\\]|\\.)*)$`)
	dotenvComment    = regexp.MustCompile(`(?s)[ \t]#.*`)
	dotenvName       = regexp.MustCompile(`[A-Za-z_]\w*`)
	dotenvEscapes    = strings.NewReplacer(`\n`, "\n", `\"`, `"`, `\\`, `\`, `\${`, "$${", `\$`, "$")
)

// dotenv is what the .env file holds. Other programs often share it, so a broken line is a fault only once its variable is needed.
type dotenv struct {
	path   string
	values map[string]string
	broken map[string]Fault
	lines  map[string]int // of both
}

// Getenv returns a variable from the environment or, failing that, from .env. An empty one counts as unset.
func (s *Settings) Getenv(name string) (string, bool) {
	value := os.Getenv(name)
	if value == "" {
		value = s.dotenv.values[name]
	}
	return value, value != ""
}

// readDotenv takes in the file at path, if there is one. It fails only if the whole file cannot be read.
func (s *Settings) readDotenv(path string) Faults {
	// A folder named .env is a Python environment.
	if info, err := os.Stat(path); errors.Is(err, fs.ErrNotExist) || err == nil && info.IsDir() {
		return nil
	}
	data, err := readFile(path)
	if err != nil {
		return unreadable(path, err)
	}
	text, problem := strict.Text(data)
	if problem != nil {
		return faultsIn(path, *problem)
	}
	s.dotenv = dotenv{path: path, values: map[string]string{}, broken: map[string]Fault{}, lines: map[string]int{}}
	lines := strict.Lines(strings.ReplaceAll(text, "\r\n", "\n"))
	for at := 0; at < len(lines); {
		name, value, length, err := s.dotenvEntry(lines[at:])
		switch {
		case err != nil:
			s.skipDotenvLine(lines[at], name, Fault{path, at + 1, err.Error()})
			length = 1 // an unclosed quote must not take the lines after it along
		case name != "":
			s.warnOfDotenv(at+1, s.bareInDotenv(lines[at]))
			s.dotenv.values[name], s.dotenv.lines[name] = value, at+1
			delete(s.dotenv.broken, name)
		}
		at += length
	}
	return nil
}

// skipDotenvLine marks the variable that a line was meant to set. If the line is no assignment, that may be any word in it.
func (s *Settings) skipDotenvLine(line, name string, fault Fault) {
	s.warnOfDotenv(fault.Line, "this line is skipped: "+fault.Message)
	if name != "" {
		delete(s.dotenv.values, name)
	}
	start, _, _ := strings.Cut(line, "=")
	for _, word := range dotenvName.FindAllString(start, 10) {
		if _, isSet := s.dotenv.values[word]; !isSet {
			s.dotenv.broken[word], s.dotenv.lines[word] = fault, fault.Line
		}
	}
}

func (s *Settings) bareInDotenv(line string) string {
	_, raw, _ := strings.Cut(line, "=")
	if strings.HasPrefix(strings.TrimSpace(raw), "'") {
		return ""
	}
	vars := expander{settings: s}
	return vars.bareVariable(strings.ReplaceAll(dotenvComment.ReplaceAllString(raw, ""), `\$`, ""))
}

func (s *Settings) warnOfDotenv(line int, message string) {
	const most = 20
	if message != "" && len(s.warnings) < most {
		s.warnings = append(s.warnings, Fault{s.dotenv.path, line, message})
	}
}

// dotenvEntry reads the entry that starts lines, and says how many of them it took.
func (s *Settings) dotenvEntry(lines []string) (name, value string, length int, err error) {
	line := strings.TrimLeft(lines[0], " \t")
	if trimmed := strings.TrimSpace(line); trimmed == "" || trimmed[0] == '#' {
		return "", "", 1, nil
	}
	match := dotenvAssignment.FindStringSubmatch(line)
	if match == nil {
		if strings.ContainsRune(line, '\u00a0') {
			return "", "", 1, errors.New("there is a non-breaking space; retype it as a plain space")
		}
		return "", "", 1, errors.New("this is not an assignment; write NAME=value, or start a comment with #")
	}
	raw := match[2]
	// A quoted value can span lines, as a private key does.
	for length = 1; length < min(len(lines), 200) && dotenvUnclosed.MatchString(strings.TrimLeft(raw, " \t")); length++ {
		raw += lines[length]
	}
	value, err = s.dotenvValue(raw)
	return match[1], value, length, err
}

// dotenvValue takes single-quoted text as it is. Elsewhere ${NAME} is expanded, and a lone $ is kept.
func (s *Settings) dotenvValue(raw string) (string, error) {
	vars := expander{settings: s}
	trimmed := strings.TrimLeft(raw, " \t")
	if !strings.HasPrefix(trimmed, `"`) && !strings.HasPrefix(trimmed, "'") {
		value := strings.Trim(dotenvComment.ReplaceAllString(raw, ""), " \t\r\n")
		if message := strict.Lookalike(value); message != "" {
			return "", errors.New(message)
		}
		return vars.expand(value)
	}
	match := dotenvQuoted.FindStringSubmatch(trimmed)
	switch {
	case match == nil:
		return "", errors.New("the quotes do not enclose the whole value; close them at its end")
	case trimmed[0] == '\'':
		return match[1], nil
	}
	return vars.expand(dotenvEscapes.Replace(match[2]))
}
