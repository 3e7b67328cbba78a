package config

import (
	"cmp"
	"errors"
	"os"
	"path/filepath"
	"strings"
)

// OwnPaths lists the files and folders that decide what the gate permits: the settings file, .env,
// the agents folder and the data folder. They are absolute, and need not exist.
func (s *Settings) OwnPaths() []string {
	return []string{filepath.Join(s.Dir, cmp.Or(s.file, settingsFile)), filepath.Join(s.Dir, dotenvFile), s.AgentsDir, s.DataDir}
}

func absolute(path string) string {
	if abs, err := filepath.Abs(path); err == nil {
		return abs
	}
	return path
}

// fromHome replaces a leading ~ with the home folder.
func fromHome(path string) (string, error) {
	if path != "~" && !strings.HasPrefix(path, "~/") {
		return path, nil
	}
	home, err := os.UserHomeDir()
	if err != nil {
		return "", errors.New("there is no home folder for ~; write the path out")
	}
	return home + path[1:], nil
}

// resolve makes absolute a path that starts at dir or at ~.
func resolve(dir, path string) (string, error) {
	path, err := fromHome(path)
	if filepath.IsAbs(path) {
		return filepath.Clean(path), err
	}
	return filepath.Join(dir, path), err
}
