package config

import (
	"cmp"
	"errors"
	"io/fs"
	"math"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/assent-bot/assent/config/internal/strict"
	"github.com/assent-bot/assent/internal/calendar"
)

const (
	settingsFile = "assent.yaml"
	dotenvFile   = ".env"
)

var (
	apis         = []API{Messages, Responses, Chat}
	redisSchemes = []string{"redis", "rediss", "unix"}
	namespace    = regexp.MustCompile(`^[\w.:-]+$`)
)

// DefaultSettings returns the defaults for a folder, taking nothing from a file or the environment.
func DefaultSettings(dir string) *Settings {
	s := &Settings{Dir: absolute(dir)}
	s.fill(newSources(s))
	return s
}

// LoadSettings reads the settings file at path, the .env beside it and the environment.
// An empty path means assent.yaml in the working folder, which may be absent. Its error is a Faults.
// If .env has proxy variables, it applies them to the process's environment and to http.DefaultTransport.
func LoadSettings(path string) (*Settings, error) { return loadSettings(path, false) }

// LoadSettingsWithoutEnv is LoadSettings for checking files where their secrets are not at hand. In the settings, and in
// agents loaded with them, a value that needs an unset variable stays as written and is not checked. Nothing should run on them.
func LoadSettingsWithoutEnv(path string) (*Settings, error) { return loadSettings(path, true) }

func loadSettings(path string, withoutEnv bool) (*Settings, error) {
	optional := path == ""
	path = cmp.Or(path, settingsFile)
	data, err := readFile(path)
	if err != nil && (!optional || !errors.Is(err, fs.ErrNotExist)) {
		return nil, unreadable(path, err)
	}
	if faults := misnamed(filepath.Dir(path), optional); len(faults) > 0 {
		return nil, faults
	}
	s := &Settings{Dir: absolute(filepath.Dir(path)), withoutEnv: withoutEnv}
	if !optional {
		s.file = filepath.Base(path)
	}
	dotenvPath := filepath.Join(filepath.Dir(path), dotenvFile)
	faults := s.readDotenv(dotenvPath)
	src := newSources(s)
	var proxies map[string]string
	if src.readFile(path, data) {
		src.readEnvironment(s)
		proxies = src.proxies(s)
		s.fill(src)
	}
	if src.rules != nil {
		s.Rules, s.RulesPath = src.rules, absolute(path)
	}
	faults = append(faults, src.faults...)
	if len(faults) > 0 {
		slices.SortStableFunc(faults, func(a, b Fault) int { return cmp.Or(cmp.Compare(a.File, b.File), a.Line-b.Line) })
		return nil, faults
	}
	s.warnings = append(s.warnings, src.warnings...)
	if faults := s.useProxies(proxies); faults != nil {
		return nil, faults
	}
	return s, nil
}

// misnamed finds files that were meant to be read. Going on without them could mean another Redis, or no Slack.
func misnamed(dir string, settingsByDefault bool) (faults Faults) {
	exists := func(name string) bool {
		_, err := os.Stat(filepath.Join(dir, name))
		return err == nil
	}
	slips := [][2]string{{".env.txt", ".env"}}
	if settingsByDefault {
		slips = append(slips, [2]string{"assent.yml", settingsFile}, [2]string{settingsFile + ".txt", settingsFile})
	}
	for _, slip := range slips {
		if saved, meant := slip[0], slip[1]; exists(saved) && !exists(meant) {
			faults = append(faults, Fault{File: filepath.Join(dir, saved), Message: "is not read under this name; rename it to " + meant})
		}
	}
	return faults
}

func (s *Settings) fill(src *sources) {
	s.AgentsDir = src.path("agents_dir", s.Dir)
	s.DataDir = src.path("data_dir", s.Dir)
	s.Admins = src.list("admins")
	for _, admin := range s.Admins {
		src.check("admins", checkPerson(admin))
	}
	s.Retention = src.duration("retention")
	s.TranscriptRetention = src.duration("transcript_retention")
	s.Redis = src.redis()
	s.Slack = src.slack()
	s.HTTP = src.http(s.Dir)
	s.NoWriteRules = !src.yesOrNo("write_rules")
	s.Providers = map[string]Provider{}
	for _, name := range src.providers {
		s.Providers[name] = src.provider("providers." + name + ".")
	}
	s.ProviderHeaders = src.headers
	s.Secrets = src.vars.secrets()
}

func (src *sources) check(key string, err error) {
	if err != nil {
		src.fault(key, "%v", err)
	}
}

func (src *sources) path(key, dir string) string {
	path, err := resolve(dir, src.text(key))
	src.check(key, err)
	return path
}

// duration returns zero for a key that is not set.
func (src *sources) duration(key string) time.Duration {
	if src.values.GetString(key) == "" {
		return 0
	}
	d, err := calendar.ParseDuration(src.text(key))
	src.check(key, err)
	return d
}

func (src *sources) yesOrNo(key string) bool {
	yes, err := strconv.ParseBool(src.text(key))
	if err != nil {
		src.fault(key, "cannot use %.80q; write true or false", src.text(key))
	}
	return yes
}

func (src *sources) http(dir string) HTTP {
	const cert, key = "http.tls_cert", "http.tls_key"
	h := HTTP{Listen: src.text("http.listen")}
	src.checkAddress("http.listen", h.Listen, "127.0.0.1:8642")
	switch hasCert, hasKey := src.text(cert) != "", src.text(key) != ""; {
	case hasCert && hasKey:
		h.TLSCert, h.TLSKey = src.path(cert, dir), src.path(key, dir)
	case hasCert:
		src.fault(cert, "the certificate has no key; add %s", key)
	case hasKey:
		src.fault(key, "the key has no certificate; add %s", cert)
	}
	return h
}

func (src *sources) checkAddress(key, address, example string) {
	_, port, splitErr := net.SplitHostPort(address)
	if _, err := strconv.ParseUint(port, 10, 16); splitErr != nil || err != nil {
		src.fault(key, "%.80q is not HOST:PORT; write it like %s", address, example)
	}
}

func (src *sources) redis() Redis {
	const master, addresses = "redis.sentinel.master", "redis.sentinel.addresses"
	r := Redis{
		URL:       src.text("redis.url"),
		Namespace: src.text("redis.namespace"),
		Sentinel:  Sentinel{Master: src.text(master), Addresses: src.list(addresses)},
	}
	if u, err := url.Parse(r.URL); r.URL != "" && (err != nil || !slices.Contains(redisSchemes, u.Scheme) || u.Opaque != "") {
		src.fault("redis.url", "not a Redis URL; write it like redis://127.0.0.1:6379/0, with any password percent-encoded")
	}
	if !namespace.MatchString(r.Namespace) {
		src.fault("redis.namespace", "cannot use %.80q; keep to letters, digits and _ - . :", r.Namespace)
	}
	for _, address := range r.Sentinel.Addresses {
		src.checkAddress(addresses, address, "sentinel-1:26379")
	}
	switch hasMaster, hasAddresses := r.Sentinel.Master != "", len(r.Sentinel.Addresses) > 0; {
	case hasMaster && !hasAddresses && !src.blamed[addresses]:
		src.fault(master, "no sentinel is listed; add %s", addresses)
	case hasAddresses && !hasMaster && !src.blamed[master]:
		src.fault(addresses, "no master is named; add %s", master)
	}
	return r
}

const (
	botTokenKey      = "slack.bot_token"
	appTokenKey      = "slack.app_token"
	signingSecretKey = "slack.signing_secret"
)

func (src *sources) slack() Slack {
	s := Slack{
		APIURL:        strings.TrimRight(src.text("slack.api_url"), "/") + "/",
		BotToken:      src.secret(botTokenKey),
		AppToken:      src.secret(appTokenKey),
		SigningSecret: src.secret(signingSecretKey),
	}
	src.check("slack.api_url", checkWebURL(s.APIURL))
	pace := src.text("slack.posts_per_second")
	var err error
	s.PostsPerSecond, err = strconv.ParseFloat(pace, 64)
	if err != nil || s.PostsPerSecond < 0 || math.IsNaN(s.PostsPerSecond) || math.IsInf(s.PostsPerSecond, 0) {
		src.fault("slack.posts_per_second", "cannot use %.80q; write a number, 0 or more, such as 1 or 0.5", pace)
	}
	if !src.blamed[botTokenKey] && !src.blamed[appTokenKey] && !src.blamed[signingSecretKey] {
		src.checkSlackTokens(s)
	}
	return s
}

func (src *sources) checkSlackTokens(s Slack) {
	isBot := func(token string) bool { return strings.HasPrefix(strings.TrimPrefix(token, "xoxe."), "xoxb-") }
	isApp := func(token string) bool { return strings.HasPrefix(token, "xapp-") }
	if isApp(s.BotToken) && isBot(s.AppToken) {
		src.fault(botTokenKey, "the two Slack tokens are swapped; the bot token starts with xoxb- and the app token with xapp-")
		return
	}
	if s.BotToken != "" && !isBot(s.BotToken) {
		src.fault(botTokenKey, "not a bot token; copy the one that starts with xoxb- from the app's OAuth & Permissions page")
	}
	if s.AppToken != "" && !isApp(s.AppToken) {
		src.fault(appTokenKey, "not an app-level token; copy the one that starts with xapp- from the app's Basic Information page")
	}
	switch {
	case s.BotToken != "" && s.AppToken == "" && s.SigningSecret == "":
		src.fault(botTokenKey, "no tap could reach Assent; also set SLACK_APP_TOKEN for Socket Mode, or SLACK_SIGNING_SECRET for HTTP")
	case s.BotToken == "" && s.AppToken != "":
		src.fault(appTokenKey, "no card could be posted; also set SLACK_BOT_TOKEN")
	case s.BotToken == "" && s.SigningSecret != "":
		src.fault(signingSecretKey, "no card could be posted; also set SLACK_BOT_TOKEN")
	}
}

func (src *sources) provider(prefix string) Provider {
	api, baseURL := prefix+"api", prefix+"base_url"
	address, query, hasQuery := strings.Cut(src.text(baseURL), "?")
	p := Provider{API: API(src.text(api)), BaseURL: strings.TrimRight(address, "/"), APIKey: src.secret(prefix + "api_key")}
	switch {
	case p.API == "":
		src.fault(api, "missing; set it to messages, responses or chat")
	case !slices.Contains(apis, p.API):
		src.fault(api, "unknown value %.80q; %s", p.API, strict.Suggest(string(p.API), apis))
	case p.API == Messages:
		// Its client adds /v1, unlike the other two.
		p.BaseURL = strings.TrimSuffix(p.BaseURL, "/v1")
	}
	if p.BaseURL == "" {
		src.fault(baseURL, "missing; set it to the API's address, such as http://127.0.0.1:8080/v1")
	}
	if hasQuery {
		p.BaseURL += "?" + query
	}
	src.check(baseURL, checkWebURL(p.BaseURL))
	return p
}
