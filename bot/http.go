package bot

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"strings"

	"github.com/slack-go/slack"
	"github.com/slack-go/slack/slackevents"
)

const largestPayload = 2 << 20

// ServeHTTP takes interactions, commands and events in Slack's signed HTTP mode.
func (b *Bot) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if b.settings.Slack.SigningSecret == "" {
		http.Error(w, "HTTP mode is off; set SLACK_SIGNING_SECRET", http.StatusNotFound)
		return
	}
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, largestPayload))
	if err != nil {
		http.Error(w, "the body is too large or incomplete", http.StatusRequestEntityTooLarge)
		return
	}
	if !b.signed(r.Header, body) {
		http.Error(w, "the signature is missing, wrong, or more than five minutes off", http.StatusUnauthorized)
		return
	}
	r.Body = io.NopCloser(bytes.NewReader(body))
	handle, err := b.parse(r, body)
	if err != nil {
		http.Error(w, "the payload cannot be read", http.StatusBadRequest)
		return
	}
	if response := b.respond(r.Context(), handle); response != nil {
		w.Header().Set("Content-Type", "application/json")
		_ = json.NewEncoder(w).Encode(response) // Slack shows the person a failure of its own
	}
}

func (b *Bot) signed(header http.Header, body []byte) bool {
	verifier, err := slack.NewSecretsVerifier(header, b.settings.Slack.SigningSecret)
	if err != nil {
		return false
	}
	_, err = verifier.Write(body)
	return err == nil && verifier.Ensure() == nil
}

func (b *Bot) parse(r *http.Request, body []byte) (handler, error) {
	if strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		event, err := slackevents.ParseEvent(body, slackevents.OptionNoVerifyToken())
		if err != nil && json.Valid(body) {
			return ignore, nil // an event of a kind that the library does not know
		}
		return b.event(event), err
	}
	if payload := r.PostFormValue("payload"); payload != "" {
		var callback slack.InteractionCallback
		err := json.Unmarshal([]byte(payload), &callback)
		return b.interaction(&callback), err
	}
	command, err := slack.SlashCommandParse(r)
	if command.Command == "" { // such as Slack's ssl_check, which wants only a 200
		return ignore, err
	}
	return b.command(command), err
}
