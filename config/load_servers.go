package config

import (
	"path/filepath"
	"strconv"
	"strings"
	"time"

	"github.com/assent-bot/assent/config/internal/strict"
	"github.com/assent-bot/assent/internal/calendar"
)

var serverDefaults = Server{Timeout: 2 * time.Minute, Concurrency: 1}

func (r *agentReader) readServers(v strict.Value) {
	r.Servers, r.serverLines = map[string]Server{}, map[string]int{}
	for _, entry := range v.Entries() {
		if err := checkName(entry.Key); err != nil {
			entry.Fault("%v", err)
		}
		r.serverLines[entry.Key] = entry.Line
		// The rest of a disabled entry is not read, so that its variables need not be set.
		if f := entry.Fields(); !f.Get("disabled").Bool() {
			r.Servers[entry.Key] = r.server(entry, f)
		}
	}
}

func (r *agentReader) server(v strict.Value, f *strict.Fields) Server {
	command, args, env, cwd, sandbox := f.Get("command"), f.Get("args"), f.Get("env"), f.Get("cwd"), f.Get("sandbox")
	address, headers, oauth := spelled(f, "url"), f.Get("headers"), spelled(f, "oauth")
	transport := spelled(f, "type")
	s := Server{
		Command:          expandHome(command, r.vars.value(command)),
		Env:              r.environment(env),
		URL:              r.vars.value(address),
		Headers:          r.vars.headers(headers),
		Only:             checkedTexts(notEmpty(spelled(f, "only")).Items(), nil),
		Except:           checkedTexts(spelled(f, "except").Items(), checkGlob),
		Timeout:          timeout(f.Get("timeout")),
		Concurrency:      f.Get("concurrency").Int(1, serverDefaults.Concurrency),
		TrustAnnotations: f.Get("trust_annotations").Bool(),
		Cwd:              r.folder(cwd),
		Reach:            strict.OneOf(f.Get("reach"), reaches, ""),
		Sandbox:          r.sandbox(sandbox),
		OAuth:            r.oauth(oauth),
	}
	s.Args = r.arguments(args, s)
	if stateful := f.Get("stateful"); stateful.Given() {
		s.Stateful = new(stateful.Bool())
	}
	readForeignKeys(f, v.Key, s)
	keysKnown := f.Done()
	switch {
	case command.Given() && address.Given():
		v.Fault("the server has both command and url; keep one")
	case command.Given():
		filled(command)
		checkTransport(transport, "stdio", "command", headers, oauth)
	case address.Given():
		if err := checkWebURL(s.URL); err != nil {
			address.Fault("%v", err)
		}
		checkTransport(transport, "http", "url", args, env, cwd)
		if sandbox.IsMap() {
			sandbox.Fault("only a command can be put in a sandbox, and this server has a url; remove the key")
		}
		if s.OAuth != nil && s.hasOwnCredentials() {
			oauth.Fault("the server also has an Authorization header or a user in its url; keep one way to log in")
		}
	case keysKnown:
		v.Fault("the server has neither command nor url; add one")
	}
	return s
}

// checkTransport notes a type that contradicts the key that was given, and keys of the other transport.
func checkTransport(transport strict.Value, want, key string, foreign ...strict.Value) {
	written := transport.Text(want)
	switch meant, known := transportSpellings[written]; {
	case written == "sse":
		transport.Fault("Assent does not speak the older SSE transport; write type: http with the server's streamable HTTP address, which often ends in /mcp")
	case !known:
		transport.Fault("unknown value %.80q; %s", written, strict.Suggest(written, []string{"stdio", "http"}))
	case meant != want:
		transport.Fault("a server with a %s has type %s; write that, or remove the key", key, want)
	}
	for _, v := range foreign {
		if !v.Empty() {
			v.Fault("a server with a %s does not use this key; remove it", key)
		}
	}
}

// timeout refuses a bare number, which is milliseconds in some clients and seconds in others.
func timeout(v strict.Value) time.Duration {
	if n, err := strconv.ParseUint(v.Text(""), 10, 32); err == nil && n >= 1000 {
		v.Fault(`"%d" has no unit; write %s if it is in milliseconds, or %[1]ds if it is in seconds`, n, calendar.FormatDuration(time.Duration(n)*time.Millisecond))
	}
	return duration(v, serverDefaults.Timeout)
}

func (r *agentReader) environment(v strict.Value) map[string]string {
	env := r.vars.namedValues(v)
	for name, value := range env {
		env[name] = expandHome(v, value)
	}
	return env
}

func (r *agentReader) arguments(v strict.Value, s Server) (args []string) {
	r.vars.serverEnv = s.Env
	defer func() { r.vars.serverEnv = nil }()
	for _, item := range v.Items() {
		arg := r.vars.value(item)
		if filepath.Base(s.Command) != "ssh" { // there, ~ is a home on another machine
			arg = expandHome(item, arg)
		}
		args = append(args, arg)
	}
	return args
}

// expandHome does for text that starts with ~/ what a shell would, since none starts the server.
func expandHome(v strict.Value, text string) string {
	if !strings.HasPrefix(text, "~/") {
		return text
	}
	path, err := fromHome(text)
	if err != nil {
		v.Fault("%v", err)
	}
	return path
}

// folder returns the absolute path that v names, or "" if it is absent.
func (r *agentReader) folder(v strict.Value) string {
	written := r.vars.value(v)
	if written == "" {
		if v.Given() {
			v.Fault("the value is empty; name a folder")
		}
		return ""
	}
	path, err := resolve(r.settings.Dir, written)
	if err != nil {
		v.Fault("%v", err)
	}
	return path
}

func (r *agentReader) sandbox(v strict.Value) *Sandbox {
	if !v.IsMap() {
		if v.Given() {
			v.Fault("expected the folders that the server may use, such as {write: [./inbox]}, or {} for none")
		}
		return nil
	}
	folders := func(list strict.Value) (paths []string) {
		for _, item := range list.OneOrMore() {
			paths = append(paths, r.folder(item))
		}
		return paths
	}
	f := v.Fields()
	defer f.Done()
	return &Sandbox{Read: folders(f.Get("read")), Write: folders(f.Get("write")), Network: f.Get("network").Bool()}
}
