package app_test

import (
	"crypto/ed25519"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"math/big"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/assent-bot/assent/cmd/internal/e2e/rig"
)

// issue writes a new certificate and key, and returns a client that trusts only them.
func issue(r *rig.Rig) *http.Client {
	public, private, err := ed25519.GenerateKey(nil)
	r.Must(err)
	template := &x509.Certificate{SerialNumber: big.NewInt(1), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}, NotAfter: time.Now().Add(time.Hour)}
	signed, err := x509.CreateCertificate(rand.Reader, template, template, public, private)
	r.Must(err)
	key, err := x509.MarshalPKCS8PrivateKey(private)
	r.Must(err)
	certificate, roots := pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: signed}), x509.NewCertPool()
	roots.AppendCertsFromPEM(certificate)
	r.Must(os.WriteFile(filepath.Join(r.Dir, "cert.pem"), certificate, 0o600))
	r.Must(os.WriteFile(filepath.Join(r.Dir, "key.pem"), pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: key}), 0o600))
	return &http.Client{Transport: &http.Transport{TLSClientConfig: &tls.Config{RootCAs: roots}, DisableKeepAlives: true}}
}

func withTLS(t *testing.T) *rig.Rig {
	t.Parallel()
	r := rig.New(t, rig.Options{NoSlack: true})
	settings, err := os.ReadFile(r.SettingsPath())
	r.Must(err)
	r.Must(os.WriteFile(r.SettingsPath(), []byte(strings.Replace(string(settings), "http: {", "http: {tls_cert: cert.pem, tls_key: key.pem, ", 1)), 0o600))
	return r
}

func TestTheListenerServesTLSAndTakesUpARenewal(t *testing.T) {
	r := withTLS(t)
	first := issue(r)
	plain := r.Serve().URL + "/healthz"
	secure := strings.Replace(plain, "http:", "https:", 1)
	healthy := func(client *http.Client, url string) bool {
		response, err := client.Get(url)
		if err != nil {
			return false
		}
		defer response.Body.Close()
		return response.StatusCode == http.StatusOK
	}
	if !healthy(first, secure) || healthy(http.DefaultClient, plain) {
		t.Fatal("it must answer over TLS, and only so")
	}
	r.Must(os.WriteFile(filepath.Join(r.Dir, "key.pem"), nil, 0o600))
	r.Until("the broken key to be noticed", func() bool {
		if !healthy(first, secure) {
			t.Fatal("a broken key took the listener down")
		}
		return strings.Contains(r.Log(), "keeps its earlier certificate")
	})
	renewed := issue(r)
	r.Until("the new certificate", func() bool { return healthy(renewed, secure) })
}

func TestServeSaysWhatIsWrongWithItsCertificate(t *testing.T) {
	r := withTLS(t)
	if _, errs, code := r.CLI("serve"); code != 1 || !strings.Contains(errs, "http.tls_cert") || !strings.Contains(errs, "cert.pem") {
		t.Errorf("serve exits %d: %s", code, errs)
	}
}
