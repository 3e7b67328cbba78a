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
	passing              // try again; it may even have worked
	badCredentials       // try again once someone has mended the app
	badDestination
	uneditable
	notFound // of a person or a group
	badRequest
)

var faults = map[fault][]string{
	badCredentials: {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive", "missing_scope", "not_allowed_token_type", "not_enabled"},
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
		return passing
	}
	if strings.HasPrefix(refusal.Err, "restricted_action") {
		return badDestination
	}
	for kind, codes := range faults {
		if slices.Contains(codes, refusal.Err) {
			return kind
		}
	}
	return passing
}

var outages = []string{
	"ratelimited", "rate_limited", "service_unavailable", "internal_error", "fatal_error", "request_timeout",
	"team_added_to_org", "org_login_required", "external_channel_migrating", "update_failed",
}

// unheardOf reports whether Slack refused with a code that is not known here, and so may never pass.
func unheardOf(err error) bool {
	refusal, ok := errors.AsType[slack.SlackErrorResponse](err)
	return ok && classify(err) == passing && !slices.Contains(outages, refusal.Err)
}

// pauseCheck bounds the look at Redis, so that people can still be told when it is down.
const pauseCheck = 300 * time.Millisecond

// call makes one request, unless a Retry-After that any replica was given for the method still runs.
// Either way, a request that must wait fails with a store.Later.
func (b *Bot) call(ctx context.Context, method string, request func() error) error {
	quick, cancel := context.WithTimeout(ctx, pauseCheck)
	until, _ := store.Read(quick, b.store, func(tx *store.Tx) time.Time { return store.Pauses.Time(tx, method) })
	cancel()
	if wait := until.Sub(b.store.Now()); wait > 0 {
		return store.Later{Wait: wait}
	}
	err := request()
	wait := retryAfter(err)
	if wait == 0 {
		return err
	}
	b.log.Warn("Slack asks for a pause", "method", method, "for", wait)
	_ = b.store.Update(ctx, func(tx *store.Tx) error { // without it, the others learn from a 429 of their own
		store.Pauses.SetTime(tx, method, tx.Now().Add(wait))
		return nil
	})
	return store.Later{Wait: wait}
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
