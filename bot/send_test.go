package bot

import (
	"io"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"
)

func TestSlacksRepliesAreSorted(t *testing.T) {
	for _, c := range []struct {
		status           int
		retryAfter, body string
		want             fault
		wait             time.Duration
		details          []string
	}{
		{status: 200, body: `{"ok":true,"channel":"C1","ts":"1.2","message":{"blocks":7}}`, want: noFault},
		{status: 200, body: `{"ok":false,"error":"invalid_blocks","errors":["b"],"response_metadata":{"messages":["a"]}}`, want: badRequest, details: []string{"a", "b"}},
		{status: 200, body: `{"ok":false,"error":"token_revoked"}`, want: badCredentials},
		{status: 200, body: `{"ok":false,"error":"restricted_action_thread_locked"}`, want: badDestination},
		{status: 200, body: `{}`, want: transient},
		{status: 200, body: `<html>`, want: transient},
		{status: 502, body: `{"ok":true}`, want: transient},
		{status: 429, retryAfter: "30", want: transient, wait: 30 * time.Second},
		{status: 429, want: transient, wait: 5 * time.Second},
	} {
		err := new(sent).read(&http.Response{StatusCode: c.status, Header: http.Header{"Retry-After": {c.retryAfter}}, Body: io.NopCloser(strings.NewReader(c.body))})
		if classify(err) != c.want || retryAfter(err).Truncate(time.Second) != c.wait || !slices.Equal(refusalDetails(err), c.details) {
			t.Errorf("%d %s: got %v, a wait of %v and the details %q", c.status, c.body, err, retryAfter(err), refusalDetails(err))
		}
	}
}

func TestAnswersAreDueBeforeSlackGivesUp(t *testing.T) {
	if latest := max(ackWithin, submitWithin, answerLookUp); latest >= slackPatience {
		t.Errorf("an answer may take %s, and Slack waits %s", latest, slackPatience)
	}
}
