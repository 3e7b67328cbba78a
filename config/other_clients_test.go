package config

import (
	"strings"
	"testing"
)

const noServers = "model: ollama/llama3\nprompt: Work.\nowners: [U0OWNER]\n"

// pastedEntries pairs an entry in another client's form with the same server as it is written here.
var pastedEntries = map[string][2]string{
	"Claude Desktop": {
		`{"command": "~/bin/files", "args": ["-y", "~/Desktop", "~", "a~/b"], "env": {"STORE": "~/store"}}`,
		`{command: /home/bea/bin/files, args: [-y, /home/bea/Desktop, "~", a~/b], env: {STORE: /home/bea/store}}`,
	},
	"Claude Desktop through a proxy": {
		`{"command": "npx", "args": ["mcp-remote", "--header", "Authorization:${T_HEADER}"], "env": {"T_HEADER": "Bearer b"}}`,
		`{command: npx, args: [mcp-remote, --header, "Authorization:$${T_HEADER}"], env: {T_HEADER: Bearer b}}`,
	},
	"Claude Code": {
		`{"type": "streamable-http", "url": "${T_UNSET:-https://a.example}/mcp", "headers": {"X-Key": "${T_KEY:-none}${T_UNSET:-}"}, "alwaysLoad": true}`,
		`{url: "https://a.example/mcp", headers: {X-Key: k1}}`,
	},
	"Claude Code with OAuth": {
		`{"type": "http", "url": "https://a.example", "oauth": {"clientId": "app", "callbackPort": 8080, "scopes": "read write"}}`,
		`{url: "https://a.example", oauth: {client_id: app, redirect_uri: "http://localhost:8080/callback", scopes: [read, write]}}`,
	},
	"Cursor": {
		`{"command": "python", "args": ["${workspaceFolder}${/}server.py", "${userHome}", "${workspaceFolderBasename}"], "env": {"KEY": "${env:T_KEY}"}}`,
		`{command: python, args: [/srv/assent/server.py, /home/bea, assent], env: {KEY: k1}}`,
	},
	"Cursor with OAuth": {
		`{"url": "https://a.example", "auth": {"CLIENT_ID": "app", "CLIENT_SECRET": "${env:T_KEY}", "scopes": ["read"]}}`,
		`{url: "https://a.example", oauth: {client_id: app, client_secret: k1, scopes: [read]}}`,
	},
	"Cline": {
		`{"type": "streamableHttp", "url": "https://a.example", "disabled": false, "autoApprove": [], "alwaysAllow": []}`,
		`{url: "https://a.example"}`,
	},
	"VS Code, indented with tabs": {
		"{\n\t\"type\": \"stdio\",\n\t\"command\": \"node\",\n\t\"cwd\": \"${workspaceFolder}/a\",\n\t\"dev\": {\"watch\": \"*.ts\"},\n\t\"sandboxEnabled\": false,\n}",
		`{command: node, cwd: a}`,
	},
	"Gemini CLI": {
		`{"httpUrl": "https://a.example", "trust": false, "description": "Mail", "includeTools": ["a", "b"], "excludeTools": ["b"],
		  "oauth": {"enabled": true, "clientId": "app", "redirectUri": "http://localhost:7777/oauth/callback"}}`,
		`{url: "https://a.example", only: [a, b], except: [b], oauth: {client_id: app, redirect_uri: "http://localhost:7777/oauth/callback"}}`,
	},
}

func TestPastedEntriesLoadAsTheyWouldBeWrittenHere(t *testing.T) {
	t.Setenv("HOME", "/home/bea")
	t.Setenv("T_KEY", "k1")
	for client, entries := range pastedEntries {
		t.Run(client, func(t *testing.T) {
			text := noServers + `"mcpServers": {"mail": ` + entries[0] + "}"
			pasted := mustParse(t, text)
			same(t, pasted.Servers, mustParse(t, withServer(entries[1])).Servers)
			same(t, pasted.warnings, nil)
			must(t, schemaCheck(t)(withServer(entries[0])))
		})
	}
}

func TestATildeAfterSSHIsTheOtherMachines(t *testing.T) {
	same(t, mustParse(t, withServer("{command: ssh, args: [box, ~/bin/mail]}")).Servers["mail"].Args, []string{"box", "~/bin/mail"})
}

func TestAnotherClientsApprovalsAreNotObeyed(t *testing.T) {
	for _, key := range []string{"autoApprove: [send]", "alwaysAllow: [send]", "trust: true"} {
		agent := mustParse(t, withServer("{command: mail-server, "+key+"}"))
		same(t, apartFromRules(agent), apartFromRules(mustParse(t, head)))
		same(t, agent.Rules, nil)
		name, _, _ := strings.Cut(key, ":")
		mentions(t, agent.warnings, "bea.yaml:4: "+name, "{tool: mail.TOOL, action: allow} under rules")
	}
}

func TestExceptWinsOverOnly(t *testing.T) {
	server := mustParse(t, withServer("{command: a, includeTools: [get_*, send], excludeTools: [send, '*_key']}")).Servers["mail"]
	for tool, want := range map[string]bool{"get_mail": true, "get_key": false, "send": false, "delete": false} {
		if server.Admits(tool) != want {
			t.Errorf("Admits(%s) is %t", tool, !want)
		}
	}
}

func TestADisabledServerIsLeftOutAndKeepsItsRules(t *testing.T) {
	agent := mustParse(t, withServer(`{command: a, env: {KEY: "${T_UNSET}"}, disabled: true}`)+"rules: [{tool: mail.send, action: block}]")
	same(t, agent.Servers, map[string]Server{})
	same(t, len(agent.Rules), 1)
}

func TestABareVariableStaysTextAndWarnsIfItIsSet(t *testing.T) {
	t.Setenv("T_KEY", "k1")
	agent := mustParse(t, withServer("{command: a, env: {KEY: $T_KEY, PASSWORD: pa$SWORD}}"))
	same(t, agent.Servers["mail"].Env, map[string]string{"KEY": "$T_KEY", "PASSWORD": "pa$SWORD"})
	same(t, agent.warnings.Error(), "bea.yaml:4: KEY: $T_KEY is kept as text, although that variable is set; write ${T_KEY} for its value")
}
