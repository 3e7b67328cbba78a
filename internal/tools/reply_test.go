package tools

import (
	"context"
	"errors"
	"net/http"
	"testing"
	"testing/synctest"
	"time"

	"github.com/assent-bot/assent/config"
)

func TestAnAnswerCountsOnlyUntilWeGiveUp(t *testing.T) {
	const (
		toolError = `{"jsonrpc":"2.0","id":1,"result":{"isError":true,"content":[{"type":"text","text":"cancelled"}]}}`
		refusal   = `{"jsonrpc":"2.0","id":1,"error":{"code":-32800,"message":"cancelled"}}`
	)
	answers := map[string]func(*reply){
		"a child's tool error": func(r *reply) { r.setResponse(decodeResponse([]byte(toolError))) },
		"a child's refusal":    func(r *reply) { r.setResponse(decodeResponse([]byte(refusal))) },
		"an HTTP body":         func(r *reply) { r.append([]byte(toolError)) },
		"an HTTP status":       func(r *reply) { r.setFailure(&statusError{status: http.StatusGone}) },
	}
	for name, answer := range answers {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				settledBy := func(delay time.Duration) bool {
					_, err := newSession(t.Context(), config.Server{}).request(t.Context(), time.Minute, func(ctx context.Context) error {
						time.Sleep(delay)
						answer(replyFor(ctx))
						<-ctx.Done()
						return ctx.Err()
					})
					_, refused := errors.AsType[refusedError](err)
					return err == nil || refused
				}
				if !settledBy(59 * time.Second) {
					t.Error("an answer that came in time was lost")
				}
				if settledBy(61 * time.Second) {
					t.Error("an answer that came after the timeout was taken for the outcome")
				}
			})
		})
	}
}
