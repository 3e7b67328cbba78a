package model

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/internal/text"
)

const (
	maxQuoted       = 400
	workspaceHeader = "anthropic-workspace-id"
)

// keyVariables names where the built-in providers' keys come from.
var keyVariables = map[string]string{
	"api.anthropic.com":                 "ANTHROPIC_API_KEY",
	"api.openai.com":                    "OPENAI_API_KEY",
	"generativelanguage.googleapis.com": "GEMINI_API_KEY",
}

// A fault is a failed exchange, in words fit for an owner. It never holds the key.
type fault struct {
	text      string
	status    int // zero if the provider sent no error status
	temporary bool
	said      string // the provider's own words and error codes, in lower case
	cause     error
}

func (f *fault) Error() string { return f.text }
func (f *fault) Unwrap() error { return f.cause }

// Temporary reports whether the same request may succeed later with nothing changed.
func Temporary(err error) bool {
	var f *fault
	return errors.As(err, &f) && f.temporary
}

func statusOf(err error) int {
	var f *fault
	if errors.As(err, &f) {
		return f.status
	}
	return 0
}

func (c *Client) faultf(format string, args ...any) *fault {
	return &fault{text: "the model provider at " + c.host + " " + fmt.Sprintf(format, args...)}
}

func (c *Client) foreignAnswer(why error) error {
	return c.faultf("sent an answer that does not fit the %s API (%v): check its api and base_url", c.api, why)
}

func (c *Client) connectionFault(err error) error {
	var wrapped *url.Error
	if errors.As(err, &wrapped) {
		err = wrapped.Err // without the address, which may hold a password
	}
	f := c.faultf("cannot be reached (%s): check its base_url and that it is running", c.quotable(err.Error()))
	switch {
	case errors.Is(err, context.Canceled):
		f = c.faultf("had not answered when the request was cancelled")
	case errors.Is(err, context.DeadlineExceeded):
		f = c.faultf("did not answer in time")
	case untrusted(err):
		return c.faultf("offers no trusted connection (%s): check its base_url and certificate", c.quotable(err.Error()))
	}
	f.temporary, f.cause = true, err
	return f
}

func (c *Client) statusFault(status int, body []byte) error {
	words := c.quotable(errorWords(body))
	said := fmt.Sprintf("HTTP %d", status)
	if words != "" {
		said += ": " + words
	}
	var f *fault
	switch {
	case strings.Contains(words, workspaceHeader): // these words speak of the API key too, though it is good
		f = c.faultf("needs the key's workspace (HTTP %d): give the provider `headers: {%s: ID}` in the settings, with the ID of one that the key may use",
			status, workspaceHeader)
	// Gemini answers a wrong key with 400. The provider's words are left out: some quote part of the key.
	case status == http.StatusUnauthorized, status == http.StatusBadRequest && strings.Contains(words, "API key"):
		f = c.keyFault(status)
	case status == http.StatusForbidden:
		f = c.faultf("denied access (%s): check what %s may use", said, c.keyName())
	case status == http.StatusNotFound:
		f = c.faultf("knows no such model or path (%s): check the agent's model and the provider's base_url", said)
	case status < http.StatusBadRequest:
		f = c.faultf("redirects elsewhere (HTTP %d): set its base_url to the final address", status)
	case status == http.StatusPaymentRequired, outOfCredit(body):
		f = c.faultf("wants payment (%s): check the account's credit and spending limit", said)
	case status == http.StatusTooManyRequests:
		f = c.faultf("is limiting requests (%s)", said)
	case transient(status, body):
		f = c.faultf("is failing or overloaded (%s)", said)
	default:
		f = c.faultf("refused the request (%s)", said)
	}
	f.status, f.temporary = status, transient(status, body)
	f.said = strings.ToLower(words + " " + gjson.GetBytes(body, "error.code").Str + " " + gjson.GetBytes(body, "error.type").Str)
	return f
}

// reportedFault reads an error that came with a status of success, as from a failed response or a gateway.
func (c *Client) reportedFault(body gjson.Result) error {
	code := body.Get("error.code")
	if status := int(code.Int()); status >= http.StatusBadRequest {
		return c.statusFault(status, []byte(body.Raw))
	}
	f := c.faultf("could not finish the step (%s)", cmp.Or(c.quotable(errorWords([]byte(body.Raw))), "no reason given"))
	f.temporary = code.Str == "server_error" || code.Str == "rate_limit_exceeded"
	f.said = strings.ToLower(errorWords([]byte(body.Raw)) + " " + code.Str)
	return f
}

func (c *Client) keyFault(status int) *fault {
	if c.key == "" {
		return c.faultf("needs a key (HTTP %d): set %s", status, c.keyName())
	}
	return c.faultf("refused the key (HTTP %d): check %s", status, c.keyName())
}

func (c *Client) keyName() string {
	return cmp.Or(keyVariables[c.host], "the provider's api_key")
}

// quotable makes a provider's text one short line without the key.
func (c *Client) quotable(words string) string {
	if c.key != "" {
		words = strings.ReplaceAll(words, c.key, "[key]")
	}
	return text.Cut(strings.Join(strings.Fields(words), " "), maxQuoted)
}

// transient reports whether an answer is a fault that may go away by itself.
func transient(status int, body []byte) bool {
	switch status {
	case http.StatusRequestTimeout, http.StatusConflict:
		return true
	case http.StatusTooManyRequests:
		return !outOfCredit(body)
	}
	return status >= http.StatusInternalServerError && status != http.StatusNotImplemented
}

func outOfCredit(body []byte) bool {
	return gjson.GetBytes(body, "error.code").Str == "insufficient_quota" ||
		strings.HasSuffix(gjson.GetBytes(body, "error.details.error_code").Str, "spend_limit_reached")
}

// errorWords finds the message in an error's body. Gemini wraps it in a list, and servers differ on its key.
func errorWords(body []byte) string {
	for _, path := range []string{"error.message", "0.error.message", "error", "message", "detail"} {
		if words := gjson.GetBytes(body, path).Str; words != "" {
			return words
		}
	}
	return ""
}
