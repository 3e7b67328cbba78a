package oauth

import (
	"errors"
	"fmt"
	"net/http"
	"net/netip"
	"net/url"
	"time"
)

const (
	requestLimit = 15 * time.Second
	maxRedirects = 5
)

// newWeb returns the client for all requests on behalf of the server at an address.
func newWeb(server *url.URL) *http.Client {
	return &http.Client{
		Transport: guard{server}, Timeout: requestLimit,
		CheckRedirect: func(next *http.Request, via []*http.Request) error {
			// A POST carries a code, a token or a key, which is for its first address only.
			if len(via) > maxRedirects || via[0].Method != http.MethodGet && origin(next.URL) != origin(via[0].URL) {
				return fmt.Errorf("it redirects to %q, which was not followed", origin(next.URL))
			}
			return nil
		},
	}
}

// guard checks each address, since the server chooses them.
type guard struct{ server *url.URL }

func (g guard) RoundTrip(request *http.Request) (*http.Response, error) {
	if err := g.check(request.URL); err != nil {
		return nil, err
	}
	return http.DefaultTransport.RoundTrip(request)
}

func (g guard) check(address *url.URL) error {
	switch {
	case onLoopback(address) && !onLoopback(g.server):
		return fmt.Errorf("a server elsewhere may not send Assent to %q", origin(address))
	case address.Scheme == "https", address.Scheme == "http" && onLoopback(address):
		return nil
	}
	return fmt.Errorf("OAuth needs https, and %q is not", origin(address))
}

func onLoopback(address *url.URL) bool {
	ip, err := netip.ParseAddr(address.Hostname())
	return address.Hostname() == "localhost" || err == nil && ip.IsLoopback()
}

func origin(address *url.URL) string { return address.Scheme + "://" + address.Host }

// withoutURL drops the address that net/http puts in its errors, which may hold a key.
func withoutURL(err error) error {
	if quoting, ok := errors.AsType[*url.Error](err); ok {
		return quoting.Err
	}
	return err
}
