package model

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"time"

	"github.com/tidwall/gjson"
)

const (
	maxAnswerBytes  = 8 << 20
	firstBackoff    = 500 * time.Millisecond
	maxRetryAfter   = time.Minute // a longer wait is left to the caller, who need not hold a worker for it
	idleConnections = 128
)

// An exchange is one request, and how often to repeat it.
type exchange struct {
	method, path string
	body         []byte
	retries      int
}

// An answer is a response that was read to its end, or to one byte past maxAnswerBytes.
type answer struct {
	status int
	header http.Header
	body   []byte
}

func newHTTPClient() *http.Client {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	// A connection that died in silence would otherwise hold every step on it until their timeouts.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	return &http.Client{
		Transport: transport,
		// The key and the conversation go to the configured address only.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}
}

// fetch returns the JSON object of a successful answer.
func (c *Client) fetch(ctx context.Context, e exchange) (gjson.Result, error) {
	got, err := c.send(ctx, e)
	switch {
	case err != nil:
		return gjson.Result{}, c.connectionFault(err)
	case got.status >= http.StatusMultipleChoices:
		return gjson.Result{}, c.statusFault(got.status, got.body)
	case len(got.body) > maxAnswerBytes:
		return gjson.Result{}, c.faultf("sent an answer of more than %d MiB", maxAnswerBytes>>20)
	case !isObject(got.body):
		return gjson.Result{}, c.foreignAnswer(errors.New("it is not a JSON object"))
	}
	return gjson.ParseBytes(got.body), nil
}

// send repeats a request after transient faults, and returns the last answer, whatever its status.
func (c *Client) send(ctx context.Context, e exchange) (answer, error) {
	for attempt := 0; ; attempt++ {
		got, err := c.sendOnce(ctx, e)
		if attempt == e.retries || ctx.Err() != nil || !worthRetrying(got, err) {
			return got, err
		}
		wait, asked := retryAfter(got.header)
		if !asked {
			wait = firstBackoff << attempt
			wait -= rand.N(wait / 4) //nolint:gosec // Jitter needs no secrecy.
		}
		if wait > maxRetryAfter {
			return got, err
		}
		select {
		case <-ctx.Done():
			return answer{}, ctx.Err()
		case <-time.After(wait):
		}
	}
}

// sendOnce reads the body at once, so that an answer that breaks off counts as a failed connection.
func (c *Client) sendOnce(ctx context.Context, e exchange) (answer, error) {
	req, err := http.NewRequestWithContext(ctx, e.method, c.base.JoinPath(e.path).String(), bytes.NewReader(e.body))
	if err != nil {
		return answer{}, err
	}
	req.Header = c.header.Clone()
	if e.body != nil {
		req.Header.Set("Content-Type", "application/json")
	}
	res, err := c.http.Do(req)
	if err != nil {
		return answer{}, err
	}
	defer res.Body.Close()
	body, err := io.ReadAll(io.LimitReader(res.Body, maxAnswerBytes+1))
	return answer{res.StatusCode, res.Header, body}, err
}

func worthRetrying(got answer, err error) bool {
	if err != nil {
		return !untrusted(err)
	}
	return transient(got.status, got.body) && got.header.Get("X-Should-Retry") != "false"
}

func untrusted(err error) bool {
	var certificate *tls.CertificateVerificationError
	return errors.As(err, &certificate) || errors.Is(err, http.ErrSchemeMismatch)
}

// retryAfter is the wait that the provider asks for, if it does.
func retryAfter(header http.Header) (wait time.Duration, asked bool) {
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return time.Until(at), true
	}
	count, unit := header.Get("Retry-After-Ms"), time.Millisecond
	if count == "" {
		count, unit = header.Get("Retry-After"), time.Second
	}
	number, err := strconv.ParseFloat(count, 64)
	if err == nil && number >= 0 {
		return time.Duration(min(number*float64(unit), float64(time.Hour))), true
	}
	return 0, false
}
