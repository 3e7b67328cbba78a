package mcproute

import (
	"encoding/json"
	"maps"
	"net/url"
	"regexp"
	"slices"
	"strings"

	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/mask"
	"github.com/assent-bot/assent/internal/text"
)

// The client must not get a server's credentials, even from a server that repeats them. A login's tokens are masked as they arrive.

// credentials masks those of an agent's secrets that a server is given. It is nil if there are none.
// A variable that holds only a host's address is left alone, since results are full of links.
func credentials(agent *config.Agent, name string) *mask.Masker {
	server := agent.Servers[name]
	given := slices.Concat(slices.Collect(maps.Values(server.Headers)), slices.Collect(maps.Values(server.Env)), server.Args, []string{server.URL})
	var secrets []string
	for _, secret := range agent.Secrets {
		if !isPlainAddress(secret) && slices.ContainsFunc(given, func(value string) bool { return strings.Contains(value, secret) }) {
			secrets = append(secrets, secret)
		}
	}
	if len(secrets) == 0 {
		return nil
	}
	return mask.New(secrets)
}

func isPlainAddress(value string) bool {
	address, err := url.Parse(value)
	return err == nil && address.Host != "" && address.User == nil && address.RawQuery == "" && len(address.Path) <= 1
}

// hideInJSON changes no byte of an object that holds no credential.
func hideInJSON(agent *config.Agent, server string, object json.RawMessage) json.RawMessage {
	masker := credentials(agent, server)
	if masker == nil {
		return object
	}
	masked := masker.JSON(string(object))
	if masked == string(object) || json.Valid([]byte(masked)) {
		return json.RawMessage(masked)
	}
	// A credential stood outside any string, as a number may.
	return json.RawMessage(jsonToken.ReplaceAllStringFunc(string(object), func(token string) string {
		if token[0] != '"' && masker.Holds(token) {
			return text.Quote(mask.Mark)
		}
		if masked := masker.JSON(token); json.Valid([]byte(masked)) {
			return masked
		}
		return text.Quote(mask.Mark)
	}))
}

var jsonToken = regexp.MustCompile(`"(?:[^"\\]|\\.)*"|[-+.\w]+`)
