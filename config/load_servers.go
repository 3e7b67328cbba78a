package config

import (
	"regexp"
	"time"

	"github.com/assent-bot/assent/config/internal/strict"
)

var (
	transports     = []string{"stdio", "http"}
	serverDefaults = Server{Timeout: 2 * time.Minute, Concurrency: 1}
	// entryName fits both environment variables and HTTP headers.
	entryName = regexp.MustCompile(`^[\w.-]+$`)
)

func (r *agentReader) readServers(v strict.Value) {
	r.Servers = map[string]Server{}
	for _, entry := range v.Entries() {
		if err := checkName(entry.Key); err != nil {
			entry.Fault("%v", err)
		}
		r.Servers[entry.Key] = r.server(entry)
	}
}

func (r *agentReader) server(v strict.Value) Server {
	f := v.Fields()
	command, args, env := f.Get("command"), f.Get("args"), f.Get("env")
	address, headers := f.Get("url"), f.Get("headers")
	transport := f.Get("type")
	s := Server{
		Command:          r.expanded(command),
		Env:              r.namedValues(env),
		URL:              r.expanded(address),
		Headers:          r.namedValues(headers),
		Only:             checkedTexts(notEmpty(f.Get("only")).Items(), nil),
		Timeout:          duration(f.Get("timeout"), serverDefaults.Timeout),
		Concurrency:      f.Get("concurrency").Int(1, serverDefaults.Concurrency),
		TrustAnnotations: f.Get("trust_annotations").Bool(),
	}
	for _, arg := range args.Items() {
		s.Args = append(s.Args, r.expanded(arg))
	}
	keysKnown := f.Done()
	switch {
	case command.Given() && address.Given():
		v.Fault("the server has both command and url; keep one")
	case command.Given():
		filled(command)
		checkTransport(transport, "stdio", "command", headers)
	case address.Given():
		if err := checkWebURL(s.URL); err != nil {
			address.Fault("%v", err)
		}
		checkTransport(transport, "http", "url", args, env)
	case keysKnown:
		v.Fault("the server has neither command nor url; add one")
	}
	return s
}

// checkTransport notes a type that contradicts the key that was given, and keys of the other transport.
func checkTransport(transport strict.Value, want, key string, foreign ...strict.Value) {
	if strict.OneOf(transport, transports, want) != want {
		transport.Fault("a server with a %s has type %s; write that, or remove the key", key, want)
	}
	for _, v := range foreign {
		if !v.Empty() {
			v.Fault("a server with a %s does not use this key; remove it", key)
		}
	}
}

func (r *agentReader) namedValues(v strict.Value) map[string]string {
	entries := v.Entries()
	if len(entries) == 0 {
		return nil
	}
	values := make(map[string]string, len(entries))
	for _, entry := range entries {
		if !entryName.MatchString(entry.Key) {
			// The key is not quoted: in NAME=value it would hold the secret.
			v.Fault(`the entry on line %d has no valid name; write "NAME: value", with letters, digits, _ and - in the name`, entry.Line)
			continue
		}
		values[entry.Key] = r.expanded(entry)
		r.vars.noteNamed(entry.Key, values[entry.Key])
	}
	return values
}
