package tools

import (
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/assent-bot/assent/config"
)

const (
	maxRedirects = 3
	listenLimit  = 3 * time.Second // for the server to open its stream of notifications
	// The SDK ends a session, and its calls, once a quiet stream has been cut this often.
	streamRetries = 30
)

// endpoint is a server reached over streamable HTTP. The SDK is told only the origin, and the
// rest of the URL is put in here, so that no error can print a key that it holds.
type endpoint struct {
	origin          string
	user            *url.Userinfo
	headers         map[string]string
	login           Login // nil unless someone is logged in
	target          atomic.Pointer[url.URL]
	posting, stream *http.Transport
}

func newEndpoint(server config.Server) (*endpoint, error) {
	target, err := url.Parse(server.URL)
	if err != nil || target.Host == "" || target.Scheme != "http" && target.Scheme != "https" {
		return nil, errors.New("its url is not an http or https address")
	}
	posting := http.DefaultTransport.(*http.Transport).Clone()
	posting.MaxIdleConnsPerHost = server.Concurrency + 1
	e := &endpoint{origin: origin(target), user: target.User, headers: server.Headers, posting: posting, stream: posting.Clone()}
	e.stream.ResponseHeaderTimeout = listenLimit
	e.target.Store(target)
	return e, nil
}

// newEndpointAs is newEndpoint for a server that may have a login.
func newEndpointAs(server config.Server, login Login) (*endpoint, error) {
	e, err := newEndpoint(server)
	if err == nil && loginID(login) != "" {
		e.login = login
	}
	return e, err
}

func origin(u *url.URL) string { return u.Scheme + "://" + u.Host }

func (e *endpoint) transport() mcp.Transport {
	return &mcp.StreamableClientTransport{Endpoint: e.origin, HTTPClient: &http.Client{Transport: e}, MaxRetries: streamRetries}
}

func (e *endpoint) died() error { return nil }

func (e *endpoint) close() {
	e.posting.CloseIdleConnections()
	e.stream.CloseIdleConnections()
}

func (e *endpoint) RoundTrip(request *http.Request) (*http.Response, error) {
	if request.Method == http.MethodGet && request.Header.Get("Last-Event-ID") == "" {
		return e.listen(request), nil
	}
	reply := replyFor(request.Context())
	response, err := e.send(request, reply == nil)
	if err != nil {
		return nil, err
	}
	// A refusal to resume a stream says nothing of the call that opened it.
	if reply != nil && (request.Method == http.MethodPost || response.StatusCode == http.StatusOK) {
		reply.begin(response.StatusCode)
		response.Body = &copiedBody{ReadCloser: response.Body, reply: reply}
	}
	return response, nil
}

// listen opens the optional stream of notifications. Where that fails, it answers as a server
// that has none, since the SDK would wait and retry without regard to any deadline.
func (e *endpoint) listen(request *http.Request) *http.Response {
	response, err := e.stream.RoundTrip(e.address(request))
	if err == nil && !redirects(response) {
		return response
	}
	if err == nil {
		response.Body.Close()
	}
	return &http.Response{StatusCode: http.StatusMethodNotAllowed, Body: http.NoBody, Request: request}
}

// send follows a redirect only within the origin and only if mayRepeat, which holds for the
// handshake. It remembers where that led, so a call goes straight there.
func (e *endpoint) send(request *http.Request, mayRepeat bool) (*http.Response, error) {
	addressed := e.address(request)
	for hops := 0; ; hops++ {
		response, err := e.posting.RoundTrip(addressed)
		if err != nil || !redirects(response) {
			return response, err
		}
		response.Body.Close()
		next, err := addressed.URL.Parse(response.Header.Get("Location"))
		if err == nil && origin(next) != e.origin {
			return nil, fmt.Errorf("it redirects to %q; if you trust that address, put it in url", origin(next))
		}
		if err != nil || !mayRepeat || request.GetBody == nil || hops == maxRedirects {
			return nil, fmt.Errorf("it answered with a redirect (HTTP %d), which was not followed", response.StatusCode)
		}
		e.target.Store(next)
		addressed = e.address(request)
		if addressed.Body, err = request.GetBody(); err != nil {
			return nil, err
		}
	}
}

func redirects(response *http.Response) bool { return response.StatusCode/100 == 3 }

func (e *endpoint) address(request *http.Request) *http.Request {
	addressed := request.Clone(request.Context())
	addressed.URL, addressed.Host = e.target.Load(), ""
	addressed.GetBody = nil // without it, net/http cannot send the body a second time
	if e.user != nil {
		password, _ := e.user.Password()
		addressed.SetBasicAuth(e.user.Username(), password)
	}
	for name, value := range e.headers {
		addressed.Header.Set(name, value)
	}
	return addressed
}

// copiedBody copies into a reply what the SDK reads, up to the limit on a message.
type copiedBody struct {
	io.ReadCloser
	reply *reply
	size  int
}

func (b *copiedBody) Read(data []byte) (int, error) {
	n, err := b.ReadCloser.Read(data)
	if b.size += n; b.size > maxMessage {
		return 0, errTooLong
	}
	b.reply.append(data[:n])
	return n, err
}
