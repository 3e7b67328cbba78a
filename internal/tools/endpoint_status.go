package tools

import (
	"bufio"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"

	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/text"
)

const (
	maxErrorBody = 64 << 10
	maxErrorText = 2000
	shortestKey  = 12 // a shorter path, such as /mcp, holds no key
)

// plainError is a failure in an endpoint's own words, to which those of the SDK and net/http add nothing.
type plainError struct{ error }

func (e plainError) Unwrap() error { return e.error }

// plainest drops those words. It keeps them for a timeout, since they say how long it was.
func plainest(err error) error {
	if plain, ok := errors.AsType[plainError](err); ok && !errors.Is(plain, context.DeadlineExceeded) {
		return plain
	}
	return err
}

// statusError is an HTTP answer that is no success.
type statusError struct {
	status int
	header http.Header
	said   string         // what its body said
	answer *jsonrpc.Error // if its body held one
	fix    string

	token   string // that the request carried
	retried bool   // the token has been refreshed already, if it can be
}

func (e *statusError) Error() string {
	message := strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.status, http.StatusText(e.status)))
	if e.said != "" && !strings.EqualFold(e.said, http.StatusText(e.status)) {
		message += ": " + text.Quote(e.said)
	}
	if e.fix != "" {
		message += "; " + e.fix
	}
	return message
}

func (e *statusError) Unwrap() error {
	if e.answer == nil {
		return nil
	}
	return e.answer
}

// aboutProtocol reports whether the server objected to the message itself, as it may to a version of the protocol.
func (e *statusError) aboutProtocol() bool {
	return e.answer != nil && (e.status == http.StatusBadRequest || e.status == http.StatusNotFound)
}

var pageTitle = regexp.MustCompile(`(?is)<title[^>]*>(.*?)</title>`)

// readStatus makes an error of a response, and leaves its body to be read again.
func (e *endpoint) readStatus(response *http.Response) *statusError {
	body, _ := io.ReadAll(io.LimitReader(response.Body, maxErrorBody)) // the status stands without it
	response.Body.Close()
	said := string(body)
	response.Body = io.NopCloser(strings.NewReader(said))

	failure := &statusError{status: response.StatusCode, header: response.Header}
	if answer := responseIn(body); answer != nil && answer.Version != "" && answer.Error != nil {
		failure.answer, said = answer.Error, answer.Error.Message
	} else if title := pageTitle.FindStringSubmatch(said); title != nil {
		said = title[1]
	}
	target := e.target.Load() // error pages often repeat the address
	keys := slices.DeleteFunc([]string{target.Path, target.RawQuery}, func(part string) bool { return len(part) < shortestKey })
	failure.said = text.Cut(strings.Join(strings.Fields(validUTF8(mask.New(keys).Text(said))), " "), maxErrorText)

	wait := retryAfter(response.Header)
	if response.StatusCode == http.StatusTooManyRequests {
		failure.fix = "the server refused it as one request too many, and " + cmp.Or(wait, "does not say how long to wait")
	} else if wait != "" {
		failure.fix = "the server " + wait
	}
	return failure
}

func retryAfter(header http.Header) string {
	value := header.Get("Retry-After")
	if seconds, err := strconv.Atoi(value); err == nil && seconds >= 0 {
		return "asks for a wait of " + text.Count(seconds, "second") + " (Retry-After)"
	}
	if at, err := http.ParseTime(value); err == nil {
		return "asks for a wait until " + at.UTC().Format("2006-01-02 15:04:05 MST") + " (Retry-After)"
	}
	return ""
}

const checkPath = "check its url, which often ends in /mcp"

// addressFix says what is wrong with an address that turned the handshake away, if the address is to blame.
func (e *endpoint) addressFix(ctx context.Context, failure *statusError) string {
	switch {
	case !slices.Contains([]int{http.StatusBadRequest, http.StatusNotFound, http.StatusMethodNotAllowed}, failure.status):
		return ""
	case e.speaksOldSSE(ctx):
		return "it speaks only the older SSE transport, which Assent does not: use its streamable HTTP address, " +
			"which often has /mcp in place of /sse, or a stdio bridge such as mcp-remote"
	case failure.status == http.StatusBadRequest:
		return ""
	}
	return checkPath
}

// speaksOldSSE reports whether a GET opens a stream that names an address to post to, as the transport of 2024 does.
func (e *endpoint) speaksOldSSE(ctx context.Context) bool {
	ctx, cancel := context.WithTimeout(ctx, listenLimit)
	defer cancel()
	request, err := http.NewRequestWithContext(ctx, http.MethodGet, e.origin, nil)
	if err != nil {
		return false
	}
	request.Header.Set("Accept", "text/event-stream")
	response, err := e.exchange(e.stream, request, e.heldToken())
	if err != nil {
		return false
	}
	defer response.Body.Close()
	for lines := bufio.NewScanner(io.LimitReader(response.Body, maxErrorBody)); lines.Scan(); {
		if event, ok := strings.CutPrefix(lines.Text(), "event:"); ok {
			return strings.TrimSpace(event) == "endpoint"
		}
	}
	return false
}
