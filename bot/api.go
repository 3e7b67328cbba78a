package bot

import (
	"context"
	"errors"
	"net/http"
	"slices"
	"strings"
	"time"

	"github.com/slack-go/slack"

	"github.com/assent-bot/assent/internal/store"
)

// fault is what an error from Slack means for the request.
type fault int

const (
	noFault        fault = iota
	transient            // try again; it may even have worked
	badCredentials       // try again once someone has mended the app
	badDestination
	uneditable
	notFound // of a person or a group
	badRequest
)

// deadToken lists the refusals that every method gives for a token that no longer works.
var deadToken = []string{"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}

var faults = map[fault][]string{
	badCredentials: append([]string{"missing_scope", "not_allowed_token_type", "not_enabled"}, deadToken...),
	badDestination: {"channel_not_found", "not_in_channel", "is_archived", "messages_tab_disabled", "ekm_access_denied", "cannot_dm_bot", "user_not_in_channel", "no_permission"},
	uneditable:     {"message_not_found", "cant_update_message", "edit_window_closed", "is_inactive"},
	notFound:       {"users_not_found", "user_not_found", "user_disabled", "no_such_subteam", "plan_upgrade_required"},
	badRequest: {"invalid_blocks", "invalid_blocks_format", "msg_too_long", "msg_blocks_too_long", "no_text", "metadata_too_large",
		"invalid_arguments", "view_too_large", "block_mismatch"},
}

func classify(err error) fault {
	if err == nil {
		return noFault
	}
	refusal, ok := errors.AsType[slack.SlackErrorResponse](err)
	if !ok {
		return transient
	}
	if strings.HasPrefix(refusal.Err, "restricted_action") {
		return badDestination
	}
	for kind, codes := range faults {
		if slices.Contains(codes, refusal.Err) {
			return kind
		}
	}
	return transient
}

var outages = []string{
	"ratelimited", "rate_limited", "service_unavailable", "internal_error", "fatal_error", "request_timeout",
	"team_added_to_org", "org_login_required", "external_channel_migrating", "update_failed",
}

func refusalCode(err error) string {
	refusal, _ := errors.AsType[slack.SlackErrorResponse](err)
	return refusal.Err
}

// unknownRefusal reports whether Slack refused with a code that is not known here, and so may never pass.
func unknownRefusal(err error) bool {
	code := refusalCode(err)
	return code != "" && classify(err) == transient && !slices.Contains(outages, code)
}

// refusalDetails returns what Slack said beside its code, such as pointers into the blocks.
func refusalDetails(err error) []string {
	refusal, _ := errors.AsType[slack.SlackErrorResponse](err)
	details := slices.Clone(refusal.ResponseMetadata.Messages)
	for _, item := range refusal.Errors {
		if item.Message != nil {
			details = append(details, *item.Message)
		}
	}
	return details
}

// call makes one request with the bot token, unless a Retry-After that any replica was given for the method still runs.
// Either way, a request that must wait fails with a store.Later.
func (b *Bot) call(ctx context.Context, method string, request func() error) error {
	if wait := b.retries.left(ctx, method); wait > 0 {
		return store.Later{Wait: wait}
	}
	err := request()
	b.noteToken(err)
	if classify(err) == badRequest {
		b.log.Error("Slack refused a request as malformed", "method", method, "error", err, "details", strings.Join(refusalDetails(err), "; "))
	}
	if wait := retryAfter(err); wait > 0 {
		b.log.Warn("Slack asks for a pause", "method", method, "for", wait)
		b.retries.set(ctx, method, wait)
		return store.Later{Wait: wait}
	}
	return err
}

// noteToken keeps what a request's outcome says of the bot token.
func (b *Bot) noteToken(outcome error) {
	switch code := refusalCode(outcome); {
	case outcome == nil:
		b.tokenRefusal.Store(nil)
	case slices.Contains(deadToken, code):
		if b.tokenRefusal.Swap(&code) == nil {
			b.log.Error("Slack refuses the bot token, so no card can be posted; "+copyBotToken, "error", code)
		}
	}
}

func backoff(failures int, longest time.Duration) time.Duration {
	return min(longest, 200*time.Millisecond<<min(failures, 10))
}

func retryAfter(err error) time.Duration {
	const margin, unstated = 50 * time.Millisecond, 5 * time.Second
	if limited, ok := errors.AsType[*slack.RateLimitedError](err); ok {
		return limited.RetryAfter + margin
	}
	if status, ok := errors.AsType[slack.StatusCodeError](err); ok && status.Code == http.StatusTooManyRequests {
		return unstated
	}
	return 0
}
