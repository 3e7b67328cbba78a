package config

import (
	"encoding/binary"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"
)

// inFolder makes a working folder with the given files, and clears the variables that settings read.
func inFolder(t *testing.T, settings, dotenv string) string {
	for _, entry := range os.Environ() {
		if name, _, _ := strings.Cut(entry, "="); strings.HasPrefix(name, "ASSENT_") {
			t.Setenv(name, "")
		}
	}
	for _, name := range customaryVariables {
		t.Setenv(name, "")
	}
	for _, name := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"} {
		t.Setenv(name, "")
		t.Setenv(strings.ToLower(name), "")
	}
	dir := t.TempDir()
	t.Chdir(dir)
	for name, text := range map[string]string{settingsFile: settings, ".env": dotenv} {
		if text != "" {
			write(t, name, text)
		}
	}
	return dir
}

func TestNoSettingsFileGivesTheDefaults(t *testing.T) {
	dir := inFolder(t, "", "")
	s, err := LoadSettings("")
	must(t, err)
	t.Setenv("ASSENT_RETENTION", "1d")
	same(t, s, DefaultSettings(dir))
	same(t, s, &Settings{
		AgentsDir: filepath.Join(dir, "agents"), DataDir: filepath.Join(dir, ".assent"), Retention: 90 * 24 * time.Hour,
		Redis: Redis{Namespace: "assent"}, Slack: Slack{APIURL: "https://slack.com/api/", PostsPerSecond: 1},
		HTTP: HTTP{Listen: "127.0.0.1:8642"}, Providers: builtInProviders, Dir: dir,
	})
	_, err = LoadSettings("other.yaml")
	mentions(t, err, "other.yaml: cannot be read")
}

func TestAMisnamedFileIsReportedRatherThanSkipped(t *testing.T) {
	for saved, meant := range map[string]string{"assent.yml": "assent.yaml", "assent.yaml.txt": "assent.yaml", ".env.txt": ".env"} {
		inFolder(t, "", "")
		must(t, os.WriteFile(saved, []byte("# mine\n"), 0o600))
		_, err := LoadSettings("")
		mentions(t, err, saved+": is not read under this name; rename it to "+meant)
		must(t, os.Rename(saved, meant))
		_, err = LoadSettings("")
		must(t, err)
	}
}

func TestEnvironmentBeatsDotenvBeatsFile(t *testing.T) {
	dir := inFolder(t, `agents_dir: team
admins: [U0FILE]
redis: {url: "${NEVER_SET}", namespace: file, sentinel: {master: main, addresses: ["s1:26379"]}}
slack: {api_url: "http://127.0.0.1:1/api", posts_per_second: 0}
providers:
  my-llm: {api: chat, base_url: "http://127.0.0.1:8080/v1/", api_key: "${T_LOCAL_KEY}"}
  openai: {api_key: named-in-file}
  anthropic: {base_url: "https://proxy.example/v1"}
`, `T_LOCAL_KEY=local-key
SLACK_BOT_TOKEN=xoxb-dotenv
SLACK_APP_TOKEN=xapp-dotenv
SLACK_SIGNING_SECRET=
ASSENT_REDIS_NAMESPACE=dotenv
ASSENT_PROVIDERS_NEW_ONE_API=responses
`)
	for name, value := range map[string]string{
		"SLACK_BOT_TOKEN": "xoxb-real", "ASSENT_ADMINS": "U0ONE, ana@acme.example", "ASSENT_REDIS_URL": "redis://:redis-pass@db",
		"OPENAI_API_KEY": "ambient-key", "ANTHROPIC_API_KEY": "sk-ant-key", "ASSENT_PROVIDERS_MY_LLM_API": "messages",
		"ASSENT_PROVIDERS_NEW_ONE_BASE_URL": "http://new.example",
	} {
		t.Setenv(name, value)
	}
	t.Chdir(t.TempDir())
	s, err := LoadSettings(filepath.Join(dir, settingsFile))
	must(t, err)
	same(t, s.AgentsDir, filepath.Join(dir, "team"))
	same(t, s.Admins, []string{"U0ONE", "ana@acme.example"})
	same(t, s.Redis, Redis{"redis://:redis-pass@db", "dotenv", Sentinel{"main", []string{"s1:26379"}}})
	same(t, s.Slack, Slack{APIURL: "http://127.0.0.1:1/api/", BotToken: "xoxb-real", AppToken: "xapp-dotenv"})
	same(t, s.Providers["my-llm"], Provider{Messages, "http://127.0.0.1:8080", "local-key"})
	same(t, s.Providers["openai"], Provider{Responses, "https://api.openai.com/v1", "named-in-file"})
	same(t, s.Providers["anthropic"], Provider{Messages, "https://proxy.example", "sk-ant-key"})
	same(t, s.Providers["new_one"], Provider{API: Responses, BaseURL: "http://new.example"})
	same(t, s.Secrets, []string{"local-key", "named-in-file", "redis-pass", "sk-ant-key", "xapp-dotenv", "xoxb-real"})
	same(t, os.Getenv("T_LOCAL_KEY"), "")
}

func TestSettingsFaults(t *testing.T) {
	for _, c := range []struct {
		settings, dotenv string
		want             []string // the start of each fault
	}{
		{"retension: 1d\nadmins: [ana]\nhttp:\n  listen: 8642\n  port: 1\nredis: {url: 'db:6379'}\nretention: 90\n", "", []string{
			`assent.yaml:1: unknown key "retension"; did you mean "retention"?`, `assent.yaml:2: admins: "ana" names nobody`,
			`assent.yaml:4: http.listen: "8642" is not HOST:PORT`, `assent.yaml:5: unknown key "port"`,
			`assent.yaml:6: redis.url: not a Redis URL`, `assent.yaml:7: retention: "90" has no unit`}},
		{"providers:\n  local: {api_key: '${NEVER_SET}'}\n", "", []string{"assent.yaml:2: providers.local.api_key: ${NEVER_SET} is not set",
			"assent.yaml:2: providers.local.api: missing", "assent.yaml:2: providers.local.base_url: missing"}},
		{"redis: redis://db\n", "", []string{"assent.yaml:1: redis: expected keys and values"}},
		{"redis: {sentinel: {master: main}}\n", "", []string{"assent.yaml:1: redis.sentinel.master: no sentinel is listed"}},
		{"slack: {posts_per_second: -1}\n", "", []string{"assent.yaml:1: slack.posts_per_second: cannot use"}},
		{"", "SLACK_BOT_TOKEN=xapp-hidden\nSLACK_APP_TOKEN=xoxb-hidden\n", []string{".env:1: SLACK_BOT_TOKEN: the two Slack tokens are swapped"}},
		{"", "\nSLACK_BOT_TOKEN=xoxb-hidden\n", []string{".env:2: SLACK_BOT_TOKEN: no tap could reach"}},
		{"", "SLACK_APP_TOKEN=xapp-hidden\n", []string{".env:1: SLACK_APP_TOKEN: no card could be posted"}},
		{"", "OPENAI_API_KEY=“hidden”\nASSENT_REDIS_URL hidden\nASSENT_PROVIDERS_OLLAMA_API_KEY=hidden\u00a0\nhttps_proxy=\"hidden\n", []string{
			".env:1: OPENAI_API_KEY: curly quotes", ".env:2: ASSENT_REDIS_URL: this is not an assignment",
			".env:3: ASSENT_PROVIDERS_OLLAMA_API_KEY: there is a non-breaking", ".env:4: https_proxy: the quotes do not enclose"}},
		{"redis: {url: '${T_A:-redis://other}'}", "T_A=redis://old\nT_A='hidden\n", []string{"assent.yaml:1: redis.url: ${T_A} needs line 2 of .env, where the quotes"}},
	} {
		t.Run(c.want[0], func(t *testing.T) {
			inFolder(t, c.settings, c.dotenv)
			_, err := LoadSettings("")
			if _, ok := errors.AsType[Faults](err); !ok || strings.Contains(err.Error(), "hidden") ||
				!slices.EqualFunc(strings.Split(err.Error(), "\n"), c.want, strings.HasPrefix) {
				t.Errorf("got:\n%v\nwant:\n%s", err, strings.Join(c.want, "\n"))
			}
		})
	}
}

func TestDotenvAsPeopleSaveIt(t *testing.T) {
	const clean = "# keys\nexport T_A=pa$SWORD#1 # note\n T_B = \"two \\\"words\\\"\" # note\nT_C='${T_A}'\nT_D=${T_A}!\nT_E=\"one\ntwo\"\nT_F= # none\nT_G=last"
	crlf := strings.ReplaceAll(clean, "\n", "\r\n")
	for name, text := range map[string]string{"clean": clean, "BOM and CRLF": "\ufeff" + crlf, "UTF-16": inUTF16(crlf, binary.LittleEndian)} {
		t.Run(name, func(t *testing.T) {
			inFolder(t, "", text)
			s, err := LoadSettings("")
			must(t, err)
			for name, want := range map[string]string{
				"T_A": "pa$SWORD#1", "T_B": `two "words"`, "T_C": "${T_A}", "T_D": "pa$SWORD#1!", "T_E": "one\ntwo", "T_F": "", "T_G": "last",
			} {
				if got, isSet := s.Getenv(name); got != want || isSet != (want != "") {
					t.Errorf("%s is %q, want %q", name, got, want)
				}
			}
		})
	}
}

func TestProviderHeadersAndQueries(t *testing.T) {
	inFolder(t, `transcript_retention: 14d
providers:
  anthropic: {headers: {anthropic-workspace-id: "${T_SPACE}", X-Api-Key: literal-key}}
  proxy: {api: messages, base_url: "https://proxy.example/v1/?path=/v1"}
`, "T_SPACE=w1\n")
	s, err := LoadSettings("")
	must(t, err)
	same(t, s.ProviderHeaders, map[string]map[string]string{"anthropic": {"anthropic-workspace-id": "w1", "X-Api-Key": "literal-key"}})
	same(t, s.Providers["anthropic"], builtInProviders["anthropic"])
	same(t, s.Providers["proxy"].BaseURL, "https://proxy.example?path=/v1")
	same(t, s.Secrets, []string{"literal-key"})
	same(t, s.TranscriptRetention, 14*24*time.Hour)
}

func TestOwnPathsNameTheSettingsFileThatWasRead(t *testing.T) {
	dir := inFolder(t, "", "")
	s, err := LoadSettings(write(t, "staging.yaml", "data_dir: /var/assent\n"))
	must(t, err)
	same(t, s.OwnPaths(), []string{dir + "/staging.yaml", dir + "/.env", dir + "/agents", "/var/assent"})
}

func TestADotenvLineThatNothingUsesOnlyWarns(t *testing.T) {
	inFolder(t, "providers: {openai: {api_key: $T_KEY}}\n", "T_HOST=\nT_WEB=\"${T_HOST}\"\nsource other.env\nT_OPEN=\"unclosed\nT_KEY=\"key\"\nT_COPY=$T_KEY\n")
	s, err := LoadSettings("")
	must(t, err)
	key, _ := s.Getenv("T_KEY")
	same(t, key, "key")
	same(t, s.Providers["openai"].APIKey, "$T_KEY")
	same(t, len(s.Warnings()), 5)
	mentions(t, s.Warnings(), ".env:2: this line is skipped: ${T_HOST} is not set", ".env:3: this line", ".env:4: this line", ".env:6: $T_KEY is kept", "assent.yaml:1: api_key: $T_KEY")

	_, err = ParseAgent("bea.yaml", []byte(head+"token: ${T_WEB}"), s)
	mentions(t, err, "bea.yaml:5: token: ${T_WEB} needs line 2 of .env")
}

func TestDotenvProxiesReachTheEnvironmentButDoNotReplaceIt(t *testing.T) {
	inFolder(t, "", "https_proxy=http://bea:proxy-pass@127.0.0.1:3128\nHTTP_PROXY=http://127.0.0.1:1\nNO_PROXY=a.example\n")
	t.Setenv("http_proxy", "http://127.0.0.1:2")
	s, err := LoadSettings("")
	must(t, err)
	same(t, []string{os.Getenv("https_proxy"), os.Getenv("HTTP_PROXY"), os.Getenv("NO_PROXY")}, []string{"http://bea:proxy-pass@127.0.0.1:3128", "", "a.example"})
	same(t, s.Secrets, []string{"proxy-pass"})
}
