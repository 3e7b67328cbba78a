package config

import (
	"errors"
	"fmt"
	"maps"
	"os"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/viper"

	"github.com/assent-bot/assent/config/internal/strict"
)

// settingDefaults has every key of assent.yaml. A key whose default is a slice takes a list.
var settingDefaults = map[string]any{
	"agents_dir":               "agents",
	"data_dir":                 ".assent",
	"admins":                   []string{},
	"retention":                "90d",
	"transcript_retention":     "",
	"redis.url":                "",
	"redis.namespace":          "assent",
	"redis.sentinel.master":    "",
	"redis.sentinel.addresses": []string{},
	"slack.api_url":            "https://slack.com/api/",
	"slack.posts_per_second":   "1",
	"slack.bot_token":          "",
	"slack.app_token":          "",
	"slack.signing_secret":     "",
	"http.listen":              "127.0.0.1:8642",
	"http.tls_cert":            "",
	"http.tls_key":             "",
	"write_rules":              "true",
}

var builtInProviders = map[string]Provider{
	"anthropic": {API: Messages, BaseURL: "https://api.anthropic.com"},
	"openai":    {API: Responses, BaseURL: "https://api.openai.com/v1"},
	"gemini":    {API: Chat, BaseURL: "https://generativelanguage.googleapis.com/v1beta/openai"},
	"ollama":    {API: Chat, BaseURL: "http://127.0.0.1:11434/v1"},
}

// customaryVariables fill a key that nothing else sets. They rank below the file, so that a key
// meant for other programs is never sent in place of the one that the file names.
var customaryVariables = map[string]string{
	"slack.bot_token":             "SLACK_BOT_TOKEN",
	"slack.app_token":             "SLACK_APP_TOKEN",
	"slack.signing_secret":        "SLACK_SIGNING_SECRET",
	"providers.anthropic.api_key": "ANTHROPIC_API_KEY",
	"providers.openai.api_key":    "OPENAI_API_KEY",
	"providers.gemini.api_key":    "GEMINI_API_KEY",
}

var (
	providerName     = regexp.MustCompile(`^[a-z0-9_-]+$`)
	providerVariable = regexp.MustCompile(`^ASSENT_PROVIDERS_([A-Z0-9_]+?)_(?:API|BASE_URL|API_KEY)$`)
	keyToVariable    = strings.NewReplacer(".", "_", "-", "_")
)

// sources layers the defaults, the file and the environment in Viper, and remembers where each
// value came from. Viper does not read the file itself: it has no line numbers, and guesses types.
type sources struct {
	values    *viper.Viper
	origins   map[string]origin
	providers []string
	headers   map[string]map[string]string // by provider; only the file gives them
	rules     []Rule
	vars      expander
	faults    Faults
	warnings  Faults
	blamed    map[string]bool
}

// origin is where a value was written, and under what name.
type origin struct {
	file, name string
	line       int
	expands    bool
}

func newSources(s *Settings) *sources {
	src := &sources{values: viper.New(), origins: map[string]origin{}, blamed: map[string]bool{}, vars: expander{settings: s}}
	for key, value := range settingDefaults {
		src.values.SetDefault(key, value)
	}
	for _, name := range slices.Sorted(maps.Keys(builtInProviders)) {
		src.addProvider(name, origin{})
	}
	return src
}

func (src *sources) addProvider(name string, from origin) {
	if slices.Contains(src.providers, name) {
		return
	}
	src.providers = append(src.providers, name)
	builtIn := builtInProviders[name]
	for key, value := range map[string]string{"api": string(builtIn.API), "base_url": builtIn.BaseURL, "api_key": ""} {
		key = "providers." + name + "." + key
		src.values.SetDefault(key, value)
		src.origins[key] = origin{file: from.file, line: from.line, name: key}
	}
}

func (src *sources) readFile(path string, data []byte) (readable bool) {
	doc, root, ok := strict.Parse(data)
	if ok {
		f := root.Fields()
		for _, entry := range f.Get("providers").Entries() {
			if !providerName.MatchString(entry.Key) {
				entry.Fault("this cannot name a provider; use lowercase letters, digits, _ and -")
				continue
			}
			src.addProvider(entry.Key, origin{file: path, line: entry.Line})
			provider := entry.Fields()
			src.readHeaders(entry.Key, provider.Get("headers"))
			src.readSection(path, "providers."+entry.Key+".", provider)
		}
		src.rules = sharedRules(f.Get("rules"))
		src.readSection(path, "", f)
	}
	src.faults = append(src.faults, faultsIn(path, doc.Problems()...)...)
	src.warnings = faultsIn(path, doc.Warnings()...)
	return ok
}

func (src *sources) readHeaders(provider string, v strict.Value) {
	headers := src.vars.headers(v)
	if headers == nil {
		return
	}
	if src.headers == nil {
		src.headers = map[string]map[string]string{}
	}
	src.headers[provider] = headers
}

// readSection takes from f the keys that Viper knows under prefix.
func (src *sources) readSection(path, prefix string, f *strict.Fields) {
	for _, name := range src.namesUnder(prefix) {
		key, v := prefix+name, f.Get(name)
		switch {
		case v.Null():
			continue
		case len(src.namesUnder(key+".")) > 0:
			src.readSection(path, key+".", v.Fields())
			continue
		case takesList(key):
			src.values.Set(key, checkedTexts(v.OneOrMore(), nil))
		case v.Text("") != "":
			src.values.Set(key, v.Text(""))
			src.vars.warnOfBareVariable(v)
		default:
			src.blamed[key] = v.Faulted()
			continue
		}
		src.origins[key], src.blamed[key] = origin{file: path, name: key, line: v.Line, expands: true}, v.Faulted()
	}
	f.Done()
}

func (src *sources) namesUnder(prefix string) []string {
	var names []string
	for _, key := range src.values.AllKeys() {
		rest, under := strings.CutPrefix(key, prefix)
		if name, _, _ := strings.Cut(rest, "."); under && name != "providers" {
			names = append(names, name)
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

func takesList(key string) bool {
	_, isList := settingDefaults[key].([]string)
	return isList
}

// readEnvironment lays the environment and .env over the file.
func (src *sources) readEnvironment(s *Settings) {
	originOf := func(variable string) origin {
		if os.Getenv(variable) != "" {
			return origin{file: "environment", name: variable}
		}
		return origin{file: s.dotenv.path, name: variable, line: s.dotenv.lines[variable]}
	}
	for _, entry := range slices.Concat(os.Environ(), slices.Sorted(maps.Keys(s.dotenv.lines))) {
		variable, _, _ := strings.Cut(entry, "=")
		_, isSet := s.Getenv(variable)
		if match := providerVariable.FindStringSubmatch(variable); match != nil && (isSet || s.dotenv.broken[variable] != Fault{}) {
			src.addProvider(src.providerFor(match[1]), originOf(variable))
		}
	}
	for _, key := range src.values.AllKeys() {
		variable := "ASSENT_" + strings.ToUpper(keyToVariable.Replace(key))
		value, isSet := src.variable(s, variable)
		if customary := customaryVariables[key]; !isSet && customary != "" && src.values.GetString(key) == "" {
			variable = customary
			value, isSet = src.variable(s, variable)
		}
		if !isSet {
			continue
		}
		if takesList(key) {
			value = strings.Trim(value, "[] ")
		}
		src.values.Set(key, value)
		src.origins[key] = originOf(variable)
	}
}

// variable reads a variable that the settings use, so a broken line of .env that would set it is a fault.
func (src *sources) variable(s *Settings, name string) (string, bool) {
	value, isSet := s.Getenv(name)
	if fault, broken := s.dotenv.broken[name]; broken && !isSet {
		fault.Message = name + ": " + fault.Message
		src.faults = append(src.faults, fault)
	}
	return value, isSet
}

// providerFor returns the provider that a variable's name spells, in which _ may stand for -.
func (src *sources) providerFor(spelling string) string {
	spelling = strings.ToLower(spelling)
	for _, name := range src.providers {
		if keyToVariable.Replace(name) == spelling {
			return name
		}
	}
	return spelling
}

// fault notes the first thing wrong with a key, at the place that gave it its value.
func (src *sources) fault(key, format string, args ...any) {
	if src.blamed[key] {
		return
	}
	src.blamed[key] = true
	from := src.origins[key]
	src.faults = append(src.faults, Fault{from.file, from.line, from.name + ": " + fmt.Sprintf(format, args...)})
}

func (src *sources) text(key string) string {
	return src.expanded(key, src.values.GetString(key))
}

// list also splits at commas and spaces, since a variable can hold a list in no other way.
func (src *sources) list(key string) []string {
	var items []string
	for _, item := range src.values.GetStringSlice(key) {
		items = append(items, strings.Fields(strings.ReplaceAll(src.expanded(key, item), ",", " "))...)
	}
	return items
}

func (src *sources) expanded(key, text string) string {
	if src.origins[key].expands {
		var err error
		if text, err = src.vars.expand(text); errors.Is(err, errExcused) {
			src.blamed[key] = true
		} else if err != nil {
			src.fault(key, "%v", err)
		}
	}
	src.vars.noteURLs(text)
	return strings.TrimSpace(text)
}

func (src *sources) secret(key string) string {
	text := src.text(key)
	src.vars.note(text)
	return text
}
