package caller

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"net/url"
	"os"
	"strings"

	"go.yaml.in/yaml/v3"
)

// Connection says where Assent listens, and as which agent to ask.
type Connection struct {
	URL   string `yaml:"url"`
	Agent string `yaml:"agent"`
	Token string `yaml:"token"`
}

// Load reads a connection from a YAML or JSON file, or with no path from the environment.
// A file is never completed from the environment, which whatever starts the caller can change.
func Load(path string) (Connection, error) {
	if path == "" {
		c := Connection{os.Getenv("ASSENT_URL"), os.Getenv("ASSENT_AGENT"), os.Getenv("ASSENT_TOKEN")}
		return c.checked("ASSENT_URL", "ASSENT_AGENT", "ASSENT_TOKEN")
	}
	data, err := os.ReadFile(path)
	if err != nil {
		return Connection{}, fmt.Errorf("reading the connection: %w", err)
	}
	var c Connection
	decoder := yaml.NewDecoder(bytes.NewReader(data))
	decoder.KnownFields(true)
	if err := decoder.Decode(&c); err != nil && !errors.Is(err, io.EOF) {
		// The parser's own message can quote the token.
		return Connection{}, fmt.Errorf("%s must be YAML or JSON with the keys url, agent and token, and no others", path)
	}
	return c.checked("url in "+path, "agent in "+path, "token in "+path)
}

// checked takes the names under which the three parts were read.
func (c Connection) checked(urlName, agentName, tokenName string) (Connection, error) {
	c = Connection{strings.TrimSpace(c.URL), strings.TrimSpace(c.Agent), strings.TrimSpace(c.Token)}
	for _, part := range [][2]string{{c.URL, urlName}, {c.Agent, agentName}, {c.Token, tokenName}} {
		if part[0] == "" {
			return Connection{}, fmt.Errorf("%s is not set", part[1])
		}
	}
	var err error
	if c.URL, err = CleanURL(c.URL); err != nil {
		return Connection{}, fmt.Errorf("%s %w", urlName, err)
	}
	return c, nil
}

// CleanURL checks the address of a listener, and drops a final slash. Its error goes after the name of the setting.
func CleanURL(address string) (string, error) {
	u, err := url.Parse(address)
	if err != nil || u.Hostname() == "" || u.Scheme != "http" && u.Scheme != "https" || u.User != nil || strings.ContainsAny(address, "?#") {
		return "", errors.New("must be the address of Assent's listener, such as https://assent.example or http://127.0.0.1:8642")
	}
	return strings.TrimRight(address, "/"), nil
}

// MCPRoute is the address at which the agent's servers are offered.
func (c Connection) MCPRoute() string { return c.route("mcp") }

func (c Connection) route(segments ...string) string {
	route := c.URL + "/v1/agents"
	for _, segment := range append([]string{c.Agent}, segments...) {
		escaped := url.PathEscape(segment)
		if segment == "." || segment == ".." {
			escaped = strings.ReplaceAll(segment, ".", "%2E")
		}
		route += "/" + escaped
	}
	return route
}
