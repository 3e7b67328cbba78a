package config

import (
	"time"

	"github.com/assent-bot/assent/config/internal/strict"
)

var (
	transports     = []string{"stdio", "http"}
	serverDefaults = Server{Timeout: 2 * time.Minute, Concurrency: 1}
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
	cwd, sandbox, oauth := f.Get("cwd"), f.Get("sandbox"), f.Get("oauth")
	transport := f.Get("type")
	s := Server{
		Command:          r.vars.value(command),
		Env:              r.vars.namedValues(env),
		URL:              r.vars.value(address),
		Headers:          r.vars.headers(headers),
		Only:             checkedTexts(notEmpty(f.Get("only")).Items(), nil),
		Timeout:          duration(f.Get("timeout"), serverDefaults.Timeout),
		Concurrency:      f.Get("concurrency").Int(1, serverDefaults.Concurrency),
		TrustAnnotations: f.Get("trust_annotations").Bool(),
		Cwd:              r.folder(cwd),
		Reach:            strict.OneOf(f.Get("reach"), reaches, ""),
		Sandbox:          r.sandbox(sandbox),
		OAuth:            r.oauth(oauth),
	}
	if stateful := f.Get("stateful"); stateful.Given() {
		s.Stateful = new(stateful.Bool())
	}
	for _, arg := range args.Items() {
		s.Args = append(s.Args, r.vars.value(arg))
	}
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
