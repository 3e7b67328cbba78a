package config

import (
	"cmp"
	"net/http"
	"net/url"
	"os"
	"strings"

	"golang.org/x/net/http/httpproxy"
)

// proxies returns the proxy variables that .env sets, and the environment does not in either case.
func (src *sources) proxies(s *Settings) map[string]string {
	proxies := map[string]string{}
	for _, upper := range []string{"HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY"} {
		lower := strings.ToLower(upper)
		inEnvironment := os.Getenv(upper)+os.Getenv(lower) != ""
		for _, name := range []string{upper, lower} {
			src.vars.noteURLs(cmp.Or(os.Getenv(name), s.dotenv.values[name]))
			if inEnvironment {
				continue
			}
			if value, isSet := src.variable(s, name); isSet {
				proxies[name] = value
			}
		}
	}
	return proxies
}

// useProxies puts them where tool servers and HTTP clients look for them.
func (s *Settings) useProxies(proxies map[string]string) Faults {
	for name, value := range proxies {
		if err := os.Setenv(name, value); err != nil {
			return Faults{{s.dotenv.path, s.dotenv.lines[name], name + ": " + err.Error()}}
		}
	}
	// net/http reads the environment only once, and the MCP SDK makes it do so before main starts.
	if transport, ok := http.DefaultTransport.(*http.Transport); ok && len(proxies) > 0 {
		proxyFor := httpproxy.FromEnvironment().ProxyFunc()
		transport.Proxy = func(request *http.Request) (*url.URL, error) { return proxyFor(request.URL) }
	}
	return nil
}
