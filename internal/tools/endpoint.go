package tools

import (
	"cmp"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/http/httptrace"
	"net/url"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/tidwall/gjson"

	"github.com/assent-bot/assent/config"
)

const (
	maxRedirects = 3
	listenLimit  = 3 * time.Second // for the server to open its stream of notifications
	// The SDK ends a session, and its calls, once a quiet stream has been cut this often.
	streamRetries = 30
)

// repeatable lists the methods that change nothing, and so may be sent again.
var repeatable = []string{"initialize", "notifications/initialized", "server/discover", "subscriptions/listen", "ping", "tools/list"}

// endpoint is a server reached over streamable HTTP. The SDK is told only the origin, and the
// rest of the URL is put in here, so that no error can print a key that it holds.
type endpoint struct {
	origin          string
	user            *url.Userinfo
	headers         map[string]string
	target          atomic.Pointer[url.URL]
	posting, stream *http.Transport

	login    Login                  // nil unless someone is logged in
	token    atomic.Pointer[string] // the last that login gave
	fetching sync.RWMutex           // read-locked while login is asked, so that close waits for a refresh to be stored
}

func newEndpoint(server config.Server, login Login) (*endpoint, error) {
	target, err := url.Parse(server.URL)
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil, errors.New("its url is not an http or https address")
	}
	posting := http.DefaultTransport.(*http.Transport).Clone()
	posting.MaxIdleConnsPerHost = server.Concurrency + 1
	e := &endpoint{origin: origin(target), user: target.User, headers: server.Headers, posting: posting, stream: posting.Clone()}
	e.stream.ResponseHeaderTimeout = listenLimit
	e.target.Store(target)
	if loginID(login) != "" {
		e.login = login
	}
	return e, nil
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

func (e *endpoint) transport() mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: e.origin, HTTPClient: &http.Client{Transport: e}, MaxRetries: streamRetries}
}

func (e *endpoint) died() error { return nil }

func (e *endpoint) close() {
	e.fetching.Lock()
	defer e.fetching.Unlock()
	e.posting.CloseIdleConnections()
	e.stream.CloseIdleConnections()
}

func (e *endpoint) RoundTrip(request *http.Request) (*http.Response, error) {
	switch {
	case request.Method == http.MethodPost:
		return e.post(request)
	case request.Method != http.MethodGet:
		return e.send(request, e.heldToken())
	case request.Header.Get("Last-Event-ID") == "":
		return e.listen(request), nil
	}
	response, _, err := e.withFreshToken(request)
	// A refusal to resume a stream says nothing of the call that opened it.
	if reply := replyFor(request.Context()); reply != nil && err == nil && response.StatusCode == http.StatusOK {
		reply.copyFrom(response)
	}
	return response, err
}

// post sends a message. Only one that is repeatable has its token refreshed, or is sent again.
func (e *endpoint) post(request *http.Request) (response *http.Response, err error) {
	reply, method, token := replyFor(request.Context()), methodOf(request), e.heldToken()
	var connected atomic.Bool
	request = request.WithContext(httptrace.WithClientTrace(request.Context(), &httptrace.ClientTrace{
		GotConn: func(httptrace.GotConnInfo) { connected.Store(true) },
	}))
	mayRepeat := slices.Contains(repeatable, method)
	if mayRepeat {
		response, token, err = e.withFreshToken(request)
	} else {
		response, err = e.send(request, token)
	}
	switch {
	case err != nil:
		if reply != nil && !connected.Load() {
			reply.setUnsent(true)
		}
		return nil, plainError{err}
	case response.StatusCode >= http.StatusBadRequest:
		failure := e.readStatus(response)
		failure.token, failure.retried = token, mayRepeat
		if method == "initialize" && failure.answer == nil {
			failure.fix = cmp.Or(e.addressFix(request.Context(), failure), failure.fix)
		}
		if reply != nil {
			reply.setFailure(failure)
		}
		if failure.aboutProtocol() {
			return response, nil
		}
		// Given the response, the SDK would drop its body, and end the session with all its other calls.
		return nil, plainError{failure}
	case method == "initialize" && strings.HasPrefix(response.Header.Get("Content-Type"), "text/html"):
		response.Body.Close()
		return nil, plainError{errors.New("it answered with a web page; " + checkPath)}
	case reply != nil:
		reply.copyFrom(response)
	}
	return response, nil
}

// methodOf returns the method of the message that a request carries, if it has one.
func methodOf(request *http.Request) string {
	if request.GetBody == nil {
		return ""
	}
	body, err := request.GetBody()
	if err != nil {
		return ""
	}
	defer body.Close()
	data, _ := io.ReadAll(body) // it is in memory
	return gjson.GetBytes(data, "method").Str
}

// listen opens the optional stream of notifications. Where that fails, it answers as a server
// that has none, since the SDK would wait and retry without regard to any deadline.
func (e *endpoint) listen(request *http.Request) *http.Response {
	token, err := e.freshToken(request.Context(), "")
	var response *http.Response
	if err == nil {
		response, err = e.exchange(e.stream, request, token)
	}
	if err == nil && !redirects(response) {
		return response
	}
	if err == nil {
		response.Body.Close()
	}
	return &http.Response{StatusCode: http.StatusMethodNotAllowed, Body: http.NoBody, Request: request}
}

// send follows a redirect only within the origin, and only for the handshake.
// It remembers where that led, so a call goes straight there.
func (e *endpoint) send(request *http.Request, token string) (*http.Response, error) {
	for hops := 0; ; hops++ {
		response, err := e.exchange(e.posting, request, token)
		if failure, ok := errors.AsType[*net.OpError](err); ok && failure.Op == "dial" {
			return nil, fmt.Errorf("%w; check its url, and that it is running", err)
		}
		if err != nil || !redirects(response) {
			return response, err
		}
		response.Body.Close()
		next, err := response.Request.URL.Parse(response.Header.Get("Location"))
		if err == nil && origin(next) != e.origin {
			return nil, fmt.Errorf("it redirects to %q; if you trust that address, put it in url", origin(next))
		}
		if method := methodOf(request); err != nil || method != "initialize" && method != "server/discover" || hops == maxRedirects {
			return nil, fmt.Errorf("it answered with a redirect (HTTP %d), which was not followed", response.StatusCode)
		}
		e.target.Store(next)
	}
}

func redirects(response *http.Response) bool { return response.StatusCode/100 == 3 }

// exchange sends a request once, and returns an answer in which no token of the login appears.
func (e *endpoint) exchange(transport *http.Transport, request *http.Request, token string) (response *http.Response, err error) {
	addressed := request.Clone(request.Context())
	addressed.URL, addressed.Host = e.target.Load(), ""
	if request.GetBody != nil {
		if addressed.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
	addressed.GetBody = nil // without it, net/http cannot send the body a second time
	if e.user != nil {
		password, _ := e.user.Password()
		addressed.SetBasicAuth(e.user.Username(), password)
	}
	for name, value := range e.headers {
		addressed.Header.Set(name, value)
	}
	if e.login == nil {
		return transport.RoundTrip(addressed)
	}
	addressed.Header.Set("Authorization", "Bearer "+token)
	return e.masked(transport.RoundTrip(addressed))
}

// copiedBody copies into a reply what the SDK reads, up to the limit on a message.
type copiedBody struct {
	io.ReadCloser
	reply *reply
	size  int
}

func (b *copiedBody) Read(data []byte) (int, error) {
	n, err := b.ReadCloser.Read(data)
	b.size += n
	if b.size > maxMessage {
		return 0, errTooLong
	}
	b.reply.append(data[:n])
	return n, err
}
