package config

import "testing"

func TestServerPathsAreAbsolute(t *testing.T) {
	t.Setenv("HOME", "/home/bea")
	got := mustParse(t, withServer("{command: a, cwd: ./work, reach: team, stateful: false, sandbox: {read: ~/docs, write: [inbox, /tmp/a/]}}")).Servers["mail"]
	want := serverDefaults
	want.Command, want.Cwd, want.Reach, want.Stateful = "a", "/srv/assent/work", Team, new(false)
	want.Sandbox = &Sandbox{Read: []string{"/home/bea/docs"}, Write: []string{"/srv/assent/inbox", "/tmp/a"}}
	same(t, got, want)
	same(t, mustParse(t, withServer("{command: a, sandbox: {}}")).Servers["mail"].Sandbox, &Sandbox{})
}

func TestOAuthClientAndItsSecret(t *testing.T) {
	agent := mustParse(t, withServer("{url: 'https://b.example', oauth: {client_id: app, client_secret: hunter22, scopes: a b, params: {access_type: offline}}}"))
	same(t, agent.Servers["mail"].OAuth, &OAuth{ClientID: "app", ClientSecret: "hunter22", Scopes: []string{"a", "b"}, Params: map[string]string{"access_type": "offline"}})
	same(t, agent.Secrets, []string{"hunter22"})
}
