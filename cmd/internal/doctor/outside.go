package doctor

import (
	"context"
	"crypto/tls"
	"errors"
	"net/http"
	"os"
	"syscall"

	"github.com/assent-bot/assent/cmd/internal/caller"
	"github.com/assent-bot/assent/cmd/internal/connect"
	"github.com/assent-bot/assent/config"
	"github.com/assent-bot/assent/internal/view"
)

// checkListener reaches the daemon as the outside agent's client would from this machine. It raises no ask.
func (d *doctor) checkListener(ctx context.Context, agent *config.Agent) {
	subject := "Connection of " + agent.Name
	connection := caller.Connection{URL: connect.LocalURL(d.settings.HTTP), Agent: agent.Name, Token: agent.Token}
	const fromTheClient = "On the client's machine, run `assent doctor --connection FILE`."
	if connection.URL == "" {
		d.say(subject, view.Doubtful, "http.listen names no fixed port, so a client cannot find the daemon", "Set http.listen, as in 127.0.0.1:8642.")
		return
	}
	check, err := checkConnection(ctx, connection)
	if errors.Is(err, syscall.ECONNREFUSED) {
		d.say(subject, view.Unchecked, "nothing listens at "+connection.URL+", and until something does, the hook denies every call", "Start `assent serve`, and check again.")
	} else if _, untrusted := errors.AsType[*tls.CertificateVerificationError](err); untrusted {
		// The certificate is for the name that other machines use.
		d.say(subject, view.Unchecked, err.Error(), fromTheClient)
	} else {
		d.report(check)
	}
}

// HasConnection reports whether the environment names a daemon to ask, as on a client's machine.
func HasConnection() bool { return os.Getenv("ASSENT_URL") != "" }

// Connection checks what `assent hook` and `assent ask` would use: the file at path, or with none the environment.
func Connection(ctx context.Context, path string) view.Check {
	connection, err := caller.Load(path)
	if err != nil {
		return view.Check{Subject: "Connection", Health: view.Unhealthy, Detail: err.Error()}
	}
	check, _ := checkConnection(ctx, connection)
	return check
}

// checkConnection also returns the error that a failed check describes.
func checkConnection(ctx context.Context, connection caller.Connection) (view.Check, error) {
	check := view.Check{Subject: "Connection of " + connection.Agent, Health: view.Unhealthy}
	agent, err := connection.Check(ctx)
	switch {
	case caller.HasStatus(err, http.StatusUnauthorized):
		check.Detail = connection.URL + " has no agent of that name with that token"
		check.Fix = "Use the token that the agent's file names. A daemon reads .env when it starts, so restart it after a change there."
	case err != nil:
		check.Detail, check.Fix = err.Error(), "Check the address, and that `assent serve` runs there."
	case !agent.Outside:
		check.Detail, check.Fix = "it is not an outside agent, so it takes no asks", "`assent init --outside CLIENT` writes one."
	case agent.Paused:
		check.Health, check.Detail, check.Fix = view.Doubtful, "it is paused, so every call is denied", "Run `assent resume "+connection.Agent+"`."
	default:
		check.Health, check.Detail = view.Healthy, connection.URL+" accepts its token"
	}
	return check, err
}
