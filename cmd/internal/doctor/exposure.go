package doctor

import (
	"cmp"
	"path/filepath"
	"strings"

	"github.com/assent-bot/assent/config"
)

// exposedFolder returns the first folder in a server's arguments that holds the agent files or the settings, or "".
func exposedFolder(settings *config.Settings, server config.Server) string {
	own := []string{followLinks(settings.AgentsDir), followLinks(settings.Dir)}
	for _, arg := range server.Args {
		// A path can be part of an argument, as in --root=DIR or DIR:/mount.
		parts := strings.FieldsFunc(arg, func(r rune) bool { return strings.ContainsRune("=:,", r) })
		for _, part := range append([]string{arg}, parts...) {
			if part == "" {
				continue
			}
			if !filepath.IsAbs(part) {
				part = filepath.Join(cmp.Or(server.Cwd, settings.Dir), part)
			}
			if folder := followLinks(part); holds(folder, own[0]) || holds(folder, own[1]) {
				return folder
			}
		}
	}
	return ""
}

func followLinks(path string) string {
	if target, err := filepath.EvalSymlinks(path); err == nil {
		return target
	}
	return path
}

func holds(folder, path string) bool {
	rest, err := filepath.Rel(folder, path)
	return err == nil && filepath.IsLocal(rest)
}
