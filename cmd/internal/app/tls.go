package app

import (
	"crypto/tls"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/assent-bot/assent/config"
)

const certificateRecheck = time.Second

// certificate is the listener's. It is read again as connections come, so that a renewal needs no restart.
type certificate struct {
	files config.HTTP
	log   *slog.Logger

	mutex  sync.Mutex
	pair   *tls.Certificate
	readAt time.Time
	broken bool
}

// newTLS returns the listener's TLS settings, or nil if it serves plain HTTP.
func newTLS(files config.HTTP, log *slog.Logger) (*tls.Config, error) {
	if files.TLSCert == "" {
		return nil, nil
	}
	c := &certificate{files: files, log: log}
	if err := c.read(); err != nil {
		return nil, err
	}
	return &tls.Config{GetCertificate: c.get, MinVersion: tls.VersionTLS12}, nil
}

func (c *certificate) read() error {
	c.readAt = time.Now()
	pair, err := tls.LoadX509KeyPair(c.files.TLSCert, c.files.TLSKey)
	if err != nil {
		return fmt.Errorf("reading http.tls_cert and http.tls_key: %w; they must be PEM files of a certificate chain and its unencrypted key", err)
	}
	c.pair = &pair
	return nil
}

func (c *certificate) get(*tls.ClientHelloInfo) (*tls.Certificate, error) {
	c.mutex.Lock()
	defer c.mutex.Unlock()
	if time.Since(c.readAt) >= certificateRecheck {
		err := c.read()
		if err != nil && !c.broken {
			c.log.Warn("the listener keeps its earlier certificate", "error", err)
		}
		c.broken = err != nil
	}
	return c.pair, nil
}
