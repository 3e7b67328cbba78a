package oauth

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/url"
	"strings"
	"time"
)

const personLimit = 15 * time.Minute

// redirect takes the authorization server's answer, which a browser brings to a loopback address.
type redirect struct {
	address string
	state   string // marks the answer to this login
	answers chan url.Values
	server  *http.Server
}

// listen opens the address that a client was registered with, or else a free port.
func listen(registered, state string) (*redirect, error) {
	address, err := url.Parse(cmp.Or(registered, "http://127.0.0.1:0/callback"))
	if err != nil {
		return nil, fmt.Errorf("reading oauth.redirect_uri: %w", err)
	}
	listener, err := net.Listen("tcp", address.Host)
	if err != nil {
		return nil, fmt.Errorf("waiting for the browser: %w; stop what uses that port, such as another `assent login`", err)
	}
	r := &redirect{address: cmp.Or(registered, "http://"+listener.Addr().String()+"/callback"), state: state, answers: make(chan url.Values, 1)}
	r.server = &http.Server{Handler: r, ReadHeaderTimeout: requestLimit}
	go func() { _ = r.server.Serve(listener) }() // it ends with close
	return r, nil
}

func (r *redirect) ServeHTTP(w http.ResponseWriter, request *http.Request) {
	answer := request.URL.Query()
	if answer.Get("state") != r.state {
		http.Error(w, "This is not the answer to the login that Assent is waiting for.", http.StatusBadRequest)
		return
	}
	fmt.Fprintln(w, "Assent has the answer. Close this page, and go back to the terminal.")
	select {
	case r.answers <- answer:
	default: // the page was loaded twice
	}
}

// close lets the browser's page finish, but does not wait for a connection that it only opened ahead.
func (r *redirect) close() {
	ctx, cancel := context.WithTimeout(context.Background(), time.Second)
	defer cancel()
	if r.server.Shutdown(ctx) != nil {
		_ = r.server.Close()
	}
}

// await returns the first answer to this login, from the browser or from the person.
func (r *redirect) await(ctx context.Context, person Person) (url.Values, error) {
	limit := time.After(personLimit)
	for {
		select {
		case answer := <-r.answers:
			return answer, nil
		case line := <-person.Pasted:
			answer, err := r.read(line)
			if err == nil {
				return answer, nil
			}
			person.Retry(err)
		case <-limit:
			return nil, fmt.Errorf("no answer came within %.0f minutes", personLimit.Minutes())
		case <-ctx.Done():
			return nil, errors.New("interrupted, so nothing has changed")
		}
	}
}

func (r *redirect) read(pasted string) (url.Values, error) {
	address, _, _ := strings.Cut(strings.Trim(pasted, " \t\r\n\"'<>"), "#")
	_, query, _ := strings.Cut(address, "?")
	answer, _ := url.ParseQuery(query) // it keeps the pairs that it could read
	switch {
	case !answer.Has("code") && !answer.Has("error"):
		return nil, fmt.Errorf("that holds no code; paste the whole address that begins with %s", r.address)
	case answer.Get("state") != r.state:
		return nil, errors.New("that is cut short, or from another login; open the address above, and paste the whole address that it leads to")
	}
	return answer, nil
}
