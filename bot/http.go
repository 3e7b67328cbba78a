package bot

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"io"
	"net/http"
	"strings"
	"time"

	"github.com/slack-go/slack"
	"github.com/tidwall/gjson"
)

const (
	largestPayload = 2 << 20
	// Slack tells the person that a tap has failed if it is not answered in this time.
	slackPatience = 3 * time.Second
)

// awaitRequests is HTTP mode's part in Run. Nothing shows that no request is on its way,
// so a tap counts as read once Slack would have given up on it.
func (b *Bot) awaitRequests(ctx context.Context) {
	b.liveness.connect(func() { b.liveness.readThrough(b.store.Now().Add(-slackPatience)) })
	b.listener.nudge()
	<-ctx.Done()
	b.liveness.disconnect()
}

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
		b.lost(err)
		http.Error(w, "the payload cannot be read", http.StatusBadRequest)
		return
	}
	if response := b.start(r.Context(), handle)(); response != nil {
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
	kind, payload := eventPayload, body
	if !strings.HasPrefix(r.Header.Get("Content-Type"), "application/json") {
		kind, payload = interactionPayload, []byte(r.PostFormValue("payload"))
	}
	if len(payload) > 0 {
		if !gjson.ValidBytes(payload) {
			return nil, errors.New("it is not JSON")
		}
		return b.handlerFor(kind, payload), nil
	}
	command, err := slack.SlashCommandParse(r)
	if command.Command == "" { // such as Slack's ssl_check, which wants only a 200
		return ignore, err
	}
	return b.command(command), err
}
