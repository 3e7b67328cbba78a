package bot

import (
	"bytes"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"strconv"
	"time"

	quickjson "github.com/segmentio/encoding/json"
	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/bot/internal/cards"
)

// Messages and views are sent as JSON from here. The Slack library would encode their blocks several times over,
// and decode the copy that each reply carries, which together cost more than all the rest of a request.

// chatRequest is the body of chat.postMessage, chat.update and chat.postEphemeral.
type chatRequest struct {
	Channel     string          `json:"channel"`
	TS          string          `json:"ts,omitempty"`
	User        string          `json:"user,omitempty"`
	Text        string          `json:"text"`
	Blocks      json.RawMessage `json:"blocks"`
	Parse       string          `json:"parse"`
	UnfurlLinks bool            `json:"unfurl_links"`
	UnfurlMedia bool            `json:"unfurl_media"`
}

// messageRequest encodes a message, so that nothing in it is parsed or fetched. The caller says where it goes.
func messageRequest(message cards.Message) chatRequest {
	blocks, _ := quickjson.Marshal(message.Blocks) // they hold only strings, numbers and booleans
	return chatRequest{Text: message.Text, Blocks: blocks, Parse: "none"}
}

// viewRequest is the body of views.open, views.update and views.publish.
type viewRequest[V slack.ModalViewRequest | slack.HomeTabViewRequest] struct {
	Trigger string `json:"trigger_id,omitempty"`
	ViewID  string `json:"view_id,omitempty"`
	User    string `json:"user_id,omitempty"`
	View    V      `json:"view"`
}

// sent is Slack's reply. It says where a new message is.
type sent struct {
	slack.SlackResponse
	Channel string `json:"channel"`
	TS      string `json:"ts"`
}

// send calls a method with a body that is encoded as JSON. It fails as the Slack library would, or as call does.
func (b *Bot) send(ctx context.Context, method string, body any) (reply sent, err error) {
	encoded, err := quickjson.Append(nil, body, quickjson.TrustRawMessage)
	if err != nil {
		return reply, fmt.Errorf("encoding %s: %w", method, err)
	}
	request, err := http.NewRequestWithContext(ctx, http.MethodPost, b.settings.Slack.APIURL+method, bytes.NewReader(encoded))
	if err != nil {
		return reply, err
	}
	request.Header.Set("Content-Type", "application/json; charset=utf-8")
	request.Header.Set("Authorization", "Bearer "+b.settings.Slack.BotToken)
	err = b.call(ctx, method, func() error {
		response, err := b.patient.Do(request)
		if err != nil {
			return err
		}
		defer response.Body.Close()
		return reply.read(response)
	})
	return reply, err
}

func (s *sent) read(response *http.Response) error {
	body, err := io.ReadAll(io.LimitReader(response.Body, largestPayload))
	if seconds, unstated := strconv.Atoi(response.Header.Get("Retry-After")); response.StatusCode == http.StatusTooManyRequests && unstated == nil {
		return &slack.RateLimitedError{RetryAfter: time.Duration(seconds) * time.Second}
	}
	if response.StatusCode != http.StatusOK {
		return slack.StatusCodeError{Code: response.StatusCode, Status: response.Status}
	}
	if err == nil {
		err = quickjson.Unmarshal(body, s)
	}
	if err != nil {
		return fmt.Errorf("reading Slack's reply: %w", err)
	}
	if !s.Ok && s.Error == "" {
		s.Error = "fatal_error"
	}
	return s.Err()
}
