package connect

import (
	"net"

	"github.com/assent-bot/assent/config"
)

// LocalURL is where a client on the daemon's own machine reaches the listener. It is empty if the settings give no fixed port.
func LocalURL(listener config.HTTP) string {
	host, port, err := net.SplitHostPort(listener.Listen)
	if err != nil || port == "0" {
		return ""
	}
	if host == "" || net.ParseIP(host).IsUnspecified() {
		host = "127.0.0.1"
	}
	if listener.TLSCert != "" {
		return "https://" + net.JoinHostPort(host, port)
	}
	return "http://" + net.JoinHostPort(host, port)
}
