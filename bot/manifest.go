package bot

import (
	"encoding/json"
	"slices"
	"strings"

	"github.com/assent-bot/assent/bot/internal/cards"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/view"
)

type manifest struct {
	Display struct {
		Name        string `json:"name"`
		Description string `json:"description"`
	} `json:"display_information"`
	Features struct {
		Bot struct {
			Name string `json:"display_name"`
		} `json:"bot_user"`
		Home struct {
			HomeTab     bool `json:"home_tab_enabled"`
			MessagesTab bool `json:"messages_tab_enabled"`
			ReadOnly    bool `json:"messages_tab_read_only_enabled"` // it would also shut out /assent there
		} `json:"app_home"`
		Commands []manifestCommand `json:"slash_commands"`
	} `json:"features"`
	OAuth struct {
		Scopes struct {
			Bot []string `json:"bot"`
		} `json:"scopes"`
	} `json:"oauth_config"`
	Settings struct {
		SocketMode    bool `json:"socket_mode_enabled"`
		Interactivity struct {
			Enabled bool   `json:"is_enabled"`
			URL     string `json:"request_url,omitempty"`
		} `json:"interactivity"`
		Events struct {
			Bot []string `json:"bot_events"`
			URL string   `json:"request_url,omitempty"`
		} `json:"event_subscriptions"`
		TokenRotation bool `json:"token_rotation_enabled"`
	} `json:"settings"`
}

type manifestCommand struct {
	Command     string `json:"command"`
	Description string `json:"description"`
	Hint        string `json:"usage_hint"`
	Escape      bool   `json:"should_escape"` // it would turn names and links in a run's input into markup
	URL         string `json:"url,omitempty"`
}

// Manifest describes the Slack app, with only the scopes that these admins and owners need.
// Slack delivers to requestURL or, if that is empty, over Socket Mode.
func Manifest(settings *config.Settings, agents []*config.Agent, requestURL string) json.RawMessage {
	var m manifest
	m.Display.Name, m.Display.Description = "Assent", "Approve what your scheduled agents do."
	m.Features.Bot.Name = "assent"
	m.Features.Home.HomeTab, m.Features.Home.MessagesTab = true, true
	m.Features.Commands = []manifestCommand{{
		Command: "/assent", Description: "See and steer your agents", URL: requestURL,
		Hint: "asks | agents | run | pause | resume | stop | note | notes | grants | stats | help",
	}}
	m.OAuth.Scopes.Bot = slices.Sorted(slices.Values(append(scopesFor(everyone(settings, agents)), typingScopes...)))
	m.Settings.SocketMode = requestURL == ""
	m.Settings.Interactivity.Enabled, m.Settings.Interactivity.URL = true, requestURL
	m.Settings.Events.Bot, m.Settings.Events.URL = []string{"app_home_opened", "app_mention", "message.im"}, requestURL
	encoded, _ := json.Marshal(m) // it holds only strings and booleans
	return encoded
}

// everyone lists the entries of admins, owners, approvers and backups, once each.
func everyone(settings *config.Settings, agents []*config.Agent) []string {
	entries := slices.Clone(settings.Admins)
	for _, agent := range agents {
		entries = append(entries, agent.Owners...)
		entries = append(entries, view.Approvers(settings, agent)...)
		if agent.Backup != nil {
			entries = append(entries, agent.Backup.To...)
		}
	}
	slices.Sort(entries)
	return slices.Compact(entries)
}

// typingScopes let the app hear what is typed to it. All else works without them.
var typingScopes = []string{"app_mentions:read", "im:history"}

func scopesFor(entries []string) []string {
	scopes := []string{"chat:write", "commands"}
	for _, entry := range entries {
		switch {
		case cards.IsUserID(entry):
		case strings.Index(entry, "@") > 0:
			scopes = append(scopes, "users:read", "users:read.email")
		default:
			scopes = append(scopes, "usergroups:read")
		}
	}
	slices.Sort(scopes)
	return slices.Compact(scopes)
}
