package config

import (
	"path/filepath"

	"github.com/assent-bot/assent/config/internal/strict"
)

// This file says what becomes of a server entry that was pasted from another MCP client.
// A key that narrows what a server may do is obeyed or refused, and one that permits is never obeyed.

// otherSpellings holds, for a key of ours, the names that other clients give it.
var otherSpellings = map[string][]string{
	"servers":       {"mcpServers"},
	"type":          {"transport", "transportType"},
	"url":           {"httpUrl", "serverUrl"},
	"only":          {"includeTools"},
	"except":        {"excludeTools", "disabledTools"},
	"oauth":         {"auth"},
	"client_id":     {"clientId", "CLIENT_ID"},
	"client_secret": {"clientSecret", "CLIENT_SECRET"},
	"redirect_uri":  {"redirectUri"},
}

var transportSpellings = map[string]string{
	"stdio": "stdio", "local": "stdio",
	"http": "http", "remote": "http", "streamable-http": "http", "streamable_http": "http", "streamableHttp": "http",
}

var (
	// approvalKeys let calls through without asking.
	approvalKeys = []string{"alwaysAllow", "autoApprove", "trust"}
	// displayKeys matter only to the other client's own interface.
	displayKeys = []string{"alwaysLoad", "description", "dev", "gallery", "version"}

	// refusedKeys cannot be obeyed, and the server would not behave as expected without them. Each has its fix.
	refusedKeys = [][2]string{
		{"envFile", `Assent gives a server no file of variables; put them in .env, and list those that it needs under env, as in API_KEY: "${API_KEY}"`},
		{"headersHelper", "Assent runs no command for headers; write them under headers, or remove the key and run `assent login`"},
		{"mcpServers", "this is a list of servers inside one server; move its entries up, directly under servers"},
	}
	// endpointKeys pin where a client's secret is sent, so they cannot be dropped unnoticed.
	endpointKeys = []string{"authorizationUrl", "authServerMetadataUrl", "tokenUrl"}
)

// spelled returns the value of a key under any of its names.
func spelled(f *strict.Fields, key string) strict.Value {
	return f.Get(key, otherSpellings[key]...)
}

// readForeignKeys takes the keys of a server's entry that have no counterpart here.
func readForeignKeys(f *strict.Fields, name string, s Server) {
	for _, key := range displayKeys {
		f.Accept(key)
	}
	for _, key := range approvalKeys {
		if v := f.Accept(key); !v.Empty() && (v.IsList() || v.Bool()) {
			v.Warn("Assent does not obey this, so these calls still ask; to let a tool run unasked, add {tool: %s.TOOL, action: allow} under rules", name)
		}
	}
	for _, refused := range refusedKeys {
		if v := f.Accept(refused[0]); v.Given() {
			v.Fault("%s", refused[1])
		}
	}
	if v := f.Accept("sandboxEnabled"); v.Bool() && s.Sandbox == nil {
		v.Fault("the server would run outside a sandbox; name the folders that it may use, as in sandbox: {write: [./inbox]}")
	}
	if v := f.Accept("authProviderType"); v.Given() && v.Text("") != "dynamic_discovery" {
		v.Fault("Assent logs in with OAuth only; remove the key and run `assent login`, or put a token under headers")
	}
}

// editorVariable returns the value of a variable that editors fill in by themselves. Their workspace is our settings' folder.
func (s *Settings) editorVariable(name string) (string, error) {
	switch name {
	case "userHome":
		return fromHome("~")
	case "workspaceFolder":
		return s.Dir, nil
	case "workspaceFolderBasename":
		return filepath.Base(s.Dir), nil
	case "pathSeparator", "/":
		return string(filepath.Separator), nil
	}
	return "", nil
}
