package config

import "time"

// Settings mirrors assent.yaml, with defaults filled in, variables expanded and paths made absolute.
type Settings struct {
	AgentsDir string
	DataDir   string
	Admins    []string
	Retention time.Duration
	// TranscriptRetention is how long a finished run keeps its conversation and results. Zero means Retention.
	TranscriptRetention time.Duration
	Redis               Redis
	Slack               Slack
	HTTP                HTTP
	Providers           map[string]Provider // the built-in ones included
	// ProviderHeaders holds each provider's headers key. They are not in Provider, which programs may compare with ==.
	ProviderHeaders map[string]map[string]string
	// Rules bind every agent, and can only guard. RulesPath is the file that has them.
	Rules     []Rule
	RulesPath string
	// NoWriteRules is write_rules: false. An agent's own key overrides it.
	NoWriteRules bool

	Dir     string   // the folder that relative paths start at
	Secrets []string // values that must never be shown

	file       string // the settings file's name in Dir, if it was given
	dotenv     dotenv
	withoutEnv bool
	warnings   Faults
}

// Redis says where state is kept. With no URL and no Sentinel, a private server is used.
type Redis struct {
	URL       string
	Namespace string
	Sentinel  Sentinel
}

// Sentinel names a master that Redis Sentinel watches.
type Sentinel struct {
	Master    string
	Addresses []string
}

// Slack holds the app's credentials. An AppToken picks Socket Mode; a SigningSecret alone picks HTTP.
type Slack struct {
	APIURL         string
	PostsPerSecond float64
	BotToken       string
	AppToken       string
	SigningSecret  string
}

// HTTP configures the daemon's listener.
type HTTP struct {
	Listen string
	// With both of these PEM files, the listener serves TLS.
	TLSCert, TLSKey string
}

// Provider is a model API that an agent's model key names by prefix.
type Provider struct {
	API     API
	BaseURL string
	APIKey  string
}

// API is a wire format for models.
type API string

// The values of a provider's api key.
const (
	Messages  API = "messages"
	Responses API = "responses"
	Chat      API = "chat"
)
