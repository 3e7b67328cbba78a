package tools

import (
	"crypto/sha256"
	"encoding/hex"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
)

// fingerprinter gives the fingerprint of one server's tool, from its schema.
type fingerprinter func(schema json.RawMessage) string

// fingerprinterOf covers what decides the meaning and the reach of a call. It leaves out env and
// headers, so that a rotated token ends no grant.
func fingerprinterOf(target Target, dir string) fingerprinter {
	server := target.Server
	// A key that is not set adds nothing, since grants are stored with their fingerprints.
	optional := loginID(target.login)
	if server.Cwd != "" {
		optional += fmt.Sprintf(" cwd %q", portable(dir, server.Cwd))
	}
	if box := server.Sandbox; box != nil {
		optional += fmt.Sprintf(" sandbox %q %q %t", portable(dir, box.Read...), portable(dir, box.Write...), box.Network)
	}
	return func(schema json.RawMessage) string {
		canonical, _ := json.Marshal(parsed(string(schema))) // with sorted keys
		sum := sha256.Sum256(fmt.Appendf(nil, "%q %q %q %s%s", server.Command, server.Args, server.URL, canonical, optional))
		return hex.EncodeToString(sum[:16])
	}
}

// portable writes the paths that are inside dir from there, since replicas may keep their settings in different folders.
func portable(dir string, paths ...string) []string {
	var written []string
	for _, path := range paths {
		if relative, err := filepath.Rel(dir, path); err == nil && filepath.IsLocal(relative) {
			path = relative
		}
		written = append(written, path)
	}
	slices.Sort(written)
	return written
}
