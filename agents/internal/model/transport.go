package model

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"strconv"
	"time"

	"github.com/anthropics/anthropic-sdk-go/v2"
	anthropicoption "github.com/anthropics/anthropic-sdk-go/v2/option"
	"github.com/openai/openai-go/v3"
	openaioption "github.com/openai/openai-go/v3/option"
	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/config"
)

const (
	maxAnswerBytes  = 8 << 20
	maxRetryAfter   = time.Minute // a longer wait is left to the caller, who need not hold a worker for it
	idleConnections = 128
)

// An exchange is one request, and how often to repeat it.
type exchange struct {
	method, path string
	body         []byte
	retries      int
}

// params is the body as the SDKs take it: an untyped nil for none.
func (e exchange) params() any {
	if e.body == nil {
		return nil
	}
	return e.body
}

// A sender returns the last response, whatever its status, and the SDK's error.
type sender func(context.Context, exchange) (*http.Response, error)

func anthropicSender(provider config.Provider) sender {
	options := []anthropicoption.RequestOption{
		anthropicoption.WithoutEnvironmentDefaults(),
		anthropicoption.WithoutOpenTelemetry(),
		anthropicoption.WithBaseURL(provider.BaseURL),
		anthropicoption.WithHTTPClient(newCarrier()),
	}
	if provider.APIKey != "" {
		options = append(options, anthropicoption.WithAPIKey(provider.APIKey))
	}
	client := anthropic.NewClient(options...)
	return func(ctx context.Context, e exchange) (res *http.Response, err error) {
		err = client.Execute(ctx, e.method, e.path, e.params(), &res, anthropicoption.WithMaxRetries(e.retries))
		return res, err
	}
}

func openAISender(provider config.Provider) sender {
	// Not NewClient, which would send the environment's keys and headers to any base URL.
	client := openai.Client{Options: []openaioption.RequestOption{
		openaioption.WithBaseURL(provider.BaseURL),
		openaioption.WithAPIKey(provider.APIKey),
		openaioption.WithHTTPClient(newCarrier()),
		openaioption.WithMaxRetryDelay(maxRetryAfter),
	}}
	return func(ctx context.Context, e exchange) (res *http.Response, err error) {
		err = client.Execute(ctx, e.method, e.path, e.params(), &res, openaioption.WithMaxRetries(e.retries))
		return res, err
	}
}

// fetch returns the JSON object of a successful answer.
func (c *Client) fetch(ctx context.Context, e exchange) (gjson.Result, error) {
	res, err := c.send(ctx, e)
	if res == nil {
		return gjson.Result{}, c.connectionFault(err)
	}
	defer res.Body.Close()
	var body bytes.Buffer
	if _, err := io.Copy(&body, res.Body); err != nil {
		return gjson.Result{}, c.connectionFault(err)
	}
	switch {
	case res.StatusCode >= http.StatusMultipleChoices:
		return gjson.Result{}, c.statusFault(res.StatusCode, body.Bytes())
	case body.Len() > maxAnswerBytes:
		return gjson.Result{}, c.faultf("sent an answer of more than %d MiB", maxAnswerBytes>>20)
	case !isObject(body.Bytes()):
		return gjson.Result{}, c.foreignAnswer(errors.New("it is not a JSON object"))
	}
	return gjson.ParseBytes(body.Bytes()), nil
}

// A carrier makes each of the SDKs' attempts.
type carrier struct {
	client *http.Client
}

func newCarrier() carrier {
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.MaxIdleConns, transport.MaxIdleConnsPerHost = idleConnections, idleConnections
	// A connection that died in silence would otherwise hold every step on it until their timeouts.
	transport.HTTP2 = &http.HTTP2Config{SendPingTimeout: 30 * time.Second}
	return carrier{&http.Client{
		Transport: transport,
		// The key and the conversation go to the configured address only.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

// Do reads the body at once, so that an answer that breaks off is retried like a failed connection.
// It keeps one byte more than the cap, by which fetch knows an answer that is too long.
func (c carrier) Do(req *http.Request) (*http.Response, error) {
	res, err := c.client.Do(req)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(io.LimitReader(res.Body, maxAnswerBytes+1))
	_ = res.Body.Close()
	if err != nil {
		return nil, err
	}
	res.Body = io.NopCloser(bytes.NewReader(body))
	if !passing(res.StatusCode, body) || retryAfter(res.Header) > maxRetryAfter.Seconds() {
		res.Header.Set("X-Should-Retry", "false") // both SDKs obey this
	}
	return res, nil
}

// retryAfter is the wait that the provider asks for, in seconds.
func retryAfter(header http.Header) float64 {
	if ms, err := strconv.ParseFloat(header.Get("Retry-After-Ms"), 64); err == nil {
		return ms / 1000
	}
	if at, err := http.ParseTime(header.Get("Retry-After")); err == nil {
		return time.Until(at).Seconds()
	}
	seconds, _ := strconv.ParseFloat(header.Get("Retry-After"), 64)
	return seconds
}
