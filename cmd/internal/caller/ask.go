package caller

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"net/http"
	"time"

	"github.com/assent-bot/assent/internal/outside/wire"
)

const (
	// longWait stays under the minute after which proxies commonly drop a silent request.
	longWait = 50 * time.Second
	// shortWait is used while the step's other calls are still to come.
	shortWait = time.Second
	// retryAfter is the least time between two requests for one ask.
	retryAfter = 500 * time.Millisecond
	// partingTime is how long a caller that gives up may take to say so.
	partingTime = 3 * time.Second
)

// Others lists the later calls of an ask's step that are known so far, and says whether more may follow.
type Others func() (calls []wire.Other, more bool)

// Ask waits for an allow or a deny. Only a nil error with wire.Allow permits the call. others may be nil.
//
// It fails at once if Assent does not accept the ask. It follows an accepted one across outages and restarts
// until ctx ends, and then withdraws it and returns the cause.
func (c Connection) Ask(ctx context.Context, ask wire.Ask, others Others) (wire.Answer, error) {
	ask.ID = cmp.Or(ask.ID, rand.Text())
	more := others != nil
	if more {
		ask.Others, more = others()
	}
	// The first reply names the call, without which it cannot be withdrawn. So that request outlives ctx a little.
	first, cancel := context.WithCancel(context.WithoutCancel(ctx))
	defer cancel()
	defer context.AfterFunc(ctx, func() { time.AfterFunc(partingTime, cancel) })()
	answer, err := c.post(first, ask, 0)
	if err != nil {
		return wire.Answer{}, err
	}
	call, notes := answer.Call, answer.Notes
	for answer.Decision == wire.Pending && ctx.Err() == nil {
		wait, next := longWait, time.After(retryAfter)
		if more {
			ask.Others, more = others()
		}
		if more {
			wait = shortWait
		}
		latest, err := c.post(ctx, ask, wait)
		if err == nil {
			answer, call, notes = latest, cmp.Or(latest.Call, call), append(notes, latest.Notes...)
		} else if final(err) {
			c.Withdraw(ctx, call)
			return wire.Answer{}, err
		}
		if answer.Decision == wire.Pending {
			select {
			case <-next:
			case <-ctx.Done():
			}
		}
	}
	if ctx.Err() != nil && answer.Decision != wire.Deny {
		c.Withdraw(ctx, call)
		return wire.Answer{}, context.Cause(ctx)
	}
	answer.Notes = notes
	return answer, nil
}

func (c Connection) post(ctx context.Context, ask wire.Ask, wait time.Duration) (wire.Answer, error) {
	ask.Wait = wait.String()
	answer, err := send[wire.Answer](ctx, c, http.MethodPost, c.route("asks"), ask, wait)
	if err != nil {
		return answer, err
	}
	allowed := answer.Decision == wire.Allow && bytes.HasPrefix(answer.Args, []byte("{"))
	if !allowed && answer.Decision != wire.Deny && answer.Decision != wire.Pending {
		return answer, fmt.Errorf("the reply from %s holds no decision", c.URL)
	}
	return answer, nil
}

// final reports whether sending the request again would only be refused again.
// A proxy answers 404 as well as 5xx while it has no replica to send to.
func final(err error) bool {
	refusal, ok := errors.AsType[*StatusError](err)
	if !ok || refusal.Status == http.StatusNotFound && refusal.Message == "" {
		return false
	}
	return refusal.Status < http.StatusInternalServerError && refusal.Status != http.StatusTooManyRequests && refusal.Status != http.StatusRequestTimeout
}

// Withdraw tells Assent that a call will not run, even once ctx has ended. If Assent cannot be told, the ask expires.
func (c Connection) Withdraw(ctx context.Context, call string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTime)
	defer cancel()
	_, err := send[wire.Answer](ctx, c, http.MethodDelete, c.route("calls", call), nil, 0)
	if HasStatus(err, http.StatusConflict) { // the yes was handed out already
		unused := wire.Result{OK: new(false), Text: "It was allowed, but the caller did not run it."}
		_, _ = send[wire.Recorded](ctx, c, http.MethodPost, c.route("calls", call, "result"), unused, 0)
	}
}

// Abandon ends a session, even once ctx has ended, and so withdraws all its asks. If Assent cannot be told, they expire.
func (c Connection) Abandon(ctx context.Context, session string) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), partingTime)
	defer cancel()
	_ = c.End(ctx, session, "")
}
